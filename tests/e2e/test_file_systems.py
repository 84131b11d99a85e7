"""Checkpoints, savepoints and files on real S3 and HDFS servers, behind a faulty network."""

import json
import os
import re
import socket
import subprocess
import time
import uuid
from pathlib import PurePath

import pytest

from engines import LOOPBACK
from flows import Flow, sequence
from harness import (
    NO_RESTARTS,
    NOTHING_INLINE,
    ON_REQUEST,
    Job,
    Rig,
    built,
    committed,
    flags,
    said,
    same_bag,
    weir,
)
from ledger import HASHMAP, ROCKSDB, UNALIGNED, UNHURRIED, Ledger
from proxy import UNAVAILABLE, Cut, Proxy, Reply, flaky, healthy, outage

SMALL_PARTS = {"s3.upload.min.part.size": "5 mb"}


def retries(limit):
    return {
        f"{system}.retry.{key}": value
        for system in ("s3", "hdfs")
        for key, value in (("limit", limit), ("interval", "2 ms"))
    }


class Store:
    """One test's directory on a server, and the proxy through which Weir reaches it."""

    def __init__(self, server, proxy):
        self.server, self.proxy, self.root = server, proxy, uuid.uuid4().hex

    def uri(self, path):
        return self.server.uri(f"{self.root}/{path}")

    def files(self, directory):
        return self.server.files(f"{self.root}/{directory}")

    def config(self, retry_limit=9):
        checkpoints = {"execution.checkpointing.dir": self.uri("checkpoints")}
        return self.server.config(self.proxy.port) | retries(retry_limit) | checkpoints

    def gather_parts(self, count):
        """Makes parts wait until so many overlap, however slowly they are written."""
        proxy = self.proxy
        proxy.hold = lambda target: "partNumber" in target and proxy.most_in_flight < count

    def leftovers(self):
        return [path for path in self.files("out") if PurePath(path).name.startswith(".")]


@pytest.fixture(params=["minio", "hdfs"])
def store(request):
    server = request.getfixturevalue(request.param)
    with Proxy(server.port) as proxy:
        yield Store(server, proxy)


on_s3 = pytest.mark.parametrize("store", ["minio"], indirect=True)
on_hdfs = pytest.mark.parametrize("store", ["hdfs"], indirect=True)


class RemoteLedger(Ledger):
    """Writes to the store, and judges a local copy."""

    def __init__(self, rig, store, count, params):
        super().__init__(rig, count, params=params)
        self.store = store
        self.params["output"] = store.uri("out")
        self.output.mkdir()

    def audit(self):
        names = {PurePath(path).name: path for path in self.store.files("out")}
        for copy in self.output.iterdir():
            assert copy.name in names, "it vanished after its commit"
        for name, path in names.items():
            if name.startswith("part-") and not (self.output / name).exists():
                (self.output / name).write_bytes(self.store.server.read(path))
        super().audit()

    def progress(self, in_flight=False):
        self.audit()
        before = len(self.published)
        self.await_checkpoint(in_flight)
        self.wait("new output", lambda: self.audit() or len(self.published) > before)

    def cancel(self):
        return self.store.uri(f"checkpoints/{self.id}/{super().cancel().name}")


def run_contract(tmp_path, store, tests, config):
    conf = tmp_path / "config.yaml"
    conf.write_text(json.dumps(store.config() | SMALL_PARTS | config))
    environment = os.environ | {"WEIR_TEST_ROOT": store.uri("c"), "WEIR_TEST_CONF": str(conf)}
    program = built("tests/common/fs/fs_test")
    done = subprocess.run([program, tests], env=environment, capture_output=True, timeout=180)
    assert b"All tests passed" in done.stdout, done.stdout.decode(errors="replace")


def test_the_contract_holds(tmp_path, store):
    # HDFS is slow, and meets the rest below.
    tests = "[contract]" if store.server.name == "minio" else "[many]"
    run_contract(tmp_path, store, tests, store.server.config() | retries(0))
    if store.server.name == "minio":
        assert not store.server.uploads(store.root)


def test_the_contract_holds_while_requests_fail(tmp_path, store):
    store.proxy.plan = flaky(0.15)
    run_contract(tmp_path, store, "[contract]~[many]", retries(12))
    assert set(store.proxy.faults) == {UNAVAILABLE, Cut.REQUEST, Cut.REPLY, Cut.BODY}


