"""Namespaces of a round's own, and the hosts, cables and disks inside them.

A round is the first process of a PID namespace, so the kernel ends all that it started when it
ends, and its networks and mounts go with them. Its own network namespace is the router between its
hosts. Nothing there has a route to anywhere else.
"""

from __future__ import annotations

import errno
import itertools
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness import execute, require

SUBNET = "192.0.2"  # reserved for documentation
ROUTER = f"{SUBNET}.1"
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
} | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


def sandboxed(*command: object) -> list[str]:
    """The command in new namespaces. It dies with the thread that starts it."""
    words = ["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--mount", "--pid"]
    words += ["--mount-proc", "--kill-child", *(["--map-root-user"] if os.geteuid() else [])]
    return [*words, *map(str, command)]


def obstacle() -> str | None:
    """Why this user cannot have a sandbox on this machine, if so."""
    trial = "mount -t tmpfs tmpfs /run && ip netns add a && ip link add type veth"
    trial += " && ip rule add blackhole"
    try:
        done = subprocess.run(
            sandboxed("sh", "-c", trial), capture_output=True, text=True, env=ENVIRONMENT
        )
    except FileNotFoundError as error:
        return str(error)
    return (done.stderr.strip() or "the trial failed") if done.returncode else None


class Host(NamedTuple):
    name: str
    address: str

    def command(self, *words: object) -> list[str]:
        """Runs there. `nsenter` becomes the program, so signals reach it."""
        return ["nsenter", f"--net=/run/netns/{self.name}", *map(str, words)]


Direction = tuple[Host, Host]


def _ip(lines: Iterable[str], host: Host | None = None) -> None:
    words = ["ip", "-batch", "-"]
    execute(*(host.command(*words) if host else words), input="\n".join(lines) + "\n")


class Network:
    """Hosts that each have a veth to the router, which is never cut off from them itself."""

    def __init__(self) -> None:
        require(os.getpid() == 1, "a network is only made inside a sandbox")
        execute("mount", "-t", "tmpfs", "tmpfs", "/run")  # where `ip netns` keeps names
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        # The filter would drop a packet whose answer has no route, so no cut would be one-way.
        for links in "all", "default":
            Path(f"/proc/sys/net/ipv4/conf/{links}/rp_filter").write_text("0")
        _ip(["link set lo up", f"address add {ROUTER} dev lo"])
        self._numbers = itertools.count(2)
        self._rules = itertools.count(1)

    def add_host(self, name: str) -> Host:
        number = next(self._numbers)
        host, cable = Host(name, f"{SUBNET}.{number}"), f"veth{number}"
        _ip(
            [
                f"netns add {name}",
                f"link add {cable} up type veth peer name eth0 netns {name}",
                f"address add {ROUTER} peer {host.address} dev {cable}",
            ]
        )
        inside = ["link set lo up", "link set eth0 up"]
        inside += [f"address add {host.address} peer {ROUTER} dev eth0"]
        _ip([*inside, f"route add {SUBNET}.0/24 via {ROUTER}"], host)
        return host

    @contextmanager
    def cut(self, directions: Iterable[Direction]) -> Iterator[None]:
        """Drops the packets from each first host to its second, and tells neither."""
        rules = [
            f"priority {next(self._rules)} from {source.address} to {target.address} blackhole"
            for source, target in directions
        ]
        _ip(f"rule add {rule}" for rule in rules)
        yield
        _ip(f"rule delete {rule}" for rule in rules)


class Disk:
    """A small tmpfs."""

    def __init__(self, path: Path) -> None:
        require(os.getpid() == 1, "a disk is only mounted inside a sandbox")
        self.path, self._ballast = path, path / ".ballast"
        path.mkdir(parents=True)
        execute("mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", path)

    def fill(self) -> None:
        """Takes all the room that there is now."""
        status = os.statvfs(self.path)
        with self._ballast.open("ab") as ballast:
            size = status.f_bavail * status.f_frsize
            while size >= status.f_frsize:
                try:
                    return os.posix_fallocate(ballast.fileno(), ballast.tell(), size)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    size //= 2  # A daemon took some meanwhile.

    def clear(self) -> None:
        self._ballast.unlink(missing_ok=True)
