"""Jobs outlive their JobManager, and a failure restarts only its region."""

import json
import shutil
import signal
import socket
import stat
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from engines import HTTP, LOOPBACK, Daemon, EngineError, free_ports
from harness import PATIENCE_S, ROOT, Job, Rig, committed, same_bag, weir
from ledger import FORST, ROCKSDB, UNALIGNED, Ledger
from prerequisites import serve
from specimens import SPECIMENS, require_tallied, tally
from zookeeper import ZooKeeper

OFTEN = {"execution.checkpointing.interval": "100 ms"}
STEADY = {"rate": 1500, "per-row": "0 ms"}
COPY = """
parallelism: 2
parameters: {output: out, count: 4000}
operators:
  - {id: ids, type: sequence-source, count: "${count}", splits: 2, rate: 1500}
  - {id: out, type: file-sink, path: "${output}", format: csv}
"""


@pytest.fixture(scope="module")
def zookeeper():
    yield from serve(ZooKeeper)


def on_files(scratch):
    return OFTEN | {
        "high-availability.type": "filesystem",
        "high-availability.storageDir": (scratch / "ha").as_uri(),
    }


def on_zookeeper(zookeeper, scratch):
    cluster = {"high-availability.cluster-id": scratch.name}
    return OFTEN | zookeeper.config(scratch / "ha", "1500 ms") | cluster


def stored(scratch):
    return [path for path in (scratch / "ha").rglob("*") if path.parent.name == "jobs"]


def ask(address, path="/overview"):
    """The status and the body, or nothing if there is no answer."""
    with suppress(OSError):
        try:
            with HTTP.open(f"http://{address}{path}", timeout=1) as answer:
                return answer.status, answer.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()
    return None, b""


class Candidate:
    """A JobManager of the rig: its first, or one more."""

    def __init__(self, rig, first=False):
        self.rig, self.daemon, self.address = rig, rig.jobmanager, rig.address
        if first:
            return
        rest, control = free_ports(2)
        ports = ["-D", f"rest.port={rest}", "-D", f"jobmanager.rpc.port={control}"]
        self.daemon = Daemon("standby", [*rig.jobmanager.command, *ports], rig.directory)
        self.address = f"{LOOPBACK}:{rest}"

    def __enter__(self):
        self.daemon.start()
        self.await_standing_by(self.rig.address)
        return self

    def __exit__(self, *_):
        self.daemon.kill()

    def await_standing_by(self, leader):
        def names_leader():
            status, body = ask(self.address)
            return status == 503 and json.loads(body).get("leader") == leader

        self.rig.wait(f"a standby of {leader}", names_leader, PATIENCE_S)

    def await_leading(self):
        self.rig.wait("a new leader", lambda: ask(self.address)[0] == 200, PATIENCE_S)
        self.rig.address = self.address


def copying(rig):
    (rig.scratch / "copy.yaml").write_text(COPY)
    return Job(rig, rig.scratch / "copy.yaml")


def test_a_job_and_its_history_survive_a_kill_and_a_signal(tmp_path):
    with Rig(tmp_path, on_files(tmp_path)) as rig:
        job = Ledger(rig, 7000, params=STEADY)
        job.start(ROCKSDB | UNALIGNED)
        for end in rig.jobmanager.kill, rig.jobmanager.stop:
            job.progress()
            before = job.latest()
            end()
            rig.jobmanager.start()
            rig.await_ready()
            job.await_restore(None)
            assert job.restores[-1] >= before["id"]
            details = f"/jobs/{job.id}/checkpoints/details/{before['id']}"
            assert rig.get(details)["state_size"] == before["state_size"]
            assert rig.get(f"{details}/diagnosis")["vertices"]
        job.finish()

        rig.jobmanager.restart()
        rig.await_ready()
        rig.request("POST", f"/jobs?jobid={job.id}", COPY.encode())
        assert rig.get("/jobs")["jobs"] == [{"id": job.id, "status": "FINISHED"}]
        assert rig.get(f"/jobs/{job.id}")["name"] == "ledger"
        rig.wait("outdated files to go", lambda: len(stored(tmp_path)) == 2)
        assert stat.S_IMODE(stored(tmp_path)[0].parents[1].stat().st_mode) == 0o700


def test_a_library_survives_its_jobmanager_and_the_users_copy(tmp_path):
    library = tmp_path / "mine.so"
    shutil.copy(SPECIMENS, library)
    with Rig(tmp_path, on_files(tmp_path)) as rig:
        job = tally(rig, tmp_path / "job", library=library, rate=2000)
        job.start({})
        job.await_checkpoint()
        library.unlink()
        for daemon in rig.daemons:
            daemon.restart()
        rig.await_ready()
        rig.cli("rescale", job.id, "-p", 1)
        require_tallied(job)


def test_a_second_jobmanager_waits_for_the_lock_even_while_the_first_is_paused(tmp_path):
    with Rig(tmp_path, on_files(tmp_path)) as rig, Candidate(rig) as second:
        job = copying(rig)
        job.start({}, params={"count": 10**9})
        assert ask(second.address, "/")[0] == 200
        rig.jobmanager.process.send_signal(signal.SIGSTOP)
        with pytest.raises(EngineError, match="waited"):
            rig.wait("a takeover", lambda: ask(second.address)[0] == 200, 1)
        rig.jobmanager.kill()
        second.await_leading()
        assert rig.overview(job.id)["state"] == "RESTARTING"


