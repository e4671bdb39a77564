"""The commands that configure and compile."""

from collections.abc import Sequence
from pathlib import Path

from .options import Options
from .runner import Runner


def configure(options: Options, runner: Runner, preset: str, folder: Path) -> bool:
    """The CUDA tests are left out unless CMake finds a device, so it runs in the simulator too."""
    runner.run(
        "configure", [*options.launcher(), "cmake", "--preset", preset, "-B", folder], later=1
    )
    return not runner.record.failures


def compile_command(options: Options, folder: Path, targets: Sequence[str]) -> list[str]:
    chosen = ["--target", *targets] if targets else []
    # One program that does not compile should not cost the others.
    keep_going = "-k0" if (folder / "build.ninja").exists() else "-k"
    return ["cmake", "--build", str(folder), "-j", str(options.jobs), *chosen, "--", keep_going]


def build_benchmarks(options: Options, runner: Runner) -> None:
    if configure(options, runner, "benchmark", options.build):
        targets = [f"{name}_benchmark" for name in options.programs]
        runner.run("compile", compile_command(options, options.build, targets))
