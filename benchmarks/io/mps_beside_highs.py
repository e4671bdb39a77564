#!/usr/bin/env python3
"""Times saddle's MPS reader beside HiGHS's, on your files and on a large generated one."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

READS_IN_A_ROUND = 3


class Reading(NamedTuple):
    seconds: float
    rows: int
    columns: int


def generated_lines(columns: int) -> Iterator[str]:
    """A QP with eight entries in each column, in rows that are drawn at random."""
    draw = random.Random(14)
    rows = max(columns // 2, 8)
    yield "NAME generated\nROWS\n N cost"
    yield from (f" {'ELG'[row % 3]} balance_{row}" for row in range(rows))
    yield "COLUMNS"
    for column in range(columns):
        yield f" flow_{column} cost {draw.uniform(1, 9):.6g}"
        for row in draw.sample(range(rows), 8):
            yield f" flow_{column} balance_{row} {draw.uniform(-9, 9):.12g}"
    yield "RHS"
    yield from (f" rhs balance_{row} {draw.randrange(100)}" for row in range(rows))
    yield "BOUNDS"
    yield from (f" UP bound flow_{column} {draw.randrange(1, 100)}" for column in range(columns))
    yield "QUADOBJ"
    for column in range(1, columns):
        yield f" flow_{column} flow_{column - 1} -1\n flow_{column} flow_{column} 4"
    yield "ENDATA"


def read_with_saddle(program: Path, file: Path) -> Reading:
    reads = [str(file.absolute())] * READS_IN_A_ROUND
    command = [str(program.absolute()), "--benchmark_format=json", *reads]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return min(
        Reading(row["cpu_time"] * 1e-9, int(row["rows"]), int(row["columns"]))
        for row in json.loads(done.stdout.decode(errors="replace"))["benchmarks"]
    )


def read_with_highs(file: Path) -> Reading:
    import highspy  # noqa: PLC0415 (--help should work without it)

    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    start = time.thread_time()
    status = highs.readModel(str(file))
    seconds = time.thread_time() - start
    if status == highspy.HighsStatus.kError:
        raise ValueError(f"HiGHS cannot read {file}")
    return Reading(seconds, highs.getNumRow(), highs.getNumCol())


def compare(program: Path, file: Path, rounds: int) -> float:
    """Prints the best time of each reader, and returns HiGHS's over saddle's."""
    ours: list[Reading] = []
    theirs: list[Reading] = []
    for _ in range(rounds):
        ours.append(read_with_saddle(program, file))
        theirs.extend(read_with_highs(file) for _ in range(READS_IN_A_ROUND))
    saddle, highs = min(ours), min(theirs)
    if (saddle.rows, saddle.columns) != (highs.rows, highs.columns):
        raise ValueError(f"the readers disagree on the size of {file}")
    ratio = highs.seconds / saddle.seconds
    print(
        f"{file.name:24}{file.stat().st_size:12}"
        f"{saddle.seconds * 1e3:12.3f}{highs.seconds * 1e3:12.3f}{ratio:8.2f}",
        flush=True,
    )
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the path of mps_host_benchmark")
    parser.add_argument("files", type=Path, nargs="*", help="files whose names end in .mps")
    parser.add_argument("--columns", type=int, default=300_000, help="generated; 0 for no file")
    parser.add_argument("--rounds", type=int, default=2, help="turns that each reader takes")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"{'file':24}{'bytes':>12}{'saddle, ms':>12}{'HiGHS, ms':>12}{'ratio':>8}")
    if ratios := [compare(options.program, file, options.rounds) for file in options.files]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    if options.columns > 0:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "generated.mps"
            with file.open("w") as text:
                text.writelines(f"{line}\n" for line in generated_lines(options.columns))
            compare(options.program, file, options.rounds)


if __name__ == "__main__":
    try:
        main()
    except ModuleNotFoundError as missing:
        sys.exit(f"{missing}; install it with 'pip install highspy'")
    except (OSError, ValueError, subprocess.CalledProcessError) as failure:
        sys.exit(str(failure))
