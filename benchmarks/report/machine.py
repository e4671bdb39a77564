"""What the figures were taken on."""

import ctypes
import os
import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def find_gpu() -> str | None:
    """The programs' device. The driver is asked, since it honours CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, version = ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    if (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    ):
        return None
    major, minor = divmod(version.value // 10, 100)
    return f"{name.value.decode()}, driver for CUDA {major}.{minor}"


def processor_info() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text() if info.exists() else ""


def better_blas_kernels(in_use: str, features: set[str]) -> str | None:
    """On a processor that is newer than itself, OpenBLAS may choose kernels that are too narrow."""
    avx512 = {"avx512f", "avx512vl", "avx512bw", "avx512dq"}
    if in_use in {"Prescott", "Haswell", "Zen"} and avx512 <= features:
        return "SkylakeX"
    return "Haswell" if in_use == "Prescott" and {"avx2", "fma"} <= features else None


@cache
def blas_settings() -> dict[str, str]:
    """The environment that the peers need to be at their best, unless the user has chosen."""
    if "OPENBLAS_CORETYPE" in os.environ:
        return {}
    # Another process asks, since the library starts threads.
    script = (
        "import ctypes; name = ctypes.CDLL('libopenblas.so.0').openblas_get_corename;"
        "name.restype = ctypes.c_char_p; print(name().decode())"
    )
    asked = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    kernels = better_blas_kernels(asked.stdout.strip(), set(processor_info().split()))
    return {"OPENBLAS_CORETYPE": kernels} if kernels else {}


def describe_host() -> str:
    model = re.search(r"model name\s*: (.+)", processor_info())
    return f"{model[1] if model else platform.machine()}, {core_count()} cores"


def describe_commit() -> str:
    command = ["git", "-C", str(SOURCE), "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
