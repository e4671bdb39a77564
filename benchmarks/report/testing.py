"""The stages that build and run the tests."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .building import compile_command, configure
from .options import Options
from .runner import Runner
from .text import decode

ALL_TESTS_SKIPPED = 77
# The examples' tests that start kernels, but are not labelled `cuda`.
EXAMPLES_ON_GPU = re.compile(r"package_(\w+_on_cuda|demo|kinetics)")


@dataclass(frozen=True)
class ListedTest:
    """A test as CTest lists it. It has no command if that would start a program not yet built."""

    name: str
    command: list[str]
    labels: list[str]
    environment: dict[str, str]

    def built_files(self, build: Path) -> list[str]:
        """The words of the command that name a file of the build, perhaps after `-DNAME=`."""
        paths = (re.sub(r"^-D\w+=", "", word) for word in self.command)
        return [
            p for p in paths if p.startswith("/") and build.resolve() in Path(p).resolve().parents
        ]

    def targets(self, build: Path) -> list[str]:
        """What must be built for it, which CTest does not say."""
        if self.command:
            return [Path(file).name for file in self.built_files(build)]
        for label in self.labels:
            if f"SADDLE_{label.upper()}" in self.environment:  # one program tests both executors
                return [f"{label}_test"]
        return [re.sub("^package_", "saddle_", self.name)]

    @property
    def is_script(self) -> bool:
        return "-P" in self.command


def ctest(options: Options, names: Sequence[str]) -> list[str]:
    """An MPI program's name stands for its tests on each number of ranks."""
    chosen = ["-R", f"^({'|'.join(names)})(_[0-9]+)?$"] if names else []
    return ["ctest", "--test-dir", str(options.test_build), *chosen]


def listed_tests(options: Options) -> list[ListedTest]:
    listing = subprocess.check_output([*ctest(options, options.tests), "--show-only=json-v1"])
    tests = []
    for test in json.loads(decode(listing))["tests"]:
        properties = {each["name"]: each["value"] for each in test.get("properties", [])}
        environment = dict(each.split("=", 1) for each in properties.get("ENVIRONMENT", []))
        labels = properties.get("LABELS", [])
        tests.append(ListedTest(test["name"], test.get("command", []), labels, environment))
    if options.tests and not tests:
        raise ValueError(f"{options.test_build} has no test {' or '.join(options.tests)}")
    return tests


def compile_tests(
    name: str, tests: Sequence[ListedTest], options: Options, runner: Runner, later: int = 0
) -> None:
    if targets := sorted({each for test in tests for each in test.targets(options.test_build)}):
        runner.run(name, compile_command(options, options.test_build, targets), later=later)


def build_tests(options: Options, runner: Runner) -> None:
    if not configure(options, runner, "test", options.test_build):
        return
    if options.tests:
        compile_tests("compile", listed_tests(options), options, runner)
    else:
        runner.run("compile", compile_command(options, options.test_build, []))


def test_command(options: Options, names: Sequence[str], most_jobs: int = 4) -> list[str]:
    # Host tests start threads of their own, and CUDA tests share the device's memory.
    flags = ["--output-on-failure", "--no-tests=error", "-j", str(min(options.jobs, most_jobs))]
    return [*options.launcher(), *ctest(options, names), *flags]


def test(options: Options, runner: Runner) -> None:
    runner.run("ctest", test_command(options, options.tests))


def names_of(tests: Sequence[ListedTest]) -> list[str]:
    return [test.name for test in tests]


