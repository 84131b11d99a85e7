"""A job that has been submitted."""

from __future__ import annotations

import os
import re
import sys
import uuid
import warnings
from collections.abc import Mapping
from concurrent import futures
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, Self

from weir._graph import Json, absolute
from weir._rest import Rest, pauses
from weir.errors import JobExecutionError, RequestError, WeirWarning
from weir.statistics import CheckpointStatistics

SavepointFormat = Literal["canonical", "native"]
# The JobManager stops relaying output to a client that has been silent for 10 s.
_KEEP_ALIVE_S = 2


class JobStatus(Enum):
    CREATED = "CREATED"
    RUNNING = "RUNNING"
    RESTARTING = "RESTARTING"
    CANCELLING = "CANCELLING"
    FAILING = "FAILING"
    FINISHED = "FINISHED"
    CANCELED = "CANCELED"
    FAILED = "FAILED"

    def is_terminal_state(self) -> bool:
        return self in (JobStatus.FINISHED, JobStatus.CANCELED, JobStatus.FAILED)


@dataclass(frozen=True)
class JobExecutionResult:
    """A job that has finished. The methods are PyFlink's."""

    job_id: str
    runtime_ms: int
    accumulators: Mapping[str, int]

    def get_job_id(self) -> str:
        return self.job_id

    def get_net_runtime(self) -> int:
        return self.runtime_ms

    def get_accumulator_result(self, accumulator_name: str) -> int | None:
        return self.accumulators.get(accumulator_name)

    def get_all_accumulator_results(self) -> dict[str, int]:
        return dict(self.accumulators)


