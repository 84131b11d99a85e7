"""What a seed chooses for each round: the cluster, the job and its settings."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import ledger

T = TypeVar("T")

BACKENDS = {
    "hashmap": ledger.HASHMAP,
    "rocksdb": ledger.ROCKSDB,
    # So little room that it reads its remote files.
    "forst": ledger.FORST
    | {
        "state.backend.forst.cache.size-based-limit": "256 kb",
        "state.backend.forst.cache.reserve-size": "0",
        "state.backend.forst.memory.fixed-per-slot": "512 kb",
    },
}
CHANGELOG = {
    "state.changelog.enabled": "true",
    "state.changelog.periodic-materialize.interval": "2 s",
    "state.changelog.dstl.dfs.preemptive-persist-threshold": "16 kb",
}
MODES = ledger.MODES | {
    "concurrent": ledger.UNALIGNED
    | {
        # A checkpoint that waits longer than the interval meets the next ones.
        "execution.checkpointing.aligned-checkpoint-timeout": "700 ms",
        "execution.checkpointing.interval": "300 ms",
        "execution.checkpointing.max-concurrent-checkpoints": "3",
    }
}
# 500 faults then make 24 rounds: each backend in each mode, with and without the changelog.
MOST_FAULTS_A_ROUND = 21


def deck(dice: random.Random, cards: Sequence[T]) -> Iterator[T]:
    """Each card once in random order, and so on for ever, so that a short run misses few."""
    while True:
        yield from dice.sample(cards, len(cards))


def share_out(faults: int) -> list[int]:
    """The number of faults in each round. A short run has four rounds, for variety."""
    rounds = max(math.ceil(faults / MOST_FAULTS_A_ROUND), min(4, math.ceil(faults / 5)))
    return [len(range(number, faults, rounds)) for number in range(rounds)]


@dataclass(frozen=True)
class Setup:
    backend: str
    changelog: bool
    mode: str
    ha: str
    checkpoints_on_s3: bool
    output_on_s3: bool
    job: str

    @staticmethod
    def of_round(seed: int, number: int, ha: str | None = None) -> Setup:
        def draw(what: str, cards: Sequence[T], turn: int = number) -> T:
            return next(islice(deck(random.Random(f"{seed} {what}"), cards), turn, None))

        # 3 and 4 have no common factor, so any twelve rounds in a row have every pair.
        backend = draw("backend", list(BACKENDS), number % 3)
        mode = draw("mode", list(MODES), number % 4)
        changelog = draw("changelog", [False, True], number % 12) != bool(number // 12 % 2)
        on_s3 = draw("storage", [(False, False), (False, False), (True, False), (True, True)])
        ha = ha or draw("ha", ["zookeeper", "zookeeper", "filesystem"])
        job = draw("job", ["ledger", "ledger", "regions", "timers"])
        return Setup(backend, changelog, mode, ha, *on_s3, job)

    def job_settings(self, dice: random.Random) -> dict[str, str]:
        chosen = {
            key: dice.choice(values)
            for key, values in {
                "execution.checkpointing.incremental": ["true", "true", "false"],
                "execution.checkpointing.num-retained": ["1", "1", "3"],
                "execution.checkpointing.data-inline-threshold": ["0", "20 kb"],
                "execution.checkpointing.tolerable-failed-checkpoints": ["0", "3", "1000"],
                "execution.state-recovery.from-local": ["true", "false"],
            }.items()
        }
        changelog = CHANGELOG if self.changelog else {}
        return BACKENDS[self.backend] | MODES[self.mode] | changelog | chosen

    def __str__(self) -> str:
        on_s3 = "checkpoints" * self.checkpoints_on_s3 + " and output" * self.output_on_s3
        parts = [self.job, self.backend + " with changelog" * self.changelog, self.mode]
        return ", ".join([*parts, f"HA {self.ha}", f"{on_s3} on S3" if on_s3 else "on disk"])
