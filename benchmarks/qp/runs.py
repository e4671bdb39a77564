"""One run of a solver, and how to make one of saddle_qp."""

import math
import re
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

from report.text import decode

OVERRAN = "time limit"


@dataclass(frozen=True)
class Run:
    status: str
    seconds: float = math.inf  # by the wall clock
    cpu_seconds: float = math.inf
    iterations: int | None = None
    objective: float | None = None


def patience(limit: float) -> float:
    """How long to wait for a solver before ending it. Its limit does not cover its start."""
    return 1.25 * limit + 1


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_from(output: str, cpu_seconds: float) -> Run:
    """Reads what saddle_qp printed. Raises KeyError or ValueError if a line is missing or bad."""
    lines = dict(re.findall(r"^(status|iterations|objective|time): (.*)$", output, re.MULTILINE))
    status = lines["status"]
    seconds = float(lines["time"].partition(" ms")[0]) / 1000
    if not 0 <= seconds < math.inf:
        raise ValueError(f"the time is {lines['time']}")
    objective = float(lines["objective"]) if status == "optimal" else None
    return Run(status, seconds, cpu_seconds, int(lines["iterations"]), objective)


def run_saddle(program: Path, problem: Path, limit: float) -> Run:
    """The time is the program's own, which has its reading. The CPU time has its start too."""
    before = children_cpu_seconds()
    try:
        done = subprocess.run(
            [program.absolute(), problem, "--executor", "host", "--time-limit", f"{limit:g}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=patience(limit),
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Run(OVERRAN)
    if done.returncode < 0:
        return Run(f"crashed with signal {-done.returncode}")
    try:
        return run_from(decode(done.stdout), children_cpu_seconds() - before)
    except KeyError as missing:
        complaint = decode(done.stderr).strip().split("\n")[0]
        return Run(f"error: {complaint or f'no line gives the {missing.args[0]}'}")
    except ValueError as failure:
        return Run(f"error: {failure}")
