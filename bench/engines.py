"""Runs a cluster as real processes on loopback: Weir's, and the interface that Flink's shares.

    with Weir({"execution.checkpointing.interval": "1 s"}, taskmanagers=2) as cluster:
        job = cluster.submit("keyed-sum", {"rows": 1_000_000, "keys": 1000})
        cluster.await_finished(job)
        print(cluster.accumulators(job))

Weir's programs are in $WEIR_BIN (default ./build/bin). Linux only: figures come from /proc.
"""

from __future__ import annotations

import abc
import itertools
import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

HERE = Path(__file__).resolve().parent
LOOPBACK = "127.0.0.1"

Settings = Mapping[str, object]
T = TypeVar("T")

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))

PORTS_PER_PROCESS = 4000
_port_turns = itertools.count(random.randrange(PORTS_PER_PROCESS))


class EngineError(RuntimeError):
    """An engine is missing, refused a request, failed a job or missed a deadline."""


def free_ports(count: int) -> range:
    """Consecutive free ports, below those that the kernel hands to outgoing connections.

    They are given out in turn, since those of an earlier call may not be bound yet.
    """
    # Parallel test processes keep apart, since a daemon's ports are free while it is down.
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        offset, *_ = [next(_port_turns) % PORTS_PER_PROCESS for _ in range(count)]
        if offset + count > PORTS_PER_PROCESS:
            continue
        first = 12_000 + worker * PORTS_PER_PROCESS + offset
        ports = range(first, first + count)
        with suppress(OSError), ExitStack() as probes:
            for port in ports:
                probes.enter_context(socket.create_server((LOOPBACK, port)))
            return ports


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def output_of(command: Sequence[object]) -> str:
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        raise EngineError(f"{words[0]} is not installed")
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise EngineError(f"{' '.join(words)}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


class Daemon:
    """One JobManager or TaskManager, which can be killed and started again."""

    def __init__(self, name: str, command: Sequence[str], directory: Path) -> None:
        self.name = name
        self.command = command
        self.log = directory / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        assert self.process is None, f"{self.name} is already running"
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent
            )

    def kill(self) -> None:
        """kill -9."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def stop(self) -> None:
        """SIGTERM, then kill -9 if that is not enough."""
        if self.process:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=3)
            self.kill()

    def restart(self) -> None:
        self.kill()
        self.start()

    def memory_bytes(self, field: str) -> int:
        if not self.process:
            return 0
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        found = re.search(rf"^{field}:\s+(\d+) kB", status, re.MULTILINE)
        return int(found[1]) * 1024 if found else 0

    def cpu_seconds(self) -> float:
        if not self.process:
            return 0.0
        stat = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")


class Cluster(abc.ABC):
    """A JobManager and its TaskManagers, running for the length of a `with` block.

    `config` holds Flink configuration keys. Logs, checkpoints and local state go under
    `directory`, which is removed on exit; after an exception the logs are kept.
    """

    engine: str

    def __init__(self, config: Settings | None = None, taskmanagers: int = 2) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix=f"weir-bench-{self.engine}-"))
        self.data = self.directory / "data"
        (self.data / "tmp").mkdir(parents=True)
        rest_port, rpc_port = free_ports(2)
        self.address = f"{LOOPBACK}:{rest_port}"
        self.config: dict[str, object] = {
            "rest.address": LOOPBACK,
            "rest.bind-address": LOOPBACK,
            "rest.port": rest_port,
            "jobmanager.rpc.address": LOOPBACK,
            "jobmanager.bind-host": LOOPBACK,
            "jobmanager.rpc.port": rpc_port,
            "taskmanager.host": LOOPBACK,
            "taskmanager.bind-host": LOOPBACK,
            "taskmanager.numberOfTaskSlots": 1,
            "io.tmp.dirs": self.data / "tmp",
            "execution.checkpointing.dir": (self.data / "checkpoints").as_uri(),
            "state.changelog.dstl.dfs.base-path": (self.data / "checkpoints").as_uri(),
            **self._defaults(),
            **(config or {}),
        }
        self.conf_file = self.directory / "config.yaml"
        self._taskmanager_count = taskmanagers
        self.daemons: list[Daemon] = []
        self.launched_at = 0.0  # time.monotonic() when the first daemon was launched

    def __enter__(self) -> Self:
        try:
            lines = [f"{key}: {json.dumps(as_text(value))}\n" for key, value in self.config.items()]
            self.conf_file.write_text("".join(lines))
            self.daemons = [Daemon("jobmanager", self._jobmanager_command(), self.directory)]
            self.launched_at = time.monotonic()
            self.jobmanager.start()
            for _ in range(self._taskmanager_count):
                self.add_taskmanager()
            self.await_ready()
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for daemon in reversed(self.daemons):
            daemon.stop()
        keep_logs = error_type is not None and self.daemons
        shutil.rmtree(self.data if keep_logs else self.directory, ignore_errors=True)
        if keep_logs:
            print(f"{self.engine}'s logs are in {self.directory}", file=sys.stderr)

    @abc.abstractmethod
    def submit(
        self,
        job: str,
        params: Settings | None = None,
        config: Settings | None = None,
        restore: str | None = None,
    ) -> str:
        """Starts jobs/JOB.yaml or its Flink twin, from snapshot `restore`; returns the job id."""

    def _defaults(self) -> Settings:
        return {}

    @abc.abstractmethod
    def _jobmanager_command(self) -> list[str]: ...

    @abc.abstractmethod
    def _taskmanager_command(self) -> list[str]: ...

    # Processes

    @property
    def jobmanager(self) -> Daemon:
        return self.daemons[0]

    @property
    def taskmanagers(self) -> list[Daemon]:
        return self.daemons[1:]

    def add_taskmanager(self) -> Daemon:
        """Launches one more TaskManager, whose REST id is its name; see `await_ready`."""
        name = f"taskmanager-{len(self.taskmanagers)}"
        command = [*self._taskmanager_command(), "-D", f"taskmanager.resource-id={name}"]
        daemon = Daemon(name, command, self.directory)
        self.daemons.append(daemon)
        daemon.start()
        return daemon

    def rss_bytes(self) -> int:
        return sum(daemon.memory_bytes("VmRSS") for daemon in self.daemons)

    def peak_rss_bytes(self) -> int:
        """The sum of each running daemon's high-water mark."""
        return sum(daemon.memory_bytes("VmHWM") for daemon in self.daemons)

    def cpu_seconds(self) -> float:
        """User and system time of the running daemons."""
        return sum(daemon.cpu_seconds() for daemon in self.daemons)

    # REST

    def request(
        self, method: str, path: str, body: bytes | None = None, media: str = "application/json"
    ) -> Any:
        url = f"http://{self.address}{path}"
        request = urllib.request.Request(url, body, {"Content-Type": media}, method=method)
        try:
            with HTTP.open(request, timeout=120) as response:
                return json.loads(response.read() or b"{}")
        except urllib.error.HTTPError as error:
            detail = error.read().decode(errors="replace").replace("\\n", "\n")
            causes = re.findall(r"^Caused by: .*", detail, re.MULTILINE)
            reason = "\n".join(causes) or detail[:2000]
            raise EngineError(f"{method} {path}: HTTP {error.code}: {reason}") from None

    def get(self, path: str) -> Any:
        return self.request("GET", path)

    def post(self, path: str, body: object = None) -> Any:
        return self.request("POST", path, json.dumps(body or {}).encode())

    def wait(
        self, what: str, probe: Callable[[], T | None], timeout: float = 120, every: float = 0.1
    ) -> T:
        """Returns the first true result of `probe`. Fails at once if a daemon dies unasked."""
        deadline = time.monotonic() + timeout
        while not (result := probe()):
            for daemon in self.daemons:
                if daemon.process and daemon.process.poll() is not None:
                    tail = daemon.log.read_text(errors="replace")[-2000:]
                    raise EngineError(f"{self.engine} {daemon.name} exited:\n{tail}")
            if time.monotonic() > deadline:
                raise EngineError(f"{self.engine}: waited {timeout:g} s for {what}")
            time.sleep(every)
        return result

    def await_ready(self) -> None:
        """Waits until REST answers and every running TaskManager is registered."""
        expected = sum(1 for daemon in self.taskmanagers if daemon.process)

        def ready() -> bool:
            try:
                return bool(self.get("/overview")["taskmanagers"] >= expected)
            except (OSError, EngineError):
                return False

        self.wait(f"{expected} TaskManagers", ready, every=0.02)

    def overview(self, job: str) -> dict[str, Any]:
        """The job's entry in /jobs/overview. Raises if the job has failed."""
        entries = [entry for entry in self.get("/jobs/overview")["jobs"] if entry["jid"] == job]
        entry: dict[str, Any] = entries[0] if entries else {"state": "INITIALIZING"}
        if entry["state"] == "FAILED":
            history = self.get(f"/jobs/{job}/exceptions")["exceptionHistory"]["entries"]
            cause = history[0]["stacktrace"][:4000] if history else "no exception recorded"
            raise EngineError(f"{self.engine} job {job} failed: {cause}")
        return entry

    def await_running(self, job: str, timeout: float = 120) -> None:
        """Waits until every task of the job is running, or has finished."""

        def running() -> bool:
            entry = self.overview(job)
            if entry["state"] != "RUNNING":
                return bool(entry["state"] == "FINISHED")
            tasks = entry["tasks"]
            return bool(0 < tasks["total"] == tasks["running"] + tasks["finished"])

        self.wait("the job to run", running, timeout, every=0.02)

    def await_finished(self, job: str, timeout: float = 600, every: float = 0.1) -> None:
        def finished() -> bool:
            return bool(self.overview(job)["state"] == "FINISHED")

        self.wait("the job to finish", finished, timeout, every)

    def cancel(self, job: str) -> None:
        self.request("PATCH", f"/jobs/{job}?mode=cancel")
        self.wait("the job to be cancelled", lambda: self.overview(job)["state"] == "CANCELED")

    def accumulators(self, job: str) -> dict[str, int]:
        entries = self.get(f"/jobs/{job}/accumulators")["user-task-accumulators"]
        return {entry["name"]: int(entry["value"]) for entry in entries}


