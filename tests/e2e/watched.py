"""A cluster whose Prometheus endpoints a test reads."""

import re

from engines import HTTP, LOOPBACK, free_ports
from harness import Rig

JOB, TASK = "flink_jobmanager_job_", "flink_taskmanager_job_task_"
FACTORY = "org.apache.flink.metrics.prometheus.PrometheusReporterFactory"


def fetch(port, path):
    with HTTP.open(f"http://{LOOPBACK}:{port}{path}", timeout=10) as response:
        return response.read().decode()


class Watched(Rig):
    """A cluster with a reporter, and a port for each daemon."""

    def __init__(self, scratch, config=None, reporter=None, ports=3):
        self.ports = free_ports(ports)
        keys = {"factory.class": FACTORY, "port": f"{self.ports[0]}-{self.ports[-1]}"}
        keys = {f"metrics.reporter.p.{key}": x for key, x in (keys | (reporter or {})).items()}
        super().__init__(scratch, keys | (config or {}))

    def samples(self):
        """Each one's name, labels and value."""
        text = "".join(fetch(port, "/metrics") for port in self.ports)
        return [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
        ]

    def values(self, name, **labels):
        wanted = {label: str(text) for label, text in labels.items()}.items()
        return [x for n, its, x in self.samples() if n == name and wanted <= its.items()]
