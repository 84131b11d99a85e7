"""The nemesis test and the soak can fail, and the faults are what they claim to be."""

import os
import random
import re
import sys
from collections import Counter
from itertools import product

import pytest

import ledger
from harness import PYTHON_PATH, Failure, execute
from nemesis import faults, sandbox, soak
from nemesis.__main__ import obstacle
from nemesis.output import KEYS, LedgerOutput, LocalStore, StraightOutput, TimersOutput
from nemesis.plan import BACKENDS, MODES, Setup, share_out
from nemesis.round import steps
from prerequisites import unavailable

COUNT = 600


def ledger_rows(ids=range(COUNT)):
    counts, sums, rows = Counter(), Counter(), []
    for n in ids:
        row = [n]
        for key in zip("ab", ledger.route(n, KEYS)[1:], strict=True):
            counts[key] += 1
            sums[key] += n
            row += [key[1], counts[key], sums[key]]
        rows.append([*row, 1])
    return rows


GOOD = {
    LedgerOutput: ledger_rows(),
    StraightOutput: [[n] for n in range(COUNT)],
    TimersOutput: [[n, 3, 3] for n in range(COUNT)],
}


class Sink:
    def __init__(self, directory, checker):
        self.directory = directory / "out"
        self.directory.mkdir()
        self.output = checker(LocalStore(directory), "out", directory / "copies")

    def commit(self, number, rows):
        path = self.directory / f"part-job-0-0-{number}.out.csv"
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        self.output.consume()
        return path

    def verify(self, *files):
        for number, rows in enumerate(files):
            self.commit(number, rows)
        self.output.verify(COUNT, ["job"])


@pytest.mark.parametrize("checker", GOOD)
def test_the_checker_passes_each_row_once_and_in_order(tmp_path, checker):
    sink = Sink(tmp_path, checker)
    sink.verify(GOOD[checker][:300], GOOD[checker][300:])
    assert sum(sink.output.rows_by_split) == COUNT


@pytest.mark.parametrize("checker", GOOD)
@pytest.mark.parametrize(
    ("second", "complaint"), [(301, r"1 missing \[300\]"), (299, "row 299 is in .* and again in")]
)
def test_the_checker_finds_a_lost_or_repeated_row(tmp_path, checker, second, complaint):
    with pytest.raises(Failure, match=complaint):
        Sink(tmp_path, checker).verify(GOOD[checker][:300], GOOD[checker][second:])


@pytest.mark.parametrize("checker", [LedgerOutput, StraightOutput])
def test_the_checker_finds_files_out_of_order(tmp_path, checker):
    with pytest.raises(Failure, match="out of order in part-job-0-0-1"):
        Sink(tmp_path, checker).verify(GOOD[checker][300:], GOOD[checker][:300])


def test_the_checker_finds_a_row_that_overtook_another_before_an_aggregate(tmp_path):
    ids = list(range(COUNT))
    ids[0], ids[168] = ids[168], ids[0]  # of one split and one key
    with pytest.raises(Failure, match="out of order within a split"):
        Sink(tmp_path, LedgerOutput).verify(ledger_rows(ids))


def test_the_checker_finds_state_that_counted_a_row_twice(tmp_path):
    rows = ledger_rows([0, *range(COUNT)])[1:]
    with pytest.raises(Failure, match="count and sum should be"):
        Sink(tmp_path, LedgerOutput).verify(rows)


def test_the_checker_finds_a_window_that_fired_early(tmp_path):
    with pytest.raises(Failure, match="1 windows lack a row"):
        Sink(tmp_path, TimersOutput).verify([[0, 2, 1], *GOOD[TimersOutput][1:]])


@pytest.mark.parametrize("rewritten", [None, "1\n0\n", "0\n1\n2\n"])
def test_the_checker_finds_a_committed_file_that_changes(tmp_path, rewritten):
    sink = Sink(tmp_path, StraightOutput)
    path = sink.commit("00", [[0], [1]])
    path.unlink()
    if rewritten:
        path.write_text(rewritten)
    with pytest.raises(Failure, match="changed .*after its commit"):
        sink.verify(GOOD[StraightOutput][2:])


