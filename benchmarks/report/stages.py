"""The stages, and the benchmark programs with the flags that size them."""

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .direct import GENERATED, is_symmetric_file
from .machine import core_count
from .results import Row, read_context, read_points, read_rows
from .runner import Runner
from .targets import FEW_LARGE_SYSTEMS
from .text import decode

ALL_TESTS_SKIPPED = 77
NO_ROW_MATCHES = "Failed to match any benchmarks"


@dataclass(frozen=True)
class Options:
    build: Path
    test_build: Path
    simulator: Path | None
    jobs: int
    min_time: float
    repetitions: int
    filter: str | None
    matrices: list[Path]
    programs: list[str]
    tests: list[str]

    def launcher(self) -> list[str]:
        return [str(self.simulator)] if self.simulator else []


@dataclass(frozen=True)
class Program:
    """`rehearsal` follows `flags` under the simulator. `part` tells apart the files of two runs
    of one program in a stage."""

    module: str
    name: str
    flags: str = ""
    rehearsal: str = ""
    takes_matrices: bool = False
    part: str = ""

    def command(self, options: Options) -> list[str]:
        path = options.build / "benchmarks" / self.module / f"{self.name}_benchmark"
        flags = f"{self.flags} {self.rehearsal if options.simulator else ''}".split()
        files = [f"--matrix={file}" for file in options.matrices if self.takes_matrices]
        return [*options.launcher(), str(path), *flags, *files]


def only(pattern: str) -> str:
    return f"--benchmark_filter={pattern}"


# The generated problems that no flag makes smaller.
NO_LARGE = only("-^(power_law|arrowhead|sorted|band)/")
FEW_ORDERS = "--order=2 --order=9 --order=33 --order=48 --kilobytes=16"
COLUMN_MAJOR = "--layout=column_major --samples=7"
MAIN_CASE = f"--scalar=double {COLUMN_MAJOR}"
OURS_AND_VENDOR = "--kernel=automatic --kernel=vendor"

COPY = Program("vector", "vector_cuda", only("^copy/"), "--length=4096")
GPU = (
    replace(COPY, flags=""),
    Program("core", "indexing_cuda", "", "--side=10 --order=20 --elements=8"),
    Program("sparse", "assembly_cuda", "", "--mesh=4", True),
    Program("sparse", "product_cuda", "", "--mesh=4", True),
    Program("sparse", "square_cuda", "", "--mesh=4"),
    Program("kkt", "condensed_cuda", "", "--mesh=3 --constraints=500", True),
)
BATCHED = (
    Program("batched", "solve_cuda", f"{MAIN_CASE} --step=solve", FEW_ORDERS),
    Program("batched", "gemm_cuda", MAIN_CASE, FEW_ORDERS),
)
TUNERS = tuple(replace(program, flags="") for program in reversed(BATCHED))
FEW_LARGE = tuple(
    Program(
        "batched",
        "solve_cuda",
        f"{MAIN_CASE} {OURS_AND_VENDOR} --step=solve --method={method} --order={order}"
        f" --count={count}",
        part=f"-large-{method}",
    )
    for method, order, count in FEW_LARGE_SYSTEMS
)
OTHER_BATCHED = (
    Program(
        "batched",
        "solve_cuda",
        f"{MAIN_CASE} {OURS_AND_VENDOR} --step=factor --step=solve_factored",
        FEW_ORDERS,
    ),
    Program(
        "batched",
        "solve_cuda",
        f"--scalar=float {COLUMN_MAJOR} {OURS_AND_VENDOR}",
        FEW_ORDERS,
        part="-float",
    ),
    Program(
        "batched",
        "gemm_cuda",
        f"--scalar=float {COLUMN_MAJOR} --kernel=automatic --kernel=cuBLAS",
        FEW_ORDERS,
    ),
)
HOST = (
    Program("vector", "vector_host", "", only("/1024/")),
    Program("batched", "batched_host", only("^solve/"), only("^solve/.*/4/")),
    Program(
        "batched", "gemm_host", only("^double/col.*/(automatic|OpenBLAS)/"), only("^double/.*/4$")
    ),
    Program("sparse", "assembly_host", "", f"--mesh=4 {NO_LARGE}", True),
    Program("sparse", "product_host", "", f"--mesh=4 {NO_LARGE}", True),
    Program("sparse", "square_host", "", "--mesh=4"),
    Program("kkt", "condensed_host", "", f"--mesh=3 {NO_LARGE}", True),
)
HOST_TUNERS = (
    Program("batched", "batched_host", only("^tune/"), only("^tune/lu/.*/4/")),
    Program("batched", "gemm_host", only("entry|_tile|_buffered"), only("(entry|_tile)/4$")),
)
DIRECT_HOST = Program("direct", "direct_host", "", "--sizes=tiny", True)
DIRECT_CUDA = Program("direct", "direct_cuda", "", "", True)
# The generated problems' names, and those whose rows Google Benchmark would leave out.
RESERVED_NAMES = re.compile(
    r"(mesh|shuffled|kkt|arrowhead)_\d+|power_law|arrowhead|sorted|tiny|band|square|DISABLED_.*"
    rf"|{GENERATED.pattern}|growth_.*",
    re.DOTALL,
)
PROGRAM_NAMES = sorted(
    {program.name for program in (*GPU, *BATCHED, *HOST, DIRECT_HOST, DIRECT_CUDA)}
)


