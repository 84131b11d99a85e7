"""The files of deploy/, before their own tools, and with their containers' commands run."""

import json
import os
import re
import secrets
import ssl
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest
import yaml

from containers import DEPLOY, eventually
from engines import LOOPBACK, Weir, free_ports
from harness import PYTHON_PATH, Failure, execute, weir
from nemesis import sandbox
from prerequisites import unavailable
from servers import NotInstalled, installed


@pytest.fixture
def tools():
    try:
        return installed("containers") / "bin"
    except NotInstalled as error:
        unavailable(str(error))


def process_bytes(properties):
    done = weir("config", "check", "--json", env=os.environ | {"FLINK_PROPERTIES": properties})
    return json.loads(done.stdout)["effective"]["taskmanager.memory.process.size"]


def test_compose_accepts_its_file_which_publishes_only_on_loopback(tools):
    command = [tools / "docker-compose", "--file", DEPLOY / "docker/compose.yaml"]
    services = json.loads(execute(*command, "config", "--format", "json").stdout)["services"]
    assert {port["host_ip"] for it in services.values() for port in it.get("ports", [])} == {
        LOOPBACK
    }
    binds = [v["source"] for it in services.values() for v in it["volumes"] if v["type"] == "bind"]
    assert binds and all(map(os.path.exists, binds))
    worker = services["taskmanager"]
    assert int(worker["mem_limit"]) == process_bytes(worker["environment"]["FLINK_PROPERTIES"])


@pytest.fixture
def api_server(tools, tmp_path):
    """A function that posts to a kube-apiserver, and returns the warnings."""
    client, peer, port = free_ports(3)
    token, keys = secrets.token_hex(), tmp_path / "keys"
    (tmp_path / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    weir("certificates", keys)
    store = f"http://{LOOPBACK}:{client}"
    etcd = [f"--data-dir={tmp_path}/etcd", f"--listen-peer-urls=http://{LOOPBACK}:{peer}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    server = [f"--etcd-servers={store}", f"--bind-address={LOOPBACK}", f"--secure-port={port}"]
    server += [f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none"]
    server += [f"--token-auth-file={tmp_path}/tokens", "--service-cluster-ip-range=192.0.2.0/24"]
    server += [f"--tls-{part}-file={keys}/rest.pem" for part in ("cert", "private-key")]
    server += [f"--service-account-{it}-file={keys}/internal.pem" for it in ("key", "signing-key")]
    server += ["--service-account-issuer=weir-test"]
    tls = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=keys / "rest-ca.pem")
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    def post(path, body):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        url = f"https://{LOOPBACK}:{port}{path}?fieldValidation=Strict"
        try:
            with opener.open(urllib.request.Request(url, json.dumps(body).encode(), headers)) as it:
                return it.headers.get_all("Warning", [])
        except urllib.error.HTTPError as error:
            raise Failure(error.read().decode()) from None
        except OSError as error:
            raise Failure(str(error)) from None

    with ExitStack() as running, (tmp_path / "log").open("w") as log:
        for program, arguments in ("etcd", etcd), ("kube-apiserver", server):
            process = subprocess.Popen([tools / program, *arguments], stdout=log, stderr=log)
            running.enter_context(process)
            running.callback(process.kill)
        yield post


def test_kubernetes_accepts_the_manifests_under_its_strictest_policy(api_server):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    namespace = {"metadata": {"name": "weir", "labels": labels}}
    eventually(lambda: api_server("/api/v1/namespaces", namespace))

    def create(manifest):
        group = "api" if manifest["apiVersion"] == "v1" else "apis"
        path = f"/{group}/{manifest['apiVersion']}/namespaces/weir/{manifest['kind'].lower()}s"
        return eventually(lambda: api_server(path, manifest))

    manifests = {
        (manifest["kind"], manifest["metadata"]["name"]): manifest
        for path in (DEPLOY / "kubernetes").iterdir()
        for manifest in yaml.safe_load_all(path.read_text())
    }
    assert [create(manifest) for manifest in manifests.values()] == [[]] * 4

    workers = manifests["Deployment", "weir-taskmanager"]
    (container,) = workers["spec"]["template"]["spec"]["containers"]
    properties = container["env"][-1]["value"].replace("${POD_IP}", LOOPBACK)
    limit_gib = int(re.fullmatch(r"(\d+)Gi", container["resources"]["limits"]["memory"])[1])
    assert limit_gib << 30 == process_bytes(properties)
    workers["metadata"]["name"] = "unconfined"
    del container["securityContext"]
    assert "restricted" in create(workers)[0]


@pytest.mark.parametrize("kind", ["compose", "kubernetes"])
def test_the_containers_run_a_job_through_the_loss_of_their_jobmanager(kind, tmp_path):
    if reason := sandbox.obstacle():
        unavailable(f"cannot make namespaces: {reason}")
    variables = (
        sandbox.ENVIRONMENT | PYTHON_PATH | {"WEIR_BIN": os.path.dirname(Weir.program("weir"))}
    )
    command = sandbox.sandboxed(sys.executable, "-m", "containers", kind, tmp_path)
    execute(*command, env=variables, timeout=200)
