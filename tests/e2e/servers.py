"""Real storage servers on loopback, for the length of a `with` block.

    with Minio() as s3, Proxy(s3.port, latency_s=0.02) as proxy:
        config = s3.config(proxy.port) | {"execution.checkpointing.dir": s3.uri("checkpoints")}

install_servers.sh installs them. Nothing here needs pytest, so benchmarks can use it too.
"""

from __future__ import annotations

import abc
import hashlib
import hmac
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from engines import HTTP, LOOPBACK, free_ports

INSTALLED = Path(__file__).resolve().parents[2] / "build" / "servers"
STARTUP_S = 120


class NotInstalled(RuntimeError):
    pass


def installed(name: str) -> Path:
    if not (INSTALLED / name / "installed").exists():
        raise NotInstalled(f"{name} is not installed; tests/e2e/install_servers.sh tries to")
    return INSTALLED / name


def _send(request: urllib.request.Request | str) -> bytes:
    with HTTP.open(request, timeout=30) as reply:
        return bytes(reply.read())


class Server(abc.ABC):
    """Paths are relative to the server's one bucket or root."""

    name: str

    def __init__(self) -> None:
        self.home = installed(self.name)
        self.port = free_ports(1)[0]

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix=f"weir-{self.name}-"))
        self.log = self.directory / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command(),
                env=self._environment(),
                cwd=self.directory,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        try:
            deadline = time.monotonic() + STARTUP_S
            while not self._prepare():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{self.name} did not start: {self.log.read_text()[-3000:]}")
                time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()
        shutil.rmtree(self.directory, ignore_errors=True)

    def download(self, directory: str, target: Path) -> Path:
        """Copies a directory's files to this machine."""
        for path in self.files(directory):
            copy = target / Path(path).relative_to(directory)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.read(path))
        return target

    @abc.abstractmethod
    def uri(self, path: str) -> str: ...

    @abc.abstractmethod
    def config(self, port: int | None = None) -> dict[str, object]:
        """The daemons' settings for reaching this server, or a proxy for it on `port`."""

    @abc.abstractmethod
    def files(self, directory: str) -> dict[str, int]:
        """The paths and sizes of the files at any depth."""

    @abc.abstractmethod
    def read(self, path: str) -> bytes: ...

    @abc.abstractmethod
    def write(self, path: str, content: bytes) -> None: ...

    @abc.abstractmethod
    def _command(self) -> list[str]: ...

    def _environment(self) -> Mapping[str, str]:
        return os.environ

    @abc.abstractmethod
    def _prepare(self) -> bool:
        """Returns whether the server is ready."""


