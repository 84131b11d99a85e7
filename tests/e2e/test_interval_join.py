"""interval-join on real clusters, against a nested loop."""

import csv
import gzip
from collections import defaultdict
from datetime import datetime

import pytest

from harness import JOBS, ROOT, Job, Rig, same_rows, stamp
from ledger import FORST, HASHMAP, ROCKSDB, UNALIGNED

MINUTE = 60_000
BACKENDS = {
    "hashmap": HASHMAP,
    "rocksdb": ROCKSDB,
    "forst": FORST,
    "changelog": HASHMAP | {"state.changelog.enabled": "true"},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    config = {"execution.checkpointing.interval": "100 ms"}
    with Rig(tmp_path_factory.mktemp("join"), config, taskmanagers=3) as rig:
        yield rig


def test_the_example_finds_each_planes_later_flights(cluster, tmp_path):
    by_plane = defaultdict(list)
    with gzip.open(ROOT / "examples/data/flights-2013-01.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            hour = int(datetime.fromisoformat(row["time_hour"]).timestamp()) * 1000
            delay = None if row["dep_delay"] == "NA" else int(row["dep_delay"])
            by_plane[row["tailnum"]].append((hour + int(row["minute"]) * MINUTE, delay))
    del by_plane["NA"]
    expected = [
        (plane, stamp(time), delay, stamp(next_time), next_delay)
        for plane, flights in by_plane.items()
        for time, delay in flights
        for next_time, next_delay in flights
        if (delay or 0) > 60 and MINUTE <= next_time - time <= 480 * MINUTE
    ]
    job = Job(cluster, ROOT / "examples/knock-on-delays.yaml", {"output": tmp_path})
    cluster.cli(*job.arguments({}), cwd=ROOT)
    assert same_rows(tmp_path, expected) > 100


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_pair_comes_once_through_a_crash_and_a_rescale(cluster, tmp_path, backend):
    config = BACKENDS[backend] | UNALIGNED
    job = Job(cluster, JOBS / "interval-join.yaml", {"output": tmp_path})
    job.start(config, params={"rate": 400})
    job.progress()
    job.crash(0)
    job.progress()
    job.submit(config, "-s", job.savepoint("native", stop=True), "-p", 3)
    job.await_state("FINISHED")

    count = 12_000
    time = [n + n * 7919 % 50 for n in range(count)]
    expected = [
        (left, right, f"r{right}")
        for left in range(0, count, 2)
        for right in range(left - 119, left + 120, 14)  # The odd ids of its key that are near.
        if 0 <= right < count and -60 <= time[right] - time[left] <= 40
    ]
    assert same_rows(tmp_path, expected) > count


def test_checkpoints_pass_through_one_rows_many_pairs(cluster, tmp_path):
    job = Job(cluster, JOBS / "fan-out-join.yaml")
    job.params = {}
    job.start(UNALIGNED)
    pairs = lambda: cluster.accumulators(job.id).get("rows", 0)  # noqa: E731
    job.wait("the first pairs", pairs)
    for _ in range(3):
        job.await_checkpoint()
    assert pairs() < 100_000  # So the one row is still being joined.
    job.submit({}, "-s", job.cancel(), "-p", 3, params={"pause": "0 ms"})
    job.await_state("FINISHED")
    assert cluster.accumulators(job.id) == {"rows": 100_000, "checksum": sum(range(100_000))}
