"""A round's job: how it starts, what recovery means, and how it ends."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from engines import Settings, Weir
from harness import JOBS, PATIENCE_S, Failure, Json, execute, flags, require
from ledger import FULL_SPEED
from nemesis.cluster import REST_PORT, Cluster, Node, NotYet
from nemesis.output import KEYS, LedgerOutput, Output, StraightOutput, TimersOutput
from nemesis.plan import Setup

T = TypeVar("T")
# Four subtasks take 400 rows a second, so every channel is full at any parallelism.
THROTTLED = {"count": 10**12, "rate": 1000, "per-row": "10 ms", "pad": 64}
# Several times more than the buffers hold, so no source has come this far past the output.
ROWS_TO_FINISH = 20_000
HERE = Path(__file__).parent
# Each job's descriptor, and the checker of each directory that it writes.
WORKLOADS: dict[str, tuple[Path, dict[str, type[Output]]]] = {
    "ledger": (JOBS / "ledger.yaml", {"out": LedgerOutput}),
    "regions": (HERE / "regions.yaml", {"out": LedgerOutput, "out-straight": StraightOutput}),
    "timers": (HERE / "timers.yaml", {"out": TimersOutput}),
}


def expect(condition: object, obstacle: str) -> None:
    if not condition:
        raise NotYet(obstacle)


class Workload:
    def __init__(self, cluster: Cluster, setup: Setup, dice: random.Random, overrides: Settings):
        self.cluster = cluster
        self.settings = {**setup.job_settings(dice), **overrides}
        self.params = THROTTLED | {"output": cluster.output.uri("out")}
        if setup.job != "timers":
            self.params |= {"keys": KEYS, "chain": dice.choice(["true", "false"])}
        self.descriptor, checkers = WORKLOADS[setup.job]
        self.outputs = [
            checker(cluster.output, name, cluster.directory / "committed" / name)
            for name, checker in checkers.items()
        ]
        self.parallelism = 3
        self.ids: list[str] = []  # the job under faults, then the one that finishes its input
        self.checkpoints_verified = 0
        self._rescale_owed = False

    def wait(self, what: str, probe: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE_S
        while True:
            self.cluster.require_alive()
            try:
                return probe()
            except NotYet as obstacle:
                if time.monotonic() > deadline:
                    raise Failure(f"waited {PATIENCE_S} s for {what}: {obstacle}") from None
            time.sleep(0.2)

    def submit(self, params: Settings, *options: object) -> None:
        leader = self.wait("a leader", self.cluster.leader)
        command = [Weir.program("weir"), "run", self.descriptor, "-d", "-p", self.parallelism]
        command += [*flags("-D", self.settings), *flags("--param", {**self.params, **params})]
        printed = execute(*command, *options, "-m", f"{leader.host.address}:{REST_PORT}").stdout
        self.ids += re.findall(r"submitted with JobID ([0-9a-f]{32})", printed)

    def get(self, leader: Node, path: str = "") -> Json:
        return dict(leader.request("GET", f"/jobs/{self.ids[-1]}{path}"))

    def rescale(self, parallelism: int) -> None:
        """Asks once. If a fault loses the request, it is repeated while recovery is awaited."""
        self.parallelism, self._rescale_owed = parallelism, True
        for node in self.cluster.jobmanagers:
            try:
                return self._request_rescale(node)
            except NotYet:
                continue

    def _request_rescale(self, leader: Node) -> None:
        leader.request(
            "PUT", f"/jobs/{self.ids[-1]}/parallelism", {"parallelism": self.parallelism}
        )

    def await_recovery(self, without: Sequence[Node] = ()) -> float:
        """Returns the seconds until a checkpoint that began after this call was complete."""
        since = time.time()
        checkpoint = self.wait("a new checkpoint", lambda: self._checkpoint(since, without))
        self._rescale_owed = False
        for output in self.outputs:
            output.consume()
        before = {output: list(output.rows_by_split) for output in self.outputs}

        def advanced() -> None:
            for output, earlier in before.items():
                output.consume()
                stuck = [n for n, rows in enumerate(output.rows_by_split) if rows == earlier[n]]
                expect(not stuck, f"{output.directory} has none from splits {stuck}")

        self.wait("newly committed rows", advanced)
        return float(checkpoint["latest_ack_timestamp"]) / 1000 - since

    def _checkpoint(self, since: float, without: Sequence[Node]) -> Json:
        leader = self.cluster.leader(without)
        job = self._job(leader, "RUNNING")
        self._expect_registered(leader, without)
        if job["parallelism"] != self.parallelism and self._rescale_owed and not job["rescaling"]:
            self._request_rescale(leader)
        width = job["parallelism"]
        expect(width == self.parallelism, f"the parallelism is {width}, not {self.parallelism}")
        expect(not job["rescaling"], "the job is rescaling")
        self._require_settings(self.get(leader, "/checkpoints/config"))
        latest = self.get(leader, "/checkpoints")["latest"]
        completed: Json = latest.get("completed") or {"trigger_timestamp": 0}
        failure = (latest.get("failed") or {}).get("failure_message")
        fresh = completed["trigger_timestamp"] > since * 1000
        expect(fresh, f"none has completed; the last failure: {failure}")
        return completed

    def _expect_registered(self, leader: Node, without: Sequence[Node]) -> None:
        entries = leader.request("GET", "/taskmanagers")["taskmanagers"]
        wanted = {node.name for node in self.cluster.taskmanagers if node not in without}
        missing = wanted - {entry["id"] for entry in entries}
        expect(not missing, f"{leader} lacks {sorted(missing)}")

    def _job(self, leader: Node, state: str) -> Json:
        job = self.get(leader)
        if job["state"] != state:
            history = self.get(leader, "/exceptions")["exceptionHistory"]["entries"]
            cause = history[0]["stacktrace"] if history else None
            complaint = f"the job is {job['state']}; its last failure: {cause}"
            require(job["state"] not in ("FAILED", "CANCELED", "FINISHED"), complaint)
            raise NotYet(complaint)
        return job

    def _require_settings(self, actual: Json) -> None:
        for key, field, default in (
            ("state.backend.type", "state_backend", "hashmap"),
            ("state.changelog.enabled", "state_changelog_enabled", "false"),
            ("execution.checkpointing.unaligned.enabled", "unaligned_checkpoints", "false"),
            ("execution.checkpointing.max-concurrent-checkpoints", "max_concurrent", "1"),
        ):
            wanted = str(self.settings.get(key, default))
            require(wanted in str(actual[field]).lower(), f"{key} is {wanted}, REST says {actual}")

    def verify_checkpoints(self) -> int:
        """Every `_metadata` in storage must verify. Returns how many stayed long enough."""
        store, directory = self.cluster.checkpoints, f"checkpoints/{self.ids[-1]}"
        access = flags("-D", self.cluster.s3.config()) if self.cluster.s3 else []
        verified = 0
        for path in [path for path in store.files(directory) if path.endswith("/_metadata")]:
            try:
                execute(Weir.program("weir"), "state", "verify", store.uri(path), *access)
                verified += 1
            except Failure:
                # A checkpoint that is discarded loses its `_metadata` before any other file.
                if path in store.files(str(Path(path).parent)):
                    raise
        self.checkpoints_verified += verified
        return verified

    def finish(self) -> int:
        """Resumes from what a cancellation retains, with an end to the input. Returns the rows."""

        def cancelled() -> None:
            leader = self.cluster.leader()
            if self.get(leader)["state"] in ("RUNNING", "RESTARTING"):
                leader.request("PATCH", f"/jobs/{self.ids[-1]}?mode=cancel")
            self._job(leader, "CANCELED")

        self.wait("the cancellation", cancelled)
        require(self.verify_checkpoints() > 0, "the cancelled job has retained no checkpoint")
        for output in self.outputs:
            output.consume()
        count = max(output.last_id for output in self.outputs) + ROWS_TO_FINISH
        retained = self.cluster.checkpoints.uri(f"checkpoints/{self.ids[-1]}")
        self.settings["taskmanager.memory.segment-size"] = "32 kb"
        self.submit(FULL_SPEED | {"count": count}, "-s", retained)
        self.wait("the end of the input", lambda: self._job(self.cluster.leader(), "FINISHED"))
        if self.cluster.ha != "none":
            self._require_end_outlives_leader()
        for output in self.outputs:
            output.verify(count, self.ids)
        return count * len(self.outputs)

    def _require_end_outlives_leader(self) -> None:
        leader = self.wait("a leader", self.cluster.leader)
        leader.restart()
        jobs = self.wait("a leader", lambda: self.cluster.leader().request("GET", "/jobs"))["jobs"]
        risen = [job for job in jobs if job["status"] not in ("CANCELED", "FINISHED")]
        require(not risen, f"a job that had ended runs again: {risen}")
        self.wait("the TaskManagers", lambda: self._expect_registered(self.cluster.leader(), ()))
