#!/usr/bin/env python3
"""Builds, tests, checks and times saddle, and reports its ratios against the peers and the targets.
With no STAGE it runs them all; with no GPU, those that need none. Exits 1 if a stage fails."""

import argparse
import dataclasses
import io
import re
import signal
import sys
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import NoReturn

from report.machine import SOURCE, core_count, describe_commit, describe_host, find_gpu
from report.options import Options
from report.programs import PROGRAM_NAMES, RESERVED_NAMES
from report.runner import Record, Runner
from report.stages import STAGES, default_limit
from report.summary import write_report
from report.text import visible


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(visible(message))  # argparse repeats an unknown argument as it is


def absolute(text: str) -> Path:
    return Path(text).absolute()


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text!r}")
    return absolute(text)


def row_name(matrix: Path) -> str:
    """The stem, as the C++ programs find it."""
    return matrix.name.rpartition(".")[0] or matrix.name


def test_name(text: str) -> str:
    """It goes to CTest within a regular expression."""
    if not re.fullmatch(r"\w+", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"there is no test program {text!r}")
    return text


def count(text: str) -> int:
    if int(text) <= 0:
        raise ValueError
    return int(text)


def duration(text: str) -> float:
    if not 1e-6 <= float(text) <= 1e6:
        raise ValueError
    return float(text)


def parse_arguments() -> argparse.Namespace:
    summaries = {name: stage.summary for name, stage in STAGES.items()}
    summaries["report"] = "only writes the report again, as every run does at its end"
    parser = Parser(
        description=__doc__,
        epilog="stages:\n" + "\n".join(f"  {name:13}{text}" for name, text in summaries.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    repeatable = partial(add, action="append", default=[])
    add("stages", nargs="*", metavar="STAGE")
    repeatable(
        "--matrix",
        dest="matrices",
        type=existing_file,
        metavar="FILE",
        help="also time this Matrix Market file's pattern; may be repeated",
    )
    repeatable(
        "--program",
        dest="programs",
        choices=PROGRAM_NAMES,
        metavar="NAME",
        help="build and run only this one of %(choices)s; may be repeated",
    )
    repeatable(
        "--test",
        dest="tests",
        type=test_name,
        metavar="NAME",
        help="build and run only this test program, such as io_cuda_test; may be repeated",
    )
    add(
        "--filter", metavar="REGEX", help="run only these rows; batched stages and tuners ignore it"
    )
    add(
        "--simulator",
        type=existing_file,
        metavar="PTXSIM/run",
        help="rehearse at tiny sizes, and report no time",
    )
    add("--output", type=absolute, metavar="DIR", help="build/results, or build/rehearsal")
    add("--build", type=absolute, default=SOURCE / "build/benchmark", metavar="DIR")
    add("--test-build", type=absolute, default=SOURCE / "build/test", metavar="DIR")
    add("--jobs", type=count, default=core_count(), metavar="N", help="compilers at a time")
    add(
        "--limit",
        type=duration,
        default=default_limit(),
        metavar="SECONDS",
        help="for each stage (%(default).0f)",
    )
    add(
        "--min-time",
        type=duration,
        default=0.05,
        metavar="SECONDS",
        help="of each repetition of a host row (%(default)s)",
    )
    add("--repetitions", type=count, default=7, metavar="N", help="of a host row (%(default)s)")
    arguments = parser.parse_intermixed_args()
    if unknown := [stage for stage in arguments.stages if stage not in summaries]:
        parser.error(f"there is no stage {unknown[0]!r}; the stages are {', '.join(summaries)}")
    names = list(map(row_name, arguments.matrices))
    for name in names:
        if names.count(name) > 1 or RESERVED_NAMES.fullmatch(name):
            parser.error(f"rows are named after their file, and {name!r} is taken: rename the file")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    options = Options(**{f.name: getattr(arguments, f.name) for f in dataclasses.fields(Options)})
    folder = arguments.output or SOURCE / f"build/{'rehearsal' if options.simulator else 'results'}"
    folder.mkdir(parents=True, exist_ok=True)
    gpu = "ptxsim, a simulator" if options.simulator else find_gpu()
    machine = {"gpu": gpu, "host": describe_host(), "commit": describe_commit()}
    print(visible(f"GPU: {gpu or 'none'}. Host: {machine['host']}."), flush=True)

    outcomes = {}
    for name, stage in STAGES.items():
        if name not in (arguments.stages or STAGES):
            continue
        if stage.needs_gpu and not gpu:
            # One that was asked for by name must not look as if it had passed.
            outcomes[name] = "FAILED: no GPU" if arguments.stages else "skipped: no GPU"
            continue
        date = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC")
        record = Record(name, machine | {"date": date})
        Runner(record, folder, arguments.limit).complete(partial(stage.run, options))
        outcomes[name] = ": ".join([record.outcome, *(record.failures or record.skips)[:1]])

    print(f"\n{write_report(folder)}\n")
    for name, outcome in outcomes.items():
        print(f"{name:13}{visible(outcome)}")
    print(visible(f"The report is {folder / 'report.md'}"))
    return int(any(outcome.startswith("FAILED") for outcome in outcomes.values()))


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    # Commands run in their own process groups, so only this script can end them.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. `run.py report` writes the report of what has run.")
    except OSError as error:
        sys.exit(str(error))
