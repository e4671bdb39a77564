"""Finds the problems, and what is known of their answers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

MODEL_SUFFIXES = (".mps", ".qps", ".sif")
VERDICTS = ("optimal", "infeasible", "unbounded")


@dataclass(frozen=True)
class Known:
    status: str | None = None
    objective: float | None = None
    constant: float | None = None  # which a folder's objective lacks, and `objective` includes


@dataclass(frozen=True)
class Problem:
    name: str
    path: Path
    known: Known


def name_of(path: Path) -> str:
    return path.stem if path.suffix.lower() in MODEL_SUFFIXES else path.name


def key_of(name: str) -> str:
    """Lists spell one problem as CVXQP1_M, cvxqp1m or CVXQP1_M.QPS."""
    return name_of(Path(name)).replace("_", "").casefold()


def number_in(cell: str | None) -> float | None:
    if cell in (None, "", "-"):
        return None
    if not math.isfinite(value := float(cell)):
        raise ValueError(f"{cell} is not finite")
    return value


def known_from(row: dict[str, str]) -> Known:
    objective = number_in(row.get("objective", row.get("published_objective")))
    status = row.get("status", "optimal" if objective is not None else "").lower()
    return Known(status if status in VERDICTS else None, objective, number_in(row.get("r")))


@cache
def read_known(file: Path) -> dict[str, Known]:
    """A table with tabs between its cells, whose first column has the names.

    Its header may name `objective` or `published_objective`, `status` and `r`. Without a header,
    the second column has the objectives.
    """
    text = file.read_text(encoding="utf-8-sig", errors="surrogateescape")
    rows = [[cell.strip() for cell in line.split("\t")] for line in text.split("\n")]
    has_header = not {"objective", "published_objective", "status", "r"}.isdisjoint(rows[0][1:])
    columns = rows[0][1:] if has_header else ["objective"]
    table = {}
    for line, (name, *cells) in enumerate(rows, start=1):
        if (has_header and line == 1) or not (name or cells):
            continue
        try:
            if len(cells) != len(columns):
                raise ValueError(f"it has {len(cells) + 1} cells, not {len(columns) + 1}")
            table[key_of(name)] = known_from(dict(zip(columns, cells, strict=True)))
        except ValueError as failure:
            raise ValueError(f"{file}, line {line}: {failure}") from None
    return table


def known_of(name: str, tables: Iterable[Path]) -> Known:
    """The answer and the constant each come from the first table that has one."""
    known = Known()
    for table in tables:
        row = read_known(table).get(key_of(name), Known())
        if known.status is None:
            known = replace(known, status=row.status, objective=row.objective)
        if known.constant is None:
            known = replace(known, constant=row.constant)
    return known


def paths_under(path: Path) -> Iterator[Path]:
    if not path.is_dir() or (path / "q.mtx").exists():
        yield path
        return
    for inner in sorted(path.iterdir()):
        is_model = inner.suffix.lower() in MODEL_SUFFIXES and not inner.is_dir()
        if is_model or (inner / "q.mtx").exists():
            yield inner


def find_problems(places: Iterable[Path], tables: Iterable[Path]) -> list[Problem]:
    """Each place is a problem, or a folder of them. An expected.tsv beside one is read too."""
    paths: dict[Path, None] = {}
    for place in places:
        if not place.exists():
            raise ValueError(f"{place} does not exist")
        if not (found := [path.absolute() for path in paths_under(place)]):
            raise ValueError(f"{place} has no MPS or QPS file, and no folder with a q.mtx")
        paths |= dict.fromkeys(found)

    problems = []
    for path in paths:
        beside = [table for table in [path.parent / "expected.tsv"] if table.is_file()]
        problems.append(Problem(name_of(path), path, known_of(path.name, [*tables, *beside])))
    return problems