@on_s3
def test_a_write_that_meets_its_own_first_try_succeeds(tmp_path, store):
    seen = set()

    def lose_first_replies(method, target):
        if method in ("PUT", "POST") and "?uploads" not in target and target not in seen:
            seen.add(target)
            return Cut.REPLY

    store.proxy.plan = lose_first_replies
    run_contract(tmp_path, store, "an atomic write*,a staged file*,a large file*", {})
    assert store.proxy.faults[Cut.REPLY] > 10


@on_s3
def test_a_completion_that_fails_under_status_200_is_repeated(tmp_path, store):
    failures = [Reply(200, b"  <Error><Code>InternalError</Code></Error>"), Reply(200, b"  ")]
    store.proxy.plan = lambda method, target: (
        failures.pop() if failures and method == "POST" and "uploadId" in target else None
    )
    run_contract(tmp_path, store, "a staged file*", {})
    assert not failures


@on_s3
def test_parts_go_up_together_over_kept_connections(tmp_path, store):
    def note_overlap(method, target):
        if method == "PUT":
            together.append(store.proxy.most_in_flight)

    together = []
    store.proxy.plan = note_overlap
    store.gather_parts(3)
    run_contract(tmp_path, store, "a large file*", {})
    assert max(together) >= 3
    assert store.proxy.connections * 3 < store.proxy.requests.total()


def test_killed_taskmanagers_lose_and_repeat_nothing(tmp_path, store):
    config = ROCKSDB | UNALIGNED | NOTHING_INLINE
    store.proxy.plan = flaky(0.03)
    with Rig(tmp_path, store.config()) as rig:
        job = RemoteLedger(rig, store, 60_000, {"rate": 2000})
        job.start(config)
        for turn in range(2):
            job.progress()
            job.crash(turn)
        job.progress()
        job.start(config, "-s", job.cancel(), "--claimMode", "CLAIM", "-p", 1)
        job.progress()

        rig.cli("stop", job.id, "-p", store.uri("savepoints"))
        job.await_state("FINISHED")
        (metadata,) = (path for path in store.files("savepoints") if path.endswith("/_metadata"))
        savepoint = store.server.uri(metadata).replace("s3:", "s3a:")
        state = ["--conf", rig.conf_file, savepoint]
        assert "is intact" in weir("state", "verify", *state).stdout
        assert "canonical savepoint" in weir("state", "inspect", *state).stdout
        assert '"key"' in weir("state", "dump", *state).stdout
        job.finish_from(savepoint, HASHMAP)

        source = tmp_path / "copy.yaml"
        read = {"id": "in", "type": "file-source", "format": "text"}
        write = {"id": "out", "type": "file-sink", "format": "csv", "path": "${output}"}
        operators = [read | {"path": store.uri("ou[t]/part-*.csv")}, write]
        source.write_text(json.dumps({"parallelism": 2, "operators": operators}))
        rig.cli(*Job(rig, source, {"output": tmp_path / "copy"}).arguments({}))
        lines = [line for (line,) in committed(tmp_path / "copy")]
        same_bag("lines", lines, map(",".join, committed(job.output)))
    assert store.proxy.faults


def test_an_outage_fails_checkpoints_within_the_tolerated_number(tmp_path, store):
    with Rig(tmp_path, store.config(retry_limit=2) | NO_RESTARTS) as rig:
        job = Ledger(rig, 40_000, params=UNHURRIED)
        job.start(NOTHING_INLINE | {"execution.checkpointing.tolerable-failed-checkpoints": 50})
        job.progress()
        store.proxy.plan = outage
        job.wait("two failed checkpoints", lambda: job.stats()["counts"]["failed"] >= 2)
        assert store.uri("checkpoints") in job.latest("failed")["failure_message"]
        store.proxy.plan = healthy
        job.progress()
        job.cancel()
        directory = store.uri(f"checkpoints/{job.id}")
        assert not weir("state", "gc", directory, "--conf", rig.conf_file).stdout
        job.finish_from(directory, {}, "--claimMode", "CLAIM")
        rig.wait("every file to be deleted", lambda: not store.files("checkpoints"), 20)


def test_a_longer_outage_restarts_the_job_and_loses_nothing(tmp_path, store):
    with Rig(tmp_path, store.config(retry_limit=2)) as rig:
        job = RemoteLedger(rig, store, 40_000, UNHURRIED)
        job.start(NOTHING_INLINE)
        job.progress()
        store.proxy.plan = outage
        job.wait("two restarts", lambda: job.stats()["counts"]["restored"] >= 2)
        stranded = set(store.leftovers())
        store.proxy.plan = healthy
        job.progress()
        job.wait("the sweep", lambda: not stranded & set(store.leftovers()))
        job.finish_from(job.cancel(), {})


