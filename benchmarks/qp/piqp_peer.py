"""PIQP's sparse solver with its default settings. This is the only module that needs the peers."""

import multiprocessing
import signal
import tempfile
import time
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any, TypeAlias

import highspy
import numpy as np
import piqp
from numpy.typing import NDArray
from scipy import io, sparse

from .runs import OVERRAN, Run, patience

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # SciPy has no annotations

NO_BOUND = 1e19  # as for saddle_qp
READING_SECONDS = 120
STATUSES = {
    "PIQP_SOLVED": "optimal",
    "PIQP_PRIMAL_INFEASIBLE": "infeasible",
    "PIQP_DUAL_INFEASIBLE": "unbounded",
    "PIQP_MAX_ITER_REACHED": "iteration limit",
}


@dataclass(frozen=True)
class Model:
    """Minimise sign (x'Px / 2 + q'x + constant), with A x and x within their bounds."""

    p: Matrix
    q: Vector
    a: Matrix
    rows: tuple[Vector, Vector]
    variables: tuple[Vector, Vector]
    constant: float = 0
    sign: float = 1


def bounds(*sides: Vector) -> tuple[Vector, Vector]:
    lower, upper = (np.where(np.abs(at) < NO_BOUND, at, np.copysign(np.inf, at)) for at in sides)
    return lower, upper


def read_folder(folder: Path) -> Model:
    def matrix(name: str) -> Matrix:
        with (folder / f"{name}.mtx").open("rb") as file:
            return sparse.csc_matrix(io.mmread(file), dtype=float)

    def column(name: str) -> Vector:
        return np.ravel(matrix(name).toarray())

    q = column("q")
    p = matrix("P") if (folder / "P.mtx").exists() else sparse.csc_matrix((q.size, q.size))
    rows, variables = bounds(column("l"), column("u")), bounds(column("xl"), column("xu"))
    return Model(p, q, matrix("A"), rows, variables)


def read_mps(file: Path) -> Model:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder) / "model.mps"  # HiGHS tells the format by the name
        link.symlink_to(file)
        if highs.readModel(str(link)) == highspy.HighsStatus.kError:
            raise ValueError("HiGHS cannot read it")
    model = highs.getModel()
    lp, hessian, n = model.lp_, model.hessian_, model.lp_.num_col_
    a = sparse.csc_matrix(
        (lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_), (lp.num_row_, n), float
    )
    p = sparse.csc_matrix((n, n))
    if hessian.dim_ > 0:
        lower = sparse.csc_matrix((hessian.value_, hessian.index_, hessian.start_), (n, n), float)
        p = lower + sparse.tril(lower, -1).T
    rows, variables = bounds(lp.row_lower_, lp.row_upper_), bounds(lp.col_lower_, lp.col_upper_)
    sign = -1 if lp.sense_ == highspy.ObjSense.kMaximize else 1
    return Model(p, np.asarray(lp.col_cost_, float), a, rows, variables, lp.offset_, sign)


def arguments_for(model: Model) -> tuple[Matrix | Vector, ...]:
    """Equalities and bounds are given as such, and rows with no bound are left out."""
    a, (lower, upper) = sparse.csr_matrix(model.a), model.rows
    equal = lower == upper
    kept = (np.isfinite(lower) | np.isfinite(upper)) & ~equal
    inequalities = a[kept].tocsc(), lower[kept], upper[kept]
    p = sparse.csc_matrix(model.sign * model.p)
    p.eliminate_zeros()
    return p, model.sign * model.q, a[equal].tocsc(), lower[equal], *inequalities, *model.variables


@lru_cache(maxsize=1)
def loaded(path: Path) -> tuple[Model, tuple[Matrix | Vector, ...]]:
    model = read_folder(path) if path.is_dir() else read_mps(path)
    return model, arguments_for(model)


def load(path: Path) -> None:
    loaded(path)


def solve(path: Path) -> Run:
    model, arguments = loaded(path)
    solver = piqp.SparseSolver()
    solver.setup(*arguments)
    start, cpu_start = time.perf_counter(), time.process_time()
    outcome = solver.solve()
    cpu_seconds, seconds = time.process_time() - cpu_start, time.perf_counter() - start
    status, info = STATUSES.get(outcome.name, "failed"), solver.result.info
    objective = model.sign * info.primal_obj + model.constant if status == "optimal" else None
    return Run(status, seconds, cpu_seconds, info.iter, objective)


class Piqp:
    """PIQP has no time limit, so it runs in another process, which can be ended."""

    def __init__(self) -> None:
        self.pool: Pool | None = None

    def __call__(self, problem: Path, limit: float) -> Run:
        """The time is that of the solve alone, without the reading or the setup."""
        self.pool = self.pool or Pool(1, signal.signal, (signal.SIGINT, signal.SIG_IGN))
        try:
            self.pool.apply_async(load, [problem]).get(READING_SECONDS)
            return self.pool.apply_async(solve, [problem]).get(patience(limit))
        except multiprocessing.TimeoutError:
            self.close()
            return Run(OVERRAN)
        except Exception as failure:  # whatever a reader or PIQP raised
            return Run(f"error: {failure}")

    def close(self) -> None:
        if self.pool:
            self.pool.terminate()
            self.pool = None
