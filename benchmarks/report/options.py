"""What the command line asks of the stages."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    build: Path
    test_build: Path
    simulator: Path | None
    jobs: int
    min_time: float
    repetitions: int
    filter: str | None
    matrices: list[Path]
    programs: list[str]
    tests: list[str]

    def launcher(self) -> list[str]:
        return [str(self.simulator)] if self.simulator else []
