"""The Prometheus endpoints, and what deploy/ makes of them."""

import json
import os
import re
import shutil
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest
import yaml

from engines import LOOPBACK, Daemon, free_ports
from harness import JOBS, ON_REQUEST, ROOT, Job, execute
from ledger import Ledger
from watched import JOB, TASK, Watched, fetch

DEPLOY = ROOT / "deploy"


def tool(name):
    path = f"{ROOT}/build/prometheus/usr/bin{os.pathsep}{os.environ['PATH']}"
    found = shutil.which(name, path=path)
    assert found, f"{name} is missing: run ./dev test, or put it on the path"
    return found


@contextmanager
def prometheus(rig):
    """Runs with the shipped configuration, but for the targets and the pace. Yields a query."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_bytes())
    config["global"]["scrape_interval"] = "500ms"
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    targets = [f"{LOOPBACK}:{port}" for port in rig.ports]
    config["scrape_configs"][0]["static_configs"] = [{"targets": targets}]
    (rig.scratch / "prometheus.yml").write_text(yaml.safe_dump(config))
    (port,) = free_ports(1)
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"
    command = [tool("prometheus"), *flags, f"--web.listen-address={LOOPBACK}:{port}"]

    def query(expression):
        path = "/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        series = json.loads(fetch(port, path))["data"]["result"]
        return [float(one["value"][1]) for one in series if one["value"][1] != "NaN"]

    server = Daemon("prometheus", command, rig.scratch)
    server.start()
    try:
        rig.wait("Prometheus", lambda: "Server is ready" in server.log.read_text(), 30)
        rig.wait("scrapes", lambda: query("sum(up)") == [len(targets)], 30)
        yield query
    finally:
        server.kill()


def take_checkpoint(rig, job):
    rig.cli("checkpoint", job.id)
    return job.latest()


def test_promtool_accepts_the_configuration_and_the_alerts_pass_their_tests():
    execute(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    execute(tool("promtool"), "test", "rules", DEPLOY / "prometheus/alerts_test.yml")


def test_every_dashboard_query_has_data_until_the_job_ends(tmp_path):
    debloat = {"taskmanager.network.memory.buffer-debloat.enabled": "true"}
    with Watched(tmp_path, debloat) as rig:
        job = Job(rig, JOBS / "late.yaml", {"count": 10**9, "rate": 10**6})
        job.start({"execution.checkpointing.unaligned.enabled": "true"})
        panels = json.loads((DEPLOY / "grafana/weir.json").read_bytes())["panels"]
        queries = [
            target["expr"].replace("$job", job.id).replace("$__rate_interval", "1m")
            for panel in panels
            for target in panel.get("targets", [])
        ]
        with prometheus(rig) as query:
            for expression in queries:
                rig.wait(f"data for {expression}", lambda e=expression: query(e), 15)
            alerts = (DEPLOY / "prometheus/alerts.yml").read_text()
            for name in re.findall(r"\b(?:flink|weir)_\w+", alerts):
                assert query(name), f"an alert reads {name}"
            assert query(f"max({TASK}backPressuredTimeMsPerSecond)")[0] > 500
            assert 256 <= min(query(f"{TASK}Shuffle_Netty_Input_0_debloatedBufferSize")) < 32768

            job.cancel()
            rig.wait("the series to go", lambda: not query('count({job_id!=""})'), 15)
            assert query("flink_jobmanager_numRunningJobs") == [0]


def test_the_figures_agree_with_rest(tmp_path):
    with Watched(tmp_path, ON_REQUEST) as rig:
        job = Ledger(rig, 10**9)
        job.start({})
        take_checkpoint(rig, job)
        last = take_checkpoint(rig, job)
        for name, field in {
            "lastCompletedCheckpointId": "id",
            "lastCheckpointDuration": "end_to_end_duration",
            "lastCheckpointSize": "checkpointed_size",
            "lastCheckpointFullSize": "state_size",
        }.items():
            assert rig.values(JOB + name, job_id=job.id, host="127_0_0_1") == [last[field]]

        for position, vertex in enumerate(v["id"] for v in job.vertices()):
            path = f"/jobs/{job.id}/checkpoints/details/{last['id']}/subtasks/{vertex}"
            for subtask in rig.get(path)["subtasks"]:
                labels = {"task_id": vertex, "subtask_index": subtask["index"]}
                (delay,) = rig.values(f"{TASK}checkpointStartDelayNanos", **labels)
                assert delay // 1e6 == subtask["start_delay"]
                alignments = rig.values(f"{TASK}checkpointAlignmentTime", **labels)
                expected = [subtask["alignment"]["duration"]] if position > 0 else []
                assert [ns // 1e6 for ns in alignments] == expected
            for phase in "start_delay", "alignment", "sync", "async":
                assert rig.values(f"weir_checkpoint_{phase}_seconds_count", task_id=vertex) == [4]

        rig.wait("rates", lambda: min(rig.values(f"{TASK}busyTimeMsPerSecond")) > 0)
        times = [
            x for name, _, x in rig.samples() if re.search(r"_(busy|idle|backP\w+)TimeMsPer", name)
        ]
        assert sum(times) == pytest.approx(1000 * len(times) / 3, rel=0.02)
        for route in "Local", "Remote":
            assert max(rig.values(f"{TASK}numBytesIn{route}")) > 0


def test_alignment_time_rises_while_a_task_waits_for_a_barrier(tmp_path):
    (tmp_path / "job.yaml").write_text("""
        parameters: {output: ""}
        operators:
          - {id: quick, type: sequence-source, rate: 10}
          - {id: flood, type: sequence-source}
          - {id: slow, type: throttle, per-row: 20 ms, chain: false}
          - {id: out, type: discard-sink, input: [quick, slow]}
    """)
    with Watched(tmp_path, ON_REQUEST) as rig:
        job = Job(rig, tmp_path / "job.yaml")
        job.start({})
        rig.wait("backpressure", lambda: max(rig.values(f"{TASK}isBackPressured")))
        rig.post(f"/jobs/{job.id}/checkpoints")
        first = rig.wait("alignment", lambda: max(rig.values(f"{TASK}checkpointAlignmentTime")))
        time.sleep(0.3)
        assert max(rig.values(f"{TASK}checkpointAlignmentTime")) >= first + 0.3e9
        assert rig.values(f"{JOB}numberOfInProgressCheckpoints") == [1]


@pytest.mark.parametrize("as_label", [False, True])
def test_rocksdbs_metrics_have_flinks_names(tmp_path, as_label):
    chosen = "estimate-num-keys", "block-cache-hit", "num-files-at-level"
    config = {f"state.backend.rocksdb.metrics.{name}": "true" for name in chosen}
    config["state.backend.rocksdb.metrics.column-family-as-variable"] = as_label
    with Watched(tmp_path) as rig:
        job = Ledger(rig, 10**9, params={"rate": 1000, "per-row": "0 ms"})
        job.start(config | {"state.backend.type": "rocksdb"})

        def seen(pattern):
            return any(re.fullmatch(f"{TASK}operator_{pattern}", n) for n, _, _ in rig.samples())

        for pattern in (
            r"\w+_rocksdb_estimate_num_keys",
            r"\w+_rocksdb_num_files_at_level0",
            "rocksdb_block_cache_hit",
        ):
            rig.wait(pattern, lambda p=pattern: seen(p), 10)
        for name, labels, _ in rig.samples():
            if name.endswith("estimate_num_keys"):
                assert ("column_family" in labels) == ("column_family" in name) == as_label


@pytest.mark.parametrize(
    ("filtered", "label"), [("true", "_script_a_b____"), ("false", r"<script>a\"b\\\n}é")]
)
def test_a_jobs_name_is_only_text(tmp_path, filtered, label):
    reporter = {
        "filterLabelValueCharacters": filtered,
        "scope.variables.excludes": "task_attempt_id",
        "scope.variables.additional": "zone:a",
    }
    operators = [
        {"id": "a-b", "type": "sequence-source", "rate": 10},
        {"id": "a_b", "type": "discard-sink"},
    ]
    with Watched(tmp_path, reporter=reporter) as rig:
        job = rig.post("/jobs", {"name": '<script>a"b\\\n}é', "operators": operators})["jobid"]
        rig.await_running(job)
        series = [(name, labels) for name, labels, _ in rig.samples() if "job_id" in labels]
        assert {labels["job_name"] for _, labels in series} == {label}
        assert all(its["zone"] == "a" and "task_attempt_id" not in its for _, its in series)
        assert len({str(one) for one in series}) == len(series)
        for port in rig.ports:
            command, text = [tool("promtool"), "check", "metrics"], fetch(port, "/")
            done = subprocess.run(command, input=text, capture_output=True, text=True)
            # Status 3 is advice on style, which Flink's names draw and Weir's own must not.
            assert done.returncode in (0, 3) and "weir_" not in done.stderr, done.stderr


def test_a_daemon_without_a_free_port_says_so_and_runs(tmp_path):
    with Watched(tmp_path, ports=1) as rig:
        logs = "".join(daemon.log.read_text() for daemon in rig.daemons)
        assert logs.count("Listening for Prometheus on 127.0.0.1") == 1
        assert logs.count("no port of metrics.reporter.p.port is free") == 2
