"""A round's daemons and servers, each on a host of its own, and their disks."""

from __future__ import annotations

import http.client
import json
import re
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from engines import Daemon, Settings, Weir
from harness import Failure, flags, require
from nemesis.output import LocalStore, Store
from nemesis.plan import Setup
from nemesis.sandbox import ROUTER, Disk, Host, Network
from proxy import Proxy
from servers import Minio
from zookeeper import ZooKeeper

TIMEOUT_S = 2  # of heartbeats, ZooKeeper sessions and requests to S3
TASKMANAGERS, SLOTS = 3, 2
REST_PORT = 8081
SANITIZER_REPORT = re.compile(r"^.*(?:(?:WARNING|ERROR): \w+Sanitizer|: runtime error: ).*", re.M)

SETTINGS = {
    "security.allow-unauthenticated": "true",
    "heartbeat.interval": "250 ms",
    "heartbeat.timeout": f"{TIMEOUT_S} s",
    "taskmanager.numberOfTaskSlots": SLOTS,
    # Small buffers let a slow job's aligned checkpoints through in about a second.
    "taskmanager.memory.segment-size": "2 kb",
    "taskmanager.network.memory.floating-buffers-per-gate": 2,
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 1_000_000,
    "restart-strategy.fixed-delay.delay": "200 ms",
    "execution.checkpointing.interval": "500 ms",
    "execution.checkpointing.timeout": "10 s",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
}
S3_SETTINGS = {
    "s3.connection.establish.timeout": f"{TIMEOUT_S} s",
    "s3.connection.timeout": f"{TIMEOUT_S} s",
    "s3.retry.limit": 3,
}


class NotYet(Exception):
    """The cluster may yet get there by itself."""


