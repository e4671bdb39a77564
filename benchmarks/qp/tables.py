"""What the comparison prints, and its table of times."""

import math
from collections.abc import Callable, Iterator, Sequence

from report.text import visible

from .problems import Known, Problem
from .scores import OURS, PEER, SHIFT_SECONDS, Mark, Score, Scores, mark_of, shifted_mean

RAW_HEADER = "problem\tsolver\tms\tcpu_ms\titerations\tstatus\tobjective\tmark\n"


def milliseconds(seconds: float) -> str:
    return "-" if math.isinf(seconds) else f"{seconds * 1000:.3f}"


def or_dash(value: float | None) -> str:
    return "-" if value is None else str(value)


def raw_lines(problem: Problem, scores: Scores) -> Iterator[str]:
    for solver, score in scores.items():
        run = score.run
        times = milliseconds(run.seconds), milliseconds(run.cpu_seconds)
        answer = or_dash(run.iterations), run.status, or_dash(run.objective), score.mark.value
        yield "\t".join(map(visible, (problem.name, solver, *times, *answer))) + "\n"


def progress_header(count: int) -> str:
    columns = "".join(f"{f'{solver}, ms':>13}{'steps':>6}" for solver in (OURS, PEER))
    return f"{'':{2 * len(str(count)) + 2}}{'problem':16}{columns}{'speed':>8}"


def remarks(known: Known, scores: Scores) -> Iterator[str]:
    def answer(status: str | None, objective: float | None) -> str:
        return str(status) if objective is None else f"{objective:.10g}"

    ours, theirs = scores[OURS].run, scores[PEER].run
    disagree = mark_of(ours, Known(theirs.status, theirs.objective)) is Mark.WRONG
    for solver, score in scores.items():
        if not score.solved or (score.mark is Mark.UNCHECKED and disagree):
            yield f"{solver}: {answer(score.run.status, score.run.objective)}"
    if any(score.mark is Mark.WRONG for score in scores.values()):
        yield f"known: {answer(known.status, known.objective)}"


def progress_line(number: int, count: int, problem: Problem, scores: Scores) -> str:
    ours, theirs = scores[OURS], scores[PEER]
    line = f"{number:{len(str(count))}}/{count} {visible(problem.name):16}"
    for run in ours.run, theirs.run:
        line += f"{milliseconds(run.seconds):>13}{or_dash(run.iterations):>6}"
    speed = f"{theirs.run.seconds / ours.run.seconds:.2f}" if ours.solved and theirs.solved else "-"
    return f"{line}{speed:>8}  {visible('; '.join(remarks(problem.known, scores)))}".rstrip()


def summary(problems: Sequence[Scores], limit: float) -> Iterator[str]:
    def row(label: str, *cells: object) -> str:
        return f"{label:46}" + "".join(f"{cell!s:>11}" for cell in cells)

    def count(label: str, holds: Callable[[Score], bool]) -> str:
        return row(label, *(sum(holds(each[name]) for each in problems) for name in (OURS, PEER)))

    def means(label: str, among: Sequence[Scores], seconds: Callable[[Score], float]) -> str:
        ours, theirs = (shifted_mean(seconds(each[who]) for each in among) for who in (OURS, PEER))
        return row(label, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}")

    def or_limit(score: Score) -> float:
        return score.run.seconds if score.solved else limit

    yield row("", OURS, PEER, "speed")
    yield count(f"Solved, of {len(problems)}", lambda score: score.solved)
    yield count("  with no known answer to check", lambda score: score.mark is Mark.UNCHECKED)
    yield count("Wrong", lambda score: score.mark is Mark.WRONG)
    yield f"Geometric means in ms, shifted by {SHIFT_SECONDS * 1000:g} ms:"
    yield means(f"  all, with {limit:g} s for a miss", problems, or_limit)
    if common := [each for each in problems if each[OURS].solved and each[PEER].solved]:
        yield means(f"  the {len(common)} that both solved", common, lambda s: s.run.seconds)
        yield means(
            "  those by CPU time, with saddle_qp's start", common, lambda s: s.run.cpu_seconds
        )