def completes(method, target):
    return method == "POST" and "uploadId=" in target


def removes_ticket(method, target):
    return method == "DELETE" and target.endswith(".inprogress")


def crash_in(job, step):
    """Kills the TaskManagers while a commit waits at `step`."""
    proxy = job.store.proxy
    stalled = proxy.faults[Cut.STALL]
    proxy.plan = lambda *request: Cut.STALL if step(*request) else None
    job.wait("a commit", lambda: proxy.faults[Cut.STALL] > stalled)
    for taskmanager in job.rig.taskmanagers:
        taskmanager.kill()
    proxy.plan = healthy


def revive(job):
    for taskmanager in job.rig.taskmanagers:
        taskmanager.start()


@on_s3
def test_a_crash_at_either_step_of_a_commit_publishes_each_file_once(tmp_path, store):
    with Rig(tmp_path, store.config()) as rig:
        job = RemoteLedger(rig, store, 40_000, UNHURRIED)
        job.start({})
        for step in completes, removes_ticket:
            crash_in(job, step)
            tickets = store.leftovers()
            revive(job)
            job.progress()
            assert tickets and tickets[0] not in store.leftovers()
        job.finish_from(job.cancel(), {})


@on_s3
def test_uploads_that_no_checkpoint_names_are_aborted_after_a_crash(tmp_path, store):
    store.proxy.plan = lambda method, target: UNAVAILABLE if "_metadata" in target else None
    with Rig(tmp_path, store.config(retry_limit=0)) as rig:
        job = RemoteLedger(rig, store, 40_000, UNHURRIED)
        job.start({"execution.checkpointing.tolerable-failed-checkpoints": 100})
        tickets = job.wait("a sealed file", store.leftovers)
        uploads = {store.server.read(path).decode().split("\n")[2] for path in tickets}
        assert uploads <= {upload for _, upload in store.server.uploads(store.root)}
        for taskmanager in rig.taskmanagers:
            taskmanager.kill()
        job.wait("no checkpoint under way", lambda: job.stats()["counts"]["in_progress"] == 0)
        store.proxy.plan = healthy
        revive(job)
        job.wait("the sweep", lambda: not set(tickets) & set(store.leftovers()))
        assert not uploads & {upload for _, upload in store.server.uploads(store.root)}
        job.audit()
        assert not [path for path in job.published if "-000000-" in path.name]


@on_s3
def test_an_upload_that_expired_before_its_commit_is_not_passed_over(tmp_path, store):
    with Rig(tmp_path, store.config()) as rig:
        job = RemoteLedger(rig, store, 40_000, UNHURRIED)
        job.start({})
        crash_in(job, completes)
        for path, upload in store.server.uploads(store.root):
            store.server.request("DELETE", f"/{store.server.bucket}/{path}", {"uploadId": upload})
        revive(job)
        failures = lambda: json.dumps(rig.get(f"/jobs/{job.id}/exceptions"))  # noqa: E731
        job.wait("the loss to be reported", lambda: "its upload is gone" in failures())


@on_s3
def test_a_missing_bucket_is_reported_at_submission(tmp_path, store):
    missing = "s3://no-such-bucket/a"
    with Rig(tmp_path, store.config(), taskmanagers=0) as rig:
        job = Ledger(rig, 1)
        for arguments in (
            job.arguments({"execution.checkpointing.dir": missing}),
            job.arguments({"execution.checkpointing.savepoint-dir": missing}),
            job.arguments({}, {"output": missing}),
            [*job.arguments({}), "-s", missing],
        ):
            refusal = said(rig.cli(*arguments, "-d", status=1))
            assert "NoSuchBucket" in refusal and "no-such-bucket" in refusal
        assert not rig.get("/jobs")["jobs"]


@on_s3
def test_wrong_credentials_are_reported_at_submission_and_not_repeated(tmp_path, store):
    config = store.config() | {"s3.secret-key": "hunter2", "log.level": "debug"}
    with Rig(tmp_path, config, taskmanagers=0) as rig:
        refusal = said(rig.cli(*Ledger(rig, 1).arguments({}), "-d", status=1))
        assert "SignatureDoesNotMatch" in refusal
        assert "hunter2" not in refusal + rig.jobmanager.log.read_text()


