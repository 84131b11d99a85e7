"""Adds the golden snapshots that are missing. Those that exist pin a format, so they stay.

PYTHONPATH=bench:tests/e2e python3 tests/golden/make.py
"""

import json
import shutil
import time
from pathlib import Path

from harness import ON_REQUEST, Job, Rig, require, weir

GOLDEN = Path(__file__).resolve().parent
# A sink's state names its files, so this path ends up in the snapshots.
WORK = Path("/tmp/weir-golden")
CONFIG = ON_REQUEST | {"execution.checkpointing.data-inline-threshold": "200"}
CHECKPOINTS = CONFIG | {
    "execution.checkpointing.incremental": "true",
    "execution.checkpointing.unaligned.enabled": "true",
}


def canonical_savepoint(job: Job) -> Path:
    job.start(CONFIG, params={"rate": 40})
    time.sleep(2)
    return job.savepoint(stop=True)


def checkpoint(job: Job, backend: str) -> Path:
    backpressure = {"rate": 40, "per-row": "90 ms"}
    job.start(CHECKPOINTS | {"state.backend.type": backend}, params=backpressure)
    for pause_s in 2.5, 0.2:
        time.sleep(pause_s)
        job.rig.cli("checkpoint", job.id)
    require(job.latest()["persisted_data"], "nothing was in flight")
    newest = job.cancel()
    files = json.loads(weir("state", "inspect", newest, "--json").stdout)["files"]
    require(any("/shared/1-" in file for file in files), "the checkpoint is no increment")
    return newest.parent


def changelog(job: Job) -> Path:
    """RocksDB's files as the materialisation, and a log over them, in files and inline."""
    config = {"state.backend.type": "rocksdb", "state.changelog.enabled": "true"}
    config["state.changelog.dstl.dfs.base-path"] = job.rig.checkpoints.as_uri()
    job.start(CHECKPOINTS | config, params={"rate": 40, "per-row": "90 ms"})
    for pause_s, options in (2, ["--full"]), (0.7, []), (0.1, []):
        time.sleep(pause_s)
        job.rig.cli("checkpoint", job.id, *options)
    newest = job.cancel()
    files = json.loads(weir("state", "inspect", newest, "--json").stdout)["files"]
    for part in "/taskowned/", "/dstl/":
        require(any(part in file for file in files), f"the checkpoint has nothing in {part}")
    return newest.parent


def keep(name: str, job: Job, snapshot: Path) -> None:
    shutil.copytree(snapshot, GOLDEN / name / "snapshot")
    shutil.copytree(job.output, GOLDEN / name / "output")
    lines = weir("state", "dump", snapshot).stdout.splitlines(keepends=True)
    (GOLDEN / name / "dump.jsonl").write_text("".join(sorted(lines)))


def high_availability() -> None:
    """Its checkpoints are in the records, so that it needs no other directory."""
    descriptor = b"""
        parallelism: 2
        operators:
          - {id: ids, type: sequence-source, count: 1000, rate: 500, fields: {k: id % 10}}
          - {id: counts, type: aggregate, key-by: [k], aggregates: {n: COUNT(*)}}
          - {id: out, type: discard-sink, checksum: n}
    """
    config = {
        "high-availability.type": "filesystem",
        "high-availability.storageDir": WORK / "ha",
        "execution.checkpointing.storage": "jobmanager",
        "state.changelog.dstl.dfs.base-path": WORK,
    }
    with Rig(WORK, config) as rig:
        rig.request("POST", f"/jobs?jobid={'c' * 32}", descriptor)
        rig.cancel("c" * 32)
        rig.request("POST", f"/jobs?jobid={'d' * 32}", descriptor)
        rig.wait(
            "a checkpoint", lambda: rig.get(f"/jobs/{'d' * 32}/checkpoints")["counts"]["completed"]
        )
        rig.jobmanager.stop()
    shutil.move(WORK / "ha", GOLDEN / "high-availability")
    shutil.rmtree(WORK)


def main() -> None:
    if not (GOLDEN / "high-availability").exists():
        high_availability()
    makers = {
        "canonical-savepoint": canonical_savepoint,
        "hashmap-checkpoint": lambda job: checkpoint(job, "hashmap"),
        "rocksdb-checkpoint": lambda job: checkpoint(job, "rocksdb"),
        "changelog-checkpoint": changelog,
    }
    for name, make in makers.items():
        if (GOLDEN / name).exists():
            continue
        WORK.mkdir()
        try:
            with Rig(WORK) as rig:
                job = Job(rig, GOLDEN / "job.yaml", {"input": GOLDEN / "input"})
                keep(name, job, make(job))
        finally:
            shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
