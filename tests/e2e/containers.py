"""Runs the containers of deploy/ without a container engine, inside a nemesis sandbox.

    python3 -m containers compose|kubernetes DIRECTORY

Each gets its own network and mounts, with the command, variables, volumes and probe of its file.
The programs are the build's, and the image's configuration comes through WEIR_CONF_DIR.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from harness import JOBS, ROOT, Failure, execute, require
from ledger import route, verify
from nemesis.sandbox import Network

DEPLOY = ROOT / "deploy"
ROWS, KEYS = 12_000, 101


class Container:
    def __init__(self, host, command, variables, mounts, directory):
        self.host, self.command, self.mounts = host, command, mounts
        self.log = directory / f"{host.name}.log"
        sanitizers = {name: it for name, it in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.variables = (
            sanitizers
            | variables
            | {
                "PATH": f"{os.environ['WEIR_BIN']}:{os.environ['PATH']}",
                "WEIR_CONF_DIR": str(DEPLOY / "docker"),
            }
        )

    def inside(self, *words):
        # /tmp holds the test's own files, so it is not replaced.
        binds = [
            f"mkdir -p {target} && mount --bind {'-o ro' * read_only} {source} {target}"
            for target, (source, read_only) in self.mounts.items()
            if target != "/tmp"
        ]
        script = " && ".join([*binds, f"exec {shlex.join(map(str, words))}"])
        return self.host.command("unshare", "--mount", "sh", "-c", script)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.inside(*self.command), env=self.variables, stdout=log, stderr=log
            )

    def execute(self, *words, **options):
        return execute(*self.inside(*words), env=self.variables, **options).stdout


def eventually(attempt):
    deadline = time.monotonic() + 60
    while True:
        try:
            return attempt()
        except Failure:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def volume(directory, name):
    (directory / name).mkdir(exist_ok=True)
    return directory / name


def from_compose(network, directory):
    """Returns the daemons, each with its probes, and the JobManager's name."""
    services = yaml.safe_load((DEPLOY / "docker/compose.yaml").read_text())["services"]
    dockerfile = (DEPLOY / "docker/Dockerfile").read_text()
    probe = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", dockerfile, re.M)[1])

    def container(name, number=0):
        service = services[name]
        named = [entry.split(":") for entry in service["volumes"] if ":" in entry]
        mounts = {it[1]: (volume(directory, it[0]), it[2:] == ["ro"]) for it in named}
        host, variables = network.add_host(f"{name}-{number}"), service.get("environment", {})
        return Container(host, service["command"], variables, mounts, directory)

    keys = container("keys")
    for _ in range(2):  # As at every `docker compose up`.
        keys.execute(*keys.command)
    require((directory / "scrape/metrics-token").exists(), "Prometheus has no token")
    workers = [container("taskmanager", n) for n in range(services["taskmanager"]["scale"])]
    return {daemon: [probe] for daemon in [container("jobmanager"), *workers]}, "jobmanager"


def from_kubernetes(network, directory):
    manifests = [
        document
        for path in sorted((DEPLOY / "kubernetes").iterdir())
        for document in yaml.safe_load_all(path.read_text())
    ]
    (service,) = [it["metadata"]["name"] for it in manifests if it["kind"] == "Service"]
    secret = directory / "secret"
    execute(f"{os.environ['WEIR_BIN']}/weir", "certificates", secret, "--host", service)

    def source(pod, declared):
        if claim := declared.get("persistentVolumeClaim"):
            return volume(directory, claim["claimName"])
        own = volume(directory, f"{pod}-{declared['name']}")
        if "secret" in declared:
            everything = [{"key": name, "path": name} for name in os.listdir(secret)]
            for item in declared["secret"].get("items", everything):
                shutil.copy(secret / item["key"], own / item["path"])
        return own

    daemons = {}
    for deployment in (it for it in manifests if it["kind"] == "Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        (spec,) = pod["containers"]
        for number in range(deployment["spec"]["replicas"]):
            host = network.add_host(f"{spec['name']}-{number}")
            sources = {it["name"]: source(host.name, it) for it in pod["volumes"]}
            mounts = {
                it["mountPath"]: (sources[it["name"]], it.get("readOnly", False))
                for it in spec["volumeMounts"]
            }
            variables = {it["name"]: it.get("value", host.address) for it in spec["env"]}
            container = Container(host, spec["command"], variables, mounts, directory)
            daemons[container] = [
                spec[probe]["exec"]["command"] for probe in ("livenessProbe", "readinessProbe")
            ]
    return daemons, service


def main(kind, directory):
    network = Network()
    execute("mount", "-t", "tmpfs", "tmpfs", "/var/lib")
    daemons, name = (from_compose if kind == "compose" else from_kubernetes)(network, directory)
    jobmanager = next(iter(daemons))
    (directory / "hosts").write_text(f"127.0.0.1 localhost\n{jobmanager.host.address} {name}\n")
    execute("mount", "--bind", directory / "hosts", "/etc/hosts")
    for daemon in reversed(daemons):
        daemon.start()
    for daemon, probes in daemons.items():
        for probe in probes:
            eventually(lambda daemon=daemon, probe=probe: daemon.execute(*probe))

    # Four subtasks need both TaskManagers, which must therefore reach each other.
    job = [
        "weir",
        "run",
        JOBS / "ledger.yaml",
        "-d",
        "-p",
        4,
        "--param",
        "output=/var/lib/weir/out",
    ]
    job += ["--param", f"count={ROWS}", "--param", f"keys={KEYS}", "--param", "rate=3000"]
    job_id = jobmanager.execute(*job, "--param", "per-row=0 ms").split()[-1]
    eventually(lambda: jobmanager.execute("weir", "checkpoint", job_id))
    jobmanager.process.kill()
    jobmanager.process.wait()
    jobmanager.start()
    eventually(lambda: require("FINISHED" in jobmanager.execute("weir", "list", "-a"), "it runs"))
    verify(jobmanager.mounts["/var/lib/weir"][0] / "out", ROWS, lambda n: route(n, KEYS))

    for daemon in daemons:
        daemon.process.terminate()
        require(daemon.process.wait(timeout=30) == 0, f"{daemon.host.name} ended badly")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
