"""Runs real clusters under seeded faults, and exits 0 only if every row came once and in order."""

from __future__ import annotations

import argparse
import json
import random
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from engines import EngineError, Weir
from ledger import group
from nemesis import faults, sandbox
from nemesis.plan import Setup, share_out
from nemesis.round import Order, Result, Survived
from servers import NotInstalled, installed
from zookeeper import ZooKeeper


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev nemesis", description=__doc__)
    add = parser.add_argument
    add("--faults", type=positive, default=100, metavar="N", help="how many (default 100)")
    add("--seed", type=int, default=random.randrange(10**6), metavar="S", help="default: any")
    add("--round", type=int, metavar="R", help="run only this round of those faults and seed")
    add("--clusters", type=positive, default=6, metavar="N", help="how many at once (default 6)")
    add("--ha", choices=["zookeeper", "filesystem", "none"], help="default: the first two in turn")
    add("--only", action="append", default=[], metavar="FAULT", help="faults whose names start so")
    add("-D", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting")
    options = parser.parse_args()
    rounds = len(share_out(options.faults))
    if options.round is not None and options.round not in range(rounds):
        parser.error(f"{options.faults} faults make rounds 0 to {rounds - 1}")
    setups = [Setup.of_round(0, number) for number in range(12)]
    names = sorted({kind.name for setup in setups for kind in faults.kinds(setup)})
    for prefix in options.only:
        if not any(name.startswith(prefix) for name in names):
            parser.error(f"no fault starts with {prefix}; there are {', '.join(names)}")
    return options


def obstacle() -> str | None:
    try:
        for program in "weir", "weir-jobmanager", "weir-taskmanager":
            Weir.program(program)
        installed("minio")
        ZooKeeper(port=1)  # Only looks for it.
    except (EngineError, NotInstalled) as error:
        return str(error)
    reason = sandbox.obstacle()
    return reason and f"cannot make namespaces: {reason}"


def play(orders: list[Order], clusters: int, top: Path) -> Iterator[tuple[Order, Path]]:
    """Yields each round, and its directory, when it is over."""
    waiting = list(orders)
    running: dict[subprocess.Popen[bytes], tuple[Order, Path]] = {}
    try:
        while waiting or running:
            if waiting and len(running) < clusters:
                order = waiting.pop(0)
                directory = top / f"round-{order.number}"
                directory.mkdir()
                (directory / "order.json").write_text(json.dumps(asdict(order)))
                with (directory / "round.log").open("w") as log:
                    process = subprocess.Popen(
                        sandbox.sandboxed(sys.executable, "-m", "nemesis.round", directory),
                        env=sandbox.ENVIRONMENT,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                    )
                running[process] = order, directory
            time.sleep(1)  # Also keeps the servers of several rounds from starting at once.
            for process in [process for process in running if process.poll() is not None]:
                yield running.pop(process)
    finally:
        for process in running:
            process.kill()
            process.wait()


def print_counts(survived: list[Survived]) -> None:
    print(f"\n{'fault':36} survived  overlapped  outlasted  felt  recovery: median   longest")
    for name, some in [*sorted(group(survived, lambda one: one.kind).items()), ("all", survived)]:
        seconds = [one.recovery_s for one in some] or [0]
        print(
            f"{name:36} {len(some):8}  {sum(one.overlapped for one in some):10}",
            f" {sum(one.outlasted for one in some):9}  {sum(one.felt for one in some):4}",
            f" {statistics.median(seconds):14.1f} s {max(seconds):7.1f} s",
        )


def main() -> int:
    options = parse()
    if reason := obstacle():
        print(f"nemesis: {reason}", file=sys.stderr)
        return 2
    orders = [
        Order(options.seed, number, count, options.ha, options.only, dict(options.D))
        for number, count in enumerate(share_out(options.faults))
        if options.round in (None, number)
    ]
    again = ["./dev", "nemesis", "--faults", str(options.faults), "--seed", str(options.seed)]
    again += ["--ha", options.ha] if options.ha else []
    again += [word for prefix in options.only for word in ("--only", prefix)]
    again += [word for pair in options.D for word in ("-D", "=".join(pair))]
    top, began = Path(tempfile.mkdtemp(prefix="weir-nemesis-")), time.monotonic()
    print(f"Seed {options.seed}: {len(orders)} rounds, with logs in {top}", flush=True)
    results = []
    for order, directory in play(orders, options.clusters, top):
        result = Result.read(directory)
        results.append(result)
        title = f"Round {order.number} ({order.setup})"
        if result.failure:
            print(f"{title} FAILED after {len(result.survived)} faults: {result.failure}")
            print(f"  The logs and history.txt are in {directory}")
            print(
                f"  The same faults again: {shlex.join(again)} --round {order.number}", flush=True
            )
        else:
            print(f"{title}: {order.faults} faults, {result.rows} rows", flush=True)
            shutil.rmtree(directory)
    print_counts([one for result in results for one in result.survived])
    if failed := sum(bool(result.failure) for result in results):
        print(f"\n{failed} of {len(results)} rounds FAILED; see {top}")
        return 1
    top.rmdir()
    print(
        f"\nAll {sum(result.rows for result in results)} rows were committed once and in order,",
        f"and {sum(result.checkpoints_verified for result in results)} checkpoints verified,",
        f"in {time.monotonic() - began:.0f} s",
    )
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("nemesis: interrupted")
