"""Garbage, crowds and slow clients on every port of a cluster that is running a job."""

import gzip
import http.client
import json
import random
import resource
import select
import socket
import struct
import time
from contextlib import ExitStack, suppress

import pytest

from engines import LOOPBACK, free_ports
from harness import NO_RESTARTS, Rig

PORTS = ("rest", "control", "data", "metrics")
MIB = 1 << 20
MAX_STRANGERS = 512
UPLOAD = f"PUT /libraries/{'0' * 64} HTTP/1.1\r\n".encode()
POST = b"POST /jobs HTTP/1.1\r\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    metrics = free_ports(3)
    config = NO_RESTARTS | {
        "metrics.reporter.p.factory.class": "PrometheusReporterFactory",
        "metrics.reporter.p.port": f"{metrics[0]}-{metrics[-1]}",
    }
    with Rig(tmp_path_factory.mktemp("ports"), config) as rig:
        operators = [
            {"id": "ids", "type": "sequence-source", "rate": 2000},
            {"id": "out", "type": "discard-sink", "key-by": ["id"]},
        ]
        rig.job = rig.post("/jobs", {"parallelism": 2, "operators": operators})["jobid"]
        rig.await_running(rig.job)
        rig.ports = {
            "rest": rig.config["rest.port"],
            "control": rig.config["jobmanager.rpc.port"],
            "data": rig.get("/taskmanagers")["taskmanagers"][0]["dataPort"],
            "metrics": metrics[0],
        }
        yield rig


@pytest.fixture
def connect(cluster):
    """Afterwards the job still completes checkpoints, and no daemon has grown much."""

    def completed():
        return cluster.get(f"/jobs/{cluster.job}/checkpoints")["counts"]["completed"]

    def to(port, first=b""):
        address = (LOOPBACK, cluster.ports[port])
        connection = stack.enter_context(socket.create_connection(address, timeout=5))
        with suppress(ConnectionError):
            connection.sendall(first)
        return connection

    before = cluster.peak_rss_bytes()
    with ExitStack() as stack:
        yield to
    so_far = completed()
    cluster.wait("a checkpoint", lambda: completed() > so_far, 30)
    assert cluster.overview(cluster.job)["state"] == "RUNNING"
    assert cluster.peak_rss_bytes() - before < 200 * MIB


def until_closed(connection):
    answer = b""
    with suppress(ConnectionError):
        while piece := connection.recv(65536):
            answer += piece
    return answer


def status_of(connection):
    return int(until_closed(connection)[9:12])


def is_readable(connection):
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))


def greeting_of_a_taskmanager(cluster):
    """Whichever version of the protocol the data port does not hang up on."""
    for version in range(1, 20):
        greeting = (b"WE" + struct.pack("<H", version)).ljust(64, b"\0")
        with socket.create_connection((LOOPBACK, cluster.ports["data"]), timeout=1) as probe:
            probe.sendall(greeting)
            try:
                until_closed(probe)
            except TimeoutError:
                return greeting
    raise AssertionError("the data port takes no greeting")


@pytest.mark.parametrize("port", PORTS)
def test_garbage_closes_that_connection_and_nothing_else(connect, port):
    noise = random.Random(port)
    for garbage in [
        b"\0" * 64,
        b"\xff" * MIB,
        b"\x16\x03\x01\x02\x00\x01" + noise.randbytes(512),
        b"GET / HTTP/9.9\r\n\r\n" + b" " * 64,
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\xff" * 64,
        *(noise.randbytes(4096) for _ in range(50)),
    ]:
        assert b"200 OK" not in until_closed(connect(port, garbage))


def test_a_frame_costs_what_has_arrived_and_may_not_stall(cluster, connect):
    greeting = greeting_of_a_taskmanager(cluster)

    def announcing(rows_size, trigger_size):
        return greeting + greeting[:56] + struct.pack("<II", rows_size, trigger_size)

    assert until_closed(connect("data", announcing(0, 2 * MIB))) == b""
    assert until_closed(connect("data", announcing(8, 0) + b"\xff" * 8)) == b""
    stalled = [connect("data", announcing(2**32 - 1, 0) + b"x" * 1000) for _ in range(100)]
    assert not any(map(is_readable, stalled))
    for connection in stalled:
        connection.settimeout(15)  # The heartbeat timeout is 5 s.
        assert until_closed(connection) == b""


