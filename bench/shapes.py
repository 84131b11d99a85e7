"""Jobs of other shapes than the workloads', on Weir alone, to show where it has a cliff."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines import EngineError, Weir
from inputs import EPOCH_MS
from workloads import COMMON

Operator = dict[str, Any]
KEYS = 1_000_000


@dataclass(frozen=True)
class Job:
    operators: list[Operator]
    rows_out: int | None  # at the discard-sink, if it ends in one


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float


def scattered(keys: int) -> str:
    return f"id * 2654435761 % {keys}"


def source(rows: int, name: str = "ids", timed: bool = False, **fields: str) -> Operator:
    operator: Operator = {"id": name, "type": "sequence-source", "splits": 2, "count": rows}
    if timed:  # A thousand rows a millisecond.
        fields["ts"] = f"TO_TIMESTAMP_LTZ({EPOCH_MS} + id / 1000, 3)"
        operator["event-time"] = {"field": "ts", "max-out-of-orderness": "0 s"}
    return operator | {"fields": fields}


def keyed(kind: str, key: list[str], aggregates: dict[str, str], **options: str) -> Operator:
    return {"id": kind, "type": kind, "key-by": key, "aggregates": aggregates, **options}


SINK: Operator = {"id": "out", "type": "discard-sink"}


def running_sum(rows: int, key: tuple[str, ...] = ("k",), **fields: str) -> Job:
    fields = {"k": scattered(KEYS), "amount": "id % 100", **fields}
    total = keyed("aggregate", list(key), {"total": "SUM(amount)"})
    return Job([source(rows, "ids", False, **fields), total, SINK], rows)


def count_distinct(rows: int) -> Job:
    seen = keyed("aggregate", ["k"], {"seen": "COUNT(DISTINCT v)"})
    return Job([source(rows, k="id % 10000", v=scattered(KEYS)), seen, SINK], rows)


def sessions(rows: int) -> Job:
    """100,000 keys at a time, each of which has ten rows in a second and is never seen again."""
    ids = source(rows, timed=True, k="id / 1000000 * 100000 + id % 100000")
    return Job([ids, keyed("window", ["k"], {"n": "COUNT(*)"}, session="500 ms"), SINK], rows // 10)


def interval_join(rows: int) -> Job:
    sides = [source(rows // 2, name, timed=True, k="id % 1000000") for name in ("left", "right")]
    for side in sides:
        side["event-time"]["max-drift"] = "500 ms"
    join: Operator = {"id": "join", "type": "interval-join", "between": ["-100 ms", "100 ms"]}
    join |= {name: {"input": name, "key-by": ["k"]} for name in ("left", "right")}
    return Job([*sides, join, SINK], rows // 2)


def csv_out(rows: int, directory: Path) -> Job:
    name = "'user-' || CAST(id % 100000 AS STRING)"
    ids = source(rows, timed=True, name_of=name, price="CAST(id % 10000 AS DOUBLE) / 100")
    return Job(
        [
            ids,
            {
                "id": "out",
                "type": "file-sink",
                "path": f"{directory}",
                "format": "csv",
                "header": True,
            },
        ],
        None,
    )


def csv_in(rows: int, directory: Path) -> Job:
    schema = {"id": "BIGINT", "name_of": "STRING", "price": "DOUBLE", "ts": "TIMESTAMP"}
    files = {"id": "files", "type": "file-source", "path": f"{directory}", "format": "csv"}
    return Job([files | {"schema": schema}, SINK], rows)


def shapes(directory: Path) -> dict[str, tuple[int, Callable[[int], Job]]]:
    """Each with its number of rows. `csv-in` reads what `csv-out` wrote."""
    text = f"'customer-' || CAST({scattered(KEYS)} AS STRING)"
    wide = {f"f{i}": f"id + {i}" for i in range(40)} | {"text": "REPEAT('x', 200)"}
    hot = f"CASE WHEN id % 4 < 2 THEN 0 ELSE {scattered(KEYS)} END"
    some = "CASE WHEN id % 5 = 0 THEN NULL ELSE {} END".format
    return {
        "integer-key": (100_000_000, running_sum),
        "string-key": (40_000_000, lambda rows: running_sum(rows, k=text)),
        "composite-key": (
            40_000_000,
            lambda rows: running_sum(rows, ("k", "c"), c="CAST(id % 10 AS STRING)"),
        ),
        "nulls": (
            50_000_000,
            lambda rows: running_sum(rows, k=some(scattered(KEYS)), amount=some("id % 100")),
        ),
        "hot-key": (50_000_000, lambda rows: running_sum(rows, k=hot)),
        "wide-rows": (10_000_000, lambda rows: running_sum(rows, ("k",), **wide)),
        "csv-out": (20_000_000, lambda rows: csv_out(rows, directory)),
        "csv-in": (20_000_000, lambda rows: csv_in(rows, directory)),
        "sessions": (20_000_000, sessions),
        "count-distinct": (30_000_000, count_distinct),
        "interval-join": (10_000_000, interval_join),
    }


def run(cluster: Weir, job: Job, parallelism: int = 2) -> Cost:
    descriptor = json.dumps({"parallelism": parallelism, "operators": job.operators}).encode()
    began, cpu_before = time.time(), cluster.cpu_seconds()
    job_id = cluster.request("POST", "/jobs", descriptor)["jobid"]
    cluster.await_finished(job_id, every=0.2)
    found = cluster.accumulators(job_id).get("rows")
    if found != job.rows_out:
        raise EngineError(f"WRONG RESULT: {found} rows, not {job.rows_out}")
    seconds = cluster.overview(job_id)["end-time"] / 1000 - began
    return Cost(seconds, cluster.cpu_seconds() - cpu_before)


def main(names: list[str]) -> None:
    with Weir(COMMON) as cluster:
        known = shapes(cluster.data / "csv")
        if unknown := set(names) - set(known):
            sys.exit(f"no shape named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
        if "csv-in" in names:
            names = [*names, "csv-out"]
        for name, (rows, make) in known.items():
            if names and name not in names:
                continue
            cost = run(cluster, make(rows))
            print(
                f"{name:15}{rows / cost.seconds:14,.0f} rows/s"
                f"{rows / cost.cpu_seconds:14,.0f} rows/CPU-s",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
