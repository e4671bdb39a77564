"""The sparse solvers' ratios and targets. Their rows are named MATRIX/METHOD/STEP/ROUTE."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .results import Results, Row
from .targets import Figure

LAPLACIANS = ("laplacian_2d_500", "laplacian_3d_40")
KKT = ("boundary_control_99", "convex_fit_10000", "optimal_control_1000", "power_grid_13659")
GENERATED = re.compile(f"({'|'.join(name.rpartition('_')[0] for name in LAPLACIANS + KKT)})_\\d+")
SYMMETRIC_BANNER = re.compile(
    rb"\s*%%MatrixMarket\s+matrix\s+\w+\s+(real|integer|double)\s+symmetric", re.IGNORECASE
)
# A peer's solution with a larger backward error is no solution.
USABLE_ERROR = 1e-8


def is_symmetric_file(file: Path) -> bool:
    with file.open("rb") as text:
        return SYMMETRIC_BANNER.match(text.read(200)) is not None


@dataclass(frozen=True)
class Ceiling(Figure):
    """A ratio that should stay under its target."""

    @property
    def verdict(self) -> str:
        if self.ratio is None or self.target is None:
            return super().verdict
        return "met" if self.ratio <= self.target else "MISSED"


@dataclass(frozen=True)
class Case:
    """The rows of one matrix and method, by STEP/ROUTE. Those that failed have no time."""

    matrix: str
    rows: Mapping[str, Row]

    def seconds(self, name: str) -> float | None:
        return self.rows[name].seconds if name in self.rows else None

    def counter(self, name: str, counter: str) -> float | None:
        return self.rows[name].counters.get(counter) if name in self.rows else None

    def matching(self, pattern: str) -> list[Row]:
        return [row for name, row in self.rows.items() if re.match(pattern, name) and row.seconds]

    def fastest(self, pattern: str) -> float | None:
        """Of the rows whose answer is usable, or of all if none is."""
        rows = self.matching(pattern)
        usable = [row for row in rows if row.counters.get("backward_error", 0) < USABLE_ERROR]
        return min((row.seconds for row in usable or rows if row.seconds), default=None)

    def speed_up(self, ours: str, *peers: str) -> float | None:
        """Over the fastest row that a pattern matches. Each must match one."""
        times = [self.fastest(peer) for peer in peers]
        return over(min(filter(None, times)), self.seconds(ours)) if all(times) else None


Ratio = Callable[[Case], float | None]


def over(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def cases_of(results: Results, program: str, method: str) -> dict[str, Case]:
    grouped: dict[str, dict[str, Row]] = {}
    for (owner, name), row in results.rows.items():
        matrix, found, rest = name.partition(f"/{method}/")
        if owner == program and found:
            grouped.setdefault(matrix, {})[rest] = row
    return {matrix: Case(matrix, rows) for matrix, rows in grouped.items()}


@dataclass(frozen=True)
class Series:
    """One method's cases. Means are over all of them, and only if every `needed` one is there."""

    title: str
    cases: list[Case]
    needed: tuple[str, ...]

    def figures(
        self,
        what: str,
        peer: str,
        ratio: Ratio,
        *,
        mean: float | None = None,
        worst: float | None = None,
        kind: type[Figure] = Figure,
    ) -> Iterator[Figure]:
        """The geometric mean and the worst ratio, with these targets, and then each case's."""
        ratios = {case.matrix: ratio(case) for case in self.cases}
        found = {matrix: value for matrix, value in ratios.items() if value is not None}
        whole = bool(found) and len(found) == len(ratios) and set(self.needed) <= set(found)
        head = f"{self.title} {what}"
        if whole:
            last = (max if kind is Ceiling else min)(found, key=found.__getitem__)
            average = geometric_mean(found.values())
            yield kind(f"{head}, geometric mean of {len(found)}", peer, average, mean)
            yield kind(f"{head}, worst: {last}", peer, found[last], worst)
        else:
            yield kind(f"{head}, geometric mean", peer, None, mean)
            yield kind(f"{head}, worst", peer, None, worst)
        yield from (kind(f"{head}, {matrix}", peer, value, None) for matrix, value in found.items())

    def speed_ups(
        self, ours: str, peer: str, pattern: str, mean: float | None = None
    ) -> Iterator[Figure]:
        return self.figures(ours, peer, lambda case: case.speed_up(ours, pattern), mean=mean)


def series(results: Results, program: str, method: str, needed: tuple[str, ...]) -> Series:
    cases = cases_of(results, program, method)
    chosen = [case for matrix, case in cases.items() if not matrix.startswith("growth_")]
    return Series(f"{program} {method}", chosen, needed)


def over_cholesky_peers(ours: str) -> Ratio:
    """Where the fronts are large, the program runs no simplicial solver, and so not Eigen."""
    step = ours.partition("/")[0]

    def ratio(case: Case) -> float | None:
        with_eigen = f"{step}/cholmod_simplicial_amd" in case.rows
        peers = [f"{step}/cholmod", *([f"{step}/eigen"] if with_eigen else [])]
        return case.speed_up(ours, *peers)

    return ratio


def fill(ours: str) -> Ratio:
    def ratio(case: Case) -> float | None:
        amd, metis = (
            case.counter(f"analyse/cholmod_supernodal_{ordering}", "factor_entries")
            for ordering in ("amd", "metis")
        )
        return over(case.counter(ours, "factor_entries"), amd and metis and min(amd, metis))

    return ratio


def analysis_time(ours: str, ordering: str) -> Ratio:
    """Beside CHOLMOD's analysis for whichever of its layouts then factors faster."""

    def ratio(case: Case) -> float | None:
        rows = case.matching(f"factor/cholmod_.*_{ordering}")
        if not rows:
            return None
        route = min(rows, key=lambda row: row.seconds or 0).name.rpartition("/")[2]
        return over(case.seconds(ours), case.seconds(f"analyse/{route}"))

    return ratio


