"""Ratios against the peers, beside their targets. A ratio above 1 means that saddle is faster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import geometric_mean

from .results import Point, Results

COPY = "copy bandwidth"
ENOUGH_OF_COPY = 0.85
A_TIE = 0.99
MAIN_CASE = "double, column_major"
# A method, an order and a count of systems; and the most time that each such solve may take.
FEW_LARGE_SYSTEMS = (("cholesky", 294, 1), ("lu", 205, 4))
FEW_LARGE_MICROSECONDS = 450


@dataclass(frozen=True)
class Figure:
    what: str
    peer: str
    ratio: float | None
    target: float | None
    met_otherwise: bool = False

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "not measured"
        if self.target is None:
            return ""
        return "met" if self.ratio >= self.target or self.met_otherwise else "MISSED"


@dataclass(frozen=True)
class Comparison:
    """Our row against the fastest of its peers, which must all be there. A case fills the `{}` of
    the names. The cases with a target are always listed, and others when they ran. Ours is
    set against `peer_calls` of a peer's calls."""

    program: str
    ours: str
    peers: tuple[str, ...]
    targets: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    peer_calls: int = 1

    def ratio(self, results: Results, case: str) -> float | None:
        ours = results.row(self.program, self.ours.format(case))
        if self.peers == (COPY,):
            return ours.counters.get("of_copy_bandwidth")
        rows = [results.row(self.program, peer.format(case)) for peer in self.peers]
        times = [self.peer_calls * row.seconds for row in rows if row.seconds]
        return min(times) / ours.seconds if ours.seconds and len(times) == len(rows) else None

    def figures(self, results: Results) -> Iterator[Figure]:
        own_parts = self.ours.split("/")
        peers = ", ".join(
            "/".join(part for part in peer.split("/") if part not in own_parts)
            for peer in self.peers
        )
        for case in dict.fromkeys([*self.targets, *results.cases(self.program, self.ours)]):
            ratio = self.ratio(results, case)
            if ratio is not None or case in self.targets:
                what = f"{self.program} {self.ours.format(case)}" + (
                    f", {self.note}" if self.note else ""
                )
                yield Figure(what, peers, ratio, self.targets.get(case))


def each(target: float, *cases: object) -> dict[str, float]:
    return {str(case): target for case in cases}


def routes(program: str, ours: str, *peers: str, **targets: float) -> Comparison:
    """For rows named PROBLEM/ROUTE."""
    return Comparison(program, f"{{}}/{ours}", tuple(f"{{}}/{peer}" for peer in peers), targets)


CHAINS = ("cub_chain", "thrust_chain", "cusparse_chain")
VECTOR_CALLS = ("axpy", "dot", "norm2")
LONG = 1 << 26
SPMV = ("mesh_128", "power_law", "arrowhead")
BLOCK_MESHES = ("hexahedra_64", "tetrahedra_64", "scrambled_64")
TO_CSR = each(2.5, "mesh_48", "mesh_96") | each(1.4, "shuffled_48", "shuffled_96")

GPU = (
    replace(routes("assembly_cuda", "saddle_to_csr", *CHAINS, **TO_CSR), note="cuda_pool_resource"),
    routes("assembly_cuda", "saddle_to_csr_default_pool", *CHAINS),
    Comparison("assembly_cuda", "{}/saddle_refresh", (COPY,), each(0.75, "mesh_48", "mesh_96")),
    routes("assembly_cuda", "saddle_refresh", "gather_refresh"),
    *(
        Comparison("vector_cuda", f"{c}/saddle/{{}}", (COPY,), each(0.95, LONG))
        for c in VECTOR_CALLS
    ),
    *(Comparison("vector_cuda", f"{c}/saddle/{{}}", (f"{c}/cuBLAS/{{}}",)) for c in VECTOR_CALLS),
    Comparison("vector_cuda", "step/fused/{}", ("step/thrust_and_cuBLAS/{}",), each(3, LONG)),
    Comparison("vector_cuda", "step/fused/{}", ("step/unfused/{}",)),
    routes("indexing_cuda", "fixed_blocks", "by_hand"),
    routes("indexing_cuda", "run_time_blocks", "by_hand"),
    routes("product_cuda", "saddle_planned", "cusparse_alg1", **each(1, *SPMV)),
    routes("product_cuda", "saddle_planned", "cusparse_alg2", **each(1.1, *SPMV)),
    routes("product_cuda", "saddle_transposed", "cusparse_transposed", **each(2, *SPMV)),
    routes("product_cuda", "saddle_refresh", "cusparse_reuse", square=2),
    routes("square_cuda", "saddle_product", "cusparse_alg1", "cusparse_alg2", hexahedra_80=1.5),
    routes("square_cuda", "saddle_refresh", "cusparse_reuse"),
    *(
        routes("condensed_cuda", "saddle_refresh", peer, mesh_40=1.5, arrowhead_1048576=20)
        for peer in ("thread_per_entry", "cusparse_reuse")
    ),
    routes("block_cuda", "plan_elements", "plan_triplets", hexahedra_64=15),
    routes("block_cuda", "refresh_blocks", "refresh_triplets"),
    routes("block_cuda", "spmv_blocks", "spmv_csr", **each(1.3, *BLOCK_MESHES)),
    routes("block_cuda", "spmv_float_blocks", "spmv_csr"),
    # Its `loop` rows cover only the first few scenarios, so they are no peer.
    Comparison("scenarios_cuda", "{}/saddle", (COPY,)),
    replace(
        routes("cycle_cuda", "cycle", "spmv", poisson_100=1, cantilever_34=1),
        note="beside nine products",
        peer_calls=9,
    ),
)

