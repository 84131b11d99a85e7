"""Debian's ZooKeeper, as one server, for the length of a `with` block.

    with ZooKeeper() as zookeeper:
        config = zookeeper.config(storage_dir)

Nothing here needs pytest, so the nemesis test can use it too.
"""

from __future__ import annotations

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from engines import LOOPBACK, free_ports
from servers import STARTUP_S, NotInstalled

JAR = Path("/usr/share/java/zookeeper.jar")
TICK_MS = 100  # A session expires within one tick after its timeout.
JAVA = ["java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


class ZooKeeper:
    """Binds `host` only. `prefix` goes before its command, such as `ip netns exec NAME`.

    The caller must be able to reach `host`. Its data outlives `kill` and `start`.
    """

    def __init__(self, host: str = LOOPBACK, prefix: Sequence[str] = (), port: int = 0) -> None:
        if not JAR.exists() or not shutil.which(JAVA[0]):
            raise NotInstalled("zookeeper is not installed; ./dev test installs it")
        self.host, self.prefix, self.port = host, list(prefix), port or free_ports(1)[0]
        self.address = f"{host}:{self.port}"
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="weir-zookeeper-"))
        self.log = self.directory / "log"
        settings = {
            "dataDir": self.directory / "data",
            "clientPortAddress": self.host,
            "clientPort": self.port,
            "tickTime": TICK_MS,
            "maxSessionTimeout": 60_000,
            "maxClientCnxns": 0,
            "preAllocSize": 1024,
            "admin.enableServer": "false",
            "4lw.commands.whitelist": "srvr",
        }
        (self.directory / "zoo.cfg").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self) -> None:
        """Returns once it serves."""
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        command = [*self.prefix, *JAVA, "-cp", str(JAR), main, "zoo.cfg"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + STARTUP_S
        while not self.is_serving():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"zookeeper did not start: {self.log.read_text()[-3000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        """kill -9."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def is_serving(self) -> bool:
        with suppress(OSError), socket.create_connection((self.host, self.port), 1) as connection:
            connection.sendall(b"srvr")
            with connection.makefile("rb") as answer:
                return b"Mode: standalone" in answer.read()
        return False

    def config(self, storage: Path, session_timeout: str = "2 s") -> dict[str, object]:
        """The settings of a cluster that elects its leader here."""
        return {
            "high-availability.type": "zookeeper",
            "high-availability.storageDir": storage.as_uri(),
            "high-availability.zookeeper.quorum": self.address,
            "high-availability.zookeeper.client.session-timeout": session_timeout,
        }

    def everything_written(self) -> bytes:
        """Its transaction logs and snapshots, which hold every node that there has been."""
        files = sorted((self.directory / "data").rglob("*.*"))
        return b"".join(path.read_bytes() for path in files)
