"""A real single-node Kafka cluster on loopback, for the length of a `with` block."""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from engines import LOOPBACK, free_ports
from harness import PATIENCE_S
from servers import NotInstalled, installed


class Message(NamedTuple):
    partition: int
    key: str
    value: str


class Kafka:
    """`address` is plain text. `secure_address` takes SASL/PLAIN over TLS, with `certificate`."""

    user, password = "weir", "pass-7f3a-word"

    def __init__(self, warm: bool = False) -> None:
        """A `warm` JVM starts more slowly and runs faster."""
        self.home = installed("kafka")
        if not shutil.which("kcat"):
            raise NotInstalled("kcat is not installed")
        self.address, self.secure_address, self._controller = (
            f"{LOOPBACK}:{port}" for port in free_ports(3)
        )
        self._jvm = ["-XX:+UseSerialGC", "-Xmx1g", *([] if warm else ["-XX:TieredStopAtLevel=1"])]
        self._topics = 0

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="weir-kafka-"))
        self.certificate = self.directory / "certificate.pem"
        key = self.directory / "key.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=kafka"]
        request += ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-keyout", str(key)]
        subprocess.run([*request, "-out", self.certificate], check=True, capture_output=True)
        key.write_text(key.read_text() + self.certificate.read_text())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{self._controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
            "SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": "org.apache.kafka.common.security."
            f'plain.PlainLoginModule required user_{self.user}="{self.password}";',
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": key,
            "log.dirs": self.directory / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "log.index.size.max.bytes": 1 << 20,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "broker.heartbeat.interval.ms": 200,
            "broker.session.timeout.ms": 3000,
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self.directory / "server.properties").write_text("".join(lines))
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if (status := self.process.poll()) is not None:
            print(f"Kafka ended with {status}: {(self.directory / 'log').read_text()[-3000:]}")
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self) -> None:
        command = ["java", *self._jvm, f"-Djava.io.tmpdir={self.directory}"]
        command += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        command += ["-cp", f"{self.home}:{self.home}/lib/*", "Broker", "server.properties"]
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, self.address],
                cwd=self.directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._reply("ready")

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open, and nothing is answered."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def create(self, partitions: int = 1) -> str:
        """Returns the new topic's name."""
        self._topics += 1
        topic = f"topic-{self._topics}"
        self._ask("create", topic, partitions)
        self._await_leaders(topic, partitions)
        return topic

    def grow(self, topic: str, partitions: int) -> None:
        self._ask("grow", topic, partitions)
        self._await_leaders(topic, partitions)

    def expire(self, topic: str, partition: int, before: int) -> None:
        self._ask("expire", topic, partition, before)

    def config(self, topic: str, name: str) -> str:
        return self._ask("config", topic, name)

    def offsets(self, group: str) -> dict[int, int]:
        """By partition."""
        pairs = (entry.split("=") for entry in self._ask("offsets", group).split())
        return {int(partition): int(offset) for partition, offset in pairs}

    def kcat(self, *arguments: object) -> list[str]:
        return ["kcat", "-q", "-b", self.address, *map(str, arguments)]

    def write(self, topic: str, partition: int, values: Iterable[object], *options: str) -> None:
        command = self.kcat("-P", "-t", topic, "-p", partition, "-D", "\x1e", *options)
        self._run(command, "".join(f"{value}\x1e" for value in values))

    def read(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """In order within each partition."""
        command = self.kcat("-C", "-e", "-t", topic, "-f", "%p\x1f%k\x1f%s\x1e")
        command += ["-X", f"isolation.level={isolation}", "-X", "fetch.wait.max.ms=10"]
        command += ["-X", "queued.min.messages=10000000"]
        parts = (message.split("\x1f") for message in self._run(command).split("\x1e")[:-1])
        return [Message(int(partition), key, value) for partition, key, value in parts]

    @contextmanager
    def open_transaction(self, topic: str, name: str) -> Iterator[None]:
        """Leaves messages in partition 0 undecided, and aborts them at the end."""
        command = self.kcat("-P", "-t", topic, "-p", 0, "-X", f"transactional.id={name}")
        before = len(self.read(topic, "read_uncommitted"))
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
            try:
                assert writer.stdin
                writer.stdin.write(b"undecided\n" * 1000)  # kcat reads whole blocks.
                writer.stdin.flush()
                deadline = time.monotonic() + PATIENCE_S
                while len(self.read(topic, "read_uncommitted")) == before:
                    assert time.monotonic() < deadline, "kcat wrote nothing"
                yield
            finally:
                writer.kill()
                writer.wait()
                self._run(command)  # Taking over the id aborts its transaction.

    def _await_leaders(self, topic: str, partitions: int) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while self._run(self.kcat("-L", "-t", topic)).count("leader 1,") < partitions:
            assert time.monotonic() < deadline, f"{topic} has no leaders"

    def _ask(self, *words: object) -> str:
        print(*words, file=self.process.stdin, flush=True)
        return self._reply("ok")

    def _reply(self, word: str) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line.startswith(word):
            self.kill()
            raise RuntimeError(f"Kafka failed: {(self.directory / 'log').read_text()[-3000:]}")
        return line.removeprefix(word).strip()

    @staticmethod
    def _run(command: list[str], given: str = "") -> str:
        done = subprocess.run(
            command, input=given.encode(), capture_output=True, timeout=PATIENCE_S
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)}: {done.stderr.decode()}")
        return done.stdout.decode()
