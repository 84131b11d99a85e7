"""Where a cluster is, and how to prove oneself to it."""

from __future__ import annotations

import hashlib
import http.client
import json
import os
import re
import shutil
import ssl
import subprocess

from weir.configuration import Configuration
from weir.errors import UnreachableError, WeirError

TOKEN_VARIABLE = "WEIR_REST_TOKEN"
_ADDRESS_KEYS = ("rest.address", "rest.port")
_MASK = "******"  # What the `weir` command prints in place of a secret.


def is_client_key(key: str) -> bool:
    """Such a key says how to reach the cluster, and is no part of a job."""
    return key in _ADDRESS_KEYS or key.startswith(("security.", "high-availability."))


class Cluster:
    """Raises WeirError if the TLS or the token that is configured cannot be had."""

    def __init__(self, configuration: Configuration) -> None:
        self._given = {k: v for k, v in configuration.to_dict().items() if is_client_key(k)}
        named = all(key in self._given for key in _ADDRESS_KEYS)
        self._settings = _read_conf_directory(required=not named) | self._given
        self.addresses = _addresses(
            self._settings.get("rest.address", "127.0.0.1"), self._settings.get("rest.port", "8081")
        )
        ha_type = self._settings.get("high-availability.type", "none").lower()
        self.has_zookeeper = ha_type == "zookeeper" and "rest.address" not in self._given
        self.highly_available = ha_type != "none" or len(self.addresses) > 1
        self.token = self._read_token()
        self._tls = self._make_tls() if self._flag("enabled") else None

    def ask_zookeeper(self) -> str:
        """The leader's address. Raises UnreachableError if there is none yet."""
        keys = [key for key in self._given if key.startswith("high-availability.")]
        if any("authorization" in key for key in keys):
            raise WeirError("ZooKeeper's authorization belongs in the file in WEIR_CONF_DIR")
        done = _weir("asking ZooKeeper", "leader", *(f"-D{k}={self._given[k]}" for k in keys))
        if done.returncode != 0:
            raise (UnreachableError if done.returncode == 1 else WeirError)(done.stderr.strip())
        return done.stdout.strip()

    def connect(self, address: str, timeout: float) -> http.client.HTTPConnection:
        """Through no proxy, like the `weir` command."""
        if self._tls is None:
            return http.client.HTTPConnection(address, timeout=timeout)
        connection = http.client.HTTPSConnection(address, timeout=timeout, context=self._tls)
        connection.connect()
        pins = re.findall(r"[^,; ]+", self._tls_setting("cert.fingerprint") or "")
        certificate = connection.sock.getpeercert(binary_form=True) or b""
        digests = {hashlib.new(name, certificate).hexdigest() for name in ("sha1", "sha256")}
        if pins and not digests & {pin.replace(":", "").lower() for pin in pins}:
            connection.close()
            raise WeirError(f"no secure connection to {address}: it has another fingerprint")
        return connection

    def _secret(self, key: str) -> str | None:
        if self._settings.get(key) == _MASK:
            raise WeirError(f"{key} is not read from the configuration's file; set it in Python")
        return self._settings.get(key)

    def _tls_setting(self, name: str) -> str | None:
        return self._secret(f"security.ssl.rest.{name}") or self._secret(f"security.ssl.{name}")

    def _flag(self, name: str, default: str = "false") -> bool:
        value = (self._tls_setting(name) or default).lower()
        if value not in ("true", "false"):
            raise WeirError(f"security.ssl.rest.{name} is {value!r}, not true or false")
        return value == "true"

    def _read_token(self) -> str | None:
        token = self._given.get("security.rest.token")
        if not token and "security.rest.token-file" not in self._given:
            token = os.environ.get(TOKEN_VARIABLE) or self._secret("security.rest.token")
        if not token and (path := self._settings.get("security.rest.token-file")):
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    token = file.read().strip()
            except OSError as error:
                raise WeirError(f"security.rest.token-file: {path}: {error.strerror}") from None
        if token is not None and not re.fullmatch(r"[!-~]{16,4096}", token):
            raise WeirError("a token is 16 to 4096 ASCII characters, without spaces")
        return token

    def _make_tls(self) -> ssl.SSLContext:
        store = "truststore"
        try:
            context = ssl.create_default_context(cafile=self._tls_setting(store))
            if self._flag("authentication-enabled"):
                store = "keystore"
                if not (path := self._tls_setting(store)):
                    raise WeirError("TLS needs security.ssl.rest.keystore, which is not set")
                context.load_cert_chain(path, password=self._key_password)
        except OSError as error:
            raise WeirError(
                f"security.ssl.rest.{store}: cannot use {self._tls_setting(store)}, which for "
                f"Python must be PEM: {error.strerror}"
            ) from None
        context.check_hostname = self._flag("verify-hostname", "true")
        if "TLSv1.2" not in self._settings.get("security.ssl.protocol", "TLSv1.2"):
            context.minimum_version = ssl.TLSVersion.TLSv1_3
        return context

    def _key_password(self) -> str:
        return self._tls_setting("key-password") or self._tls_setting("keystore-password") or ""


def _addresses(hosts: str, default_port: str) -> list[str]:
    """`hosts` is HOST or HOST:PORT, or several with commas between."""
    addresses = []
    for entry in hosts.split(","):
        with_port = re.fullmatch(r"(\[.*\]|[^:]*):([^:]*)", entry.strip())
        host, port = with_port.groups() if with_port else (entry.strip(), default_port)
        if not port.isdecimal() or not 0 < int(port) < 65536:
            key = "rest.address" if with_port else "rest.port"
            raise WeirError(f"{key}: {port!r} is not a port")
        if not host or any(mark in host for mark in "/@?# "):
            raise WeirError(f"rest.address: {host!r} is not a host's name or address")
        addresses.append(f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}")
    return addresses


def _weir(purpose: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    program = shutil.which("weir")
    if program is None:
        raise WeirError(
            f"{purpose} takes the 'weir' command, which is not on the PATH. Add it, or set "
            "rest.address and rest.port"
        )
    return subprocess.run([program, *arguments], capture_output=True, text=True)


def _read_conf_directory(required: bool) -> dict[str, str]:
    """The `weir` command reads the file, so that the two cannot disagree about what it says."""
    variable = next((it for it in ("WEIR_CONF_DIR", "FLINK_CONF_DIR") if os.environ.get(it)), None)
    if variable is None or not (required or shutil.which("weir")):
        return {}
    done = _weir(f"{variable} is set, but reading it", "config", "check", "--json")
    if done.returncode != 0:
        raise WeirError(f"read {variable}: {done.stderr.strip()}")
    found = json.loads(done.stdout)["effective"]
    if "jobmanager.rpc.address" in found:
        found.setdefault("rest.address", found["jobmanager.rpc.address"])
    return {key: str(value) for key, value in found.items() if is_client_key(key)}
