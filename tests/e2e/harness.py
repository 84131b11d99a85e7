"""A real cluster, a job to crash and restore, and its output."""

from __future__ import annotations

import csv
import json
import math
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engines import Daemon, Settings, Weir

ROOT = Path(__file__).resolve().parents[2]
JOBS = Path(__file__).parent / "jobs"
Json = dict[str, Any]
PATIENCE_S = 60
NO_RESTARTS = {"restart-strategy.type": "none"}
ON_REQUEST = {"execution.checkpointing.interval": "1 d"}
NOTHING_INLINE = {"execution.checkpointing.data-inline-threshold": "0"}
PYTHON_PATH = {"PYTHONPATH": f"{ROOT}/bench:{ROOT}/tests:{ROOT}/tests/e2e"}


class Failure(AssertionError):
    """Weir did not do what the test expects."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def execute(
    *command: object, status: int = 0, timeout: float = PATIENCE_S, **options: Any
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    complaint = f"exit {done.returncode}, not {status}, from {' '.join(words)}"
    require(done.returncode == status, f"{complaint}\n{said(done)[-2000:]}")
    return done


def built(path: str = "") -> Path:
    """Below the build directory of the programs under test."""
    return Path(Weir.program("weir")).parents[1] / path


def weir(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return execute(Weir.program("weir"), *arguments, **options)


def said(done: subprocess.CompletedProcess[str]) -> str:
    return done.stdout + done.stderr


def flags(flag: str, settings: Settings) -> list[str]:
    return [word for key, value in settings.items() for word in (flag, f"{key}={value}")]


class Rig(Weir):
    """One slot per TaskManager, so that rows cross the network."""

    def __init__(self, scratch: Path, config: Settings | None = None, taskmanagers: int = 2):
        self.scratch, self.checkpoints = scratch, scratch / "checkpoints"
        defaults = {
            "execution.checkpointing.dir": self.checkpoints.as_uri(),
            "execution.checkpointing.interval": "500 ms",
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "restart-strategy.type": "fixed-delay",
            "restart-strategy.fixed-delay.attempts": 100,
            "restart-strategy.fixed-delay.delay": "200 ms",
            "heartbeat.interval": "500 ms",
            "heartbeat.timeout": "5 s",
            "web.checkpoints.history": 200,
        }
        super().__init__({**defaults, **(config or {})}, taskmanagers)

    def cli(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return weir(*arguments, "-m", self.address, **options)


class Job:
    """A descriptor and its output directory, followed through crashes and resubmissions."""

    def __init__(self, rig: Rig, descriptor: Path, params: Settings | None = None) -> None:
        self.rig, self.descriptor = rig, descriptor
        self.params = {"output": rig.scratch / "out", **(params or {})}
        self.output = Path(str(self.params["output"]))
        self.id = ""
        self.completed: dict[int, Json] = {}  # checkpoint id -> its REST statistics
        self.restores: list[int] = []  # the checkpoint ids that it resumed from
        self.published: dict[Path, int] = {}  # committed file -> hash when first seen

    def arguments(self, config: Settings, params: Settings | None = None) -> list[object]:
        merged = {**self.params, **(params or {})}
        return ["run", self.descriptor, *flags("-D", config), *flags("--param", merged)]

    def submit(self, config: Settings, *options: object, params: Settings | None = None) -> None:
        printed = self.rig.cli(*self.arguments(config, params), "-d", *options).stdout
        found = re.search(r"Job has been submitted with JobID ([0-9a-f]{32})", printed)
        if not found:
            raise Failure(f"weir run printed no job id: {printed!r}")
        self.id = found[1]

    def start(self, config: Settings, *options: object, params: Settings | None = None) -> None:
        """Submits, waits for the tasks, and confirms that the configuration took effect."""
        self.submit(config, *options, params=params)
        self.rig.await_running(self.id, PATIENCE_S)
        actual = self.rig.get(f"/jobs/{self.id}/checkpoints/config")
        for key, field, default in (
            ("state.backend.type", "state_backend", "hashmap"),
            ("execution.checkpointing.unaligned.enabled", "unaligned_checkpoints", "false"),
        ):
            wanted = str(config.get(key, default))
            require(wanted in str(actual[field]).lower(), f"{key} is {wanted}, REST says {actual}")
        if "-s" in options:
            self.await_restore(None)

    def stats(self) -> Json:
        stats: Json = self.rig.get(f"/jobs/{self.id}/checkpoints")
        self.completed |= {c["id"]: c for c in stats["history"] if c["status"] == "COMPLETED"}
        return stats

    def latest(self, kind: str = "completed") -> Json:
        return self.stats()["latest"].get(kind) or {}

    def wait(self, what: str, probe: Callable[[], Any]) -> Any:
        def while_unfinished() -> Any:
            require(self.rig.overview(self.id)["state"] != "FINISHED", f"job ended before {what}")
            return probe()

        return self.rig.wait(what, while_unfinished, PATIENCE_S)

    def await_checkpoint(self, in_flight: bool = False) -> None:
        last = self.latest().get("id", 0)

        def fresh() -> bool:
            newest = self.latest()
            return newest.get("id", 0) > last and (not in_flight or newest["persisted_data"] > 0)

        self.wait(f"a new checkpoint{' with in-flight data' * in_flight}", fresh)

    def progress(self, in_flight: bool = False) -> None:
        """Waits for a new checkpoint and newly committed output."""
        self.audit()
        self.await_checkpoint(in_flight)
        self.wait("new output", lambda: len(part_files(self.output)) > len(self.published))
        self.audit()

    def await_restore(self, previous: Json | None) -> None:
        def restored() -> Json | None:
            newest = self.latest("restored")
            then = (previous or {}).get("restore_timestamp")
            return newest if newest.get("restore_timestamp", then) != then else None

        self.restores.append(self.wait("a restore from a checkpoint", restored)["id"])
        self.rig.await_running(self.id, PATIENCE_S)

    def vertices(self) -> list[Json]:
        return list(self.rig.get(f"/jobs/{self.id}")["vertices"])

    def widths(self) -> set[int]:
        return {vertex["parallelism"] for vertex in self.vertices()}

    def hosts(self) -> list[Daemon]:
        """The TaskManagers that run the job's last vertex."""
        vertex = self.rig.get(f"/jobs/{self.id}/vertices/{self.vertices()[-1]['id']}")
        names = {subtask["taskmanager-id"] for subtask in vertex["subtasks"]}
        hosts = [daemon for daemon in self.rig.taskmanagers if daemon.name in names]
        require(len(hosts) == len(names), f"{names} are not all a taskmanager.resource-id")
        return hosts

    def crash(self, turn: int) -> None:
        """kill -9 of a TaskManager, which returns under its own id or, on odd turns, a new one."""
        previous, hosts, newest = self.latest("restored"), self.hosts(), self.latest()["id"]
        victim = hosts[turn % len(hosts)]
        victim.kill()
        if turn % 2:
            self.rig.add_taskmanager()
        else:
            victim.start()
        self.await_restore(previous)
        self.rig.await_ready()  # The job may have taken a spare, and a rescale may need them all.
        require(self.restores[-1] >= newest, f"resumed from {self.restores[-1]}, not {newest}")

    def rescale(self, parallelism: int) -> None:
        previous = self.latest("restored")
        self.rig.cli("rescale", self.id, "-p", parallelism)
        self.wait(f"parallelism {parallelism}", lambda: self.widths() == {parallelism})
        self.await_restore(previous)

    def restored_in_flight(self) -> list[int]:
        """Bytes of in-flight data in each checkpoint that the job resumed from."""
        self.stats()
        return [self.completed.get(n, {}).get("persisted_data", 0) for n in self.restores]

    def await_state(self, state: str) -> None:
        reached = lambda: self.rig.overview(self.id)["state"] == state  # noqa: E731
        self.rig.wait(f"the job to be {state}", reached, PATIENCE_S)
        self.audit()

    def cancel(self) -> Path:
        """Returns the retained chk-N directory."""
        self.rig.cli("cancel", self.id)
        self.await_state("CANCELED")
        return self.rig.checkpoints / self.id / f"chk-{self.latest()['id']}"

    def savepoint(self, kind: str = "canonical", stop: bool = False) -> Path:
        target = Path(tempfile.mkdtemp(prefix="savepoints-", dir=self.rig.scratch))
        command = ["stop", self.id, "-p"] if stop else ["savepoint", self.id]
        self.rig.cli(*command, target, "--type", kind)
        if stop:
            self.await_state("FINISHED")
        return only_savepoint(target)

    def audit(self) -> None:
        """A reader may already have acted on a committed file, so it must never change."""
        current = {path: hash(path.read_bytes()) for path in part_files(self.output)}
        for path, digest in self.published.items():
            require(current.get(path) == digest, f"{path} changed or vanished after its commit")
        self.published = current