@on_s3
def test_the_secret_key_is_in_no_log_answer_or_checkpoint(tmp_path, store):
    store.proxy.plan = flaky(0.2)
    with Rig(tmp_path, store.config() | {"log.level": "debug"}) as rig:
        job = RemoteLedger(rig, store, 40_000, UNHURRIED)
        job.start({})
        job.progress()
        job.cancel()
        routes = ["/config", "/jobmanager/config"]
        routes += [f"/jobs/{job.id}{end}" for end in ("", "/config", "/plan", "/exceptions")]
        texts = [json.dumps(rig.get(route)).encode() for route in routes]
        texts += [daemon.log.read_bytes() for daemon in rig.daemons]
        texts += [store.server.read(path) for path in store.files("checkpoints")]
    assert b"Will try again" in b"".join(texts)
    assert store.server.secret_key.encode() not in b"".join(texts)


@on_hdfs
def test_a_user_without_permission_is_reported_at_submission(tmp_path, store):
    with Rig(tmp_path, store.config() | {"hdfs.user": "nobody"}, taskmanagers=0) as rig:
        refusal = said(rig.cli(*Ledger(rig, 1).arguments({}), "-d", status=1))
    assert "Permission denied: user=nobody" in refusal and store.uri("checkpoints") in refusal


@on_hdfs
def test_the_active_namenode_is_found_among_those_of_its_name_service(store):
    standby = Reply(403, b'{"RemoteException": {"exception": "StandbyException"}}')
    store.proxy.plan = lambda method, target: standby
    pair = f"127.0.0.1:{store.proxy.port}, 127.0.0.1:{store.server.port}"
    config = store.config() | {"hdfs.http-address.namenode": pair}
    answer = weir("state", "inspect", store.uri("none"), *flags("-D", config), status=1)
    assert "it does not exist" in said(answer)
    assert store.proxy.faults == {standby: 1}


def look(store, config):
    """Asks for a snapshot that is not there."""
    settings = flags("-D", store.config() | config)
    return said(weir("state", "inspect", store.uri("none"), *settings, status=1))


def of_both(settings):
    return {
        f"{system}.{key}": value for system in ("s3", "hdfs") for key, value in settings.items()
    }


def test_a_retry_waits_for_its_interval(store):
    times = []
    store.proxy.plan = lambda method, target: times.append(time.monotonic()) or UNAVAILABLE
    look(store, of_both({"retry.limit": 1, "retry.interval": "2 s"}))
    assert times[1] - times[0] >= 1  # Jitter takes up to half of it.


def test_a_request_on_which_nothing_moves_times_out(store):
    store.proxy.plan = lambda method, target: Cut.STALL
    assert "the last 1 seconds" in look(
        store, of_both({"retry.limit": 0, "connection.timeout": "1 s"})
    )


def test_connecting_times_out(store):
    config = of_both({"retry.limit": 0, "connection.establish.timeout": "300 ms"})
    # Once its backlog is full, a listener leaves a new connection unanswered.
    with (
        socket.create_server((LOOPBACK, 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        refusal = look(store, config | store.server.config(full.getsockname()[1]))
    assert 300 <= int(re.search(r"after (\d+) m", refusal)[1]) < 4000  # The default is 5 s.


@on_s3
@pytest.mark.parametrize(("uploads", "conditional"), [(1, True), (3, False)])
def test_an_upload_is_as_wide_and_as_careful_as_it_is_told_to_be(
    tmp_path, store, uploads, conditional
):
    config = store.config() | SMALL_PARTS
    config |= {
        "s3.upload.max.concurrent.uploads": uploads,
        "s3.create.conditional.enabled": conditional,
    }
    config |= {"execution.checkpointing.dir": tmp_path.as_uri()}
    source = sequence(count=3000, fields={"text": "REPEAT('x', 10000)"})
    with Rig(tmp_path, config, taskmanagers=1) as rig:
        store.gather_parts(uploads)
        store.proxy.latency_s = 0.4  # Time for one part too many to show.
        sink = {"type": "file-sink", "path": store.uri("out"), "format": "csv"}
        Flow(rig, source, sink, parallelism=1).run(ON_REQUEST)
    assert store.proxy.most_in_flight == uploads
    assert ("if-none-match" in store.proxy.header_names) == conditional
