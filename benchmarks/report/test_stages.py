"""The stages, with stand-ins for the build tools and the programs."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

from .machine import SOURCE, better_blas_kernels
from .programs import PROGRAM_NAMES
from .runner import Record
from .stages import STAGES

RUN = (sys.executable, "-B", str(SOURCE / "benchmarks/run.py"))

# It lists the tests that match -R, as CTest does, and runs none.
CTEST = """
import json, pathlib, re, sys
tests = json.loads(pathlib.Path(sys.argv[2], "listing.json").read_text())
pattern = sys.argv[sys.argv.index("-R") + 1] if "-R" in sys.argv else ""
print(json.dumps({"tests": [test for test in tests if re.search(pattern, test["name"])]}))
"""


def listed(name: str, labels: str, command: str = "", environment: Sequence[str] = ()) -> object:
    properties = [
        {"name": "LABELS", "value": labels.split()},
        {"name": "ENVIRONMENT", "value": environment},
    ]
    return {"name": name, "properties": properties} | (
        {"command": command.split()} if command else {}
    )


class WithStandIns(unittest.TestCase):
    def setUp(self) -> None:
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.tools, self.build = (Path(temporary.name, part) for part in ("tools", "build"))
        self.simulator = f"--simulator={self.tools}/sim"
        self.script(self.tools / "sim", 'exec "$@"')
        self.script(self.tools / "cmake", "true")
        self.script(self.tools / "mpiexec", 'shift 2; exec "$@"')
        self.script(self.tools / "ctest", CTEST, sys.executable)
        self.build.mkdir()

    @staticmethod
    def script(path: Path, body: str, interpreter: str = "/bin/sh") -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!{interpreter}\n{body}\n")
        path.chmod(0o755)
        return path

    def run_stage(self, stage: str, *flags: str, status: int = 0) -> Record:
        folders = [f"--{flag}={self.build}" for flag in ("build", "test-build", "output")]
        ended = subprocess.run(
            [*RUN, stage, *folders, *flags],
            env=os.environ | {"PATH": f"{self.tools}:{os.environ['PATH']}"},
            capture_output=True,
            check=False,
        )
        self.assertEqual(ended.returncode, status, ended.stdout + ended.stderr)
        return Record.load(self.build / f"{stage}.json")


class Testing(WithStandIns):
    def list_tests(self, *tests: object) -> None:
        (self.build / "listing.json").write_text(json.dumps(tests))

    def list_one_of_each_kind(self) -> None:
        at = self.build
        self.list_tests(
            listed("core_host_test", "host core"),
            listed("core_cuda_test", "cuda core"),
            listed("batched_cuda_test", "cuda batched"),
            listed("qp_cuda_test", "cuda qp", environment=[f"SADDLE_QP={at}/saddle_qp"]),
            listed("ranks_cuda_test_1", "cuda mpi", f"mpiexec -n 1 {at}/ranks_cuda_test"),
            listed("ranks_cuda_test_2", "cuda mpi", f"mpiexec -n 2 {at}/ranks_cuda_test"),
            listed("beam_cuda_test", "cuda mpi", f"cmake -DA={at}/one -DB={at}/two -P /x.cmake"),
            listed("package_heat_on_cuda", "package", f"cmake -DA={at}/saddle_heat -P /x.cmake"),
            listed("package_heat_on_host", "package", f"cmake -DA={at}/saddle_heat -P /x.cmake"),
            listed("package_demo", "package"),
        )

    def steps_of(self, stage: str, *flags: str) -> list[str]:
        """The targets of each build, and the names that each CTest run is given."""
        commands = "\n".join(self.run_stage(stage, self.simulator, *flags).commands)
        return [
            "".join(step) for step in re.findall(r"--target (.*) -- |-R '\^\((.*?)\)", commands)
        ]

    def test_the_first_stage_builds_and_runs_every_test_that_starts_kernels(self) -> None:
        self.list_one_of_each_kind()
        self.assertEqual(
            self.steps_of(next(iter(STAGES))),
            [
                "batched_cuda_test",
                "batched_cuda_test",
                "core_cuda_test one qp_test ranks_cuda_test saddle_demo saddle_heat two",
                "core_cuda_test|qp_cuda_test|package_heat_on_cuda|package_demo",
                "ranks_cuda_test_1|ranks_cuda_test_2|beam_cuda_test",
            ],
        )

    def test_a_named_test_builds_only_its_programs(self) -> None:
        self.list_one_of_each_kind()
        self.assertEqual(self.steps_of("build-tests", "--test=qp_cuda_test"), ["qp_test"])
        self.assertEqual(
            self.steps_of("unproven", "--test=ranks_cuda_test"),
            ["ranks_cuda_test", "ranks_cuda_test_1|ranks_cuda_test_2"],
        )

    def test_having_nothing_to_run_is_a_failure(self) -> None:
        self.list_tests(listed("package_demo", "package"))
        for flags, cause in (([], "has no CUDA test"), (["--test=typo"], "has no test typo")):
            record = self.run_stage("unproven", self.simulator, *flags, status=1)
            self.assertIn(cause, record.failures[0])

    def test_the_sanitizer_is_inside_mpiexec_and_an_example_has_its_environment(self) -> None:
        at = self.build
        self.script(at / "qp_test", 'test "$SADDLE_QP" = here && echo "[  PASSED  ] 1 test"')
        self.script(at / "ranks_cuda_test", "true")
        self.list_tests(
            listed("qp_cuda_test", "cuda qp", f"{at}/qp_test", ["SADDLE_QP=here"]),
            listed("ranks_cuda_test_2", "cuda mpi", f"mpiexec -n 2 {at}/ranks_cuda_test"),
            listed("ranks_cuda_test_5", "cuda mpi", f"mpiexec -n 5 {at}/ranks_cuda_test"),
            listed("beam_cuda_test", "cuda mpi", f"cmake -DA={at}/one -P /x.cmake"),
        )
        _, ranks = self.run_stage("memcheck", self.simulator, "--jobs=1").commands
        self.assertRegex(ranks, r"mpiexec -n 2 \S+/sim \S+/ranks_cuda_test$")


class Tables(WithStandIns):
    def program(self, name: str, body: str) -> None:
        self.script(self.build / "benchmarks" / f"{name}_benchmark", body)

    def report(self) -> str:
        return (self.build / "report.md").read_text()

    def test_a_table_is_quoted_as_plain_text(self) -> None:
        self.program("direct/lu_host", r"printf '\nklu  1.5\n```\033\n'")
        self.assertEqual(self.run_stage("lu-host").outcome, "passed")
        self.assertIn("lu_host printed\n\n    klu  1.5\n    ```\\x1b\n", self.report())

    def test_a_rehearsal_reports_no_time(self) -> None:
        self.program("direct/sparse_batch_cuda", "echo 'refactor 12 us'")
        self.assertEqual(self.run_stage("lu-gpu", self.simulator).outcome, "passed")
        self.assertNotIn("12 us", self.report())

    def test_a_wrong_result_fails_the_stage_and_keeps_the_rows_before_it(self) -> None:
        self.program("direct/lu_host", "echo 'klu  1.5'; exit 1")
        self.run_stage("lu-host", status=1)
        self.assertIn("klu  1.5", self.report())

    def test_a_program_without_its_peer_is_skipped_unless_it_was_named(self) -> None:
        self.assertEqual(self.run_stage("lu-host").outcome, "skipped")
        self.assertIn("it is not built, and needs KLU and UMFPACK", self.report())
        self.run_stage("lu-host", "--program=lu_host", status=1)

    def test_ranks_are_started_by_the_mpi_that_cmake_found(self) -> None:
        launcher = self.script(self.build / "launch", 'echo "on $2"')
        (self.build / "CMakeCache.txt").write_text(f"MPIEXEC_EXECUTABLE:FILEPATH={launcher}\n")
        self.program("distributed/distributed_petsc", "true")
        record = self.run_stage("mpi")
        self.assertEqual(record.tables, {"distributed_petsc": "on 2\n"})
        self.assertEqual(record.outcome, "passed, with skips")


class Programs(unittest.TestCase):
    def test_each_benchmark_is_in_a_stage_or_the_manual_says_that_it_is_not(self) -> None:
        lists = "".join(file.read_text() for file in SOURCE.glob("benchmarks/*/CMakeLists.txt"))
        built = set(re.findall(r"_benchmark\((\w+)_benchmark\b", lists))
        manual = (SOURCE / "docs/benchmarks.md").read_text()
        section = manual.partition("### Outside the stages\n")[2].partition("\n#")[0]
        by_hand = set(re.findall(r"(\w+)_benchmark\b", section))
        self.assertEqual(built - by_hand, set(PROGRAM_NAMES))

    def test_openblas_is_given_the_widest_kernels_that_the_processor_has(self) -> None:
        avx2 = {"avx2", "fma"}
        avx512 = avx2 | {"avx512f", "avx512vl", "avx512bw", "avx512dq"}
        for in_use, features, chosen in (
            ("Prescott", avx512, "SkylakeX"),
            ("Prescott", avx2 | {"avx512f"}, "Haswell"),
            ("Prescott", {"sse3"}, None),
            ("Zen", avx512, "SkylakeX"),
            ("Zen", avx2, None),
            ("Cooperlake", avx512, None),
        ):
            self.assertEqual(better_blas_kernels(in_use, features), chosen)
