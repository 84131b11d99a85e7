"""Snapshots that an earlier build wrote must stay readable, and restore exactly once."""

import base64
import csv
import json
import shutil
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import pytest

from harness import (
    NO_RESTARTS,
    ROOT,
    Job,
    committed_json,
    read_csv,
    said,
    same_bag,
    stamp,
    weir,
)

GOLDEN = ROOT / "tests" / "golden"
CASES = sorted(path.parent.name for path in GOLDEN.glob("*/dump.jsonl"))
HOUR, GAP = 3_600_000, 1_200_000


def sales():
    with (GOLDEN / "input" / "sales.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            at = int(datetime.fromisoformat(row["at"] + "Z").timestamp()) * 1000
            yield int(row["id"]), row["shop"] or None, row["item"], float(row["amount"]), at


def answer():
    """What each sink of job.yaml gets."""
    names = dict(read_csv(GOLDEN / "input" / "items.csv"))
    rows, firsts = defaultdict(list), {}
    amounts, last, hops, sessions = defaultdict(list), {}, defaultdict(list), defaultdict(list)
    for number, shop, item, amount, at in sales():
        sale, name = (number, shop, item, amount, stamp(at)), names.get(item)
        amounts[shop].append(amount)
        last[shop] = name or last.get(shop)
        count, total = len(amounts[shop]), sum(amounts[shop])
        so_far = count, total, total / count, last[shop]
        rows["running"].append((*sale, name and item, name, *so_far))
        firsts.setdefault((shop, item), sale)
        for start in at // HOUR * HOUR, at // HOUR * HOUR - HOUR:
            hops[shop, start].append((item, amount))
        if not sessions[item] or at > sessions[item][-1][-1][1] + GAP:
            sessions[item].append([])
        sessions[item][-1].append((str(number), at))
    rows["firsts"] = list(firsts.values())
    for (shop, start), sold in hops.items():
        items, prices = zip(*sold, strict=True)
        span = stamp(start), stamp(start + 2 * HOUR)
        rows["hopping"].append((shop, *span, len(set(items)), max(prices)))
    for item, visits in sessions.items():
        for visit in visits:
            ids, times = zip(*visit, strict=True)
            span = stamp(times[0]), stamp(times[-1] + GAP)
            rows["sessions"].append((item, *span, ",".join(ids), span[0]))
    return rows


def undo_commit(snapshot, output):
    """As if the job had died between completing the snapshot and committing its files."""
    for line in dump(snapshot):
        if line.get("state") == "sealed-files":
            *_, sink, name = base64.b64decode(line["value"]["item"]).decode().split("/")
            (output / sink / name).rename(output / sink / f".{name}.inprogress")


def dump(snapshot, *options):
    printed = weir("state", "dump", snapshot, *options).stdout
    return [json.loads(line) for line in printed.splitlines()]


@pytest.fixture
def checkpoints(tmp_path):
    """A copy of a job's directory, to be damaged."""
    return Path(shutil.copytree(GOLDEN / "hashmap-checkpoint" / "snapshot", tmp_path / "job"))


@pytest.mark.parametrize("case", CASES)
def test_a_golden_snapshot_verifies_and_dumps_as_it_did(case):
    snapshot = GOLDEN / case / "snapshot"
    assert "intact" in weir("state", "verify", snapshot).stdout
    expected = (GOLDEN / case / "dump.jsonl").read_text().splitlines()
    same_bag(case, weir("state", "dump", snapshot).stdout.splitlines(), expected)


@pytest.mark.parametrize(
    ("backend", "parallelism"), [("hashmap", 2), ("rocksdb", 2), ("hashmap", 3), ("rocksdb", 1)]
)
@pytest.mark.parametrize("case", CASES)
def test_a_golden_snapshot_restores_to_the_exact_answer(wide_rig, case, backend, parallelism):
    snapshot = GOLDEN / case / "snapshot"
    job = Job(wide_rig, GOLDEN / "job.yaml", {"input": GOLDEN / "input"})
    undo_commit(snapshot, shutil.copytree(GOLDEN / case / "output", job.output))
    job.submit(NO_RESTARTS | {"state.backend.type": backend}, "-s", snapshot, "-p", parallelism)
    job.await_state("FINISHED")
    for sink, rows in answer().items():
        same_bag(sink, (tuple(row.values()) for row in committed_json(job.output / sink)), rows)
    totals = wide_rig.get(f"/jobs/{job.id}/accumulators")["user-task-accumulators"]
    assert {a["name"]: int(a["value"]) for a in totals} == {"rows": 240, "checksum": 239 * 120}


def test_a_dump_shows_what_the_job_had_counted():
    case = GOLDEN / "canonical-savepoint"
    emitted = committed_json(case / "output" / "running")
    newest = {row["shop"]: (row["sales"], row["total"], row["last"] or "") for row in emitted}
    lines = dump(case / "snapshot", "--operator", "running")
    records = {line["key"]["shop"]: line["value"] for line in lines if line["kind"] == "keyed"}
    assert None in newest
    assert {shop: (r["sales"], r["total"], r["last"]) for shop, r in records.items()} == newest


def test_inspect_gives_sizes_and_types(checkpoints):
    report = json.loads(weir("state", "inspect", checkpoints, "--json").stdout)
    operators = {operator["id"]: operator for operator in report["operators"]}
    state = operators["running"]["states"][0]
    assert (state["key"], state["value"]["total"]) == ({"shop": "STRING"}, "DOUBLE")
    for operator in operators.values():
        in_states = sum(state["size_bytes"] for state in operator["states"])
        assert in_states + operator["in_flight_bytes"] == operator["size_bytes"]
    in_flight = [line for line in dump(checkpoints) if line["kind"] == "in-flight"]
    assert len(in_flight) == sum(o["in_flight_rows"] for o in operators.values()) > 0
    assert "rows in flight" in weir("state", "inspect", checkpoints).stdout
    refused = weir("state", "inspect", checkpoints, "--operator", "runing", status=2)
    assert "Did you mean 'running'" in said(refused)


def test_verify_names_each_bad_file(checkpoints):
    files = json.loads(weir("state", "inspect", checkpoints, "--json").stdout)["files"]
    missing, cut = Path(files[0]), Path(files[-1])
    missing.unlink()
    cut.write_bytes(b"WB")
    complaint = said(weir("state", "verify", checkpoints, status=1))
    assert f"{missing}: it is missing" in complaint
    assert f"{cut}: it is truncated" in complaint
    report = json.loads(weir("state", "verify", checkpoints, "--json", status=1).stdout)
    assert (report["intact"], len(report["problems"])) == (False, 2)
    weir("state", "dump", checkpoints, status=1)


def test_gc_deletes_only_when_told_to(checkpoints):
    orphan = checkpoints / "shared" / "99-orphan"
    orphan.write_text("left by a crash")
    assert weir("state", "gc", checkpoints).stdout == f"{orphan}\n"
    assert orphan.exists()
    weir("state", "gc", checkpoints.parent, "--delete", status=2)
    weir("state", "gc", checkpoints, "--delete")
    assert not orphan.exists()
    weir("state", "verify", checkpoints)
