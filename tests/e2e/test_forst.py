"""The forst backend where its state is really remote: most reads miss the cache."""

import pytest

from flows import Flow, sequence
from harness import NO_RESTARTS, Rig
from ledger import FORST, HASHMAP, UNALIGNED, Ledger
from proxy import UNAVAILABLE, Proxy, healthy

LITTLE_ROOM = FORST | {
    "state.backend.forst.cache.size-based-limit": "512 kb",
    "state.backend.forst.memory.fixed-per-slot": "512 kb",
}


def on_s3(minio, proxy, directory):
    return minio.config(proxy.port) | {"execution.checkpointing.dir": minio.uri(directory)}


def metric(job, name):
    """Summed over the operators and their subtasks."""
    total = 0
    for vertex in job.vertices():
        path = f"/jobs/{job.id}/vertices/{vertex['id']}/metrics"
        for wanted in (entry["id"] for entry in job.rig.get(path) if entry["id"].endswith(name)):
            total += sum(float(entry["value"]) for entry in job.rig.get(f"{path}?get={wanted}"))
    return total


def test_crashes_and_rescales_on_s3_lose_nothing_and_leave_nothing(tmp_path, minio):
    config = LITTLE_ROOM | UNALIGNED
    with (
        Proxy(minio.port, latency_s=0.002) as proxy,
        Rig(tmp_path, on_s3(minio, proxy, "forst-crashes"), taskmanagers=3) as rig,
    ):
        job = Ledger(rig, 60_000, keys=3001, params={"rate": 1500, "per-row": "0 ms"})
        job.start(config)
        for turn, parallelism in enumerate((3, 1)):
            job.progress()
            job.crash(turn)
            job.progress()
            job.rescale(parallelism)
        job.wait("remote reads", lambda: metric(job, "forst.fileCache.miss") > 0)
        job.progress()
        job.cancel()
        assert minio.files(f"forst-crashes/{job.id}/taskowned")
        retained = job.latest()["external_path"]
        job.finish_from(retained, FORST, "--claimMode", "CLAIM")
        assert not [path for path, size in minio.files("forst-crashes").items() if size > 0]


def test_checkpoints_complete_while_no_read_is_answered(tmp_path, minio):
    refused = []

    def refuse_tables(method, target):
        if method != "GET" or "/tables-" not in target:
            return None
        refused.append(target)
        return UNAVAILABLE

    config = LITTLE_ROOM | UNALIGNED | NO_RESTARTS | {"execution.checkpointing.interval": "100 ms"}
    with Proxy(minio.port) as proxy, Rig(tmp_path, on_s3(minio, proxy, "forst-stalls")) as rig:
        job = Ledger(rig, 40_000, keys=3001, params={"rate": 3000, "per-row": "0 ms"})
        job.start(config)
        job.wait("remote reads", lambda: metric(job, "forst.fileCache.miss") > 100)
        proxy.plan = refuse_tables
        job.wait("a refused read", lambda: refused)
        for _ in range(3):
            job.await_checkpoint(in_flight=True)
        proxy.plan = healthy
        job.progress()
        job.cancel()
        job.finish_from(job.latest()["external_path"], FORST)


DISTINCT = {"n": "COUNT(DISTINCT word)"}
TEXT = {"n": "LISTAGG(word)"}
HEAP_TIMERS = {"state.backend.forst.timer-service.factory": "HEAP"}


@pytest.fixture(scope="module")
def local_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("forst"), NO_RESTARTS, taskmanagers=1) as rig:
        yield rig


@pytest.mark.parametrize(
    ("operator", "config"),
    [
        ({"type": "aggregate", "aggregates": DISTINCT}, {}),
        ({"type": "window", "hop": {"size": "20 s", "slide": "10 s"}, "aggregates": DISTINCT}, {}),
        ({"type": "window", "tumble": "20 s", "aggregates": TEXT}, HEAP_TIMERS),
        ({"type": "window", "session": "15 s", "aggregates": DISTINCT}, {}),
    ],
)
def test_values_of_sets_and_lists_are_fetched_ahead(local_rig, operator, config):
    fields = {
        "k": "id * 7919 % 3001",
        "word": "REPEAT(CAST(id % 20011 * 2654435761 AS STRING), 4)",
        "at": "TO_TIMESTAMP_LTZ(2 * id, 3)",
    }
    source = sequence(count=20_000, splits=1, fields=fields) | {"event-time": {"field": "at"}}
    sink = {"type": "discard-sink", "checksum": "k * CHAR_LENGTH(CAST(n AS STRING))"}
    job = Flow(local_rig, source, operator | {"key-by": ["k"]}, sink, parallelism=1)
    results = []
    for backend in HASHMAP, LITTLE_ROOM | {"state.backend.forst.cache.size-based-limit": "1 b"}:
        job.submit(backend | config)
        job.await_state("FINISHED")
        results.append(local_rig.accumulators(job.id))
    assert results[0] == results[1]
    misses = metric(job, "forst.fileCache.miss")
    assert misses > 1000 and metric(job, "forst.blockingReads") < misses / 50
