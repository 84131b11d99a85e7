"""The changelog on real daemons."""

import json
import os
import shutil
from contextlib import suppress

import pytest

from harness import NOTHING_INLINE, files_in, weir
from ledger import HASHMAP, ROCKSDB, UNALIGNED, UNHURRIED, Ledger
from watched import TASK, Watched

ON = {"state.changelog.enabled": "true", "state.changelog.periodic-materialize.interval": "1 s"}
QUICK = {"execution.checkpointing.interval": "100 ms"}
STORAGE = "flink_taskmanager_job_ChangelogStorage_"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Watched(tmp_path_factory.mktemp("changelog"), QUICK) as rig:
        yield rig


def ledger(rig, tmp_path, count, params):
    return Ledger(rig, count, params=params | {"output": tmp_path / "out"})


def log_bytes(snapshot):
    report = json.loads(weir("state", "inspect", snapshot, "--json").stdout)
    return sum(operator["changelog_bytes"] for operator in report["operators"])


def test_overlapping_checkpoints_survive_kills_and_a_rescale(rig, tmp_path):
    elsewhere = tmp_path / "logs"
    config = ROCKSDB | ON | UNALIGNED | NOTHING_INLINE | QUICK
    config["execution.checkpointing.max-concurrent-checkpoints"] = "3"
    config["state.changelog.dstl.dfs.base-path"] = elsewhere.as_uri()
    config["state.changelog.dstl.dfs.preemptive-persist-threshold"] = "4 kb"
    job = Ledger(rig, 20_000, params={"rate": 5000})
    job.start(config)
    for turn in range(2):
        job.progress(in_flight=True)
        job.crash(turn)
    job.wait("a log below the base path", lambda: files_in(elsewhere))
    job.rescale(1)
    job.progress()
    job.finish_from(job.cancel(), config, "--claimMode", "CLAIM")
    rig.wait("every file to be deleted", lambda: not files_in(rig.checkpoints, elsewhere), 20)


def test_it_is_switched_on_and_off_across_checkpoints_and_savepoints(cluster, tmp_path):
    never = ON | NOTHING_INLINE | {"state.changelog.periodic-materialize.enabled": "false"}
    never["state.changelog.dstl.dfs.base-path"] = cluster.checkpoints.as_uri()
    job = ledger(cluster, tmp_path, 40_000, UNHURRIED)
    job.start(HASHMAP | never)
    job.progress()
    moved = job.cancel().parent.rename(tmp_path / "moved")
    assert log_bytes(moved) > 0
    assert files_in(moved / "dstl")
    assert "intact" in weir("state", "verify", moved).stdout

    job.start(ROCKSDB | never, "-s", moved)
    job.progress()
    shutil.rmtree(moved)  # NO_CLAIM
    job.progress()
    job.start(ROCKSDB, "-s", job.cancel(), "--claimMode", "CLAIM")
    job.progress()
    retained = job.cancel()
    assert log_bytes(retained) == 0

    job.start(ROCKSDB | ON | {"state.changelog.storage": "memory"}, "-s", retained)
    assert cluster.get(f"/jobs/{job.id}/checkpoints/config")["changelog_storage"] == "memory"
    job.progress()
    savepoint = job.savepoint("native", stop=True)
    assert log_bytes(savepoint) == 0
    job.finish_from(savepoint, HASHMAP, "-p", 1)


def test_a_task_that_waits_for_its_log_is_busy_and_loses_nothing(cluster, tmp_path):
    config = {
        "state.changelog.enabled": "true",
        "state.changelog.dstl.dfs.base-path": tmp_path / "logs",
        "state.changelog.dstl.dfs.preemptive-persist-threshold": "10 kb",
        "state.changelog.dstl.dfs.upload.max-in-flight": "1 b",
        "state.changelog.dstl.dfs.upload.next-attempt-delay": "20 ms",
        "execution.checkpointing.tolerable-failed-checkpoints": 10_000,
    }
    job = ledger(cluster, tmp_path, 40_000, UNHURRIED)
    job.start(config | NOTHING_INLINE | UNALIGNED)

    def most(name, **labels):
        return max(cluster.values(name, job_id=job.id, **labels), default=0)

    job.wait("an upload's size", lambda: most(f"{STORAGE}uploadSizes", quantile="0.5"))
    logged = f"{TASK}operator_ChangelogStateBackend_lastFullSizeOfNonMaterialization"
    job.wait("a checkpoint that holds some log", lambda: most(logged))

    directory, aside = tmp_path / "logs" / job.id / "dstl", tmp_path / "aside"
    blocked = False
    while not blocked:  # An upload may make the directory again in between.
        aside.mkdir(exist_ok=True)
        directory.rename(aside / str(len(os.listdir(aside))))
        with suppress(IsADirectoryError):
            blocked = directory.write_text("not a directory")
    job.wait("a failed checkpoint", lambda: job.stats()["counts"]["failed"])
    job.wait("a wait for the log", lambda: most(f"{TASK}changelogBusyTimeMsPerSecond") > 300)
    assert most(f"{TASK}busyTimeMsPerSecond") > 300
    assert most(f"{STORAGE}numberOfUploadFailures") > 0
    assert most(f"{STORAGE}uploadQueueSize") > 0

    directory.unlink()
    directory.mkdir(exist_ok=True)
    for file in aside.glob("*/*"):
        file.rename(directory / file.name)
    job.progress()
    assert job.stats()["counts"]["restored"] == 0
    job.finish_from(job.cancel(), {})
