"""The faults. Each is a generator, which does its harm, yields, and then undoes it."""

from __future__ import annotations

import random
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import proxy
from harness import Failure
from nemesis.cluster import SLOTS, TASKMANAGERS, TIMEOUT_S, Cluster, Node, NotYet
from nemesis.plan import Setup
from nemesis.sandbox import Disk
from nemesis.workload import Workload, expect


@dataclass
class Scene:
    """What the faults of one step share. `leader` led when the step began."""

    cluster: Cluster
    workload: Workload
    leader: Node
    dice: random.Random
    victims: list[Node]  # the TaskManagers that no fault has taken, those with tasks first


class Harm(NamedTuple):
    what: str
    # The job must be able to recover while the fault lasts, without these. None: it need not.
    spared: Sequence[Node] | None = None


Pick = Callable[[Scene], Node]


def leader(scene: Scene) -> Node:
    return scene.leader


def standby(scene: Scene) -> Node:
    return next(node for node in scene.cluster.jobmanagers if node is not scene.leader)


def taskmanager(scene: Scene) -> Node:
    return scene.victims.pop(0)


def zookeeper(scene: Scene) -> Node:
    assert scene.cluster.zookeeper
    return scene.cluster.zookeeper


def _spared(scene: Scene, node: Node) -> list[Node] | None:
    vital = node is scene.cluster.zookeeper or [node] == scene.cluster.jobmanagers
    return None if vital else [node]


@contextmanager
def kill(pick: Pick, scene: Scene) -> Iterator[Harm]:
    node = pick(scene)
    node.kill()
    yield Harm(node.name, _spared(scene, node))
    node.start()


@contextmanager
def kill_all(scene: Scene) -> Iterator[Harm]:
    daemons = scene.cluster.daemons
    for node in scene.dice.sample(daemons, len(daemons)):
        node.kill()
    yield Harm("every daemon")
    for node in scene.dice.sample(daemons, len(daemons)):
        node.start()


@contextmanager
def pause(pick: Pick, scene: Scene) -> Iterator[Harm]:
    node = pick(scene)
    node.send(signal.SIGSTOP)
    yield Harm(node.name, _spared(scene, node))
    node.send(signal.SIGCONT)


@contextmanager
def pause_beside_rival(scene: Scene) -> Iterator[Harm]:
    """Without ZooKeeper, a leader that lives keeps its place however long it is silent."""
    rival = scene.cluster.rival
    assert rival
    with pause(leader, scene) as harm:
        rival.start()
        yield harm
        with suppress(NotYet):
            rival.request("GET", "/jobs")
            raise Failure(f"{rival} has taken over while {scene.leader} lives")
        rival.kill()


@contextmanager
def isolate(pick: Pick, scene: Scene) -> Iterator[Harm]:
    """It still reaches storage, so it can do harm there."""
    node = pick(scene)
    outward = [(node.host, other.host) for other in scene.cluster.nodes if other is not node]
    with scene.cluster.network.cut(outward + [(other, own) for own, other in outward]):
        yield Harm(node.name, _spared(scene, node))


@contextmanager
def partition(first: Pick, second: Pick, scene: Scene, one_way: bool = False) -> Iterator[Harm]:
    ends = [first(scene), second(scene)]
    # TaskManagers that only miss each other still get slots, so the job waits for the cure.
    spared = None if first is second else _spared(scene, ends[0])
    scene.dice.shuffle(ends)
    there = ends[0].host, ends[1].host
    with scene.cluster.network.cut([there] if one_way else [there, (there[1], there[0])]):
        yield Harm(f"{ends[0]} {'->' if one_way else '<->'} {ends[1]}", spared)


@contextmanager
def lose_sessions(scene: Scene) -> Iterator[Harm]:
    """Keeps every daemon from ZooKeeper until it has expired all their sessions."""
    server = scene.cluster.zookeeper
    assert server
    with scene.cluster.network.cut((node.host, server.host) for node in scene.cluster.daemons):
        yield Harm("every daemon")
        scene.workload.wait(
            "the sessions to expire", lambda: expect(not server.clients(), "ZooKeeper has clients")
        )


@contextmanager
def break_s3(plan: Callable[[random.Random], proxy.Plan], scene: Scene) -> Iterator[Harm]:
    assert scene.cluster.proxy
    scene.cluster.proxy.plan = plan(scene.dice)
    yield Harm("for every daemon")
    scene.cluster.proxy.plan = proxy.healthy


def _unavailable(dice: random.Random) -> proxy.Plan:
    return proxy.outage


def _silent(dice: random.Random) -> proxy.Plan:
    return lambda method, target: proxy.Cut.STALL


def _replies_lost(dice: random.Random) -> proxy.Plan:
    return lambda method, target: proxy.Cut.REPLY