def configure(options: Options, runner: Runner, preset: str, folder: Path) -> bool:
    """The CUDA tests are left out unless CMake finds a device, so it runs in the simulator too."""
    runner.run(
        "configure", [*options.launcher(), "cmake", "--preset", preset, "-B", folder], later=1
    )
    return not runner.record.failures


def compile_command(options: Options, folder: Path, targets: Sequence[str]) -> list[str]:
    chosen = ["--target", *targets] if targets else []
    # One program that does not compile should not cost the others.
    keep_going = "-k0" if (folder / "build.ninja").exists() else "-k"
    return ["cmake", "--build", str(folder), "-j", str(options.jobs), *chosen, "--", keep_going]


def build_benchmarks(options: Options, runner: Runner) -> None:
    if configure(options, runner, "benchmark", options.build):
        targets = [f"{name}_benchmark" for name in options.programs]
        runner.run("compile", compile_command(options, options.build, targets))


def build_tests(options: Options, runner: Runner) -> None:
    if configure(options, runner, "test", options.test_build):
        runner.run("compile", compile_command(options, options.test_build, options.tests))


def ctest(options: Options) -> list[str]:
    chosen = ["-R", f"^({'|'.join(options.tests)})$"] if options.tests else []
    return ["ctest", "--test-dir", str(options.test_build), *chosen]


def test_command(options: Options) -> list[str]:
    # Host tests start threads of their own, and CUDA tests share the device's memory.
    flags = ["--output-on-failure", "--no-tests=error", "-j", str(min(options.jobs, 4))]
    return [*options.launcher(), *ctest(options), *flags]


def test(options: Options, runner: Runner) -> None:
    runner.run("ctest", test_command(options))


def cuda_test_programs(options: Options) -> list[dict[str, Any]]:
    listing = subprocess.check_output([*ctest(options), "-L", "^cuda$", "--show-only=json-v1"])
    # The other tests are scripts and MPI jobs, which start the same kernels.
    tests = json.loads(decode(listing))["tests"]
    return [test for test in tests if test["name"].endswith("_cuda_test")]


def unproven(options: Options, runner: Runner) -> None:
    """The tests that have never passed on a GPU, as docs/verification.md lists them.

    Those are all the batched solvers' tests, which go first, and some in every other CUDA program.
    """
    if not configure(options, runner, "test", options.test_build):
        return
    names = [test["name"] for test in cuda_test_programs(options)]
    if not names and not options.tests:
        runner.fail(f"{options.test_build} has no CUDA test; CMake found no toolkit or no device")
    batched = [name for name in names if name.startswith("batched")]
    others = [name for name in names if name not in batched]
    for part, chosen, later in (("batched", batched, 2), ("others", others, 0)):
        if chosen:
            command = compile_command(options, options.test_build, chosen)
            runner.run(f"compile-{part}", command, later=later + 1)
            runner.run(f"ctest-{part}", test_command(replace(options, tests=chosen)), later=later)


def large_tests(options: Options, runner: Runner) -> None:
    """One program at a time, as each takes much of the device's memory."""
    if names := [test["name"] for test in cuda_test_programs(options)]:
        command = test_command(replace(options, tests=names, jobs=1))
        # The simulator has neither the memory nor the speed, so there the large tests skip.
        large = {} if options.simulator else {"SADDLE_TEST_LARGE": 1}
        runner.run("ctest", command, environment=large)
    elif not options.tests:
        runner.fail(f"{options.test_build} has no CUDA test; `unproven` builds them")


