"""Runs a stage's commands within its time limit, and keeps what they gave."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .machine import SOURCE
from .results import Point, Row
from .text import decode, shell_command, visible

SECONDS_TO_STOP = 3


@dataclass
class Record:
    """A stage's JSON file."""

    stage: str
    machine: dict[str, Any]
    failures: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    tuning: list[str] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    skips: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        if self.failures:
            return "FAILED"
        if self.skips:
            return "passed, with skips" if self.commands else "skipped"
        return "passed"

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Record":
        record = Record(**(fields := json.loads(path.read_text())))
        record.rows = [Row(**row) for row in fields["rows"]]
        record.points = [Point(**point) for point in fields["points"]]
        return record


def stop(process: subprocess.Popen[bytes]) -> None:
    """Ends a command and its children. It asks first, so that a build tool ends its compilers."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_STOP)
        os.killpg(process.pid, signal.SIGKILL)


class Runner:
    def __init__(self, record: Record, folder: Path, limit: float) -> None:
        self.record = record
        self.folder = folder
        self._start = time.monotonic()
        self._limit = limit
        self._running: set[subprocess.Popen[bytes]] = set()

    def complete(self, stage: Callable[["Runner"], None]) -> None:
        """Runs the stage, and saves its record however it ends."""
        try:
            stage(self)
        except Exception as error:  # the other stages must still run
            self.fail(f"{type(error).__name__}: {error}")
        except KeyboardInterrupt:
            self.fail("interrupted")
            raise
        finally:
            self._limit = 0
            for process in list(self._running):
                stop(process)
            self.record.save(self.folder / f"{self.record.stage}.json")

    def say(self, message: str) -> None:
        seconds = time.monotonic() - self._start
        print(f"[{self.record.stage} {seconds:3.0f} s] {visible(message)}", flush=True)

    def fail(self, message: str) -> None:
        self.record.failures.append(message)
        self.say(f"FAILED {message}")

    def skip(self, message: str) -> None:
        self.record.skips.append(message)
        self.say(f"skipped {message}")

    def run(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        later: int = 0,
        echo: bool = True,
        environment: Mapping[str, str | int] = {},
        excuse: Callable[[int, str], bool] = lambda _status, _output: False,
    ) -> str:
        """Runs a command, with no shell, and returns its output.

        It leaves some time for `later` commands, in case this one hangs. An exit status other
        than 0 fails the stage, unless `excuse(status, output)` holds.
        """
        seconds = self._limit - (time.monotonic() - self._start)
        seconds -= later * seconds / (3 * (later + 1))
        if seconds <= 0:
            self.fail(f"{name}: no time was left to start it")
            return ""
        variables = {variable: str(value) for variable, value in environment.items()}
        settings = [f"{variable}={value}" for variable, value in variables.items()]
        self.record.commands.append(shell_command([*settings, *command]))
        self.say(self.record.commands[-1])
        log = self.folder / "logs" / f"{self.record.stage}-{name}.txt"
        log.parent.mkdir(exist_ok=True)
        try:
            process = subprocess.Popen(
                command,
                cwd=SOURCE,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | variables,
                start_new_session=True,
            )
        except OSError as error:
            self.fail(f"{name}: {error}")
            return ""
        self._running.add(process)
        deadline = time.monotonic() + seconds
        alarm = threading.Timer(seconds, stop, [process])
        alarm.daemon = True
        alarm.start()
        with log.open("wb", buffering=0) as file:
            for line in process.stdout or ():
                file.write(line)
                if echo:
                    print("   ", visible(decode(line).rstrip("\n").expandtabs()), flush=True)
        process.communicate()
        alarm.cancel()
        self._running.remove(process)

        output = decode(log.read_bytes())
        if time.monotonic() >= deadline:
            self.fail(f"{name}: stopped after {seconds:.0f} s; see --limit")
        elif process.returncode != 0 and not excuse(process.returncode, output):
            self.fail(f"{name}: exit status {process.returncode}; see {log}")
        return output