def only_savepoint(directory: Path) -> Path:
    found = list(directory.glob("*/_metadata"))
    require(len(found) == 1, f"{directory} holds {len(found)} savepoints, not 1")
    return found[0].parent


def files_in(*directories: Path) -> list[str]:
    """The names at any depth. Files may come and go meanwhile."""
    return [name for top in directories for _, _, names in os.walk(top) for name in names]


def part_files(directory: Path) -> list[Path]:
    return sorted(directory.rglob("part-*"))


def read_csv(path: Path) -> list[list[str]]:
    with path.open(newline="") as file:
        return list(csv.reader(file))


def committed(directory: Path) -> list[list[str]]:
    return [row for path in part_files(directory) for row in read_csv(path)]


def committed_json(directory: Path) -> list[Json]:
    lines = (line for path in part_files(directory) for line in path.read_bytes().splitlines())
    return [json.loads(line) for line in lines]


def stamp(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms // 1000, UTC):%Y-%m-%d %H:%M:%S}.{ms % 1000:03}"


def same_bag(what: str, actual: Iterable[Any], expected: Iterable[Any]) -> None:
    got, wanted = Counter(actual), Counter(expected)
    missing, extra = list((wanted - got).elements()), list((got - wanted).elements())
    complaint = f"{what}: {len(missing)} missing {missing[:3]}, {len(extra)} extra {extra[:3]}"
    require(not missing and not extra, complaint)


def same_rows(directory: Path, expected: Sequence[Sequence[object]]) -> int:
    """The committed rows are `expected`, in any order. Doubles may differ by rounding only."""
    doubles = sorted({i for row in expected for i, cell in enumerate(row) if type(cell) is float})

    def split(row: Sequence[object]) -> tuple[tuple[str, ...], list[float]]:
        cells = ["" if cell is None else str(cell) for cell in row]
        numbers = []
        for i in doubles:
            if i < len(cells) and cells[i]:
                numbers.append(float(cells[i]))
                cells[i] = "DOUBLE"
        return tuple(cells), numbers

    got, wanted = sorted(map(split, committed(directory))), sorted(map(split, expected))
    same_bag(directory.name, (cells for cells, _ in got), (cells for cells, _ in wanted))
    for (cells, ours), (_, theirs) in zip(got, wanted, strict=True):
        pairs = zip(ours, theirs, strict=True)
        close = all(math.isclose(x, y, rel_tol=1e-12, abs_tol=1e-12) for x, y in pairs)
        require(close, f"{directory.name}: {cells} has {ours}, not {theirs}")
    return len(got)
