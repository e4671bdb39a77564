"""The rows that estimates.py prints: how each figure follows from the time model, and its target.

Every figure is for `double` at the size that the benchmarks time on a GPU.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from statistics import geometric_mean

from . import h100
from .simulator import Target
from .targets import FEW_LARGE_MICROSECONDS, FEW_LARGE_SYSTEMS
from .time_model import EVENT_MICROSECONDS, Run, Source

# A speed-up over revision 76a35d7. The checks that were added since may cost 3%.
NO_SLOWER = Target(at_least=0.97)


@dataclass(frozen=True)
class Sources:
    """`before` is revision 76a35d7, which the H100 ran."""

    now: Source
    before: Source


@dataclass(frozen=True)
class Estimate:
    value: float
    scale: float
    order: int | None = None  # where the figure is the worst of several


@dataclass(frozen=True)
class Goal:
    """`estimates` has a way to find the figure for each scale."""

    name: str
    estimates: Sequence[Callable[[Sources], Estimate]]
    target: Target
    on_h100: float | None = None
    needs_gpu: bool = False  # the target lies within the model's error


@dataclass(frozen=True)
class Problem:
    """A small problem that stands for one of `full_rows` rows, `scale` times its size."""

    name: str
    flag: str
    scale: float
    full_rows: int

    def run(self, route: str, program: str = "assembly") -> Run:
        keys = f" --key-rows={self.full_rows}" if route == "cub_chain" else ""
        flags = f"{self.flag}{keys} --benchmark_filter=^{self.name}/{route}/"
        return Run(f"sparse/{program}", flags, self.scale)

    def time(self, source: Source, route: str, program: str = "assembly") -> float:
        return source(self.run(route, program))["call"]


def meshes(name: str, full_side: int, *sides: int) -> list[Problem]:
    return [
        Problem(f"{name}_{side}", f"--mesh={side}", (full_side / side) ** 3, (full_side + 1) ** 3)
        for side in sides
    ]


def of_rows(name: str, full_rows: int, *scales: int) -> list[Problem]:
    return [Problem(name, f"--rows={full_rows // scale}", scale, full_rows) for scale in scales]


# The scales leave nearly a whole number of the H100's 132 multiprocessors.
PROBLEMS = {
    "mesh 96^3": meshes("mesh", 96, 24, 19),
    "mesh 48^3": meshes("mesh", 48, 24, 15),
    "shuffled 96^3": meshes("shuffled", 96, 24, 19),
    "power law": of_rows("power_law", 1 << 20, 32, 64),
    "arrowhead": of_rows("arrowhead", 1 << 20, 8, 16),
    "mesh 3^3": meshes("mesh", 3, 3),
    "KKT 96^3": meshes("kkt", 96, 24, 19),
    "KKT 48^3": meshes("kkt", 48, 24, 15),
    "SpMV": of_rows("power_law", 1 << 22, 32, 64),
}


def at_each_scale(
    problem: str, figure: Callable[[Problem, Sources], float]
) -> list[Callable[[Sources], Estimate]]:
    def estimate(small: Problem, sources: Sources) -> Estimate:
        return Estimate(figure(small, sources), small.scale)

    return [partial(estimate, small) for small in PROBLEMS[problem]]


def over_peer(route: str, peer: str, problem: Problem, sources: Sources) -> float:
    return problem.time(sources.now, peer) / problem.time(sources.now, route)


def over_before(route: str, problem: Problem, sources: Sources) -> float:
    return problem.time(sources.before, route) / problem.time(sources.now, route)


def share_of_copy(problem: Problem, sources: Sources) -> float:
    times = sources.now(problem.run("saddle_refresh"))
    return times["copy"] / times["call"]


def assembly_goals() -> Iterator[Goal]:
    over_cub = partial(over_peer, "saddle_to_csr", "cub_chain")
    for name, least, on_h100 in (
        ("mesh 96^3", None, 2.49),
        ("mesh 48^3", None, 1.91),
        ("shuffled 96^3", 1.4, 0.95),
        ("power law", 1.2, 0.85),
        ("arrowhead", 1.1, 0.87),
        ("mesh 3^3", 1.2, 0.67),
    ):
        estimates = at_each_scale(name, over_cub)
        yield Goal(f"to_csr over CUB, {name}", estimates, Target(at_least=least), on_h100)
    for call in ("to_csr", "refresh"):
        for name in ("mesh 96^3", "mesh 48^3"):
            estimates = at_each_scale(name, partial(over_before, f"saddle_{call}"))
            yield Goal(f"{call} over 76a35d7, {name}", estimates, NO_SLOWER)
    for name, share, on_h100 in (("shuffled 96^3", 0.28, 0.15), ("power law", 0.30, 0.20)):
        estimates = at_each_scale(name, share_of_copy)
        yield Goal(f"refresh, share of copy, {name}", estimates, Target(at_least=share), on_h100)
    over_gather = partial(over_peer, "saddle_refresh", "gather_refresh")
    for name, on_h100 in (("KKT 96^3", 0.91), ("KKT 48^3", 0.98)):
        estimates = at_each_scale(name, over_gather)
        yield Goal(f"refresh over the gather, {name}", estimates, Target(at_least=1.15), on_h100)


def spmv_goals() -> Iterator[Goal]:
    def plain(problem: Problem, sources: Sources) -> float:
        ours = problem.time(sources.now, "saddle_planned", "product")
        return h100.CUSPARSE_SPMV_MICROSECONDS / ours

    def transposed(problem: Problem, sources: Sources) -> float:
        before, now = (
            problem.time(source, "saddle_transposed", "product")
            for source in (sources.before, sources.now)
        )
        return h100.TRANSPOSED_SPMV_SPEED_UP * before / now

    for name, figure, least, on_h100 in (
        ("SpMV over cuSPARSE, power law", plain, 1.05, 0.75),
        ("transposed SpMV over cuSPARSE, power law", transposed, 1.2, 0.62),
    ):
        yield Goal(name, at_each_scale("SpMV", figure), Target(at_least=least), on_h100)


BATCH_SCALES = (132, 66)
SOLVE_KILOBYTES = 200_000
GEMM_KILOBYTES = 400_000
ONE_CASE = "--scalar=double --layout=column_major --kernel=automatic"


def by_order(source: Source, run: Run, orders: Sequence[int]) -> dict[int, float]:
    times = source(replace(run, orders=tuple(orders)))
    return {order: times[str(order)] for order in orders}


def solve_run(method: str, size: str, scale: int) -> Run:
    return Run("batched/solve", f"{ONE_CASE} --step=solve --method={method} {size}", scale)


def solve_times(source: Source, method: str, orders: Sequence[int], scale: int) -> dict[int, float]:
    run = solve_run(method, f"--kilobytes={SOLVE_KILOBYTES // scale}", scale)
    return by_order(source, run, orders)


def solve_speed_ups(method: str, orders: range, scale: int, sources: Sources) -> dict[int, float]:
    before = solve_times(sources.before, method, orders, scale)
    now = solve_times(sources.now, method, orders, scale)
    return {order: before[order] / now[order] for order in orders}


def lowest(figures: Mapping[int, float], scale: int) -> Estimate:
    order = min(figures, key=figures.__getitem__)
    return Estimate(figures[order], scale, order)


def solve_goals() -> Iterator[Goal]:
    def rise(order: int, scale: int, sources: Sources) -> Estimate:
        times = solve_times(sources.now, "lu", (order - 1, order), scale)
        return Estimate(times[order] / times[order - 1], scale)

    def worst(orders: range, scale: int, sources: Sources) -> Estimate:
        return lowest(solve_speed_ups("lu", orders, scale, sources), scale)

    def mean(method: str, orders: range, scale: int, sources: Sources) -> Estimate:
        speed_ups = solve_speed_ups(method, orders, scale, sources)
        return Estimate(geometric_mean(speed_ups.values()), scale)

    for order, most, on_h100 in ((33, 1.9, 3.0), (65, 1.4, 1.8), (97, 1.4, 2.1)):
        estimates = [partial(rise, order, scale) for scale in BATCH_SCALES]
        yield Goal(f"LU, time at {order} over {order - 1}", estimates, Target(most), on_h100)
    for orders in (range(1, 65), range(65, 129)):
        estimates = [partial(worst, orders, scale) for scale in BATCH_SCALES]
        yield Goal(f"LU over 76a35d7, worst of {orders[0]} to {orders[-1]}", estimates, NO_SLOWER)
    for name, method, orders in (("LU", "lu", range(65, 129)), ("LDL^T", "ldlt", range(9, 33))):
        estimates = [partial(mean, method, orders, scale) for scale in BATCH_SCALES]
        what = f"{name} over 76a35d7, mean of {orders[0]} to {orders[-1]}"
        yield Goal(what, estimates, Target(at_least=1.6))


# Close pairs stand where the kernels are likely to change.
GROWING_ORDERS = (128, 129, 160, 161, 192, 193, 256, 257, 512, 1024)
# As for the LU's steps at orders 65 and 97.
SMOOTH = Target(at_most=1.4)


def large_goals() -> Iterator[Goal]:
    """A few systems are simulated at their full size, so these have one scale."""

    def call_time(method: str, order: int, count: int, sources: Sources) -> Estimate:
        each = by_order(sources.now, solve_run(method, f"--count={count}", 1), [order])[order]
        return Estimate(count * each + EVENT_MICROSECONDS, 1)

    def steepest(method: str, sources: Sources) -> Estimate:
        times = by_order(sources.now, solve_run(method, "--count=1", 1), GROWING_ORDERS)
        rises = {b: times[b] / times[a] / (b / a) ** 3 for a, b in pairwise(GROWING_ORDERS)}
        order = max(rises, key=rises.__getitem__)
        return Estimate(rises[order], 1, order)

    for method, order, count in FEW_LARGE_SYSTEMS:
        name = f"large {method}, {count} of order {order}, us"
        yield Goal(name, [partial(call_time, method, order, count)], Target(FEW_LARGE_MICROSECONDS))
    for method, _, _ in FEW_LARGE_SYSTEMS:
        name = f"large {method}, steepest rise over the flops'"
        yield Goal(name, [partial(steepest, method)], SMOOTH)


def gemm_goal() -> Goal:
    cublas = dict(zip(h100.GEMM_ORDERS, h100.CUBLAS_GEMM_NANOSECONDS, strict=True))

    def worst_of(orders: Sequence[int], scale: int, sources: Sources) -> Estimate:
        run = Run("batched/gemm", f"{ONE_CASE} --kilobytes={GEMM_KILOBYTES // scale}", scale)
        ours = by_order(sources.now, run, orders)
        return lowest({order: 1e-3 * cublas[order] / ours[order] for order in orders}, scale)

    def worst(sources: Sources) -> Estimate:
        return worst_of(h100.GEMM_ORDERS, BATCH_SCALES[0], sources)

    def same_order_again(sources: Sources) -> Estimate:
        """A second whole sweep would take a minute, for a goal that gets no verdict."""
        order = worst(sources).order
        return worst_of([order] if order else [], BATCH_SCALES[1], sources)

    estimates = [worst, same_order_again]
    name = "GEMM over cuBLAS, worst of 40 to 128"
    return Goal(name, estimates, Target(at_least=0.95), 0.80, needs_gpu=True)


GOALS = (*assembly_goals(), *spmv_goals(), *solve_goals(), *large_goals(), gemm_goal())
