"""Turns the records in a folder into report.md, times.tsv, the other summaries and the plots."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from .direct import direct_figures
from .results import Results
from .runner import Record
from .spread import spread_rows, times_table
from .stages import STAGES
from .targets import Figure, figures
from .text import code_block, markdown, visible


def table(head: Sequence[str], rows: Iterable[Sequence[str]], escape: Callable[[str], str]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    cells = [list(map(escape, row)) for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(f"| {line} |" for line in lines)


def figure_table(shown: Iterable[Figure], escape: Callable[[str], str] = markdown) -> str:
    def cells(figure: Figure) -> list[str]:
        ratio = "" if figure.ratio is None else f"{figure.ratio:.2f}"
        target = "" if figure.target is None else f"{figure.target:g}"
        return [figure.what, figure.peer, ratio, target, figure.verdict]

    head = ["Case", "Against the fastest of", "Ratio", "Target", "Verdict"]
    return table(head, map(cells, shown), escape)


def stage_table(records: Iterable[Record]) -> str:
    def cells(record: Record) -> list[str]:
        machine = record.machine
        device = machine["gpu"] or "none"
        if "copy_GB_per_s" in machine:
            device += f", copying at {machine['copy_GB_per_s']} GB/s"
        where = [device, machine["host"], machine["commit"], machine["date"]]
        return [record.stage, record.outcome, *where]

    head = ["Stage", "Outcome", "GPU", "Host", "Commit", "Date"]
    return table(head, map(cells, records), markdown)


def add_plots(records: Iterable[Record], folder: Path) -> str:
    """Ends report.md with the plots, or with why there are none, and returns that reason."""
    skipped = ""
    try:
        from .plots import draw  # noqa: PLC0415 (a GPU machine may lack matplotlib)

        parts = [f"![{name}](plots/{name}.svg)" for name in draw(records, folder / "plots")]
    except Exception as error:  # nor may a matplotlib that is broken or too old cost the run
        skipped = (
            f"The plots were skipped ({type(error).__name__}: {error}). They need matplotlib 3.6"
            " or later. To draw them on a machine that has it, copy this folder there and run:"
            " benchmarks/run.py report --output FOLDER"
        )
        parts = [markdown(skipped)]
    with (folder / "report.md").open("a", encoding="utf-8") as report:
        report.writelines(f"\n{part}\n" for part in parts)
    return visible(skipped)


def write_report(folder: Path) -> str:
    """Returns the part for the terminal: the targets that were measured, and a count of all."""
    paths = [folder / f"{stage}.json" for stage in STAGES]
    records = [Record.load(path) for path in paths if path.exists()]
    # Other stages repeat parts of `tune` with more samples, so its points go in first.
    by_precedence = sorted(records, key=lambda record: record.stage != "tune")
    results = Results()
    for record in by_precedence:
        results.add(record.rows, record.points)
    groups = figures(results) | direct_figures(results)

    report = ["# Benchmark report", stage_table(records)]
    for record in records:
        report += [f"- {record.stage}: {markdown(failure)}" for failure in record.failures]
        report += [f"- {record.stage} skipped {markdown(skip)}" for skip in record.skips]
    brief = []
    for name, group in groups.items():
        targets = [figure for figure in group if figure.target is not None]
        report += [f"## {name} targets", figure_table(targets)]
        if others := [figure for figure in group if figure.target is None and figure.ratio]:
            report += [f"## Other {name} ratios", figure_table(others)]
        if measured := [figure for figure in targets if figure.ratio is not None]:
            brief.append(figure_table(measured, visible))
        verdicts = Counter(figure.verdict for figure in targets)
        brief.append(f"{name} targets: " + ", ".join(f"{n} {v}" for v, n in verdicts.items()))
    for record in records:
        for program, printed in record.tables.items():
            report += [f"## What {program} printed", code_block(printed)]
    if spreads := list(spread_rows(records)):
        meaning = "A case's spread is the range of its times over their median. See times.tsv."
        head = ["Stage", "Median spread", "Widest spread", "Its case"]
        report += ["## Spread", meaning, table(head, spreads, markdown)]
    (folder / "times.tsv").write_text(times_table(records), encoding="utf-8")
    (folder / "report.md").write_text("\n\n".join(report) + "\n", encoding="utf-8")

    listed = {
        name: [asdict(figure) | {"verdict": figure.verdict} for figure in group]
        for name, group in groups.items()
    }
    (folder / "targets.json").write_text(json.dumps(listed, indent=1) + "\n")
    tuners = [record for record in records if record.stage.startswith("tune")]
    tuning = "".join(f"{visible(line)}\n" for record in tuners for line in record.tuning)
    (folder / "tuning.txt").write_text(tuning, encoding="utf-8")

    # Last, so that everything else is on disk whatever matplotlib does.
    if skipped := add_plots(by_precedence, folder):
        brief.append(skipped)
    return "\n\n".join(brief)
