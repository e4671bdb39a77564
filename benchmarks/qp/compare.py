#!/usr/bin/env python3
"""Runs saddle_qp beside PIQP on your problems, each with one thread.

saddle_qp is timed with its reading, and PIQP on its solve alone. Where the optimum is known, an
objective must be within 1e-6 max(1, |optimum|) of it. Speed is PIQP's time over saddle's.
It needs: pip install 'piqp>=0.6' highspy scipy matplotlib
"""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from qp import tables
from qp.problems import Problem, find_problems
from qp.runs import run_saddle
from qp.scores import OURS, PEER, Scores, Solver, compete
from report.machine import describe_host
from report.text import visible

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
LONGEST_LIMIT = 1e6  # a wait of more than 2^31 ms overflows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("places", type=Path, nargs="+", help="MPS files, problem folders, or folders of either")
    add("--program", type=Path, required=True, help="the path of saddle_qp")
    add("--time-limit", type=float, default=60, metavar="S", help="for each run; 60 by default")
    add("--repetitions", type=int, default=3, metavar="N", help="the fastest counts; 3 by default")
    add(
        "--expected",
        type=Path,
        action="append",
        default=[],
        metavar="TSV",
        help="known optima, ahead of those in an expected.tsv beside the problems; repeatable",
    )
    add("--output", type=Path, default=Path("build/qp"), help="a folder; build/qp by default")
    options = parser.parse_args()
    if not 0 < options.time_limit <= LONGEST_LIMIT:
        parser.error(f"--time-limit must be above 0, and at most {LONGEST_LIMIT:.0f}")
    if options.repetitions < 1:
        parser.error("--repetitions must be at least 1")
    if not (options.program.is_file() and os.access(options.program, os.X_OK)):
        parser.error(f"{visible(str(options.program))} is not a program")
    return options


def run_all(
    problems: Sequence[Problem], solvers: Mapping[str, Solver], options: argparse.Namespace
) -> list[Scores]:
    """Prints and records each problem as it ends. After Ctrl-C, returns those that have ended."""
    ended: list[Scores] = []
    with (options.output / "times.tsv").open("w", encoding="utf-8", buffering=1) as raw:
        raw.write(tables.RAW_HEADER)
        print(tables.progress_header(len(problems)), flush=True)
        try:
            for problem in problems:
                scores = compete(problem, solvers, options.time_limit, options.repetitions)
                ended.append(scores)
                raw.writelines(tables.raw_lines(problem, scores))
                print(tables.progress_line(len(ended), len(problems), problem, scores), flush=True)
        except KeyboardInterrupt:
            print(f"\nInterrupted after {len(ended)} of {len(problems)} problems.")
    return ended


def main() -> int:
    options = parse_arguments()
    problems = find_problems(options.places, options.expected)
    os.environ.update(ONE_THREAD)
    from qp.piqp_peer import Piqp  # noqa: PLC0415 (--help should work without the peers)
    from qp.profile_plot import draw_profile  # noqa: PLC0415

    options.output.mkdir(parents=True, exist_ok=True)
    machine = f"One thread of {describe_host()}; PIQP {version('piqp')}"
    print(machine)
    with closing(Piqp()) as peer:
        solvers: dict[str, Solver] = {OURS: partial(run_saddle, options.program), PEER: peer}
        ended = run_all(problems, solvers, options)
    if ended:
        print("", *tables.summary(ended, options.time_limit), sep="\n")
        draw_profile(ended, machine, options.output / "profile.svg")
        print(f"\ntimes.tsv and profile.svg are in {visible(str(options.output))}")
    return 0 if len(ended) == len(problems) else 130


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ModuleNotFoundError as missing:
        sys.exit(f"{missing}; run: pip install 'piqp>=0.6' highspy scipy matplotlib")
    except (OSError, ValueError) as failure:
        sys.exit(visible(str(failure)))