def sanitizer(tool: str, options: Options) -> list[str]:
    if options.simulator:
        # compute-sanitizer needs a real device, so the simulator's own checks stand in for it.
        return options.launcher()
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = shutil.which("compute-sanitizer") or str(toolkit / "bin" / "compute-sanitizer")
    # Some tests make calls fail on purpose.
    return [found, f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]


def sanitize(tool: str, options: Options, runner: Runner) -> None:
    tests = cuda_test_programs(options)
    for test in tests:
        if "command" not in test:
            runner.fail(f"{test['name']}: it is not built; build-tests makes it")
    # The tool slows a program many times over, and one program would outlast the rest.
    workers = min(options.jobs, 8)
    shards = max(workers // 2, 1)

    def check(test: dict[str, Any], shard: int) -> str:
        name = f"{test['name']}-{shard + 1}-of-{shards}"
        environment = {"GTEST_TOTAL_SHARDS": shards, "GTEST_SHARD_INDEX": shard}
        if options.simulator:
            environment["PTXSIM_RACES"] = int(tool == "racecheck")
        output = runner.run(
            name,
            [*sanitizer(tool, options), *test["command"]],
            echo=False,
            environment=environment,
            excuse=lambda status, _: status == ALL_TESTS_SKIPPED,
        )
        runner.say(" ".join([f"{name}:", *output.splitlines()[-1:]]))
        return output

    # Shard by shard, so that a stage which runs out of time has seen some of every program.
    parts = [(test, shard) for shard in range(shards) for test in tests if "command" in test]
    outputs = "".join(ThreadPoolExecutor(workers).map(lambda part: check(*part), parts))
    if not re.search(r"PASSED  \] [1-9]", outputs):
        runner.fail(f"no CUDA test of {options.test_build} ran and passed")


def matched_no_row(file: Path, _status: int, output: str) -> bool:
    """The message alone would not tell, as it could be part of a matrix's name."""
    return NO_ROW_MATCHES in output and file.stat().st_size == 0


def collect(
    programs: Sequence[Program],
    options: Options,
    runner: Runner,
    flags: Sequence[str],
    file_flag: str,
    read: Callable[[Program, str, str], int],
) -> None:
    """`read(program, file, output)` takes in what a program wrote, and says how much that was."""
    chosen = [each for each in programs if each.name in (options.programs or PROGRAM_NAMES)]
    folder = runner.folder / "raw"
    folder.mkdir(exist_ok=True)
    for done, program in enumerate(chosen, 1):
        failures = len(runner.record.failures)
        name = program.name + program.part
        file = folder / f"{runner.record.stage}-{name}.json"
        file.write_bytes(b"")  # An earlier run's rows must not pass for this one's.
        output = runner.run(
            name,
            [*program.command(options), *flags, f"{file_flag}={file}"],
            later=len(chosen) - done,
            echo=not options.simulator,
            excuse=partial(matched_no_row, file),
        )
        count = read(program, decode(file.read_bytes()), output)
        runner.say(f"{name} ({done} of {len(chosen)}): {count} cases")
        excused = options.filter and NO_ROW_MATCHES in output
        if count == 0 and not excused and len(runner.record.failures) == failures:
            runner.fail(f"{name}: it ran no case")


def benchmark(programs: Sequence[Program], options: Options, runner: Runner) -> None:
    def read(program: Program, file: str, _: str) -> int:
        rows = read_rows(program.name, file, timed=not options.simulator)
        runner.record.rows += rows
        if bandwidth := read_context(file).get("copy_GB_per_s"):
            runner.record.machine["copy_GB_per_s"] = round(float(bandwidth))
        for row in rows:
            if row.error:
                runner.fail(f"{program.name} {row.name}: {row.error}")
        return len(rows)

    selection = [only(options.filter)] if options.filter else []
    collect(programs, options, runner, selection, "--benchmark_out", read)


def sweep(programs: Sequence[Program], options: Options, runner: Runner) -> None:
    def read(program: Program, file: str, output: str) -> int:
        points = read_points(file)
        runner.record.points += points
        if winners := [line for line in output.splitlines() if line.startswith("    {")]:
            runner.record.tuning += [f"// {program.name}", *winners]
        return len(points)

    collect(programs, options, runner, [], "--json", read)


def timed(program: Program, options: Options, seconds: float, repetitions: int) -> Program:
    """Rows take turns, so that a machine's drift touches ours and the peer's alike."""
    if options.simulator:
        seconds, repetitions = 1e-6, 1
    # A sparse program holds one problem at a time, so its rows cannot come in any order.
    turns = (
        f"--rounds={repetitions}"
        if program.takes_matrices
        else f"--benchmark_repetitions={repetitions} --benchmark_enable_random_interleaving=true"
    )
    common = f"--benchmark_min_time={seconds:f} --benchmark_display_aggregates_only=true"
    return replace(program, flags=f"{program.flags} {common} {turns}")


def host(options: Options, runner: Runner) -> None:
    programs = [timed(program, options, options.min_time, options.repetitions) for program in HOST]
    benchmark(programs, options, runner)


def direct(program: Program, options: Options, runner: Runner) -> None:
    """The other stages take any matrix, so one that is not symmetric is no failure here."""
    symmetric = list(filter(is_symmetric_file, options.matrices))
    for file in options.matrices:
        if file not in symmetric:
            runner.say(f"{file} is left out: its first line does not declare it real and symmetric")
    benchmark([program], replace(options, matrices=symmetric), runner)


def direct_host(options: Options, runner: Runner) -> None:
    rounds, seconds = (1, 0.0) if options.simulator else (options.repetitions, options.min_time)
    flags = f"--rounds={rounds} --milliseconds={max(1, round(1e3 * seconds))}"
    direct(replace(DIRECT_HOST, flags=flags), options, runner)


def fastest_host_kernels(rows: Sequence[Row]) -> list[str]:
    """Rows end in ORDER/KERNEL for solves, and in KERNEL/ORDER for GEMM."""
    times: dict[str, dict[int, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        series, *ending = row.name.rsplit("/", 2)
        order, kernel = sorted(ending, key=lambda part: not part.isdigit())
        if row.seconds:
            times[f"{row.program} {series}"][int(order)][kernel] = row.seconds
    lines = []
    for series, orders in times.items():
        wins = defaultdict(list)
        for size, kernels in orders.items():
            wins[min(kernels, key=kernels.__getitem__)].append(str(size))
        lines.append(f"{series}: " + "; ".join(f"{k} at {' '.join(at)}" for k, at in wins.items()))
    return lines


def tune_host(options: Options, runner: Runner) -> None:
    programs = [timed(program, options, options.min_time / 2, 1) for program in HOST_TUNERS]
    benchmark(programs, replace(options, filter=None), runner)
    runner.record.tuning = fastest_host_kernels(runner.record.rows)


def default_limit() -> float:
    """Just under 8 minutes on 16 cores, and more on fewer, where building takes longer."""
    return 470 * max(1, 16 / core_count())


@dataclass(frozen=True)
class Stage:
    run: Callable[[Options, Runner], None]
    needs_gpu: bool
    summary: str


STAGES = {
    "unproven": Stage(unproven, True, "builds and runs the tests that never passed on a GPU"),
    "large-tests": Stage(large_tests, True, "runs the CUDA tests again, with those of gigabytes"),
    "build": Stage(build_benchmarks, False, "builds the benchmarks"),
    "build-tests": Stage(build_tests, False, "builds the tests"),
    "test": Stage(test, False, "runs the tests"),
    "memcheck": Stage(partial(sanitize, "memcheck"), True, "checks the CUDA tests' accesses"),
    "racecheck": Stage(partial(sanitize, "racecheck"), True, "checks the CUDA tests for races"),
    "bandwidth": Stage(partial(benchmark, [COPY]), True, "times a copy on the device"),
    "gpu": Stage(partial(benchmark, GPU), True, "times vectors, indexing, assembly, products, KKT"),
    "batched": Stage(
        partial(sweep, BATCHED + FEW_LARGE), True, "times fused solves and GEMM, in double"
    ),
    "batched-rest": Stage(
        partial(sweep, OTHER_BATCHED), True, "times factor, solve_factored, float"
    ),
    "tune": Stage(partial(sweep, TUNERS), True, "times every batched kernel, type and layout"),
    "direct-gpu": Stage(partial(direct, DIRECT_CUDA), True, "times the sparse solvers on the GPU"),
    "direct-host": Stage(direct_host, False, "times the sparse solvers on the host"),
    "host": Stage(host, False, "times the host executor"),
    "tune-host": Stage(tune_host, False, "times the host's batched kernels"),
}
