"""The table of stages, and those that time the benchmark programs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .building import build_benchmarks
from .direct import is_symmetric_file
from .machine import blas_settings, core_count
from .options import Options
from .programs import (
    ACROSS_RANKS,
    BATCHED,
    COPY,
    DIRECT_CUDA,
    DIRECT_HOST,
    FEW_LARGE,
    GPU,
    GPU_TABLES,
    HOST,
    HOST_TABLES,
    HOST_TUNERS,
    LU_GPU,
    LU_HOST,
    OTHER_BATCHED,
    OTHER_GPU,
    OTHER_HOST,
    PROGRAM_NAMES,
    TUNERS,
    WHOLE_SOLVES,
    Program,
    only,
)
from .results import Row, read_context, read_points, read_rows
from .runner import Runner
from .testing import build_tests, large_tests, sanitize, test, unproven
from .text import decode

NO_ROW_MATCHES = "Failed to match any benchmarks"
# As in tests/distributed: Open MPI's ranks stay on this machine and talk through shared memory.
# They may be on one core's two threads, and in a container they run as root.
LOCAL_RANKS = {
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def chosen_from(programs: Sequence[Program], options: Options) -> list[Program]:
    return [each for each in programs if each.name in (options.programs or PROGRAM_NAMES)]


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
    chosen = chosen_from(programs, options)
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
            environment=blas_settings(),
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


def tabulate(programs: Sequence[Program], options: Options, runner: Runner) -> None:
    """For programs that print a table of their own. Each checks its results, or fails."""
    chosen = chosen_from(programs, options)
    for done, program in enumerate(chosen, 1):
        if options.filter:
            runner.skip(f"{program.name}: it has no rows for --filter to match")
        elif program.needs and not options.programs and not program.path(options).exists():
            runner.skip(f"{program.name}: it is not built, and needs {program.needs}")
        else:
            output = runner.run(
                program.name,
                program.command(options),
                later=len(chosen) - done,
                echo=not options.simulator,
                environment={**blas_settings(), **(LOCAL_RANKS if program.ranks else {})},
            )
            if output and not options.simulator:
                runner.record.tables[program.name] = output


def other_gpu(options: Options, runner: Runner) -> None:
    benchmark(OTHER_GPU, options, runner)
    tabulate(GPU_TABLES, options, runner)


def timed(program: Program, options: Options, seconds: float, repetitions: int) -> Program:
    """Rows take turns, so that a machine's drift touches ours and the peer's alike."""
    if options.simulator:
        seconds, repetitions = 1e-6, 1
    # A sparse program holds one problem at a time, so its rows cannot come in any order.
    turns = (
        f"--rounds={repetitions}"
        if program.takes_rounds
        else f"--benchmark_repetitions={repetitions} --benchmark_enable_random_interleaving=true"
    )
    common = f"--benchmark_min_time={seconds:f} --benchmark_display_aggregates_only=true"
    return replace(program, flags=f"{program.flags} {common} {turns}")


def host(programs: Sequence[Program], options: Options, runner: Runner) -> None:
    in_turns = [timed(each, options, options.min_time, options.repetitions) for each in programs]
    benchmark(in_turns, options, runner)


def other_host(options: Options, runner: Runner) -> None:
    tabulate(HOST_TABLES, options, runner)
    host(OTHER_HOST, options, runner)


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
    "lu-gpu": Stage(partial(tabulate, LU_GPU), True, "times batches of sparse LUs on the GPU"),
    "gpu-rest": Stage(other_gpu, True, "times blocks, scenarios, multigrid and mixed orders"),
    "batched": Stage(
        partial(sweep, BATCHED + FEW_LARGE), True, "times fused solves and GEMM, in double"
    ),
    "batched-rest": Stage(
        partial(sweep, OTHER_BATCHED), True, "times factor, solve_factored, float"
    ),
    "tune": Stage(partial(sweep, TUNERS), True, "times every batched kernel, type and layout"),
    "direct-gpu": Stage(partial(direct, DIRECT_CUDA), True, "times the sparse solvers on the GPU"),
    "direct-host": Stage(direct_host, False, "times the sparse solvers on the host"),
    "lu-host": Stage(partial(tabulate, LU_HOST), False, "times sparse LU and its batches there"),
    "host": Stage(partial(host, HOST), False, "times the host executor"),
    "host-rest": Stage(other_host, False, "times its scenarios, mixed orders and blocks"),
    "solves": Stage(partial(tabulate, WHOLE_SOLVES), False, "times solves beside PETSc and Ipopt"),
    "mpi": Stage(partial(tabulate, ACROSS_RANKS), False, "times one rank, and two beside PETSc"),
    "tune-host": Stage(tune_host, False, "times the host's batched kernels"),
}
