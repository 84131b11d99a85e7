"""The checker: a consumer of a sink's directory, and the proof that it saw each row once."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

import ledger
from harness import Failure, part_files, read_csv, require, same_bag

SPLITS = 8
KEYS = 1009


class Store(Protocol):
    """`servers.Minio`, or a `LocalStore`."""

    def uri(self, path: str) -> str: ...

    def files(self, directory: str) -> dict[str, int]: ...

    def read(self, path: str) -> bytes: ...


class LocalStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def uri(self, path: str) -> str:
        return (self.root / path).as_uri()

    def files(self, directory: str) -> dict[str, int]:
        """Leaves out hidden files, and any that goes while it looks."""
        found = {}
        for parent, _, names in os.walk(self.root / directory):
            for path in (Path(parent, name) for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    found[str(path.relative_to(self.root))] = path.stat().st_size
        return found

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()


class Output(abc.ABC):
    """Copies each committed file to `copies` as soon as it sees it. A row starts with its id."""

    def __init__(self, store: Store, directory: str, copies: Path) -> None:
        self.store, self.directory, self.copies = store, directory, copies
        self.rows_by_split = [0] * SPLITS
        self._sizes: dict[str, int] = {}
        self._file_of_id: dict[int, str] = {}
        copies.mkdir(parents=True)

    @property
    def last_id(self) -> int:
        return max(self._file_of_id, default=0)

    def consume(self) -> None:
        listed = self.store.files(self.directory)
        for path, size in self._sizes.items():
            require(listed.get(path) == size, f"{path} changed or vanished after its commit")
        for path in sorted(listed.keys() - self._sizes.keys()):
            copy = self.copies / Path(path).name
            if not copy.name.startswith("part-"):
                continue
            self._sizes[path] = copy.write_bytes(self.store.read(path))
            for number in (int(row[0]) for row in read_csv(copy)):
                if earlier := self._file_of_id.get(number):
                    raise Failure(f"row {number} is in {earlier} and again in {copy.name}")
                self._file_of_id[number] = copy.name
                self.rows_by_split[number % SPLITS] += 1

    def verify(self, count: int, jobs: list[str]) -> None:
        """Once `jobs` have written `count` rows, each going on from the one before."""
        self.consume()
        for path in self._sizes:
            same = self.store.read(path) == (self.copies / Path(path).name).read_bytes()
            require(same, f"{path} changed after its commit")
        same_bag(f"the ids in {self.directory}", self._file_of_id.keys(), range(count))
        files = sorted(part_files(self.copies), key=lambda f: jobs.index(f.name.split("-")[1]))
        self._verify_rows(files, count)

    @abc.abstractmethod
    def _verify_rows(self, files: list[Path], count: int) -> None:
        """Their content and order. `files` are in the order in which a consumer reads them."""


class StraightOutput(Output):
    def _verify_rows(self, files: list[Path], count: int) -> None:
        _ascending(files, "split", lambda row: (row[0] % SPLITS, row[0]))


class TimersOutput(Output):
    def _verify_rows(self, files: list[Path], count: int) -> None:
        spoilt = [row for path in files for row in read_csv(path) if row[1:] != ["3", "3"]]
        require(not spoilt, f"{len(spoilt)} windows lack a row or have one too many: {spoilt[:3]}")


class LedgerOutput(Output):
    def _verify_rows(self, files: list[Path], count: int) -> None:
        ledger.verify(self.copies, count, partial(ledger.route, keys=KEYS))
        _ascending(files, "key", lambda row: (ledger.Entry(*row).b, ledger.Entry(*row).b_count))


def _ascending(files: list[Path], what: str, place: Callable[[list[int]], tuple[int, int]]) -> None:
    """Read in the order of the files' names, each lane's positions rise."""
    last: dict[int, int] = {}
    for path in files:
        for row in read_csv(path):
            lane, position = place([int(cell) for cell in row])
            if position <= last.get(lane, -1):
                raise Failure(
                    f"out of order in {path.name}: {what} {lane} has {position} after {last[lane]}"
                )
            last[lane] = position
