"""What ten times the size costs, and what a wide job does."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from pathlib import Path

import shapes
from engines import Weir
from shapes import SINK, Job, keyed, scattered, source
from workloads import COMMON


def state(size: int, _: Path) -> Job:
    latest = keyed("aggregate", ["id"], {"latest": "LAST_VALUE(text)"})
    return Job(
        [source(100_000, text=f"REPEAT(CAST(id % 10 AS STRING), {size})"), latest, SINK], 100_000
    )


def timers(size: int, _: Path) -> Job:
    """A window for every row, which all fire at the end."""
    window = keyed("window", ["id"], {"n": "COUNT(*)"}, tumble="1 d")
    return Job([source(size, timed=True), window, SINK], size)


def files(size: int, directory: Path) -> Job:
    (directory / "files").mkdir()
    for number in range(size):
        (directory / f"files/{number}.txt").write_text("line\n" * 10)
    lines = {"id": "lines", "type": "file-source", "path": f"{directory}/files", "format": "text"}
    return Job([lines, SINK], 10 * size)


GROWING: dict[str, tuple[int, Callable[[int, Path], Job]]] = {
    "rows": (20_000_000, lambda size, _: shapes.running_sum(size)),
    "keys": (1_000_000, lambda size, _: shapes.running_sum(2 * size, k=scattered(size))),
    "bytes a key": (500, state),
    "timers": (1_000_000, timers),
    "files": (5_000, files),
}


def ten_times() -> None:
    for name, (smaller, make) in GROWING.items():
        for size in smaller, 10 * smaller:
            with Weir(COMMON) as cluster:
                idle = cluster.peak_rss_bytes()
                cost = shapes.run(cluster, make(size, cluster.data))
                used = (cluster.peak_rss_bytes() - idle) >> 20
            print(f"{size:>12,} {name:12}{cost.cpu_seconds:7.2f} CPU-s {used:6,} MiB", flush=True)


def wide_job(rows: int = 100_000_000) -> None:
    with Weir({**COMMON, "taskmanager.numberOfTaskSlots": 8}, taskmanagers=8) as cluster:
        job = shapes.running_sum(rows)
        job.operators[0]["splits"] = 64
        cost = shapes.run(cluster, job, parallelism=64)
        (entry,) = cluster.get("/jobs")["jobs"]
        summary = cluster.get(f"/jobs/{entry['id']}/checkpoints")["summary"]
        print(
            f"parallelism 64 on 8 TaskManagers: {rows / cost.seconds:,.0f} rows/s,",
            f"checkpoints of {summary['end_to_end_duration']['p50']:.0f} ms at the median,",
            f"{cluster.peak_rss_bytes() >> 20} MiB in all",
            flush=True,
        )


def main() -> None:
    ten_times()
    wide_job()
    for parallelism in "100", "1000":
        subprocess.run([Weir.program("weir-simulate-scale"), parallelism], check=True)


if __name__ == "__main__":
    main()
