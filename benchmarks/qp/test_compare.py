"""Tests of the comparison with PIQP. They need neither solver."""

import math
import tempfile
import unittest
from pathlib import Path

from .problems import Known, Problem, find_problems
from .runs import OVERRAN, Run, run_saddle
from .scores import OURS, PEER, Mark, Score, compete, mark_of, profile_ratios, shifted_mean
from .tables import progress_line, summary


def optimal(objective: float, seconds: float = 1) -> Run:
    return Run("optimal", seconds, seconds, 5, objective)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, text: str = "") -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path


class Problems(InFolder):
    def test_finds_files_and_folders_with_their_answers(self) -> None:
        for name in "CVXQP1_M.QPS", "HS21/q.mtx", "new.mps", "notes.txt":
            self.write(name)
        self.write("expected.tsv", "name\tr\tpublished_objective\nHS21\t-100\t-99\n")
        given = self.write("optima.tsv", "cvxqp1m\t1e6\r\nhs21\t-99.96\r\n")
        self.assertEqual(
            {problem.name: problem.known for problem in find_problems([self.folder], [given])},
            {
                "CVXQP1_M": Known("optimal", 1e6),
                "HS21": Known("optimal", -99.96, -100),
                "new": Known(),
            },
        )

    def test_names_what_is_wrong(self) -> None:
        with self.assertRaisesRegex(ValueError, "has no MPS or QPS file"):
            find_problems([self.folder], [])
        with self.assertRaisesRegex(ValueError, "bad.tsv, line 2: nan is not finite"):
            find_problems([self.write("a.mps")], [self.write("bad.tsv", "a\t1\nb\tnan\n")])


class Program(InFolder):
    def run_script(self, script: str) -> Run:
        program = self.write("program", f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return run_saddle(program, Path("a.mps"), 20)

    def test_reads_the_lines(self) -> None:
        run = self.run_script(r"printf 'status: optimal\niterations: 7\nobjective: -2\ntime: 5 ms'")
        self.assertEqual(run, Run("optimal", 0.005, run.cpu_seconds, 7, -2))

    def test_reports_a_failure(self) -> None:
        self.assertEqual(self.run_script('echo "no $1" >&2; exit 2').status, "error: no a.mps")
        self.assertEqual(self.run_script("kill -9 $$").status, "crashed with signal 9")


class Judging(unittest.TestCase):
    def test_marks(self) -> None:
        for run, known, mark in [
            (optimal(1000.0009), Known("optimal", 1000), Mark.RIGHT),
            (optimal(1000.0011), Known("optimal", 1000), Mark.WRONG),
            (optimal(9e-7), Known("optimal", 0), Mark.RIGHT),
            (optimal(math.nan), Known("optimal", 0), Mark.WRONG),
            (optimal(1), Known("infeasible"), Mark.WRONG),
            (optimal(1), Known(), Mark.UNCHECKED),
            (Run("unbounded"), Known("unbounded"), Mark.RIGHT),
            (Run("iteration limit"), Known(), Mark.NO_ANSWER),
        ]:
            with self.subTest(run=run, known=known):
                self.assertIs(mark_of(run, known), mark)

    def test_the_fastest_run_counts_and_a_late_solver_drops_out(self) -> None:
        ours, theirs = [3.0, 1.0, 2.0], [11.0, 1.0]
        solvers = {
            OURS: lambda _path, _limit: optimal(4, ours.pop(0)),
            PEER: lambda _path, _limit: optimal(4, theirs.pop(0)),
        }
        scores = compete(Problem("a", Path(), Known("optimal", 5, constant=1)), solvers, 10, 3)
        self.assertEqual(scores[OURS], Score(optimal(5, 1), Mark.RIGHT))
        self.assertEqual((scores[PEER].run.status, theirs), (OVERRAN, [1.0]))

    def test_a_miss_costs_the_limit_and_leaves_the_profile(self) -> None:
        problems = [
            {OURS: Score(optimal(0, 0.03), Mark.RIGHT), PEER: Score(optimal(0, 0.015), Mark.RIGHT)},
            {OURS: Score(optimal(0, 0.08), Mark.RIGHT), PEER: Score(optimal(1, 0.01), Mark.WRONG)},
        ]
        self.assertAlmostEqual(shifted_mean([0.03, 0.08]), 0.05)
        self.assertRegex("\n".join(summary(problems, 9.99)), r"miss +50.000 +490.000 +9.80")
        self.assertEqual([profile_ratios(problems, name) for name in (OURS, PEER)], [[1, 2], [1]])

    def test_progress_shows_a_disagreement_and_keeps_a_name_plain(self) -> None:
        scores = {OURS: Score(optimal(1), Mark.UNCHECKED), PEER: Score(optimal(2), Mark.UNCHECKED)}
        line = progress_line(1, 2, Problem("a\x1b[2J", Path(), Known()), scores)
        self.assertRegex(line, r"^1/2 a\\x1b\[2J .* saddle: 1; PIQP: 2$")
