"""The weir command, as a user types it."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from engines import Weir, free_ports
from harness import PATIENCE_S, ROOT

ENDLESS = "operators: [{id: a, type: sequence-source, rate: 100}, {id: b, type: %s}]"


def free_port() -> int:
    return free_ports(1)[0]


class Shell:
    """A directory with its own configuration and its own place for a cluster."""

    def __init__(self, path: Path) -> None:
        self.path, self.port = path, free_port()
        self.env = {**os.environ, "WEIR_CONF_DIR": str(path), "WEIR_RUN_DIR": str(path / "run")}
        (path / "flink-conf.yaml").write_text(
            f"rest.port: {self.port}\njobmanager.rpc.port: {free_port()}\n"
            f"execution.checkpointing.dir: {path}/checkpoints\n"
        )

    def spawn(self, command: str) -> subprocess.Popen[str]:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [Weir.program("weir"), *command.split()]
        return subprocess.Popen(words, cwd=self.path, env=self.env, text=True, **pipes)

    def weir(self, command: str, status: int = 0) -> str:
        """Returns standard output, or standard error if the command is to fail."""
        process = self.spawn(command)
        try:
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
        assert process.returncode == status, out + err
        return err if status else out

    def await_listed(self, text: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while text not in "".join(self.spawn("list").communicate()):
            assert time.monotonic() < deadline, text

    def job(self, text: str) -> None:
        (self.path / "job.yaml").write_text(text)


@pytest.fixture
def shell(tmp_path: Path) -> Iterator[Shell]:
    shell = Shell(tmp_path)
    yield shell
    shell.weir("cluster stop")


def test_a_job_is_managed_from_submission_to_restore(shell: Shell) -> None:
    shell.job(ENDLESS % "discard-sink")
    shell.weir("cluster start --taskmanagers 2")
    assert "2 of 2 slots free" in shell.weir("cluster status")
    assert "running already" in shell.weir("cluster start", status=1)

    job = shell.weir("run job.yaml -d").split()[-1]
    shell.weir(f"rescale {job} -p 2")
    assert "0 of 2 slots free" in shell.weir("cluster status")
    assert re.search(rf"{job} : .* \(RUNNING\)", shell.weir("list"))
    assert job in shell.weir("list -r") and "scheduled" not in shell.weir("list -r")
    assert shell.weir("list -s").splitlines()[1:] == ["No scheduled jobs."]
    assert "cannot connect" in shell.weir(f"list -D rest.port={free_port()}", status=1)
    assert f"for job {job} completed" in shell.weir(f"checkpoint {job}")
    assert f"Path: file:{shell.path}/saved/" in shell.weir(f"savepoint {job} saved")
    assert re.search("savepoint +COMPLETED", shell.weir(f"checkpoints {job}"))
    savepoint = shell.weir(f"stop {job} -p saved").split()[-1]

    again = shell.weir(f"run job.yaml -d -s {savepoint}").split()[-1]
    assert f"Cancelled job {again}" in shell.weir(f"cancel {again}")
    assert re.search(rf"{again} : .* \(CANCELED\)", shell.weir("list -a"))
    assert "Stopped" in shell.weir("cluster stop")
    assert "cannot connect" in shell.weir("list", status=1)


def test_a_stale_pid_file_never_leads_to_another_process(shell: Shell) -> None:
    with subprocess.Popen(["sleep", "60"]) as bystander:
        (shell.path / "run").mkdir()
        (shell.path / "run/jobmanager.pid").write_text(f"{bystander.pid}\n")
        printed, survived = shell.weir("cluster stop"), bystander.poll() is None
        bystander.kill()
    assert survived and "No cluster" in printed


def test_a_cluster_that_cannot_start_says_why_and_leaves_nothing(shell: Shell) -> None:
    with socket.create_server(("127.0.0.1", shell.port)):
        assert "in use" in shell.weir("cluster start", status=1)
    small = "-D taskmanager.memory.process.size=100m"
    assert "process.size" in shell.weir(f"cluster start {small}", status=2)
    assert "No cluster" in shell.weir("cluster stop")


def test_a_cluster_that_lost_daemons_says_so_and_gets_them_back(shell: Shell) -> None:
    def kill(name: str) -> None:
        os.kill(int((shell.path / f"run/{name}.pid").read_text()), signal.SIGKILL)

    start = "cluster start --taskmanagers 2"
    shell.job(ENDLESS % "discard-sink")
    shell.weir(start)
    job = shell.weir("run job.yaml -d -p 2 -D execution.checkpointing.interval=1s").split()[-1]
    shell.await_listed("(RUNNING)")
    kill("taskmanager-2")
    shell.await_listed(f"Job {job} is waiting: the job needs 2 slots and has 1.")
    report = shell.weir(f"checkpoints {job}")
    assert "The job is RESTARTING: the job needs 2" in report and "lost TaskManager" in report
    assert "weir cluster start" in shell.weir("cluster status", status=1)
    assert "other options" in shell.weir("cluster start", status=1)
    assert "Started taskmanager-2 again" in shell.weir(start)
    shell.await_listed("(RUNNING)")

    kill("jobmanager")
    shell.await_listed("cannot connect")
    assert "Started jobmanager again" in shell.weir(start)
    assert "of 2 slots free" in shell.weir("cluster status")


def test_a_local_job_prints_every_row(shell: Shell) -> None:
    shell.job(ENDLESS.replace("rate: 100", "count: 50000") % "print-sink")
    _, *rows = shell.weir("run job.yaml --local -p 2").splitlines()
    assert sorted(json.loads(row)["id"] for row in rows) == list(range(50000))


def test_a_reader_that_pauses_loses_no_row(shell: Shell) -> None:
    shell.job(ENDLESS.replace("rate: 100", "count: 500000") % "print-sink")
    with shell.spawn("run job.yaml --local") as client:
        time.sleep(12)  # Longer than the JobManager waits for a silent client.
        out, _ = client.communicate(timeout=60)
    assert (client.returncode, len(out.splitlines()) - 1) == (0, 500000)


@pytest.mark.parametrize("bound", ["", "count: 1000000, "])
def test_a_drained_job_resumes_only_with_fresh_watermarks(shell: Shell, bound: str) -> None:
    timed = bound + 'rate: 100, fields: {t: "TO_TIMESTAMP_LTZ(id, 0)"}, event-time: {field: t}'
    window = (
        "window, key-by: [id], tumble: 1 h, aggregates: {n: COUNT(*)}}, {id: c, type: discard-sink"
    )
    shell.job(ENDLESS.replace("rate: 100", timed) % window)
    shell.weir("cluster start")
    job = shell.weir("run -d job.yaml").split()[-1]
    shell.await_listed("(RUNNING)")
    savepoint = shell.weir(f"stop {job} --drain -p saved").split()[-1]
    refusal = shell.weir(f"run -d job.yaml -s {savepoint}", status=1)
    assert "operator 'b'" in refusal and "late" in refusal
    shell.weir(f"run -d job.yaml -s {savepoint} -D {refusal.split()[-1]}")


def test_closing_the_pipe_ends_a_printing_job(shell: Shell) -> None:
    shell.job(ENDLESS % "print-sink")
    client = shell.spawn("run job.yaml --local")
    assert client.stdout and "submitted" in client.stdout.readline()
    client.stdout.close()
    try:
        assert client.wait(timeout=30) == 1
    finally:
        client.kill()


def test_progress_counts_the_rows_of_a_single_chain(shell: Shell) -> None:
    shell.job(ENDLESS % "discard-sink")
    with shell.spawn("run job.yaml --local") as client:
        line = client.stderr.readline() if client.stderr else ""
        client.terminate()
    assert re.match(r"RUNNING \d+ s: [1-9]\d+ rows read", line)


def test_a_failed_job_prints_its_cause(shell: Shell) -> None:
    shell.job(ENDLESS % "discard-sink, checksum: 1 / id")
    assert "zero" in shell.weir("run job.yaml --local", status=1)


@pytest.mark.parametrize("sink, state", [("discard-sink", "RUNNING"), ("print-sink", "CANCELED")])
def test_ctrl_c_cancels_only_a_job_that_needs_its_client(
    shell: Shell, sink: str, state: str
) -> None:
    shell.job(ENDLESS % sink)
    shell.weir("cluster start")
    client = shell.spawn("run job.yaml")
    assert client.stdout and "submitted" in client.stdout.readline()
    shell.await_listed("(RUNNING)")
    client.send_signal(signal.SIGINT)
    client.communicate(timeout=60)
    assert client.returncode == 1
    assert f"({state})" in shell.weir("list -a")


@pytest.mark.parametrize(
    "command, named",
    [
        ("lsit", "'list'"),
        ("version", "'--version'"),
        ("cluster strat", "unknown command 'strat'. Did you mean 'start'?"),
        ("run --paralelism 2 job.yaml", "Did you mean '--parallelism'?"),
        ("list -D rest.port=high", "rest.port"),
        ("cancel 12", "32 hex digits"),
        ("list -m nowhere", "HOST:PORT"),
        ("run absent.yaml", "absent.yaml"),
        ("run job.yaml --param x", "key=value"),
        ("run job.yaml -D execution.checkpointing.interval=soon", "checkpointing.interval"),
        ("run job.yaml -D state.backend.forst.cache.reserve-size=lots", "cache.reserve-size"),
    ],
)
def test_bad_usage_is_named_before_anything_runs(shell: Shell, command: str, named: str) -> None:
    shell.job(ENDLESS % "discard-sink")
    assert named in shell.weir(command, status=2)


def test_help_is_also_a_command(shell: Shell) -> None:
    assert shell.weir("help") == shell.weir("--help") == shell.weir("", status=2)
    assert shell.weir("help run") == shell.weir("run --help")


def test_config_check_reports_typed_values_and_masks_secrets(shell: Shell) -> None:
    (shell.path / "other.yaml").write_text(
        "state.backend.incremental: True\nheartbeat: {timeout: 1 min}\ns3.secret-key: hunter2\n"
        "yarn.tags: x\nrest.prot: 1\n"
    )
    assert json.loads(shell.weir("config check other.yaml --json")) == {
        "effective": {
            "execution.checkpointing.incremental": True,
            "heartbeat.timeout": 60000,
            "s3.secret-key": "******",
        },
        "ignored": ["yarn.tags"],
        "unknown": ["rest.prot"],
    }
    (shell.path / "other.yaml").write_text("metrics.reporter.prom.port: 9249\n")
    assert shell.weir("config check other.yaml") == "metrics.reporter.prom.port: 9249\n"


def test_the_example_counts_every_flight(shell: Shell) -> None:
    (shell.path / "examples").symlink_to(ROOT / "examples")
    shell.weir("run examples/hourly-delays.yaml --local")
    rows = [row for part in shell.path.glob("out/part-*") for row in part.read_text().splitlines()]
    assert sum(int(row.split(",")[3]) for row in rows) == 27004
