"""What the daemons log."""

import json
import os
import re

import pytest

from engines import free_ports
from flows import Flow
from harness import NO_RESTARTS, Rig, flags, weir

FORGERY = "x\n2030-01-01 00:00:00.000 error   forged\r\x1b[2J"


def failing_job(name):
    operators = [
        {"id": "ids", "type": "sequence-source", "rate": 2000},
        {"id": "out", "type": "discard-sink", "chain": False, "checksum": "1 / (id - 999)"},
    ]
    config = NO_RESTARTS | {"execution.checkpointing.interval": "50 ms"}
    return {"name": name, "parallelism": 2, "config": config, "operators": operators}


def run_to_failure(rig):
    job = rig.post("/jobs", failing_job(FORGERY))["jobid"]
    rig.wait("the failure", lambda: rig.get(f"/jobs/{job}/status")["status"] == "FAILED")
    return job


def test_a_name_forges_no_line_and_the_root_cause_comes_first_and_once(rig):
    job = run_to_failure(rig)
    lines = rig.jobmanager.log.read_text().splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\d [\d:.]+ \w+ +\S", line) for line in lines)
    assert not any(line.startswith("2030") or "\x1b" in line for line in lines)
    (cause,) = (line for line in lines if "failed" in line)
    assert re.search(rf"error +Job {job}: out \(./2\): attempt 0 failed: .* by zero", cause)
    for taskmanager in rig.taskmanagers:
        assert taskmanager.log.read_text().count("failed") <= 1


def warnings_on_reading(rig, text, form, schema):
    (rig.scratch / "in").write_text(text)
    source = {"type": "file-source", "path": str(rig.scratch / "in"), "format": form}
    Flow(rig, source | {"schema": schema}, {"type": "discard-sink"}).run()
    logs = "".join(daemon.log.read_text() for daemon in rig.taskmanagers)
    return re.findall(r" warning +.*", logs)


@pytest.mark.parametrize("rows", [2, 5000])
@pytest.mark.parametrize(
    ("fields", "named"),
    [("id rare", None), ("id nmae", "'nmae'"), ("di nmae", "'di', 'nmae'")],
)
def test_json_fields_that_get_no_value_draw_one_warning(rig, rows, fields, named):
    text = '{"id": 1, "name": "a"}\n{"id": 2, "rare": "b"}\n' * (rows // 2)
    warnings = warnings_on_reading(rig, text, "json", dict.fromkeys(fields.split(), "STRING"))
    assert [f"no value for {named};" in line for line in warnings] == [True] * bool(named)


def test_a_header_that_is_read_as_a_row_draws_one_warning(rig):
    text = "name,n\na,1\n" * 3
    assert warnings_on_reading(rig, text, "csv", {"name": "STRING", "n": "INT"}) == []
    (warning,) = warnings_on_reading(rig, text, "csv", {"name": "STRING"})
    assert f"{rig.scratch}/in, line 3 is the same as the header" in warning


def test_json_lines_carry_the_ids(tmp_path):
    with Rig(tmp_path, {"log.format": "json"}) as rig:
        job = run_to_failure(rig)
        events = [json.loads(line) for line in rig.jobmanager.log.read_text().splitlines()]
    ours = [event for event in events if event.get("job_id") == job]
    assert FORGERY in ours[0]["message"]
    assert any(event.get("checkpoint_id") == 1 for event in ours)
    (cause,) = (event for event in events if event["level"] == "error")
    assert cause["task"].startswith("out (") and cause["time"].endswith("Z")


def test_the_level_drops_what_is_less_severe(tmp_path):
    with Rig(tmp_path, {"log.level": "error"}) as rig:
        run_to_failure(rig)
        assert [len(d.log.read_text().splitlines()) for d in rig.daemons] == [1, 0, 0]


def test_a_started_cluster_keeps_a_few_small_files(tmp_path):
    rest, rpc = free_ports(2)
    (tmp_path / "config.yaml").write_text(f"rest.port: {rest}\njobmanager.rpc.port: {rpc}\n")
    (tmp_path / "job.yaml").write_text(
        "operators: [{id: a, type: sequence-source, count: 100, rate: 100},"
        " {id: b, type: discard-sink}]"
    )
    env = os.environ | {"WEIR_CONF_DIR": str(tmp_path), "WEIR_RUN_DIR": str(tmp_path / "run")}
    limits = {"log.max-file-size": "1kb", "log.max-files": 2}
    weir("cluster", "start", *flags("-D", limits), env=env)
    try:
        weir("run", tmp_path / "job.yaml", "-D", "execution.checkpointing.interval=10ms", env=env)
    finally:
        weir("cluster", "stop", env=env)
    logs = {log.name: log.read_text() for log in (tmp_path / "run").glob("jobmanager*.log")}
    assert set(logs) == {"jobmanager.log", "jobmanager.1.log", "jobmanager.2.log"}
    assert all(len(text) <= 1024 for text in logs.values())
    assert "SIGTERM" in logs["jobmanager.log"]
