"""Runs Flink behind the interface of engines.py.

Flink is in $FLINK_HOME, or is installed under ~/.cache/weir-bench on first use.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from engines import HERE, Cluster, EngineError, Settings, as_text, output_of

CACHE = Path.home() / ".cache" / "weir-bench"
FLINK_VERSION = "2.2.0"


class Flink(Cluster):
    """Takes the TaskManagers' heap and JVM flags from the keys that Flink's scripts would read."""

    engine = "flink"

    _OPENED_PACKAGES = [
        "lang",
        "net",
        "io",
        "nio",
        "lang.reflect",
        "text",
        "time",
        "util",
        "util.concurrent",
        "util.concurrent.atomic",
        "util.concurrent.locks",
    ]

    def __init__(self, config: Settings | None = None, taskmanagers: int = 2) -> None:
        self.home, self.jar = self.install()
        self._jar_id: str | None = None
        self._jar_holder: object = None  # the JobManager process that has the upload
        super().__init__(config, taskmanagers)

    @staticmethod
    def install() -> tuple[Path, Path]:
        """Returns Flink's home and the jar of flink/*.java, making either if it is missing."""
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            prefix = CACHE / f"flink-{FLINK_VERSION}"
            home = Path(os.environ.get("FLINK_HOME", prefix / "pyflink")).resolve()
            if "FLINK_HOME" not in os.environ and not home.exists():
                print(f"installing Flink {FLINK_VERSION} in {prefix}", file=sys.stderr)
                create = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"]
                output_of([*create, "--no-deps", f"apache-flink-libraries={FLINK_VERSION}"])
            if not any(home.glob("lib/flink-dist*.jar")):
                raise EngineError(f"{home} has no lib/flink-dist*.jar")

            sources = sorted(HERE.glob("flink/*.java"))
            digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
            jar = CACHE / f"jobs-{digest.hexdigest()[:12]}.jar"
            if not jar.exists():
                with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                    classes, built = Path(scratch, "classes"), Path(scratch, "jobs.jar")
                    output_of(
                        ["javac", "-proc:none", "-cp", home / "lib/*", "-d", classes, *sources]
                    )
                    output_of(["jar", "cfe", built, "bench.Jobs", "-C", classes, "."])
                    built.rename(jar)
            return home, jar

    def _defaults(self) -> Settings:
        return {
            # The memory that Flink's scripts derive from its shipped 1728m process size.
            "taskmanager.cpu.cores": 1,
            "taskmanager.memory.framework.heap.size": "128m",
            "taskmanager.memory.framework.off-heap.size": "128m",
            "taskmanager.memory.task.heap.size": "384m",
            "taskmanager.memory.task.off-heap.size": "0m",
            "taskmanager.memory.managed.size": "512m",
            "taskmanager.memory.network.min": "128m",
            "taskmanager.memory.network.max": "128m",
            "taskmanager.memory.jvm-metaspace.size": "256m",
            "taskmanager.memory.jvm-overhead.min": "192m",
            "taskmanager.memory.jvm-overhead.max": "192m",
            "env.java.opts.jobmanager": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
            "env.java.opts.taskmanager": "",
            # The jobs are on the daemons' class path, so compiled code outlives a warm-up job.
            "classloader.resolve-order": "parent-first",
            "web.tmpdir": self.data / "tmp",
            "web.refresh-interval": "50 ms",  # how long REST answers are cached
            "cluster.registration.error-delay": "100 ms",  # all daemons launch at once
        }

    def _java(self, role: str, memory: Sequence[str], entrypoint: str) -> list[str]:
        return [
            "java",
            *memory,
            *str(self.config[f"env.java.opts.{role}"]).split(),
            *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in self._OPENED_PACKAGES),
            "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.io.tmpdir={self.data / 'tmp'}",
            f"-Dlog4j2.level={os.environ.get('FLINK_LOG_LEVEL', 'WARN')}",
            *("-cp", f"{self.home / 'lib/*'}:{self.jar}"),
            f"org.apache.flink.runtime.{entrypoint}",
            *("--configDir", str(self.directory)),
        ]

    def _jobmanager_command(self) -> list[str]:
        entrypoint = "entrypoint.StandaloneSessionClusterEntrypoint"
        return self._java("jobmanager", ["-Xmx1g"], entrypoint)

    def _taskmanager_command(self) -> list[str]:
        parts = (self.config[f"taskmanager.memory.{p}.heap.size"] for p in ("framework", "task"))
        heap_mib = sum(int(str(part).removesuffix("m")) for part in parts)
        memory = [f"-Xms{heap_mib}m", f"-Xmx{heap_mib}m"]
        return self._java("taskmanager", memory, "taskexecutor.TaskManagerRunner")

    def submit(
        self,
        job: str,
        params: Settings | None = None,
        config: Settings | None = None,
        restore: str | None = None,
    ) -> str:
        if self._jar_holder is not self.jobmanager.process:
            self._jar_id, self._jar_holder = self._upload_jar(), self.jobmanager.process
        job = job.removesuffix("-cpp")  # the twins already take a row at a time
        body: dict[str, object] = {
            "programArgsList": [job, *(f"{k}={as_text(v)}" for k, v in (params or {}).items())],
            "flinkConfiguration": {key: as_text(value) for key, value in (config or {}).items()},
        }
        if restore:
            body["savepointPath"] = restore
        return str(self.post(f"/jars/{self._jar_id}/run", body)["jobid"])

    def _upload_jar(self) -> str:
        boundary = os.urandom(16).hex()
        disposition = 'Content-Disposition: form-data; name="jarfile"; filename="jobs.jar"'
        head, tail = f"--{boundary}\r\n{disposition}\r\n\r\n", f"\r\n--{boundary}--\r\n"
        body = head.encode() + self.jar.read_bytes() + tail.encode()
        media = f"multipart/form-data; boundary={boundary}"
        return Path(self.request("POST", "/jars/upload", body, media)["filename"]).name
