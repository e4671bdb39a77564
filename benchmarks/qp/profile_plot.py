"""Dolan and More's performance profile. This is the only module that needs matplotlib."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

from report.plots import OUR_COLOURS, PEER_COLOURS, SETTINGS, add_grid_and_legend, new_plot

from .scores import OURS, PEER, Scores, profile_ratios


def profile_plot(problems: Sequence[Scores], machine: str) -> Figure:
    ratios = {solver: profile_ratios(problems, solver) for solver in (OURS, PEER)}
    end = 2 * max([1, *ratios[OURS], *ratios[PEER]])
    figure, axes = new_plot(f"Performance profile of {len(problems)} problems", machine, height=5)
    for solver, colour in (OURS, OUR_COLOURS[0]), (PEER, PEER_COLOURS[0]):
        shares = [solved / len(problems) for solved in range(len(ratios[solver]) + 1)]
        factors = [1, *ratios[solver], end]
        axes.step(factors, [*shares, shares[-1]], where="post", color=colour, label=solver)
    axes.set_xscale("log", base=2)
    axes.set(xlim=(1, end), xlabel="time, as a multiple of the faster solver's")
    axes.set(ylim=(0, 1.02), ylabel="share of the problems solved within it")
    add_grid_and_legend(axes, axes.xaxis)
    return figure


def draw_profile(problems: Sequence[Scores], machine: str, file: Path) -> None:
    with style.context(["default", SETTINGS]):
        profile_plot(problems, machine).savefig(file, bbox_inches="tight")