class JobClient:
    """Get one from `execute_async` or `get_job` of a `StreamExecutionEnvironment`.

    Calls block until what they ask for has happened. A `timeout` is in seconds; when it passes they
    raise TimeoutError, and the job goes on.
    """

    def __init__(self, rest: Rest, job_id: str, attached: bool = False) -> None:
        if not re.fullmatch(r"[0-9a-fA-F]{32}", job_id):
            raise ValueError(f"{job_id!r} is not a job's id, which is 32 hexadecimal digits")
        self.job_id = job_id.lower()
        self._rest = rest
        self._path = f"/jobs/{self.job_id}"
        self._attached = attached
        self._output_position = 0
        self._waiting = ""

    def __repr__(self) -> str:
        return f"<JobClient of {self.job_id} at {self._rest.address}>"

    def get_job_id(self) -> str:
        return self.job_id

    def status(self) -> JobStatus:
        return JobStatus(self._rest.get(f"{self._path}/status")["status"])

    def accumulators(self) -> dict[str, int]:
        """Sums over the subtasks, which are final once the job has ended."""
        entries = self._rest.get(f"{self._path}/accumulators")["user-task-accumulators"]
        return {entry["name"]: int(entry["value"]) for entry in entries}

    def checkpoints(self) -> CheckpointStatistics:
        return CheckpointStatistics.from_rest(self._rest.get(f"{self._path}/checkpoints"))

    def failures(self) -> list[str]:
        """Why each failed attempt failed, newest first."""
        entries = self._rest.get(f"{self._path}/exceptions")["exceptionHistory"]["entries"]
        return [entry["stacktrace"] for entry in entries]

    def wait(self, timeout: float | None = None) -> JobExecutionResult:
        """Waits for the end. Raises JobExecutionError if the job fails or is cancelled."""
        view = self._await_end(timeout)
        self._require_success(view)
        return JobExecutionResult(self.job_id, view["duration"], self.accumulators())

    def wait_until_running(self, timeout: float | None = None) -> Self:
        """Waits until every task has started, or the job has finished."""
        self._await_tasks(None, timeout)
        return self

    def checkpoint(self, *, full: bool = False, timeout: float | None = None) -> int:
        """Takes a checkpoint now, and returns its id."""
        body = {"checkpointType": "FULL" if full else "CONFIGURED"}
        return int(self._snapshot("checkpoints", "checkpoints", body, timeout)["checkpointId"])

    def savepoint(
        self,
        directory: str | os.PathLike[str] | None = None,
        *,
        format: SavepointFormat = "canonical",
        timeout: float | None = None,
    ) -> str:
        """Takes a savepoint below `directory`, or the configured one, and returns its path."""
        body = {"target-directory": _target(directory), "formatType": format}
        return str(self._snapshot("savepoints", "savepoints", body, timeout)["location"])

    def stop(
        self,
        directory: str | os.PathLike[str] | None = None,
        *,
        drain: bool = False,
        format: SavepointFormat = "canonical",
        timeout: float | None = None,
    ) -> str:
        """Ends the job with a savepoint, and returns its path. `drain` closes all windows first."""
        body = {"targetDirectory": _target(directory), "drain": drain, "formatType": format}
        location = str(self._snapshot("stop", "savepoints", body, timeout)["location"])
        self._await_end(timeout)
        return location

    def cancel(self, timeout: float | None = None) -> None:
        """Ends the job without a savepoint."""
        self._rest.send_json("PATCH", f"{self._path}?mode=cancel", {})
        self._await_end(timeout)

    def rescale(self, parallelism: int, timeout: float | None = None) -> None:
        """Changes the parallelism of the operators that have none of their own."""
        self._rest.send_json("PUT", f"{self._path}/parallelism", {"parallelism": parallelism})
        self._await_tasks(parallelism, timeout)

    def _snapshot(self, action: str, results: str, body: Json, timeout: float | None) -> Any:
        # A job that is still starting would refuse.
        self.wait_until_running(timeout)
        trigger = uuid.uuid4().hex  # So that a repeated request takes effect once.
        body = {**body, "triggerId": trigger}
        self._rest.send_json("POST", f"{self._path}/{action}", body)
        for _ in pauses(timeout, f"a snapshot of job {self.job_id}"):
            try:
                answer = self._rest.get(f"{self._path}/{results}/{trigger}")
            except RequestError as error:
                if error.status != 404:
                    raise
                # Another JobManager has taken over, and has not heard of the request.
                self.wait_until_running(timeout)
                self._rest.send_json("POST", f"{self._path}/{action}", body)
                continue
            if answer["status"]["id"] == "COMPLETED":
                break
        if cause := answer["operation"].get("failure-cause"):
            raise RequestError(cause["stack-trace"])
        return answer["operation"]

    def _view(self) -> Json:
        view: Json = self._rest.get(self._path)
        waiting = view.get("waiting") or ""
        if waiting and waiting != self._waiting:
            warnings.warn(f"job {self.job_id}: {waiting}", WeirWarning, stacklevel=4)
        self._waiting = waiting
        return view

    def _await_tasks(self, parallelism: int | None, timeout: float | None) -> None:
        for _ in pauses(timeout, f"job {self.job_id} to run"):
            view = self._view()
            if JobStatus(view["state"]).is_terminal_state():
                return self._require_success(view)
            started = all(it["status"] in ("RUNNING", "FINISHED") for it in view["vertices"])
            resized = parallelism in (None, view["parallelism"])
            if view["state"] == "RUNNING" and started and resized:
                return None

    def _await_end(self, timeout: float | None) -> Json:
        for _ in pauses(timeout, f"job {self.job_id} to end"):
            # The state is read first, so that all the output of an ended job is there to copy.
            view = self._view()
            while self._attached and self._copy_output():
                pass
            if JobStatus(view["state"]).is_terminal_state():
                break
        return view

    def _require_success(self, view: Json) -> None:
        if view["state"] == "FAILED":
            cause = next(iter(self.failures()), "the cause is not known")
            raise JobExecutionError(f"job {self.job_id} failed: {cause}")
        if view["state"] != "FINISHED":
            raise JobExecutionError(f"job {self.job_id} was cancelled")

    def _copy_output(self) -> bool:
        """Returns whether there was any."""
        page = self._rest.get(f"{self._path}/output?from={self._output_position}")
        self._output_position = page["next"]
        if not page["lines"]:
            return False
        # A reader such as a pager may block for long. It is to slow the job, not to lose its rows.
        with futures.ThreadPoolExecutor(1) as writer:
            written = writer.submit(print, page["lines"], end="", file=sys.stdout, flush=True)
            while futures.wait([written], _KEEP_ALIVE_S).not_done:
                self._rest.get(f"{self._path}/output?from={self._output_position}")
            written.result()
        return True


def _target(directory: str | os.PathLike[str] | None) -> str | None:
    return None if directory is None else absolute(directory)
