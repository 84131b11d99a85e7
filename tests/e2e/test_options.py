"""Options whose effect shows only in real daemons, and that no other test needs."""

import json
import socket
import time

import pytest

from engines import LOOPBACK, free_ports
from flows import Flow, sequence
from harness import ON_REQUEST, Rig
from ledger import FORST, ROCKSDB, UNHURRIED, Ledger

NO_CACHE = {"state.backend.forst.cache.size-based-limit": "1 b"}


def test_a_daemon_binds_one_port_and_announces_another(tmp_path):
    control, data, announced = free_ports(3)
    config = {
        "jobmanager.rpc.bind-port": control,
        "taskmanager.data.bind-port": data,
        "taskmanager.data.port": announced,
    }
    with Rig(tmp_path, config, taskmanagers=0) as rig:
        worker = rig.add_taskmanager()
        worker.command += ["-D", f"jobmanager.rpc.port={control}"]
        worker.restart()
        rig.await_ready()
        socket.create_connection((LOOPBACK, data)).close()
        assert rig.get("/taskmanagers")["taskmanagers"][0]["dataPort"] == announced


@pytest.mark.parametrize(
    ("backend", "key"),
    [
        (ROCKSDB, "rocksdb.localdir"),
        (FORST, "forst.local-dir"),
        (FORST, "forst.primary-dir"),
        (FORST, "forst.cache.dir"),
    ],
)
def test_a_backend_keeps_its_files_where_it_is_told_to(rig, tmp_path, backend, key):
    directory = tmp_path / "chosen"
    job = Ledger(rig, 10**9, params=UNHURRIED)
    job.start(
        backend | {f"state.backend.{key}": directory} | (NO_CACHE if "primary" in key else {})
    )
    job.wait("files", lambda: any(path.is_file() for path in directory.rglob("*")))
    job.progress()
    job.crash(0)
    job.progress()


def test_only_so_many_failures_are_remembered(rig):
    job = Ledger(rig, 10**9, params=UNHURRIED)
    job.start({"web.exception-history-size": 1})
    for _ in range(2):
        job.progress()
        job.crash(0)
    history = rig.get(f"/jobs/{job.id}/exceptions")["exceptionHistory"]
    assert len(history["entries"]) == 1, json.dumps(history)


def test_a_taskmanager_keeps_its_own_directories(tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    with Rig(tmp_path, taskmanagers=1) as rig:
        rig.taskmanagers[0].command += ["-D", f"io.tmp.dirs={own}"]
        rig.taskmanagers[0].restart()
        job = Ledger(rig, 10**9, params=UNHURRIED)
        job.start(ROCKSDB, "-p", 1)
        assert list(own.glob("weir-rocksdb-*"))
        assert not list((rig.data / "tmp").glob("weir-rocksdb-*"))


def test_rest_takes_the_first_free_port_of_its_range(tmp_path):
    (free,) = free_ports(1)
    with socket.create_server((LOOPBACK, 0)) as taken:
        rig = Rig(tmp_path, {"rest.bind-port": f"{taken.getsockname()[1]},{free}"}, taskmanagers=0)
        rig.address = f"{LOOPBACK}:{free}"
        with rig:
            assert rig.get("/overview")["taskmanagers"] == 0


def test_a_log_file_takes_the_place_of_standard_error(tmp_path):
    with Rig(tmp_path, {"log.file": tmp_path / "own.log"}, taskmanagers=0) as rig:
        assert "is starting" in (tmp_path / "own.log").read_text()
        assert not rig.jobmanager.log.read_text()


@pytest.mark.parametrize(
    ("key", "value", "is_held"),
    [("interval", "100 ms", False), ("interval", "1 h", True), ("enabled", "false", True)],
)
def test_a_busy_task_holds_a_row_back_only_for_the_buffer_timeout(rig, key, value, is_held):
    one_row = {"type": "select", "where": "id = 0"}
    job = Flow(rig, sequence(), one_row, {"type": "discard-sink", "chain": False}, parallelism=1)
    job.start(ON_REQUEST | {f"execution.buffer-timeout.{key}": value})
    if is_held:
        time.sleep(1.5)  # Three heartbeats, which would report it.
        assert not rig.accumulators(job.id).get("rows")
        rig.cli("checkpoint", job.id)
    job.wait("the row", lambda: rig.accumulators(job.id).get("rows") == 1)