class Node(Daemon):
    """A daemon on its host."""

    def __init__(self, host: Host, command: Sequence[object], directory: Path) -> None:
        super().__init__(host.name, host.command(*command), directory)
        self.host = host

    def __str__(self) -> str:
        return self.name

    def require_alive(self) -> None:
        if self.process and (status := self.process.poll()) is not None:
            tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
            raise Failure(f"{self} died unasked, with status {status}:\n{tail}")

    def kill(self) -> None:
        self.require_alive()
        super().kill()

    def send(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Follows no redirect, so that the answer is this JobManager's own."""
        connection = http.client.HTTPConnection(self.host.address, REST_PORT, timeout=TIMEOUT_S)
        try:
            with closing(connection):
                connection.request(method, path, json.dumps(body) if body else None)
                reply = connection.getresponse()
                text = reply.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            raise NotYet(f"{self} does not answer {method} {path}: {error}") from None
        if reply.status >= 300:
            raise NotYet(f"{self} answers {method} {path} with {reply.status}: {text[:300]}")
        return json.loads(text or "{}")


class ZooKeeperNode(Node):
    def __init__(self, host: Host, servers: ExitStack) -> None:
        self.server = servers.enter_context(ZooKeeper(host.address, host.command()))
        super().__init__(host, [], self.server.directory)
        self.log, self.process = self.server.log, self.server.process

    def start(self) -> None:
        self.server.start()
        self.process = self.server.process

    def clients(self) -> int:
        """It closes a client's connection when it expires the session."""
        try:
            with socket.create_connection((self.host.address, self.server.port), 2) as connection:
                connection.sendall(b"srvr")
                found = re.search(r"Connections: (\d+)", connection.makefile().read())
        except OSError:
            found = None
        if not found:
            raise NotYet("ZooKeeper does not answer")
        return int(found[1]) - 1


class Cluster:
    """`servers` ends what is not Weir's. `overrides` beat every setting."""

    def __init__(self, setup: Setup, directory: Path, overrides: Settings, servers: ExitStack):
        self.directory, self.ha = directory, setup.ha
        self.network = Network()
        self.settings: dict[str, object] = dict(SETTINGS)
        self.shared_disks: list[Disk] = []
        self.local_disks: dict[str, Disk] = {}
        self.s3: Minio | None = None
        self.proxy: Proxy | None = None
        if setup.checkpoints_on_s3:
            self.s3 = servers.enter_context(Minio())
            self.proxy = servers.enter_context(Proxy(self.s3.port, host=ROUTER))
            endpoint = {"s3.endpoint": f"http://{ROUTER}:{self.proxy.port}"}
            self.settings |= self.s3.config() | endpoint | S3_SETTINGS
        self.checkpoints = self._store("checkpoints", setup.checkpoints_on_s3)
        self.output = self._store("output", setup.output_on_s3)
        self.settings["execution.checkpointing.dir"] = self.checkpoints.uri("checkpoints")

        hosts = [self.network.add_host(f"jobmanager-{n}") for n in range(2)]
        self.zookeeper: ZooKeeperNode | None = None
        if setup.ha == "zookeeper":
            self.zookeeper = ZooKeeperNode(self.network.add_host("zookeeper"), servers)
            self.settings |= self.zookeeper.server.config(directory, f"{TIMEOUT_S} s")
        else:
            self.settings["jobmanager.rpc.address"] = hosts[0].address
        if setup.ha != "none":
            ha = self._store("ha", setup.checkpoints_on_s3 and bool(self.zookeeper))
            self.settings["high-availability.type"] = setup.ha
            self.settings["high-availability.storageDir"] = ha.uri("ha")
        self.settings |= overrides
        self._conf = directory / "config.yaml"
        self._conf.write_text("".join(f'{key}: "{text}"\n' for key, text in self.settings.items()))

        self.jobmanagers = [self._jobmanager(host) for host in hosts]
        # Without ZooKeeper no TaskManager would find the second, so only a fault starts it.
        self.rival = None if self.zookeeper else self.jobmanagers.pop()
        self.taskmanagers = [self._taskmanager(f"taskmanager-{n}") for n in range(TASKMANAGERS)]
        self.daemons = self.jobmanagers + self.taskmanagers
        self.nodes = [*self.daemons, *filter(None, [self.zookeeper, self.rival])]
        for node in self.daemons:
            node.start()

    def _store(self, name: str, on_s3: bool) -> Store:
        if on_s3 and self.s3:
            return self.s3
        self.shared_disks.append(Disk(self.directory / "disks" / name))
        return LocalStore(self.shared_disks[-1].path)

    def _jobmanager(self, host: Host) -> Node:
        keys = "jobmanager.rpc.address", "jobmanager.bind-host", "rest.address", "rest.bind-address"
        return self._daemon("weir-jobmanager", host, dict.fromkeys(keys, host.address))

    def _taskmanager(self, name: str) -> Node:
        host = self.network.add_host(name)
        own = dict.fromkeys(("taskmanager.host", "taskmanager.bind-host"), host.address)
        own |= {"taskmanager.resource-id": name, "taskmanager.data.port": "6121"}
        return self._daemon("weir-taskmanager", host, own)

    def _daemon(self, program: str, host: Host, own: Settings) -> Node:
        disk = self.local_disks[host.name] = Disk(self.directory / "disks" / host.name)
        settings = flags("-D", {**own, "io.tmp.dirs": disk.path})
        return Node(host, [Weir.program(program), "--conf", self._conf, *settings], self.directory)

    def leader(self, without: Sequence[Node] = ()) -> Node:
        """The one JobManager that answers for the cluster."""
        leaders, refusals = [], []
        for node in self.jobmanagers:
            if node in without:
                continue
            try:
                node.request("GET", "/jobs")
                leaders.append(node)
            except NotYet as refusal:
                refusals.append(str(refusal))
        if len(leaders) != 1:
            raise NotYet("; ".join([f"{len(leaders)} JobManagers lead", *refusals]))
        return leaders[0]

    def require_alive(self) -> None:
        for node in self.nodes:
            node.require_alive()

    def stop(self) -> None:
        """Each daemon must end cleanly and leave no file. Sanitizers then look for leaks."""
        self.require_alive()
        for node in reversed(self.daemons):
            assert node.process
            node.process.terminate()
            try:
                status = node.process.wait(timeout=30)
            except subprocess.TimeoutExpired:
                raise Failure(f"{node} still runs 30 s after SIGTERM") from None
            if report := SANITIZER_REPORT.search(node.log.read_text(errors="replace")):
                raise Failure(f"{node.log.name} has a sanitizer's report: {report[0]}")
            require(status == 0, f"{node} ended with status {status} on SIGTERM")
            left = [path.name for path in self.local_disks[node.name].path.iterdir()]
            require(not left, f"{node} has left {left} on its local disk")