ONE, TWO = "/threads:1", "/threads:2"
MESHES = ("mesh_48", "shuffled_48")
HOST_SPMV = each(1, "mesh_48", "power_law", "arrowhead")

HOST = (
    routes("assembly_host", "saddle_to_csr" + ONE, "eigen" + ONE, **each(1.5, *MESHES)),
    routes("assembly_host", "saddle_to_csr" + TWO, "eigen" + ONE, **each(2.5, *MESHES)),
    routes("assembly_host", "saddle_refresh" + ONE, "eigen" + ONE, **each(8, *MESHES)),
    routes("assembly_host", "saddle_refresh_from_buffer" + ONE, "eigen" + ONE),
    Comparison(
        "batched_host",
        "solve/lu/{}/saddle",
        ("solve/lu/{}/openblas", "solve/lu/{}/eigen"),
        each(3, 2, 3, 4, 8, 16) | {"32": 1.5, "64": 1},
    ),
    # Eigen is not built at these two orders.
    Comparison("batched_host", "solve/lu/{}/saddle", ("solve/lu/{}/openblas",), each(3, 6, 12)),
    Comparison(
        "batched_host",
        "solve/cholesky/{}/saddle",
        ("solve/cholesky/{}/openblas", "solve/cholesky/{}/eigen"),
    ),
    Comparison("batched_host", "solve/ldlt/{}/saddle", ("solve/ldlt/{}/openblas",)),
    Comparison(
        "gemm_host", "double/column_major/automatic/{}", ("double/column_major/OpenBLAS/{}",)
    ),
    *(
        Comparison(
            "vector_host",
            f"{call}/saddle/{{}}",
            (f"{call}/OpenBLAS/{{}}",),
            each(0.9, 1 << 10, 1 << 15, 1 << 20, 1 << 24),
        )
        for call in VECTOR_CALLS
    ),
    routes("product_host", "saddle_planned" + ONE, "eigen" + ONE, **HOST_SPMV),
    routes(
        "product_host",
        "saddle_planned" + TWO,
        "eigen" + TWO,
        **HOST_SPMV | each(1.5, "power_law", "arrowhead"),
    ),
    routes("product_host", "saddle_spmv" + ONE, "eigen" + ONE, **HOST_SPMV),
    routes("product_host", "saddle_spmv" + TWO, "eigen" + TWO, **HOST_SPMV),
    routes(
        "square_host",
        "saddle_product" + ONE,
        "eigen" + ONE,
        "eigen_pruned" + ONE,
        **each(2, "hexahedra_48", "tetrahedra_48", "seven_point_48"),
    ),
    routes(
        "condensed_host",
        "saddle_refresh" + ONE,
        "eigen" + ONE,
        **each(5, "mesh_24", "band", "arrowhead"),
    ),
    routes("block_host", "plan_elements" + ONE, "plan_triplets" + ONE),
    routes("block_host", "refresh_blocks" + ONE, "refresh_triplets" + ONE),
    routes("block_host", "spmv_blocks" + ONE, "spmv_csr" + ONE),
    routes("block_host", "spmv_float_blocks" + ONE, "spmv_csr" + ONE),
)


def sweep_time(
    results: Results, series: str, order: int, candidate: str, case: str = MAIN_CASE
) -> float | None:
    point = results.sweeps.get(f"{series}, {case}", {}).get(order)
    return point.ns.get(candidate) if point else None


def speed_ups(
    results: Results, series: str, peers: Mapping[str, str], orders: range, case: str = MAIN_CASE
) -> dict[int, float]:
    """By order, over the fastest of `peers`, each of which names the series that timed it.

    It is empty unless every time is there, since part of a range says nothing of the rest.
    """
    found = {}
    for order in orders:
        ours = sweep_time(results, series, order, "automatic", case)
        theirs = [
            sweep_time(results, timed_in, order, peer, case) for peer, timed_in in peers.items()
        ]
        if not (ours and all(theirs)):
            return {}
        found[order] = min(filter(None, theirs)) / ours
    return found