def from_scratch(row: Row) -> float:
    return (row.seconds or 0) + row.counters["analysis_seconds"]


def first_speed_up(case: Case) -> float | None:
    ours, theirs = (
        min(map(from_scratch, case.matching(f"first_factor/{route}")), default=None)
        for route in ("saddle", "mumps")
    )
    return over(theirs, ours)


def peak_memory(case: Case) -> float | None:
    return over(*(case.counter("memory/saddle", each) for each in ("peak_bytes", "factor_bytes")))


def cholesky_figures(cholesky: Series) -> Iterator[Figure]:
    peers = "CHOLMOD, Eigen"
    ours = "factor/saddle"
    yield from cholesky.figures(ours, peers, over_cholesky_peers(ours), mean=1.3, worst=0.8)
    for ours in ("solve/saddle_unrefined", "solve/saddle"):
        yield from cholesky.figures(ours, peers, over_cholesky_peers(ours))

    large = [
        each for each in cholesky.cases if (each.counter("factor/saddle", "flops") or 0) >= 1e9
    ]
    yield from Series(cholesky.title, large, LAPLACIANS).speed_ups(
        "factor/saddle_two_threads", "one thread, from 1 Gflop", "factor/saddle$", 1.6
    )
    yield from cholesky.figures(
        "entries of L, at most", "AMD, METIS", fill("analyse/saddle"), mean=1.15, kind=Ceiling
    )
    for ours, ordering in (
        ("analyse/saddle_degree", "amd"),
        ("analyse/saddle_dissection", "metis"),
    ):
        ratio = analysis_time(ours, ordering)
        peer = f"CHOLMOD with {ordering.upper()}"
        yield from cholesky.figures(f"{ours}, time at most", peer, ratio, mean=1.5, kind=Ceiling)


def ldlt_figures(ldlt: Series) -> Iterator[Figure]:
    # A user's matrix may turn out to be definite, and is then no KKT matrix.
    kkt = [case for case in ldlt.cases if case.counter("factor/saddle", "negative") != 0]
    indefinite = Series(ldlt.title, kkt, ldlt.needed)
    yield from indefinite.speed_ups("factor/saddle", "MUMPS", "factor/mumps", 4)
    yield from indefinite.speed_ups("first_factor/saddle", "MUMPS", "first_factor/mumps")
    yield from indefinite.figures("analysis and first factor", "MUMPS", first_speed_up)
    yield from indefinite.speed_ups("solve/saddle", "MUMPS", "solve/mumps")


def growth_figures(small: Case, large: Case) -> Iterator[Figure]:
    """Each is 1 if it grows just as the work does."""

    def growth(row: str, counter: str) -> float | None:
        return over(large.counter(row, counter), small.counter(row, counter))

    flops, entries = (growth("factor/saddle", each) for each in ("flops", "factor_entries"))
    work = flops and entries and max(flops, entries)
    title = f"direct_host {small.matrix.removesuffix('_1x')}"
    times = {"analysis": growth("first_factor/saddle", "analysis_seconds")} | {
        step: over(large.seconds(f"{step}/saddle"), small.seconds(f"{step}/saddle"))
        for step in ("first_factor", "factor")
    }
    for step, time in times.items():
        yield Ceiling(f"{title}, {step} time", "the growth of the work", over(time, work), None)
    memory = over(growth("memory/saddle", "peak_bytes"), entries)
    yield Ceiling(f"{title}, peak memory", "the growth of L", memory, None)


def host_figures(results: Results) -> Iterator[Figure]:
    cholesky = series(results, "direct_host", "cholesky", LAPLACIANS + KKT)
    ldlts = [series(results, "direct_host", method, KKT) for method in ("ldlt", "ldlt_shifted")]
    yield from cholesky_figures(cholesky)
    for ldlt in ldlts:
        yield from ldlt_figures(ldlt)
    for each in (cholesky, *ldlts):
        yield from each.figures(
            "peak memory, at most", "the factor's bytes", peak_memory, mean=2.5, kind=Ceiling
        )
    for method in ("cholesky", "ldlt"):
        cases = cases_of(results, "direct_host", method)
        for name, small in cases.items():
            if name.startswith("growth_") and (large := cases.get(f"{name[:-1]}0x")):
                yield from growth_figures(small, large)


def cuda_figures(results: Results) -> Iterator[Figure]:
    factoring = "(re)?factor/cudss"
    for method, matrix in (
        ("cholesky", "laplacian_3d_40"),
        ("ldlt_shifted", "power_grid_13659"),
        ("ldlt", "power_grid_13659"),
    ):
        case = cases_of(results, "direct_cuda", method).get(matrix, Case(matrix, {}))
        ratio = case.speed_up("refactor/saddle", factoring)
        yield Figure(f"direct_cuda {matrix}/{method}/refactor/saddle", "cuDSS", ratio, 1)
    for method in ("cholesky", "ldlt", "ldlt_shifted"):
        each = series(results, "direct_cuda", method, KKT)
        for ours, peer in (
            ("analyse/saddle", "analyse/cudss$"),
            ("refactor/saddle", factoring),
            ("refactor_graph/saddle", factoring),
            ("solve/saddle", "solve/cudss"),
            ("solve_graph/saddle", "solve/cudss"),
            ("solve/saddle_unrefined", "solve/cudss"),
        ):
            yield from each.speed_ups(ours, "cuDSS", peer)


def direct_figures(results: Results) -> dict[str, list[Figure]]:
    return {
        "GPU sparse solver": list(cuda_figures(results)),
        "Host sparse solver": list(host_figures(results)),
    }