def unproven(options: Options, runner: Runner) -> None:
    """The tests that have never passed on a GPU, as docs/verification.md lists them.

    Those are all the batched solvers' tests, which go first, and some in every other CUDA program.
    MPI jobs go last, since a fault in one is likely to hang it.
    """
    if not configure(options, runner, "test", options.test_build):
        return
    listed = listed_tests(options)
    if not options.tests and not any("cuda" in test.labels for test in listed):
        runner.fail(f"{options.test_build} has no CUDA test; CMake found no toolkit or no device")
        return
    tests = [t for t in listed if "cuda" in t.labels or EXAMPLES_ON_GPU.fullmatch(t.name)]
    batched = [test for test in tests if "batched" in test.labels]
    rest = [test for test in tests if test not in batched]
    if batched:
        compile_tests("compile-batched", batched, options, runner, later=4)
        runner.run("ctest-batched", test_command(options, names_of(batched)), later=3)
    compile_tests("compile-others", rest, options, runner, later=2)
    if others := [test for test in rest if "mpi" not in test.labels]:
        runner.run("ctest-others", test_command(options, names_of(others)), later=1)
    if jobs := [test for test in rest if "mpi" in test.labels]:
        runner.run("ctest-mpi", test_command(options, names_of(jobs), most_jobs=1))


def cuda_test_programs(options: Options) -> list[ListedTest]:
    """GoogleTest's programs, of which one that needs MPI runs on two ranks."""
    tests = [test for test in listed_tests(options) if not test.is_script]
    return [test for test in tests if re.fullmatch(r"\w+_cuda_test(_2)?", test.name)]


def large_tests(options: Options, runner: Runner) -> None:
    """One program at a time, as each takes much of the device's memory."""
    if names := names_of(cuda_test_programs(options)):
        # The simulator has neither the memory nor the speed, so there the large tests skip.
        large = {} if options.simulator else {"SADDLE_TEST_LARGE": 1}
        runner.run("ctest", test_command(options, names, most_jobs=1), environment=large)
    elif not options.tests:
        runner.fail(f"{options.test_build} has no CUDA test; `unproven` builds them")


def sanitizer(tool: str, options: Options) -> list[str]:
    if options.simulator:
        # compute-sanitizer needs a real device, so the simulator's own checks stand in for it.
        return options.launcher()
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = shutil.which("compute-sanitizer") or str(toolkit / "bin" / "compute-sanitizer")
    # Some tests make calls fail on purpose, and an example's kernels run in a child process.
    flags = ["--error-exitcode=1", "--report-api-errors=no", "--target-processes=all"]
    return [found, f"--tool={tool}", *flags]


def sanitize(tool: str, options: Options, runner: Runner) -> None:
    tests = cuda_test_programs(options)
    for test in tests:
        if not test.command:
            runner.fail(f"{test.name}: it is not built; build-tests makes it")
    # The tool slows a program many times over, and one program would outlast the rest.
    workers = min(options.jobs, 8)
    shards = max(workers // 2, 1)

    def check(test: ListedTest, shard: int) -> str:
        name = f"{test.name}-{shard + 1}-of-{shards}"
        environment: dict[str, str | int] = {
            **test.environment,
            "GTEST_TOTAL_SHARDS": shards,
            "GTEST_SHARD_INDEX": shard,
        }
        environment.pop("SADDLE_TEST_SKIP_LOG", None)  # which is for CTest's summary
        if options.simulator:
            environment["PTXSIM_RACES"] = int(tool == "racecheck")
        # Under mpiexec, each rank has its own copy of the tool.
        program = test.command.index(test.built_files(options.test_build)[0])
        output = runner.run(
            name,
            [*test.command[:program], *sanitizer(tool, options), *test.command[program:]],
            echo=False,
            environment=environment,
            excuse=lambda status, _: status == ALL_TESTS_SKIPPED,
        )
        runner.say(" ".join([f"{name}:", *output.splitlines()[-1:]]))
        return output

    # Shard by shard, so that a stage which runs out of time has seen some of every program.
    parts = [(test, shard) for shard in range(shards) for test in tests if test.command]
    outputs = "".join(ThreadPoolExecutor(workers).map(lambda part: check(*part), parts))
    if not re.search(r"PASSED  \] [1-9]", outputs):
        runner.fail(f"no CUDA test of {options.test_build} ran and passed")
