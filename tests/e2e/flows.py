"""Jobs whose operators a test lists itself."""

import json
import tempfile
from pathlib import Path

from harness import Job

QUICK = {"execution.checkpointing.interval": "200 ms"}


def describe(directory, *operators, **top):
    """Writes a descriptor. Operators without an id are named by their type."""
    entries = [{"id": operator["type"], **operator} for operator in operators]
    path = Path(tempfile.mkdtemp(dir=directory)) / "job.yaml"
    path.write_text(json.dumps({**top, "operators": entries}, indent=1))
    return path


def sequence(**options):
    return {"type": "sequence-source", "splits": 6, **options}


class Flow(Job):
    def __init__(self, rig, *operators, parallelism=2):
        super().__init__(rig, describe(rig.scratch, *operators, parallelism=parallelism))
        self.params = {}

    def run(self, config=None, *options, **expected):
        """To the end."""
        return self.rig.cli(*self.arguments(QUICK | (config or {})), *options, **expected)

    def await_checkpoints(self, count):
        for _ in range(count):
            self.await_checkpoint()
