"""Rows that keep to their split's bound are never late."""

import time
from pathlib import Path

from flows import describe
from harness import Job, committed, committed_json

EVENT_TIME = {"event-time": {"field": "ts", "max-out-of-orderness": "0 s"}}
COUNT = {"n": "COUNT(*)"}
WINDOWS = (
    {"id": "w", "type": "window", "key-by": ["k"], "tumble": "10 ms", "aggregates": COUNT},
    {"id": "counts", "type": "file-sink", "path": "${output}-counts", "format": "json"},
    {"id": "late", "type": "file-sink", "input": "w.late", "path": "${output}", "format": "csv"},
)


def counted(job):
    return sum(window["n"] for window in committed_json(Path(f"{job.output}-counts")))


def test_a_forward_edge_may_become_a_rebalance_when_one_split_is_ahead(rig, tmp_path):
    fields = {"k": "id % 7", "ts": "TO_TIMESTAMP_LTZ(id + id % 2 * 1000000, 3)"}
    source = {"count": 6000, "splits": 2, "rate": "${rate}", "fields": fields, **EVENT_TIME}
    path = describe(
        tmp_path,
        {"id": "ids", "type": "sequence-source", **source},
        {"id": "slow", "type": "throttle", "per-row": "1 ms", "parallelism": 2},
        *WINDOWS,
        parallelism=2,
        parameters={"output": "", "rate": 1000},
    )
    job = Job(rig, path)
    job.start({})
    job.await_checkpoint()
    job.submit({}, "-s", job.savepoint(stop=True), "-p", 1, params={"rate": 1_000_000})
    job.await_state("FINISHED")
    assert (counted(job), committed(job.output)) == (6000, [])


def test_files_that_arrive_together_do_not_make_each_other_late(rig, tmp_path):
    rows, inbox = 3000, tmp_path / "in"
    inbox.mkdir()
    source = {
        "path": str(inbox),
        "format": "csv",
        "monitor-interval": "100 ms",
        "schema": {"k": "BIGINT", "t": "BIGINT"},
        "fields": {"ts": "TO_TIMESTAMP_LTZ(t, 3)"},
    }
    path = describe(
        tmp_path,
        {"id": "in", "type": "file-source", **source, **EVENT_TIME},
        *WINDOWS,
        parallelism=2,
        parameters={"output": ""},
    )
    job = Job(rig, path)
    job.start({})
    for turn in range(6):
        hidden = inbox / ".next"
        hidden.mkdir()
        for part in range(2):
            start = (2 * turn + part) * rows
            lines = (f"{t % 7},{t}\n" for t in range(start, start + rows))
            (hidden / f"{part}.csv").write_text("k,t\n" + "".join(lines))
        time.sleep(0.3 + (0.05 - time.time()) % 0.1)  # Halfway between two listings.
        hidden.rename(inbox / f"turn-{turn}")
    job.wait("the last turn", lambda: counted(job) > 10 * rows or committed(job.output))
    job.savepoint(stop=True)
    assert committed(job.output) == []