def solve_figures(results: Results, step: str, scalar: str) -> Iterator[Figure]:
    """The tiniest orders stand apart, since their huge ratios would carry a mean. Only the fused
    solve in double has targets."""
    case = f"{scalar}, column_major"
    has_targets = (step, case) == ("solve", MAIN_CASE)
    # cuBLAS's LU solves definite systems too, and at small orders beats cuSOLVER's Cholesky.
    lu = {"cuBLAS": f"{step}, lu"}
    for method, peers, named, small, large in (
        ("lu", lu, "cuBLAS", 3.5, 2),
        ("cholesky", {"cuSOLVER": f"{step}, cholesky"} | lu, "cuSOLVER, cuBLAS's LU", 3, 2),
        ("ldlt", {"cuBLAS": f"{step}, ldlt"}, "cuBLAS's LU", None, None),
    ):
        for first, last, target in ((1, 8, small), (9, 32, small), (33, 128, large)):
            found = speed_ups(results, f"{step}, {method}", peers, range(first, last + 1), case)
            mean = geometric_mean(found.values()) if found else None
            orders = f"geometric mean of orders {first} to {last}"
            if has_targets:
                yield Figure(f"solve_cuda {method}, {orders}", named, mean, target)
            elif found:
                yield Figure(f"solve_cuda {step}, {method}, {scalar}, {orders}", named, mean, None)


def few_large_figures(results: Results) -> Iterator[Figure]:
    for method, order, count in FEW_LARGE_SYSTEMS:
        peer = "cuSOLVER" if method == "cholesky" else "cuBLAS"
        ours, theirs = (
            sweep_time(results, f"solve, {method}", order, each, f"{MAIN_CASE}, batch_of_{count}")
            for each in ("automatic", peer)
        )
        what = f"solve_cuda {method}, {count} of order {order}"
        allowed = 1e3 * FEW_LARGE_MICROSECONDS / count
        yield Figure(what, f"{FEW_LARGE_MICROSECONDS} us", allowed / ours if ours else None, 1)
        if ours and theirs:
            yield Figure(what, f"{peer}'s batched calls", theirs / ours, None)


def of_copy(point: Point) -> float:
    return (point.copy_ns or 0) / (point.ns["automatic"] or 1)


def gemm_range_figures(results: Results, first: int, last: int, target: float) -> Iterator[Figure]:
    """Every order must reach the speed-up, or else enough of the copy's bandwidth.

    That second clause can pass an order that loses to cuBLAS, so the losses are also counted.
    """
    orders = f"orders {first} to {last}"
    found = speed_ups(results, "gemm", {"cuBLAS": "gemm"}, range(first, last + 1))
    if not found:
        yield Figure(f"gemm_cuda, worst of {orders}", "cuBLAS", None, target)
        return
    shares = {order: of_copy(results.sweeps[f"gemm, {MAIN_CASE}"][order]) for order in found}
    worst = min(found, key=lambda n: max(found[n] / target, shares[n] / ENOUGH_OF_COPY))
    what = f"gemm_cuda, worst of {orders}: {worst}, at {shares[worst]:.0%} of {COPY}"
    yield Figure(what, "cuBLAS", found[worst], target, shares[worst] >= ENOUGH_OF_COPY)

    mean = geometric_mean(found.values())
    yield Figure(f"gemm_cuda, geometric mean of {orders}", "cuBLAS", mean, None)
    if losses := [ratio for ratio in found.values() if ratio < A_TIE]:
        what = f"gemm_cuda, lowest of the {len(losses)} among {orders} that lose by over 1%"
        yield Figure(what, "cuBLAS", min(losses), None)


def gemm_figures(results: Results) -> Iterator[Figure]:
    for first, last, target in ((1, 8, 3), (9, 39, 1.3), (40, 128, 1)):
        yield from gemm_range_figures(results, first, last, target)
        orders = range(first, last + 1)
        if found := speed_ups(results, "gemm", {"cuBLAS": "gemm"}, orders, "float, column_major"):
            what = f"gemm_cuda float, geometric mean of orders {first} to {last}"
            yield Figure(what, "cuBLAS", geometric_mean(found.values()), None)


def figures(results: Results) -> dict[str, list[Figure]]:
    gpu = [figure for comparison in GPU for figure in comparison.figures(results)]
    host = [figure for comparison in HOST for figure in comparison.figures(results)]
    for step, scalar in product(("solve", "factor", "solve_factored"), ("double", "float")):
        gpu += solve_figures(results, step, scalar)
    return {"GPU": [*gpu, *few_large_figures(results), *gemm_figures(results)], "Host": host}
