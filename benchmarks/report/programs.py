"""The benchmark programs, with the flags that size them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from .direct import GENERATED
from .options import Options
from .targets import FEW_LARGE_SYSTEMS
from .text import decode


@dataclass(frozen=True)
class Program:
    """`rehearsal` follows `flags` under the simulator. `part` tells apart the files of two runs
    of one program in a stage. CMake builds a program only if it finds what the program `needs`."""

    module: str
    name: str
    flags: str = ""
    rehearsal: str = ""
    takes_matrices: bool = False
    part: str = ""
    takes_rounds: bool = False
    needs: str = ""
    ranks: int = 0

    def path(self, options: Options) -> Path:
        return options.build / "benchmarks" / self.module / f"{self.name}_benchmark"

    def command(self, options: Options) -> list[str]:
        flags = f"{self.flags} {self.rehearsal if options.simulator else ''}".split()
        files = [f"--matrix={file}" for file in options.matrices if self.takes_matrices]
        mpiexec = [find_mpiexec(options.build), "-n", str(self.ranks)] if self.ranks else []
        return [*mpiexec, *options.launcher(), str(self.path(options)), *flags, *files]


def find_mpiexec(build: Path) -> str:
    """That of the MPI which the programs were built with."""
    cache = decode((build / "CMakeCache.txt").read_bytes())
    found = re.search(r"^MPIEXEC_EXECUTABLE:\w+=(/.+)", cache, re.MULTILINE)
    return found[1] if found else "mpiexec"


def only(pattern: str) -> str:
    return f"--benchmark_filter={pattern}"


# The generated problems that no flag makes smaller.
NO_LARGE = only("-^(power_law|arrowhead|sorted|band)/")
FEW_ORDERS = "--order=2 --order=9 --order=33 --order=48 --kilobytes=16"
COLUMN_MAJOR = "--layout=column_major --samples=7"
MAIN_CASE = f"--scalar=double {COLUMN_MAJOR}"
OURS_AND_VENDOR = "--kernel=automatic --kernel=vendor"

COPY = Program("vector", "vector_cuda", only("^copy/"), "--length=4096")
GPU = (
    replace(COPY, flags=""),
    Program("core", "indexing_cuda", "", "--side=10 --order=20 --elements=8"),
    Program("sparse", "assembly_cuda", "", "--mesh=4", True),
    Program("sparse", "product_cuda", "", "--mesh=4", True),
    Program("sparse", "square_cuda", "", "--mesh=4"),
    Program("kkt", "condensed_cuda", "", "--mesh=3 --constraints=500", True),
)
BATCHED = (
    Program("batched", "solve_cuda", f"{MAIN_CASE} --step=solve", FEW_ORDERS),
    Program("batched", "gemm_cuda", MAIN_CASE, FEW_ORDERS),
)
TUNERS = tuple(replace(program, flags="") for program in reversed(BATCHED))
FEW_LARGE = tuple(
    Program(
        "batched",
        "solve_cuda",
        f"{MAIN_CASE} {OURS_AND_VENDOR} --step=solve --method={method} --order={order}"
        f" --count={count}",
        part=f"-large-{method}",
    )
    for method, order, count in FEW_LARGE_SYSTEMS
)
OTHER_BATCHED = (
    Program(
        "batched",
        "solve_cuda",
        f"{MAIN_CASE} {OURS_AND_VENDOR} --step=factor --step=solve_factored",
        FEW_ORDERS,
    ),
    Program(
        "batched",
        "solve_cuda",
        f"--scalar=float {COLUMN_MAJOR} {OURS_AND_VENDOR}",
        FEW_ORDERS,
        part="-float",
    ),
    Program(
        "batched",
        "gemm_cuda",
        f"--scalar=float {COLUMN_MAJOR} --kernel=automatic --kernel=cuBLAS",
        FEW_ORDERS,
    ),
)
HOST = (
    Program("vector", "vector_host", "", only("/1024/")),
    Program("batched", "batched_host", only("^solve/"), only("^solve/.*/4/")),
    Program(
        "batched", "gemm_host", only("^double/col.*/(automatic|OpenBLAS)/"), only("^double/.*/4$")
    ),
    Program("sparse", "assembly_host", "", f"--mesh=4 {NO_LARGE}", True, takes_rounds=True),
    Program("sparse", "product_host", "", f"--mesh=4 {NO_LARGE}", True, takes_rounds=True),
    Program("sparse", "square_host", "", "--mesh=4", takes_rounds=True),
    Program("kkt", "condensed_host", "", f"--mesh=3 {NO_LARGE}", True, takes_rounds=True),
)
HOST_TUNERS = (
    Program("batched", "batched_host", only("^tune/"), only("^tune/lu/.*/4/")),
    Program("batched", "gemm_host", only("entry|_tile|_buffered"), only("(entry|_tile)/4$")),
)
DIRECT_HOST = Program("direct", "direct_host", "", "--sizes=tiny", True)
DIRECT_CUDA = Program("direct", "direct_cuda", "", "", True)
OTHER_GPU = (
    Program("sparse", "block_cuda", "", "--mesh=3"),
    Program("vector", "scenarios_cuda"),
    Program("multigrid", "cycle_cuda"),
)
OTHER_HOST = (Program("sparse", "block_host", only("/threads:1/"), "--mesh=3", takes_rounds=True),)

# These print a table of their own, and write no rows.
FEW_MIXED = "--first=1 --last=8 --entries=2000 --samples=1"
GPU_TABLES = (Program("batched", "mixed_cuda", "", FEW_MIXED),)
HOST_TABLES = (
    Program("vector", "scenarios_host", "--threads=1", "--elements=6000 --length=24"),
    Program("batched", "mixed_host", "", FEW_MIXED),
)
LU_GPU = (Program("direct", "sparse_batch_cuda"),)
LU_HOST = (
    Program(
        "direct", "lu_host", "", "--only=power_flow_300 --milliseconds=1", needs="KLU and UMFPACK"
    ),
)
WHOLE_SOLVES = (
    Program("solver", "krylov_host", "--unknowns=64000", "--rounds=1", needs="PETSc"),
    Program("elasticity", "elasticity_host", "--problem=cantilever", "--size=3", needs="PETSc"),
    Program("nlp", "nlp_host", "--rounds=1", "--stages=20 --side=8", needs="Ipopt"),
)
ACROSS_RANKS = (
    Program("distributed", "distributed_one_rank", "", "--side=6", needs="MPI", ranks=1),
    Program("distributed", "distributed_petsc", "", "--size=4", needs="PETSc", ranks=2),
)

# The generated problems' names, and those whose rows Google Benchmark would leave out.
RESERVED_NAMES = re.compile(
    r"(mesh|shuffled|kkt|arrowhead)_\d+|power_law|arrowhead|sorted|tiny|band|square|DISABLED_.*"
    rf"|{GENERATED.pattern}|growth_.*",
    re.DOTALL,
)
PROGRAM_NAMES = sorted(
    {
        program.name
        for program in (
            *(*GPU, *BATCHED, *OTHER_GPU, *GPU_TABLES, DIRECT_CUDA, *LU_GPU),
            *(*HOST, *OTHER_HOST, *HOST_TABLES, DIRECT_HOST, *LU_HOST),
            *(*WHOLE_SOLVES, *ACROSS_RANKS),
        )
    }
)