def test_too_much_is_refused_before_it_is_read(connect):
    endless_head = b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 10_000
    chunked = POST + b"Transfer-Encoding: chunked\r\n\r\n"
    for port, request, status in [
        ("rest", endless_head, 431),
        ("metrics", endless_head, 431),
        ("rest", b"GET /" + b"a" * 40_000, 431),
        ("rest", POST + b"Content-Length: %d\r\n\r\n" % (2 * MIB + 1), 413),
        ("rest", UPLOAD + b"Content-Length: %d\r\n\r\n" % (2048 * MIB + 1), 413),
        ("rest", chunked + (b"100000\r\n" + b"x" * MIB + b"\r\n") * 3, 413),
        ("rest", chunked + b"1;" + b"x" * MIB, 431),
        ("rest", POST + b"Content-Length: -1\r\n\r\n", 400),
        ("rest", POST + b"Content-Encoding: gzip\r\nContent-Length: 9\r\n\r\n", 415),
    ]:
        assert status_of(connect(port, request)) == status, request[:60]


def test_http_as_clients_speak_it(cluster, connect):
    chunks = POST + b'Transfer-Encoding: chunked\r\n\r\n3\r\n{"n\r\n8\r\name": 1}\r\n0\r\n\r\n'
    assert b"operators" in until_closed(connect("rest", chunks))
    waiting = connect("rest", POST + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    assert waiting.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    waiting.sendall(b"{}")
    assert status_of(waiting) == 400
    assert until_closed(connect("rest", b"HEAD /jobs HTTP/1.1\r\n\r\n")).endswith(b"\r\n\r\n")
    body = until_closed(connect("rest", b"GET /%6Aobs HTTP/1.0\r\n\r\n")).partition(b"\r\n\r\n")[2]
    assert json.loads(body)["jobs"][0]["id"] == cluster.job
    scrape = http.client.HTTPConnection(LOOPBACK, cluster.ports["metrics"])
    scrape.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
    assert b"# TYPE" in gzip.decompress(scrape.getresponse().read())


def test_a_crowd_that_says_nothing_keeps_no_one_out(cluster, connect):
    for port in PORTS:
        crowd = [connect(port) for _ in range(MAX_STRANGERS + 100)]
        assert [until_closed(oldest) for oldest in crowd[:100]] == [b""] * 100
        assert not is_readable(crowd[-1])
    assert status_of(connect("rest", b"GET /overview HTTP/1.1\r\n\r\n")) == 200
    assert status_of(connect("metrics", b"GET /metrics HTTP/1.1\r\n\r\n")) == 200
    newcomer = cluster.add_taskmanager()
    cluster.await_ready()
    newcomer.stop()


def test_requests_at_once_are_limited(cluster, connect):
    def hold(request, count):
        ask = request + b"Expect: 100-continue\r\nContent-Length: 9\r\n\r\n"
        held = [connect("rest", ask) for _ in range(count)]
        assert all(b"100 Continue" in connection.recv(100) for connection in held)
        assert status_of(connect("rest", ask)) == 503
        return held

    for connection in hold(UPLOAD, 8) + hold(POST, 120):
        connection.shutdown(socket.SHUT_WR)
        assert status_of(connection) == 400


def test_slow_clients_are_dropped(connect):
    silent = [connect(port) for port in PORTS]
    silent.append(connect("control", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
    dripping = [
        connect("rest", b"GET /"),
        connect("metrics", b"GET /"),
        connect("rest", POST + b"Content-Length: 1000\r\n\r\n"),
        connect("rest", UPLOAD + b"Content-Length: 1000\r\n\r\n"),
    ]
    started = time.monotonic()
    while dripping := [connection for connection in dripping if not is_readable(connection)]:
        assert time.monotonic() < started + 20
        for connection in dripping:
            with suppress(ConnectionError):
                connection.sendall(b"a")
        time.sleep(0.2)
    assert time.monotonic() > started + 9
    for connection in silent:
        until_closed(connection)