class Weir(Cluster):
    engine = "weir"

    @staticmethod
    def program(name: str) -> str:
        path = Path(os.environ.get("WEIR_BIN", "build/bin")).resolve() / name
        if not path.is_file():
            raise EngineError(f"{path} is missing: run ./dev build, or set WEIR_BIN")
        return str(path)

    def _jobmanager_command(self) -> list[str]:
        return [self.program("weir-jobmanager"), "--conf", str(self.conf_file)]

    def _taskmanager_command(self) -> list[str]:
        return [self.program("weir-taskmanager"), "--conf", str(self.conf_file)]

    def submit(
        self,
        job: str,
        params: Settings | None = None,
        config: Settings | None = None,
        restore: str | None = None,
    ) -> str:
        descriptor = HERE / "jobs" / f"{job}.yaml"
        command = [self.program("weir"), "run", str(descriptor), "-d", "-m", self.address]
        if job.endswith("-cpp"):
            library = Path(self.program("weir")).parents[1] / "lib/libbench_operators.so"
            command += ["--param", f"library={library}"]
        for flag, settings in ("--param", params), ("-D", config):
            for key, value in (settings or {}).items():
                command += [flag, f"{key}={as_text(value)}"]
        if restore:
            command += ["-s", restore]
        output = output_of(command)
        found = re.search(r"Job has been submitted with JobID ([0-9a-f]{32})", output)
        if not found:
            raise EngineError(f"weir run printed no job id: {output!r}")
        return found[1]
