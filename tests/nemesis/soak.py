"""Submits and cancels jobs on one cluster, and exits 0 only if its daemons' resources stay flat."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from engines import Daemon, EngineError
from harness import Failure, Rig
from ledger import MODES, Ledger
from nemesis.plan import BACKENDS, CHANGELOG

VARIANTS = [backend | log for log, backend in product(({}, CHANGELOG), BACKENDS.values())]
SETTINGS = {
    "execution.checkpointing.interval": "50 ms",
    "execution.checkpointing.data-inline-threshold": "0",
    "execution.checkpointing.externalized-checkpoint-retention": "DELETE_ON_CANCELLATION",
    "restart-strategy.type": "none",
    "web.checkpoints.history": 10,
    "taskmanager.numberOfTaskSlots": 2,
}
REMEMBERED_JOBS, KB_A_REMEMBERED_JOB = 200, 150


class Usage(NamedTuple):
    memory_kb: int  # resident and anonymous
    threads: int
    descriptors: int


class Sample(NamedTuple):
    jobs: int
    daemons: dict[str, Usage]
    files: int  # in `io.tmp.dirs` and the checkpoint directory


def usage(daemon: Daemon) -> Usage:
    assert daemon.process
    threads, descriptors = (
        len(os.listdir(f"/proc/{daemon.process.pid}/{d}")) for d in ("task", "fd")
    )
    return Usage(daemon.memory_bytes("RssAnon") // 1024, threads, descriptors)


def sample(rig: Rig, jobs: int) -> Sample:
    """The least of each figure over a second, since clean-up goes on after a job has ended."""
    seen, files = [], []
    for _ in range(10):
        time.sleep(0.1)
        seen.append([usage(daemon) for daemon in rig.daemons])
        local = sum(len(folders) + len(names) for _, folders, names in os.walk(rig.data / "tmp"))
        # As in Flink, a job's empty checkpoint directory stays.
        files.append(local + sum(len(names) for _, _, names in os.walk(rig.checkpoints)))
    least = [Usage(*map(min, zip(*usages, strict=True))) for usages in zip(*seen, strict=True)]
    return Sample(jobs, {d.name: u for d, u in zip(rig.daemons, least, strict=True)}, min(files))


def growth(before: Sample, after: Sample) -> list[str]:
    """What has grown by more than thread pools and the allocator vary."""
    remembered = min(after.jobs, REMEMBERED_JOBS) - min(before.jobs, REMEMBERED_JOBS)
    figures = [("files", before.files, after.files, 0)]
    for name, was in before.daemons.items():
        history_kb = remembered * KB_A_REMEMBERED_JOB * (name == "jobmanager")
        slack = Usage(max(was.memory_kb // 10, 8192) + history_kb, threads=3, descriptors=3)
        labels = (f"{name}'s {field}" for field in Usage._fields)
        figures += zip(labels, was, after.daemons[name], slack, strict=True)
    return [f"{what} grew from {a} to {b}" for what, a, b, slack in figures if b > a + slack]


def run_and_cancel(rig: Rig, number: int) -> None:
    """Every job has state and a checkpoint, and every fifth restores one."""
    job = Ledger(rig, 10**12, params={"rate": 5000, "output": rig.scratch / f"out-{number}"})
    modes = list(MODES.values())
    job.start(VARIANTS[number % len(VARIANTS)] | modes[number // len(VARIANTS) % len(modes)])
    job.wait("committed rows", lambda: any(job.output.glob("part-*")))
    if number % 5 == 0:
        job.rescale(3)
    rig.cancel(job.id)
    shutil.rmtree(job.output)


def soak(rig: Rig, jobs: int) -> Iterator[Sample]:
    """A sample at the start and after each tenth of the jobs, or each half of a short run."""
    parts = 10 if jobs >= 100 else 2
    yield sample(rig, 0)
    for part in range(parts):
        end = jobs * (part + 1) // parts
        for number in range(jobs * part // parts, end):
            run_and_cancel(rig, number)
        yield sample(rig, end)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--jobs", type=int, default=500, metavar="N", help="default 500")
    jobs = parser.parse_args().jobs
    if jobs < 4 * len(VARIANTS):
        parser.error(f"the first half only warms up, so it takes {4 * len(VARIANTS)} jobs or more")
    samples = []
    with (
        tempfile.TemporaryDirectory(prefix="weir-soak-") as scratch,
        Rig(Path(scratch), SETTINGS) as rig,
    ):
        print(" jobs  files", *(f"{d.name + ': kB threads fds':>32}" for d in rig.daemons))
        for one in soak(rig, jobs):
            samples.append(one)
            cells = (f"{kb:20} {threads:7} {fds:3}" for kb, threads, fds in one.daemons.values())
            print(f"{one.jobs:5} {one.files:6}", *cells, flush=True)
    middle = samples[len(samples) // 2]
    grown = growth(middle, samples[-1])
    print(f"From job {middle.jobs} to job {jobs},", ", ".join(grown) or "nothing grew")
    return 1 if grown else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (EngineError, Failure) as error:
        sys.exit(f"soak: {error}")