class Minio(Server):
    name = "minio"
    bucket = "weir"
    access_key = "weir-access-key"
    secret_key = "weir/secret+key:7f3a"

    def __init__(self, region: str = "us-east-1") -> None:
        super().__init__()
        self.region = region

    def uri(self, path: str) -> str:
        return f"s3://{self.bucket}/{path}"

    def config(self, port: int | None = None) -> dict[str, object]:
        return {
            "s3.endpoint": f"http://{LOOPBACK}:{port or self.port}",
            "s3.path.style.access": "true",
            "s3.access-key": self.access_key,
            "s3.secret-key": self.secret_key,
        }

    def files(self, directory: str) -> dict[str, int]:
        found: dict[str, int] = {}
        query = {"list-type": "2", "prefix": f"{directory}/"}
        while True:
            page = ElementTree.fromstring(self.request("GET", f"/{self.bucket}", query))
            for entry in page.findall("{*}Contents"):
                found[entry.findtext("{*}Key", "")] = int(entry.findtext("{*}Size", ""))
            if not (token := page.findtext("{*}NextContinuationToken")):
                return {path: size for path, size in found.items() if not path.endswith("/")}
            query["continuation-token"] = token

    def read(self, path: str) -> bytes:
        return self.request("GET", f"/{self.bucket}/{path}")

    def write(self, path: str, content: bytes) -> None:
        self.request("PUT", f"/{self.bucket}/{path}", body=content)

    def uploads(self, directory: str) -> list[tuple[str, str]]:
        """The path and id of each unfinished multipart upload."""
        page = ElementTree.fromstring(self.request("GET", f"/{self.bucket}", {"uploads": ""}))
        found = [
            (upload.findtext("{*}Key", ""), upload.findtext("{*}UploadId", ""))
            for upload in page.findall("{*}Upload")
        ]
        return [upload for upload in found if upload[0].startswith(f"{directory}/")]

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        service: str = "s3",
    ) -> bytes:
        """A request signed with Signature Version 4."""
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body)
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "host": f"{LOOPBACK}:{self.port}",
            "x-amz-content-sha256": digest.hexdigest(),
            "x-amz-date": now,
        }
        path, search = quote(path), urlencode(sorted((query or {}).items()), quote_via=quote)
        lines = [f"{name}:{value}" for name, value in headers.items()]
        canonical = "\n".join(
            [method, path, search, *lines, "", ";".join(headers), digest.hexdigest()]
        )
        scope = f"{now[:8]}/{self.region}/{service}/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        signature = f"AWS4{self.secret_key}".encode()
        for part in *scope.split("/"), text:
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.access_key}/{scope}, "
            f"SignedHeaders={';'.join(headers)}, Signature={signature.hex()}"
        )
        url = f"http://{headers['host']}{path}?{search}"
        return _send(urllib.request.Request(url, body or None, headers, method=method))

    def _command(self) -> list[str]:
        return [str(self.home / "bin/minio"), "server", f"--address={LOOPBACK}:{self.port}", "data"]

    def _environment(self) -> Mapping[str, str]:
        return {
            "HOME": str(self.directory),
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_SITE_REGION": self.region,
            "MINIO_DOMAIN": "localhost",  # libcurl takes any name below it for loopback.
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }

    def _prepare(self) -> bool:
        with suppress(OSError):
            self.request("PUT", f"/{self.bucket}")
            return True
        return False


class Hdfs(Server):
    """Hadoop's MiniDFSCluster. `port` is the NameNode's HTTP port."""

    name = "hdfs"
    user = "weir"

    def uri(self, path: str) -> str:
        return f"hdfs://namenode:40010/{path}"

    def config(self, port: int | None = None) -> dict[str, object]:
        return {"hdfs.http-address": f"{LOOPBACK}:{port or self.port}", "hdfs.user": self.user}

    def files(self, directory: str) -> dict[str, int]:
        try:
            entries = json.loads(_send(self._url(directory, "LISTSTATUS")))["FileStatuses"]
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return {}
        found: dict[str, int] = {}
        for entry in entries["FileStatus"]:
            path = f"{directory}/{entry['pathSuffix']}"
            found |= self.files(path) if entry["type"] == "DIRECTORY" else {path: entry["length"]}
        return found

    def read(self, path: str) -> bytes:
        return _send(self._url(path, "OPEN"))

    def write(self, path: str, content: bytes) -> None:
        ask = urllib.request.Request(self._url(path, "CREATE") + "&noredirect=true", method="PUT")
        _send(urllib.request.Request(json.loads(_send(ask))["Location"], content, method="PUT"))

    def _url(self, path: str, operation: str) -> str:
        query = f"op={operation}&user.name={self.user}"
        return f"http://{LOOPBACK}:{self.port}/webhdfs/v1/{quote(path)}?{query}"

    def _command(self) -> list[str]:
        options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx1g"]
        options += [f"-Djava.io.tmpdir={self.directory}", "-cp", f"{self.home}:{self.home}/lib/*"]
        options += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        return ["java", *options, "Hdfs", str(self.directory / "data"), str(self.port)]

    def _environment(self) -> Mapping[str, str]:
        return {**os.environ, "HADOOP_USER_NAME": self.user}

    def _prepare(self) -> bool:
        if "HDFS is ready" not in self.log.read_text():
            return False
        self.write("warm-up", b".")  # WebHDFS takes seconds over its first request.
        return True
