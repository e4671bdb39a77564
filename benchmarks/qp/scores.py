"""Runs the solvers in turns on a problem, judges their answers, and sums up."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from .problems import VERDICTS, Known, Problem
from .runs import OVERRAN, Run

OURS, PEER = "saddle", "PIQP"
TOLERANCE = 1e-6
SHIFT_SECONDS = 0.01
RESOLUTION_SECONDS = 1e-6  # of saddle_qp's line

Solver = Callable[[Path, float], Run]


class Mark(Enum):
    RIGHT = "right"
    UNCHECKED = "unchecked"  # no answer is known
    WRONG = "wrong"
    NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Score:
    """What one solver made of one problem: its last run, with the least times of all its runs."""

    run: Run
    mark: Mark

    @property
    def solved(self) -> bool:
        return self.mark in (Mark.RIGHT, Mark.UNCHECKED)


Scores = Mapping[str, Score]  # of one problem, by solver


def mark_of(run: Run, known: Known) -> Mark:
    if run.status not in VERDICTS:
        return Mark.NO_ANSWER
    if known.status is None:
        return Mark.UNCHECKED
    if run.status != known.status:
        return Mark.WRONG
    if run.objective is None:
        return Mark.RIGHT
    if known.objective is None:
        return Mark.UNCHECKED
    is_close = abs(run.objective - known.objective) <= TOLERANCE * max(1, abs(known.objective))
    return Mark.RIGHT if is_close else Mark.WRONG


def run_once(solver: Solver, problem: Problem, limit: float) -> Run:
    run = solver(problem.path, limit)
    if run.status in VERDICTS and run.seconds > limit:
        return replace(run, status=OVERRAN, objective=None)
    if run.objective is not None and problem.known.constant and problem.path.is_dir():
        return replace(run, objective=run.objective + problem.known.constant)
    return run


def score_of(runs: Sequence[Run], known: Known) -> Score:
    seconds = max(min(run.seconds for run in runs), RESOLUTION_SECONDS)
    best = replace(runs[-1], seconds=seconds, cpu_seconds=min(run.cpu_seconds for run in runs))
    return Score(best, mark_of(best, known))


def compete(problem: Problem, solvers: Mapping[str, Solver], limit: float, rounds: int) -> Scores:
    """A solver drops out once it misses."""
    runs: dict[str, list[Run]] = {name: [] for name in solvers}
    for _ in range(rounds):
        for name, solver in solvers.items():
            if not runs[name] or score_of(runs[name], problem.known).solved:
                runs[name].append(run_once(solver, problem, limit))
    return {name: score_of(own, problem.known) for name, own in runs.items()}


def shifted_mean(seconds: Iterable[float]) -> float:
    return statistics.geometric_mean(time + SHIFT_SECONDS for time in seconds) - SHIFT_SECONDS


def profile_ratios(problems: Iterable[Scores], solver: str) -> list[float]:
    """For each problem that it solved, its time over the best solver's. They ascend."""
    return sorted(
        scores[solver].run.seconds / min(s.run.seconds for s in scores.values() if s.solved)
        for scores in problems
        if scores[solver].solved
    )
