"""One cluster and one job under a series of faults, inside a sandbox.

    python3 -m nemesis.round DIRECTORY

DIRECTORY holds order.json, and gets the logs, history.txt and result.json.
"""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from harness import Failure, require
from nemesis import faults
from nemesis.cluster import Cluster, Node, NotYet
from nemesis.faults import Harm, Kind, Scene
from nemesis.plan import Setup, deck
from nemesis.workload import Workload


@dataclass
class Order:
    seed: int
    number: int
    faults: int
    ha: str | None  # in place of the seed's choice
    only: list[str]  # prefixes of the faults' names
    overrides: dict[str, str]

    @property
    def setup(self) -> Setup:
        return Setup.of_round(self.seed, self.number, self.ha)


@dataclass
class Survived:
    kind: str
    overlapped: bool
    outlasted: bool  # The job had to recover before the cure.
    felt: bool  # A task restarted or a checkpoint failed.
    recovery_s: float


@dataclass
class Result:
    survived: list[Survived] = field(default_factory=list)
    rows: int = 0
    checkpoints_verified: int = 0
    failure: str | None = None

    @staticmethod
    def read(directory: Path) -> Result:
        try:
            stored = json.loads((directory / "result.json").read_text())
        except FileNotFoundError:
            return Result(failure="the round left no result; see round.log")
        return Result(**stored | {"survived": [Survived(**one) for one in stored["survived"]]})


def steps(dice: random.Random, kinds: list[Kind], count: int) -> Iterator[list[Kind]]:
    """`count` faults, in groups that overlap."""
    cards = deck(dice, kinds)
    waiting = [next(cards) for _ in range(count)]
    while waiting:
        step = [waiting.pop(0)]
        for _ in range(dice.choice([0, 0, 0, 0, 1, 1, 2])):
            if waiting and faults.compatible([*step, waiting[0]]):
                step.append(waiting.pop(0))
        yield step


class Round:
    def __init__(self, order: Order, directory: Path) -> None:
        self.order, self.directory, self.result = order, directory, Result()
        self.setup = order.setup

    def note(self, event: str) -> None:
        """With the time as the daemons log it."""
        with (self.directory / "history.txt").open("a") as history:
            print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z", event, file=history)

    def dice(self, purpose: object) -> random.Random:
        return random.Random(f"{self.order.seed} {self.order.number} {purpose}")

    def run(self) -> None:
        order = self.order
        self.note(f"seed {order.seed}, round {order.number}: {self.setup}")
        kinds = [k for k in faults.kinds(self.setup) if k.name.startswith((*order.only,) or "")]
        require(kinds, f"this round's cluster allows none of {order.only}")
        with ExitStack() as servers:
            self.cluster = Cluster(self.setup, self.directory, order.overrides, servers)
            self.workload = Workload(self.cluster, self.setup, self.dice("job"), order.overrides)
            try:
                self.workload.submit({})
                self.note(f"submitted {self.workload.ids[0]} with {self.workload.settings}")
                self.workload.await_recovery()
                for number, step in enumerate(steps(self.dice("faults"), kinds, order.faults)):
                    self.endure(step, self.dice(number))
                self.note("cancelling, and resuming to the end")
                self.result.rows = self.workload.finish()
                self.result.checkpoints_verified = self.workload.checkpoints_verified
                self.cluster.stop()
            except Exception:
                self.keep_evidence()
                raise

    def endure(self, step: list[Kind], dice: random.Random) -> None:
        workload = self.workload
        leader, before = workload.wait("a leader", self.troubles)
        idle = workload.wait("a leader", self.idle_taskmanagers)
        victims = dice.sample(self.cluster.taskmanagers, len(self.cluster.taskmanagers))
        victims.sort(key=lambda node: node.name in idle)
        scene = Scene(self.cluster, workload, leader, dice, victims)
        outlast = len(step) == 1 and dice.random() < 0.5
        events = []
        for number, kind in enumerate(step):
            start = dice.uniform(0, 0.5 if number == 0 else 1.5)
            events += [(start, number), (start + dice.uniform(*kind.seconds), number)]
        began, outlasted = time.monotonic(), False
        active: dict[int, tuple[Harm, ExitStack]] = {}
        with ExitStack() as cures:
            for at, number in sorted(events):
                time.sleep(max(0, began + at - time.monotonic()))
                name = step[number].name
                if number not in active:
                    cure = cures.enter_context(ExitStack())
                    harm = cure.enter_context(step[number].inflict(scene))
                    active[number] = harm, cure
                    self.note(f"start {name}: {harm.what}")
                    began = time.monotonic() - at  # so that no fault is cut short
                    continue
                harm, cure = active.pop(number)
                if outlast and harm.spared is not None:
                    workload.await_recovery(harm.spared)
                    self.note("recovered in spite of it")
                    outlasted = True
                cure.close()
                self.note(f"end   {name}: {harm.what}")
        recovery_s = workload.await_recovery()
        felt = workload.wait("a leader", self.troubles) != (leader, before)
        self.note(f"recovered after {recovery_s:.1f} s")
        workload.verify_checkpoints()
        self.result.survived += [
            Survived(kind.name, len(step) > 1, outlasted, felt, recovery_s) for kind in step
        ]

    def troubles(self) -> tuple[Node, object]:
        """The leader, and something that changes with each restore and failed checkpoint."""
        leader = self.cluster.leader()
        latest = self.workload.get(leader, "/checkpoints")["latest"]
        return leader, (latest.get("restored"), (latest.get("failed") or {}).get("id"))

    def idle_taskmanagers(self) -> set[str]:
        entries = self.cluster.leader().request("GET", "/taskmanagers")["taskmanagers"]
        return {entry["id"] for entry in entries if entry["freeSlots"] == entry["slotsNumber"]}

    def keep_evidence(self) -> None:
        """The disks and MinIO's files end with the round."""
        for node in self.cluster.jobmanagers:
            for path in "", "/checkpoints", "/exceptions":
                with suppress(NotYet, IndexError):
                    answer = json.dumps(self.workload.get(node, path), indent=1)
                    (self.directory / f"{node}-job{path.replace('/', '-')}.json").write_text(answer)
        for node in self.cluster.nodes:
            if node.process:
                node.process.kill()
        for disk in self.cluster.shared_disks:
            with suppress(OSError):
                shutil.copytree(disk.path, self.directory / "stored", dirs_exist_ok=True)
        if s3 := self.cluster.s3:
            for name in "checkpoints", "ha", "out", "out-straight":
                with suppress(OSError):
                    s3.download(name, self.directory / "stored" / name)


def main(directory: Path) -> None:
    tempfile.tempdir = os.environ["TMPDIR"] = str(directory)
    play = Round(Order(**json.loads((directory / "order.json").read_text())), directory)
    try:
        play.run()
    except Exception as error:
        play.result.failure = str(error) if isinstance(error, Failure) else traceback.format_exc()
    play.note(f"FAILED: {play.result.failure}" if play.result.failure else "passed")
    (directory / "result.json").write_text(json.dumps(asdict(play.result)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
