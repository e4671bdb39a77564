"""Tests of the sparse solvers' figures."""

import tempfile
import unittest
from pathlib import Path

from .direct import KKT, LAPLACIANS, direct_figures, is_symmetric_file
from .machine import SOURCE
from .results import Results, Row
from .targets import Figure


def figure(rows: list[Row], what: str) -> Figure:
    results = Results()
    results.add(rows)
    found = (each for group in direct_figures(results).values() for each in group)
    return next(each for each in found if each.what.startswith(what))


def host(name: str, seconds: float, **counters: float) -> Row:
    return Row("direct_host", name, seconds, counters)


def cholesky(**seconds: float) -> list[Row]:
    return [
        host(f"{matrix}/cholesky/factor/{route}", time)
        for matrix in LAPLACIANS + KKT
        for route, time in seconds.items()
    ]


class DirectFigures(unittest.TestCase):
    MEAN = "direct_host cholesky factor/saddle, geometric mean"

    def test_without_rows_nothing_is_met(self) -> None:
        verdicts = {each.verdict for group in direct_figures(Results()).values() for each in group}
        self.assertEqual(verdicts, {"not measured"})

    def test_the_fastest_peer_counts_and_one_slow_matrix_is_named(self) -> None:
        rows = cholesky(saddle=1, cholmod_simplicial_amd=3, eigen_simplicial_amd=2)
        rows.append(host(f"{KKT[0]}/cholesky/factor/saddle", 4))
        self.assertAlmostEqual(figure(rows, self.MEAN).ratio or 0, 16 ** (1 / 6))
        worst = figure(rows, f"direct_host cholesky factor/saddle, worst: {KKT[0]}")
        self.assertEqual((worst.ratio, worst.verdict), (0.5, "MISSED"))

    def test_a_mean_needs_every_peer_and_every_matrix(self) -> None:
        self.assertIsNone(figure(cholesky(saddle=1, cholmod_simplicial_amd=3), self.MEAN).ratio)
        rows = cholesky(saddle=1, cholmod_supernodal_amd=3)
        self.assertEqual(figure(rows, self.MEAN).verdict, "met")
        self.assertIsNone(figure(rows[2:], self.MEAN).ratio)
        failed = Row("direct_host", "own/cholesky/factor/saddle", error="wrong")
        self.assertIsNone(figure([*rows, failed], self.MEAN).ratio)

    def test_memory_must_stay_under_its_target(self) -> None:
        for peak, verdict in ((20, "met"), (30, "MISSED")):
            rows = [
                host(f"{m}/ldlt/memory/saddle", 1, peak_bytes=peak, factor_bytes=10) for m in KKT
            ]
            self.assertEqual(figure(rows, "direct_host ldlt peak memory").verdict, verdict)

    def test_time_that_grows_faster_than_the_work_shows(self) -> None:
        rows = [
            host("growth_a_1x/ldlt/factor/saddle", 1, flops=1, factor_entries=1),
            host("growth_a_10x/ldlt/factor/saddle", 100, flops=20, factor_entries=10),
        ]
        self.assertEqual(figure(rows, "direct_host growth_a, factor time").ratio, 5)

    def test_a_peers_wrong_answer_does_not_set_the_pace(self) -> None:
        case = "power_grid_13659/ldlt"
        rows = [
            Row("direct_cuda", f"{case}/{name}", seconds, {"backward_error": error})
            for name, seconds, error in (
                ("refactor/saddle", 2, 0),
                ("refactor/cudss", 6, 1e-12),
                ("factor/cudss", 4, 1e-12),
                ("refactor/cudss_multiblock", 1, 0.1),
            )
        ]
        self.assertEqual(figure(rows, f"direct_cuda {case}/").ratio, 2)

    def test_only_real_symmetric_files_are_passed_on(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "a.mtx")
            for kind in (
                "REAL Symmetric",
                "real general",
                "real skew-symmetric",
                "complex symmetric",
            ):
                file.write_text(f"%%MatrixMarket matrix coordinate {kind}\n")
                self.assertEqual(is_symmetric_file(file), kind == "REAL Symmetric")

    def test_the_programs_still_have_the_default_matrices(self) -> None:
        code = (SOURCE / "benchmarks/direct/cases.hpp").read_text().replace("'", "")
        for name in LAPLACIANS + KKT:
            kind, _, size = name.rpartition("_")
            self.assertRegex(code, f'"{kind}", .*(true|false), {size},')