def test_a_rescale_keeps_the_defaults_that_the_job_started_with(tmp_path):
    with Rig(tmp_path, on_files(tmp_path)) as rig:
        job = Ledger(rig, 6000, params=STEADY)
        job.start(UNALIGNED)
        job.progress()
        rig.jobmanager.command += ["-D", "pipeline.max-parallelism=64"]
        rig.jobmanager.restart()
        rig.await_ready()
        job.progress()
        job.rescale(1)
        assert {vertex["maxParallelism"] for vertex in job.vertices()} == {720}
        job.finish()


def test_only_holders_of_the_password_find_the_leader(zookeeper, tmp_path):
    client = "high-availability.zookeeper.client"
    guarded = {f"{client}.acl": "creator", f"{client}.authorization": "digest:weir:right"}
    guarded["high-availability.zookeeper.path.root"] = "/guarded"
    with Rig(tmp_path, on_zookeeper(zookeeper, tmp_path) | guarded) as rig:
        assert weir("leader", "--conf", rig.conf_file).stdout.strip() == rig.address
        stranger = f"-D{client}.authorization=digest:weir:wrong"
        weir("leader", "--conf", rig.conf_file, stranger, status=1)


def test_standbys_take_over_from_a_paused_and_from_a_killed_leader(zookeeper, tmp_path):
    secret = {"fs.s3a.access.key": "anyone", "fs.s3a.secret.key": "never-stored"}
    with Rig(tmp_path, on_zookeeper(zookeeper, tmp_path) | secret) as rig, Candidate(rig) as second:
        first = Candidate(rig, first=True)
        job = Ledger(rig, 9000, params=STEADY)
        job.start(FORST | UNALIGNED)
        job.progress()

        first.daemon.process.send_signal(signal.SIGSTOP)
        second.await_leading()
        job.await_restore(None)
        first.daemon.process.send_signal(signal.SIGCONT)
        first.await_standing_by(second.address)
        job.progress()

        second.daemon.kill()
        first.await_leading()
        job.finish()
        assert b"never-stored" not in zookeeper.everything_written()


def test_a_job_recovers_by_itself_after_zookeeper_was_away(zookeeper, tmp_path):
    with Rig(tmp_path, on_zookeeper(zookeeper, tmp_path)) as rig:
        job = Ledger(rig, 4000, params=STEADY)
        job.start({})
        job.progress()
        zookeeper.kill()
        try:
            rig.wait("the leader to step down", lambda: ask(rig.address)[0] == 503)
        finally:
            zookeeper.start()
        rig.await_ready()
        job.finish()


def test_a_submission_that_is_repeated_at_once_runs_once(tmp_path):
    with Rig(tmp_path, on_files(tmp_path)) as rig, ThreadPoolExecutor() as pool:
        descriptor = COPY.replace("out, count: 4000", f"{tmp_path}/out, count: 10").encode()
        submit = lambda _: rig.request("POST", f"/jobs?jobid={'a' * 32}", descriptor)  # noqa: E731
        assert {answer["jobid"] for answer in pool.map(submit, range(4))} == {"a" * 32}
        rig.await_finished("a" * 32)
        same_bag("ids", (int(n) for (n,) in committed(tmp_path / "out")), range(10))


def test_a_store_that_an_earlier_build_wrote_is_recovered(tmp_path):
    shutil.copytree(ROOT / "tests/golden/high-availability", tmp_path / "ha")
    with Rig(tmp_path, on_files(tmp_path)) as rig:
        cancelled, running = "c" * 32, "d" * 32
        rig.await_finished(running)
        assert rig.overview(cancelled)["state"] == "CANCELED"
        assert rig.get(f"/jobs/{running}/checkpoints")["latest"]["restored"]["id"] > 0
        assert rig.accumulators(running) == {"rows": 1000, "checksum": 10 * 100 * 101 // 2}


def test_losing_a_taskmanager_restarts_only_its_region(tmp_path):
    with Rig(tmp_path, OFTEN, taskmanagers=3) as rig:
        job = copying(rig)
        job.start({})
        job.progress()
        subtasks = f"/jobs/{job.id}/vertices/{job.vertices()[0]['id']}"
        host = rig.get(subtasks)["subtasks"][0]["taskmanager-id"]
        next(daemon for daemon in rig.taskmanagers if daemon.name == host).kill()
        job.await_restore(None)
        assert [subtask["attempt"] for subtask in rig.get(subtasks)["subtasks"]] == [1, 0]
        job.await_state("FINISHED")
        same_bag("ids", (int(n) for (n,) in committed(job.output)), range(4000))
        assert not list(job.output.glob(".*"))


def test_a_leader_listens_on_the_port_that_it_is_told_to(tmp_path, zookeeper):
    (port,) = free_ports(1)
    config = on_zookeeper(zookeeper, tmp_path) | {"high-availability.jobmanager.port": port}
    with Rig(tmp_path, config, taskmanagers=1):
        socket.create_connection((LOOPBACK, port)).close()
