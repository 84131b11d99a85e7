"""Where a job starts: its settings, its sources and its submission."""

from __future__ import annotations

import os
import re
import uuid
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, Self

from weir._cluster import is_client_key
from weir._graph import Graph, Json, absolute, write_descriptor
from weir._rest import Rest
from weir.checkpointing import CheckpointConfig, CheckpointingMode
from weir.configuration import Configuration
from weir.duration import DurationLike, optional_duration
from weir.errors import InvalidJobError, RequestError, WeirError, WeirWarning
from weir.job import JobClient, JobExecutionResult
from weir.schema import EventTime, Schema, describe_event_time, describe_schema
from weir.state_backend import StateBackend
from weir.stream import DataStream, stream_of

InputFormat = Literal["csv", "json", "text"]
OnError = Literal["fail", "skip"]

# Settings that name a path, under their current and their former keys.
_PATH_KEYS = (
    "execution.checkpointing.dir",
    "execution.checkpointing.savepoint-dir",
    "execution.savepoint.path",
    "execution.state-recovery.path",
    "savepoints.state.backend.fs.dir",
    "state.backend.fs.checkpointdir",
    "state.changelog.dstl.dfs.base-path",
    "state.checkpoints.dir",
    "state.savepoints.dir",
)


class StreamExecutionEnvironment:
    """One job. Submitting it changes nothing here, so it can be submitted again."""

    def __init__(self, configuration: Configuration | None = None) -> None:
        self._configuration = Configuration(configuration)
        self._graph = Graph()
        self._libraries: list[str] = []

    @staticmethod
    def get_execution_environment(
        configuration: Configuration | None = None,
    ) -> StreamExecutionEnvironment:
        """Copies `configuration`, whose `rest.address` and `rest.port` name the cluster."""
        return StreamExecutionEnvironment(configuration)

    # Settings

    def configure(self, configuration: Configuration) -> Self:
        self._configuration.add_all(configuration)
        return self

    def get_configuration(self) -> Configuration:
        """A copy of all that has been set."""
        return Configuration(self._configuration)

    def set_parallelism(self, parallelism: int) -> Self:
        return self._set("parallelism.default", parallelism)

    def get_parallelism(self) -> int:
        """-1 if it is left to the cluster, here and below."""
        return self._configuration.get_integer("parallelism.default", -1)

    def set_max_parallelism(self, max_parallelism: int) -> Self:
        return self._set("pipeline.max-parallelism", max_parallelism)

    def get_max_parallelism(self) -> int:
        return self._configuration.get_integer("pipeline.max-parallelism", -1)

    def set_buffer_timeout(self, timeout_millis: int) -> Self:
        """With -1, a busy task sends only full frames."""
        if timeout_millis != -1:
            self._set("execution.buffer-timeout.interval", timeout_millis)
        return self._set("execution.buffer-timeout.enabled", timeout_millis != -1)

    def disable_operator_chaining(self) -> Self:
        return self._set("pipeline.operator-chaining.enabled", False)

    def get_checkpoint_config(self) -> CheckpointConfig:
        return CheckpointConfig(self._configuration)

    def enable_checkpointing(
        self, interval: DurationLike, mode: CheckpointingMode | None = None
    ) -> Self:
        self.get_checkpoint_config().set_checkpoint_interval(interval)
        if mode is not None:
            self.get_checkpoint_config().set_checkpointing_mode(mode)
        return self

    def get_checkpoint_interval(self) -> int:
        return self.get_checkpoint_config().get_checkpoint_interval()

    def get_checkpointing_mode(self) -> CheckpointingMode:
        return self.get_checkpoint_config().get_checkpointing_mode()

    def set_state_backend(self, state_backend: StateBackend) -> Self:
        return self.configure(state_backend.to_configuration())

    def enable_changelog_state_backend(self, enabled: bool) -> Self:
        return self._set("state.changelog.enabled", enabled)

    # PyFlink's method has the name above, and Flink's manual calls it this.
    enable_changelog_statebackend = enable_changelog_state_backend

    def is_changelog_state_backend_enabled(self) -> bool | None:
        return self._configuration.get_boolean("state.changelog.enabled", None)

    def set_default_savepoint_directory(self, directory: str | os.PathLike[str]) -> Self:
        return self._set("execution.checkpointing.savepoint-dir", directory)

    def restore_from(
        self,
        snapshot: str | os.PathLike[str],
        *,
        allow_non_restored_state: bool = False,
        claim: bool = False,
    ) -> Self:
        """Starts the job from a savepoint or a retained checkpoint.

        With `claim` the job owns the snapshot, and deletes it once it is not needed.
        """
        self._set("execution.state-recovery.ignore-unclaimed-state", allow_non_restored_state)
        self._set("execution.state-recovery.claim-mode", "CLAIM" if claim else "NO_CLAIM")
        return self._set("execution.state-recovery.path", snapshot)

    def add_libraries(self, *paths: str | os.PathLike[str]) -> Self:
        """Shared objects on this machine, which are sent to the cluster with the job."""
        self._libraries = list(dict.fromkeys([*self._libraries, *map(absolute, paths)]))
        return self

    # Sources

    def sequence(
        self,
        count: int | None = None,
        *,
        splits: int | None = None,
        rate: float | None = None,
        fields: Mapping[str, str] | None = None,
        event_time: EventTime | None = None,
        on_error: OnError | None = None,
    ) -> DataStream:
        """The field `id`, from 0. Without a `count` it is endless."""
        options = {"count": count, "splits": splits}
        return self._source("sequence-source", options, rate, fields, event_time, on_error)

    def read_files(
        self,
        path: str | os.PathLike[str],
        format: InputFormat,
        schema: Schema | None = None,
        *,
        null_literal: str | None = None,
        delimiter: str | None = None,
        monitor_interval: DurationLike | None = None,
        split_size: str | int | None = None,
        rate: float | None = None,
        fields: Mapping[str, str] | None = None,
        event_time: EventTime | None = None,
        on_error: OnError | None = None,
    ) -> DataStream:
        """A file, a directory or a glob. With a `monitor_interval` it waits for more files."""
        options = {
            "path": path,
            "format": format,
            "schema": describe_schema(schema),
            "null-literal": null_literal,
            "delimiter": delimiter,
            "monitor-interval": optional_duration(monitor_interval),
            "split-size": split_size,
        }
        return self._source("file-source", options, rate, fields, event_time, on_error)

    def read_kafka(
        self,
        bootstrap_servers: str,
        topic: str | Sequence[str],
        format: InputFormat,
        schema: Schema | None = None,
        *,
        group_id: str | None = None,
        start: Literal["earliest", "latest", "committed"] | None = None,
        bounded: bool | None = None,
        null_literal: str | None = None,
        delimiter: str | None = None,
        monitor_interval: DurationLike | None = None,
        properties: Mapping[str, object] | None = None,
        rate: float | None = None,
        fields: Mapping[str, str] | None = None,
        event_time: EventTime | None = None,
        on_error: OnError | None = None,
    ) -> DataStream:
        """`properties` are librdkafka's, such as those for SASL and TLS."""
        options = {
            "bootstrap-servers": bootstrap_servers,
            "topic": topic,
            "group-id": group_id,
            "start": start,
            "bounded": bounded,
            "format": format,
            "schema": describe_schema(schema),
            "null-literal": null_literal,
            "delimiter": delimiter,
            "monitor-interval": optional_duration(monitor_interval),
            "properties": properties,
        }
        return self._source("kafka-source", options, rate, fields, event_time, on_error)

    def from_source(
        self,
        type: str,
        schema: Mapping[str, str] | None = None,
        options: Mapping[str, object] | None = None,
        *,
        rate: float | None = None,
        fields: Mapping[str, str] | None = None,
        event_time: EventTime | None = None,
        on_error: OnError | None = None,
    ) -> DataStream:
        """A source from a library of the job."""
        own = {"schema": schema, "options": options}
        return self._source(type, own, rate, fields, event_time, on_error)

    # Running

    def to_descriptor(self, job_name: str | None = None) -> str:
        """The job as JSON, for `weir check` and `weir run`. It holds any secrets that were set."""
        return self._describe(job_name, self._libraries)[0]

    def execute(self, job_name: str | None = None) -> JobExecutionResult:
        """Submits the job, and waits for its end while copying what it prints to `sys.stdout`.

        Raises InvalidJobError if it is refused, and JobExecutionError if it does not finish. On an
        interrupt the job keeps running, unless it prints.
        """
        prints = any(node.type == "print-sink" for node in self._graph.nodes)
        job = self._submit(job_name, attach=prints)
        try:
            return job.wait()
        except (KeyboardInterrupt, OSError) as error:
            if prints:
                with suppress(WeirError):
                    self.get_job(job.job_id).cancel()
            else:
                error.add_note(f"The job keeps running. To end it: weir cancel {job.job_id}")
            raise

    def execute_async(self, job_name: str | None = None) -> JobClient:
        """Submits the job. Raises InvalidJobError if it is refused."""
        return self._submit(job_name, attach=False)

    def get_job(self, job_id: str) -> JobClient:
        """A job that was submitted earlier to the same cluster, by any client."""
        return JobClient(Rest(self._configuration), job_id)

    def _set(self, key: str, value: object) -> Self:
        self._configuration.set(key, value)
        return self

    def _source(
        self,
        type: str,
        options: Mapping[str, object],
        rate: float | None,
        fields: Mapping[str, str] | None,
        event_time: EventTime | None,
        on_error: OnError | None,
    ) -> DataStream:
        common = {
            "rate": rate,
            "fields": fields,
            "event-time": describe_event_time(event_time),
            "on-error": on_error,
        }
        return stream_of(self._graph.add(type, {**options, **common}))

    def _describe(self, job_name: str | None, libraries: Sequence[object]) -> tuple[str, int]:
        if not self._graph.nodes:
            raise InvalidJobError("the job has no operators; start with a source")
        config = {
            key: absolute(value) if key in _PATH_KEYS else value
            for key, value in self._configuration.to_dict().items()
            if not is_client_key(key)
        }
        name = job_name or config.pop("pipeline.name", "Python job")
        top: Json = {"name": name, "config": config, "libraries": libraries}
        return write_descriptor({key: it for key, it in top.items() if it}, self._graph.describe())

    def _submit(self, job_name: str | None, attach: bool, tries_left: int = 2) -> JobClient:
        rest = Rest(self._configuration)
        # With a JobManager known to be there, and an id chosen here, a lost answer is harmless.
        rest.get("/overview")
        libraries = [rest.upload_library(path) for path in self._libraries]
        text, first_line = self._describe(job_name, libraries)
        places = {first_line + i: node.place for i, node in enumerate(self._graph.nodes)}

        def located(message: str) -> str:
            """With the line of Python in place of the descriptor's."""
            found = re.match(r"descriptor(?::(\d+))?: ", message)
            if not found:
                return message
            place = places.get(int(found[1] or 0))
            return (f"{place}: " if place else "") + message[found.end() :]

        path = f"/jobs?jobid={uuid.uuid4().hex}&attach={str(attach).lower()}"
        try:
            answer = rest.send("POST", path, text.encode())
        except RequestError as error:
            if error.status not in (400, 409, 413):
                raise
            # If a library is missing, another JobManager has taken over since the upload.
            may_retry = error.status == 400 and tries_left > 0
            if may_retry and not all(rest.has_library(it["sha256"]) for it in libraries):
                return self._submit(job_name, attach, tries_left - 1)
            raise InvalidJobError(located(str(error))) from None
        for warning in answer["warnings"]:
            warnings.warn(located(warning), WeirWarning, stacklevel=3)
        return JobClient(rest, answer["jobid"], attach)
