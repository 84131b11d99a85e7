"""What a container or a service manager gives a daemon, and asks of it."""

import json
import os

import pytest

from engines import Daemon, Weir, free_ports
from harness import Failure, Rig, said, weir


def checked(tmp_path, status=0, **variables):
    conf = tmp_path / "flink-conf.yaml"
    conf.write_text("rest.port: 1\nparallelism.default: 3\n")
    return weir("config", "check", conf, "--json", env=os.environ | variables, status=status)


def test_the_environment_overrides_the_file_as_in_flinks_images(tmp_path):
    properties = """
        # A comment.
        rest.port:2\r
        heartbeat.timeout: 5 s
        jobmanager.rpc.address: $ZONE-jm
        execution.checkpointing.dir: s3://${ZONE}/a#b$
    """
    variables = {"JOB_MANAGER_RPC_ADDRESS": "other", "TASK_MANAGER_NUMBER_OF_TASK_SLOTS": "4"}
    done = checked(tmp_path, FLINK_PROPERTIES="\ufeff" + properties, ZONE="eu", **variables)
    assert json.loads(done.stdout)["effective"] == {
        "execution.checkpointing.dir": "s3://eu/a#b$",
        "heartbeat.timeout": 5000,
        "jobmanager.rpc.address": "eu-jm",
        "parallelism.default": 3,
        "rest.port": 2,
        "taskmanager.numberOfTaskSlots": 4,
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rest.port: many", "rest.port"),
        ("rest:", "Keys do not nest"),
        ("rest.port=hunter2", "expected 'key: value'"),
        ("rest.address: $NO_SUCH_HOST", "NO_SUCH_HOST"),
        ("s3.secret-key: pa$hunter2", "a variable that is not set"),
    ],
)
def test_a_bad_property_is_refused_by_its_line_and_shows_no_secret(tmp_path, line, cause):
    message = said(checked(tmp_path, status=2, FLINK_PROPERTIES=f"\n{line}\n"))
    assert "FLINK_PROPERTIES:2" in message and cause in message and "hunter2" not in message


def probe(kind, port, status=0):
    return said(weir("health", kind, f"-Dhealth.port={port}", status=status))


def passes(kind, port):
    try:
        return probe(kind, port)
    except Failure:
        return False


def test_a_daemon_is_ready_only_while_it_leads_or_is_registered(tmp_path):
    ha = {"high-availability.type": "filesystem", "high-availability.storageDir": tmp_path / "ha"}
    with Rig(tmp_path, ha, taskmanagers=0) as rig:
        standby, worker, rest, control = free_ports(4)
        for program, settings in {
            "jobmanager": [f"health.port={standby}", f"rest.port={rest}"],
            "taskmanager": [f"health.port={worker}"],
        }.items():
            if program == "jobmanager":
                settings.append(f"jobmanager.rpc.port={control}")
            command = [Weir.program(f"weir-{program}"), "--conf", str(rig.conf_file)]
            command += [f"-D{setting}" for setting in settings]
            rig.daemons.append(Daemon(f"probed-{program}", command, rig.directory))
            rig.daemons[-1].start()
        rig.wait("the probes", lambda: passes("live", standby) and passes("ready", worker))
        assert "it is a standby" in probe("ready", standby, status=1)

        rig.jobmanager.kill()
        rig.wait("the takeover", lambda: passes("ready", standby) and not passes("ready", worker))
        assert "not registered" in probe("ready", worker, status=1)
        probe("live", worker)
        rig.daemons[-1].kill()
        probe("live", worker, status=1)
    assert "health.port is not set" in probe("live", 0, status=2)
