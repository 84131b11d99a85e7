"""Requests to whichever JobManager leads."""

from __future__ import annotations

import hashlib
import http.client
import json
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, BinaryIO

from weir._cluster import TOKEN_VARIABLE, Cluster
from weir.configuration import Configuration
from weir.errors import InvalidJobError, RequestError, UnreachableError, WeirError

_ANSWER_TIMEOUT_S = 120  # A submission that restores waits for the snapshot to be checked.
_READ_TIMEOUT_S = 10  # No read waits like that, so with others to ask it gives up sooner.
_PATIENCE_S = 30  # How long a JobManager may be away.
_FAILOVER_PATIENCE_S = 300  # The same if one has answered, and another may take over.

Body = bytes | BinaryIO | None


def pauses(timeout: float | None = None, what: str = "") -> Iterator[None]:
    """Paces a polling loop, quickly at first. Raises TimeoutError after `timeout` seconds."""
    started = time.monotonic()
    while True:
        yield
        elapsed = time.monotonic() - started
        if timeout is not None and elapsed >= timeout:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(min(max(elapsed / 10, 0.005), 0.25))


class Rest:
    """Every request is one that may be repeated, so a lost answer is asked for again."""

    def __init__(self, configuration: Configuration) -> None:
        self._cluster = Cluster(configuration)
        self.address = self._cluster.addresses[0]
        self._known = list(self._cluster.addresses)  # And the leaders that standbys have named.
        self._highly_available = self._cluster.highly_available
        self._has_answered = False

    def get(self, path: str) -> Any:
        return self.send("GET", path)

    def send_json(self, method: str, path: str, body: object) -> Any:
        return self.send(method, path, json.dumps(body).encode())

    def send(self, method: str, path: str, body: Body = None) -> Any:
        lost_at = None
        while True:
            try:
                if self._cluster.has_zookeeper and (lost_at or not self._has_answered):
                    self.address = self._cluster.ask_zookeeper()
                    self._known = [self.address]
                return self._ask_each(method, path, body)
            except UnreachableError:
                lost_at = lost_at or time.monotonic()
                if time.monotonic() >= lost_at + self._patience_s():
                    raise
            time.sleep(0.1)

    def has_library(self, sha256: str) -> bool:
        try:
            self.get(f"/libraries/{sha256}")
        except RequestError as error:
            if error.status != 404:
                raise
            return False
        return True

    def upload_library(self, path: str) -> dict[str, str]:
        """Returns its entry for a descriptor. The JobManager keeps libraries by their content."""
        try:
            with open(path, "rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                if not self.has_library(sha256):
                    self.send("PUT", f"/libraries/{sha256}", file)
        except (OSError, RequestError) as error:
            reason = getattr(error, "strerror", error)
            raise InvalidJobError(f"upload the library {path}: {reason}") from error
        return {"name": os.path.basename(path), "sha256": sha256}

    def _patience_s(self) -> float:
        if self._has_answered and self._highly_available:
            return _FAILOVER_PATIENCE_S
        return _PATIENCE_S if self._has_answered or self._highly_available else 0

    def _ask_each(self, method: str, path: str, body: Body) -> Any:
        """Asks each JobManager that it knows of at most once, the likeliest first."""
        asked = set()
        while True:
            asked.add(self.address)
            try:
                return self._ask(method, path, body)
            except UnreachableError:
                others = [address for address in self._known if address not in asked]
                if not others:
                    raise
                self.address = others[-1]

    def _ask(self, method: str, path: str, body: Body) -> Any:
        status, text = self._exchange(method, path, body)
        try:
            answer = json.loads(text or b"{}")
        except ValueError:
            complaint = f"{self.address} is not a JobManager: it gave HTTP {status} and no JSON"
            raise RequestError(complaint, status) from None
        self._has_answered = True
        if status // 100 == 2:
            return answer
        refusal = answer if isinstance(answer, dict) else {}
        message = "\n".join(refusal.get("errors") or [f"HTTP {status} from {self.address}"])
        if status == 401:
            message += f". Give it in {TOKEN_VARIABLE}, or as security.rest.token-file"
        if status != 503:
            raise RequestError(message, status)
        if isinstance(leader := refusal.get("leader"), str):
            self._highly_available = True
            self._known = [*(it for it in self._known if it != leader), leader]
        raise UnreachableError(message)

    def _exchange(self, method: str, path: str, body: Body) -> tuple[int, bytes]:
        headers = {"Content-Type": "application/json"}
        if body is not None and not isinstance(body, bytes):
            size = body.seek(0, os.SEEK_END)
            body.seek(0)
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        if self._cluster.token:
            headers["Authorization"] = f"Bearer {self._cluster.token}"
        impatient = method == "GET" and self._highly_available
        timeout = _READ_TIMEOUT_S if impatient else _ANSWER_TIMEOUT_S
        try:
            with closing(self._cluster.connect(self.address, timeout)) as connection:
                # A server that refuses stops reading, and may have said why.
                with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                    connection.request(method, path, body, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            broke = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError)
            if isinstance(error, ssl.SSLError) and not broke and "EOF" not in str(error):
                raise WeirError(
                    f"no secure connection to {self.address}: {error}. See "
                    "security.ssl.rest.truststore and, if it asks for a certificate, .keystore "
                    "with .authentication-enabled"
                ) from error
            raise UnreachableError(
                f"no JobManager answers at {self.address} ({error}). Start one with 'weir cluster "
                "start', or see rest.address, rest.port and security.ssl.rest.enabled"
            ) from error