def _flaky(dice: random.Random) -> proxy.Plan:
    return proxy.flaky(0.4, dice.getrandbits(32))


def _local_disk(scene: Scene) -> Disk:
    return scene.cluster.local_disks[taskmanager(scene).name]


def _shared_disk(scene: Scene) -> Disk:
    return scene.dice.choice(scene.cluster.shared_disks)


@contextmanager
def fill(pick: Callable[[Scene], Disk], scene: Scene) -> Iterator[Harm]:
    """What daemons delete is taken a moment later, so some writes get part of the way."""
    disk, cured = pick(scene), threading.Event()

    def keep_full() -> None:
        while not cured.wait(0.05):
            disk.fill()

    disk.fill()
    filler = threading.Thread(target=keep_full, daemon=True)
    filler.start()
    try:
        yield Harm(disk.path.name)
    finally:
        cured.set()
        filler.join()
        disk.clear()


@contextmanager
def rescale(scene: Scene) -> Iterator[Harm]:
    before = scene.workload.parallelism
    # Never so wide that the job needs every TaskManager.
    after = scene.dice.choice([n for n in range(1, (TASKMANAGERS - 1) * SLOTS + 1) if n != before])
    scene.workload.rescale(after)
    yield Harm(f"{before} to {after}")


BRIEF = 0.0, 1.0
ANY = 0.2, 2.0 * TIMEOUT_S  # either side of the timeouts
LONG = 1.25 * TIMEOUT_S, 2.0 * TIMEOUT_S


class Kind(NamedTuple):
    name: str
    inflict: Callable[[Scene], AbstractContextManager[Harm]]
    seconds: tuple[float, float]
    # What it must have to itself. "taskmanager" is any one of them.
    needs: tuple[str, ...] = ()


def kinds(setup: Setup) -> list[Kind]:
    """Those that the round's cluster allows. One that is listed twice comes twice as often."""
    tm, jm = ("taskmanager",), ("leader",)

    def partitions(name: str, first: Pick, second: Pick, needs: tuple[str, ...]) -> list[Kind]:
        cut = partial(partition, first, second)
        return [
            Kind(f"partition-{name}", cut, ANY, needs),
            Kind(f"partition-{name}-one-way", partial(cut, one_way=True), ANY, needs),
        ]

    found = [
        *2 * [Kind("kill-taskmanager", partial(kill, taskmanager), BRIEF, tm)],
        Kind("pause-taskmanager", partial(pause, taskmanager), LONG, tm),
        *2 * [Kind("pause-leader", partial(pause, leader), LONG, jm)],
        Kind("isolate-taskmanager", partial(isolate, taskmanager), ANY, tm),
        Kind("isolate-leader", partial(isolate, leader), ANY),
        *partitions("taskmanager-leader", taskmanager, leader, tm),
        *partitions("taskmanagers", taskmanager, taskmanager, tm * 2),
        Kind("full-local-disk", partial(fill, _local_disk), ANY, tm),
        *2 * [Kind("rescale", rescale, BRIEF, ("parallelism",))],
    ]
    if setup.ha != "none":
        found += 2 * [Kind("kill-leader", partial(kill, leader), BRIEF, jm)]
        found.append(Kind("kill-all", kill_all, BRIEF, (*jm, "standby", *tm * TASKMANAGERS)))
    if not setup.output_on_s3 or setup.ha == "filesystem":
        found += 2 * [Kind("full-shared-disk", partial(fill, _shared_disk), ANY, ("shared disk",))]
    if setup.ha == "filesystem":
        found.append(Kind("pause-leader-beside-rival", pause_beside_rival, LONG, jm))
    if setup.ha == "zookeeper":
        found += [
            Kind("kill-standby", partial(kill, standby), BRIEF, ("standby",)),
            Kind("kill-zookeeper", partial(kill, zookeeper), BRIEF, ("zookeeper",)),
            Kind("zookeeper-session-loss", lose_sessions, ANY, ("zookeeper",)),
            *partitions("leader-zookeeper", leader, zookeeper, ()),
            Kind(
                "partition-taskmanager-zookeeper",
                partial(partition, taskmanager, zookeeper),
                ANY,
                tm,
            ),
        ]
    if setup.checkpoints_on_s3:
        plans = {
            "unavailable": _unavailable,
            "silent": _silent,
            "replies-lost": _replies_lost,
            "flaky": _flaky,
        }
        found += [Kind(f"s3-{n}", partial(break_s3, p), ANY, ("s3",)) for n, p in plans.items()]
    return found


def compatible(together: Sequence[Kind]) -> bool:
    needs = [need for kind in together for need in kind.needs]
    return all(
        needs.count(need) <= (TASKMANAGERS if need == "taskmanager" else 1) for need in needs
    )