@pytest.mark.parametrize("seed", range(3))
def test_500_faults_meet_every_backend_in_every_mode(seed):
    shares = share_out(500)
    setups = [Setup.of_round(seed, number) for number in range(len(shares))]
    assert {(s.backend, s.mode, s.changelog) for s in setups} == set(
        product(BACKENDS, MODES, [False, True])
    )
    assert {setup.ha for setup in setups} == {"zookeeper", "filesystem"}
    dealt = [
        kind.name
        for setup, share in zip(setups, shares, strict=True)
        for step in steps(random.Random(str(setup)), faults.kinds(setup), share)
        for kind in step
    ]
    assert len(dealt) == 500
    assert set(dealt) == {kind.name for setup in setups for kind in faults.kinds(setup)}


@pytest.fixture
def namespaces():
    if reason := obstacle():
        unavailable(reason)


CUT_AND_LISTEN = """
import socket, subprocess, sys
from nemesis.sandbox import Network

network = Network()
a, b = network.add_host("a"), network.add_host("b")
UDP = "import socket; udp = socket.socket(type=socket.SOCK_DGRAM); "
LISTEN = UDP + "udp.bind(('', 9)); udp.settimeout(30); print(flush=True); print(udp.recv(9))"

def arrives(source, target):
    with subprocess.Popen(target.command(sys.executable, "-c", LISTEN), stdout=-1) as listener:
        listener.stdout.readline()
        send = UDP + f"udp.sendto(b'host', ('{target.address}', 9))"
        subprocess.run(source.command(sys.executable, "-c", send), check=True)
        socket.socket(type=socket.SOCK_DGRAM).sendto(b"router", (target.address, 9))
        return b"host" in listener.stdout.read()

with network.cut([(a, b)]):
    print(arrives(a, b), arrives(b, a))
print(arrives(a, b))
"""


def test_a_one_way_cut_drops_one_way_until_it_is_mended(namespaces):
    command = sandbox.sandboxed(sys.executable, "-c", CUT_AND_LISTEN)
    printed = execute(*command, env=sandbox.ENVIRONMENT | PYTHON_PATH).stdout
    assert printed.split() == ["False", "True", "True"]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("execution.checkpointing.mode=AT_LEAST_ONCE", r"row \d+ is in \S+ and again in"),
        ("restart-strategy.type=none", "the job is FAILED"),
    ],
)
def test_a_cluster_that_promises_less_fails_the_nemesis_test(
    namespaces, tmp_path, setting, complaint
):
    aligned_ledger = next(
        seed
        for seed, setup in ((seed, Setup.of_round(seed, 0)) for seed in range(1000))
        if (setup.job, setup.mode, setup.checkpoints_on_s3) == ("ledger", "aligned", False)
    )
    command = [sys.executable, "-m", "nemesis", "--faults", 5, "--seed", aligned_ledger]
    command += ["--ha", "none", "--only", "kill-taskmanager", "-D", setting]
    environment = os.environ | PYTHON_PATH | {"TMPDIR": str(tmp_path)}
    done = execute(*command, status=1, timeout=240, env=environment)
    assert re.search(complaint, done.stdout), done.stdout


def test_the_soak_names_what_grew():
    before = soak.Sample(250, {"taskmanager": soak.Usage(50_000, 20, 30)}, files=4)
    after = soak.Sample(500, {"taskmanager": soak.Usage(80_000, 21, 280)}, files=5)
    assert soak.growth(before, before._replace(jobs=500)) == []
    assert soak.growth(before, after) == [
        "files grew from 4 to 5",
        "taskmanager's memory_kb grew from 50000 to 80000",
        "taskmanager's descriptors grew from 30 to 280",
    ]


def test_a_short_soak_leaks_nothing():
    command = [sys.executable, "-m", "nemesis.soak", "--jobs", 24]
    printed = execute(*command, timeout=240, env=os.environ | PYTHON_PATH).stdout
    assert "From job 12 to job 24, nothing grew" in printed
