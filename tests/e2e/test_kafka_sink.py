"""What a reader of kafka-sink's topic sees, whatever befalls the job or the broker."""

import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from flows import QUICK, sequence
from harness import ROOT, Rig, execute, said, same_bag
from kafka_jobs import KafkaFlow, ids, numbers, require_each_once_in_order, sink, source
from ledger import UNALIGNED

PROGRESS = "weir-sink-progress"
BY_SPLIT = {"key": "id % 6"}


def snapshot_with_unwritten_rows(rig, kafka, topic):
    """Returns a job's retained checkpoint, taken while the broker was away."""
    job = KafkaFlow(rig, sequence(rate=1000), sink(kafka, topic, **BY_SPLIT))
    job.start(QUICK)
    job.await_more(kafka, topic)
    with kafka.frozen():
        job.await_checkpoints(4)
        for daemon in rig.taskmanagers:
            daemon.kill()
        snapshot = job.cancel()
    for daemon in rig.taskmanagers:
        daemon.start()
    rig.await_ready()
    return snapshot


@pytest.mark.parametrize("guarantee", ["exactly-once", "at-least-once"])
def test_kills_and_rescales_lose_nothing(tmp_path, kafka, guarantee):
    count, given, topic = 60_000, kafka.create(6), kafka.create(3)
    for partition in range(6):
        kafka.write(given, partition, numbers(range(partition, count, 6)))
    operators = (
        {"type": "select", "fields": {"id": "id", "k": "id % 6"}},
        {"type": "aggregate", "key-by": "k", "aggregates": {"seen": "COUNT(*)"}},
        sink(kafka, topic, key="k", guarantee=guarantee),
    )
    with Rig(tmp_path, taskmanagers=3) as rig:
        job = KafkaFlow(rig, source(kafka, given, bounded=True, rate=1000), *operators)
        job.start(QUICK | UNALIGNED)
        steps = (job.crash, 0), (job.rescale, 3), (job.crash, 2), (job.rescale, 1)
        for disturb, argument in steps if guarantee == "exactly-once" else steps[:2]:
            job.await_checkpoint()
            job.await_more(kafka, topic)
            disturb(argument)
        kafka.write(given, 0, numbers([-1]))  # Past the end that the job began with.
        rest = KafkaFlow(rig, source(kafka, given, bounded=True), *operators)
        rest.run(UNALIGNED, "-s", job.cancel())
    messages = kafka.read(topic)
    assert all(row["seen"] == row["id"] // 6 + 1 for row in (json.loads(m.value) for m in messages))
    if guarantee == "exactly-once":
        require_each_once_in_order(messages, count)
    else:
        assert set(ids(messages)) == set(range(count))


def test_a_killed_broker_holds_no_checkpoint_back_and_loses_nothing(rig, kafka):
    count, first, second, third = 20_000, kafka.create(3), kafka.create(3), kafka.create()
    brief = {"transaction.timeout.ms": 1000}  # So that the outage outlasts it.
    job = KafkaFlow(
        rig,
        sequence(count=count, rate=2000),
        sink(kafka, first, **BY_SPLIT, properties=brief),
        sink(kafka, third, id="loose", input="sequence-source", guarantee="at-least-once"),
        source(kafka, first),
        sink(kafka, second, id="copy", **BY_SPLIT, properties=brief),
    )
    job.start(QUICK)
    job.await_more(kafka, second)
    kafka.kill()
    try:
        job.await_checkpoints(8)
    finally:
        kafka.start()
    job.await_output(kafka, second, count)
    job.savepoint(stop=True)
    require_each_once_in_order(kafka.read(first), count)
    require_each_once_in_order(kafka.read(second), count)
    assert set(ids(kafka.read(third))) == set(range(count))
    assert job.stats()["counts"]["restored"] == 0


def test_a_snapshot_is_written_once_however_often_it_is_restored(rig, kafka):
    count, topic = 30_000, kafka.create(2)
    snapshot = snapshot_with_unwritten_rows(rig, kafka, topic)
    before = len(kafka.read(topic))
    assert kafka.config(PROGRESS, "cleanup.policy") == "compact"

    # Two jobs fight over its rows, so slowly that each has time to fence the other.
    slow = sink(kafka, topic, properties={"batch.num.messages": 1, "max.in.flight": 1})
    writers = [KafkaFlow(rig, sequence(count=0), slow, parallelism=1) for _ in range(2)]
    for job in writers:
        job.submit(QUICK, "-s", snapshot)
    for job in writers:
        job.await_state("FINISHED")
    held = ids(kafka.read(topic))
    assert len(set(held)) == len(held) > before

    # Each restore goes on from the snapshot, and no earlier progress makes it skip rows.
    for _ in range(2):
        KafkaFlow(rig, sequence(count=count), sink(kafka, topic, **BY_SPLIT)).run(
            {}, "-s", snapshot
        )
    later = set(range(count)) - set(held)
    same_bag("ids", ids(kafka.read(topic)), [*held, *later, *later])


def test_a_rescale_writes_restored_rows_before_new_ones(tmp_path, kafka):
    count, topic = 30_000, kafka.create(2)
    with Rig(tmp_path, taskmanagers=3) as rig:
        snapshot = snapshot_with_unwritten_rows(rig, kafka, topic)
        # Tiny batches make the restored rows slow, so the new subtask would overtake them.
        slow = sink(kafka, topic, **BY_SPLIT, properties={"batch.num.messages": 20})
        KafkaFlow(rig, sequence(count=count), slow, parallelism=3).run({}, "-s", snapshot)
    require_each_once_in_order(kafka.read(topic), count)


def test_progress_is_found_behind_a_strangers_open_transaction(rig, kafka):
    topic, progress = kafka.create(), kafka.create()
    operators = sequence(count=1000), sink(kafka, topic, progress_topic=progress)
    first = KafkaFlow(rig, operators[0] | {"rate": 100}, operators[1])
    first.start({"execution.checkpointing.interval": "1 d"})
    time.sleep(0.3)
    rig.cli("checkpoint", first.id)
    first.await_output(kafka, topic, 1)
    with kafka.open_transaction(progress, "stranger"):
        before = len(kafka.read(topic))
        time.sleep(0.3)
        rig.cli("checkpoint", first.id)
        first.await_output(kafka, topic, before + 1)
        second = KafkaFlow(rig, *operators)
        second.start(QUICK, "-s", first.cancel())
        time.sleep(1.5)  # Long enough to write again, had it taken what it can see for all.
    second.await_state("FINISHED")
    same_bag("ids", ids(kafka.read(topic)), range(1000))


def test_a_zombie_repeats_nothing(tmp_path, kafka):
    count, topic = 30_000, kafka.create(2)
    with Rig(tmp_path, {"heartbeat.timeout": "2 s"}) as rig:
        operators = sequence(count=count, rate=5000), sink(kafka, topic, **BY_SPLIT)
        job = KafkaFlow(rig, *operators, parallelism=1)
        job.start(QUICK)
        job.await_more(kafka, topic)
        zombie = job.hosts()[0].process
        with kafka.frozen():
            job.await_checkpoints(3)
            zombie.send_signal(signal.SIGSTOP)
        job.await_restore(None)
        job.await_more(kafka, topic)
        zombie.send_signal(signal.SIGCONT)
        job.await_state("FINISHED")
    require_each_once_in_order(kafka.read(topic), count)


def test_a_full_buffer_stops_rows_but_no_unaligned_checkpoint(rig, kafka):
    topic = kafka.create()
    operators = sequence(rate=100_000), sink(kafka, topic, buffer_size="1 mb")
    job = KafkaFlow(rig, *operators, parallelism=1)
    with kafka.frozen():
        job.start(QUICK | UNALIGNED)
        job.await_checkpoints(10)
        assert 1 << 20 <= job.latest()["state_size"] < 1.5 * (1 << 20)
    job.await_more(kafka, topic)
    job.savepoint(stop=True)
    written = ids(kafka.read(topic))
    assert len(set(written)) == len(written)


def test_a_stop_writes_all_that_its_savepoint_holds(rig, kafka):
    topic = kafka.create()
    job = KafkaFlow(rig, sequence(rate=20_000), sink(kafka, topic))
    job.start({"execution.checkpointing.interval": "1 d"})
    time.sleep(0.5)
    assert not kafka.read(topic, "read_uncommitted")
    savepoint = job.savepoint(stop=True)
    written = kafka.read(topic)
    KafkaFlow(rig, sequence(count=0), sink(kafka, topic)).run({}, "-s", savepoint)
    assert written and kafka.read(topic) == written


@pytest.mark.parametrize("crash", [False, True])
def test_a_stop_waits_for_a_broker_that_is_away(rig, kafka, crash):
    topic = kafka.create()
    job = KafkaFlow(rig, sequence(rate=2000), sink(kafka, topic), parallelism=1)
    job.start(QUICK)
    job.await_more(kafka, topic)
    with ThreadPoolExecutor() as pool, kafka.frozen():
        job.await_checkpoints(2)
        host = job.hosts()[0]
        stop = pool.submit(job.savepoint, stop=True)
        job.wait("the savepoint", lambda: job.latest("savepoint"))
        if crash:
            host.kill()
            host.start()
        # Longer than a sink that is closing waits.
        assert not wait([stop], timeout=2 if crash else 11).done
    written = kafka.read(topic)
    assert len(set(ids(written))) == len(written)
    KafkaFlow(rig, sequence(count=0), sink(kafka, topic)).run({}, "-s", stop.result())
    assert kafka.read(topic) == written


def test_a_stop_fails_if_kafka_refuses_a_row(rig, kafka):
    large = {"type": "select", "fields": {"text": "REPEAT('x', 2000000)"}}
    job = KafkaFlow(rig, sequence(rate=10), large, sink(kafka, kafka.create()), parallelism=1)
    job.start({"execution.checkpointing.interval": "1 d", "restart-strategy.type": "none"})
    time.sleep(0.5)
    complaint = said(rig.cli("stop", job.id, "-p", rig.scratch / "stopped", status=1))
    assert "before its sinks had committed" in complaint


def test_keys_go_where_javas_producer_puts_them(rig, kafka):
    topic, twin = kafka.create(5), kafka.create(5)
    KafkaFlow(rig, sequence(count=50), sink(kafka, topic, key="id", format="text")).run()
    lines = [f"{n}:{n}" for n in range(50)]
    kafka.write(twin, -1, lines, "-K", ":", "-X", "partitioner=murmur2_random")
    same_bag("messages", kafka.read(topic), kafka.read(twin))


def test_a_message_that_is_too_large_fails_the_job(rig, kafka):
    topic = kafka.create()
    large = {"type": "select", "fields": {"text": "REPEAT('x', 2000000)"}}
    complaint = said(KafkaFlow(rig, sequence(count=1), large, sink(kafka, topic)).run(status=1))
    assert f"topic {topic}" in complaint and "message.max.bytes" in complaint


def test_the_python_example_keeps_totals(rig, kafka, monkeypatch):
    orders, totals = kafka.create(2), kafka.create(2)
    for partition, customer in enumerate(["ann", "bob"]):
        rows = (
            {"order_id": n, "customer": customer, "amount": 10, "status": ["paid", "new"][n % 2]}
            for n in range(100)
        )
        kafka.write(orders, partition, map(json.dumps, rows))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "client/python/src"))
    options = "--input", orders, "--output", totals, "-p", 2, "--bounded", "-m", rig.address
    example = ROOT / "examples/kafka_to_kafka.py"
    execute(sys.executable, example, "--bootstrap-servers", kafka.address, *options)
    seen = [(m.key, json.loads(m.value)["total"]) for m in kafka.read(totals)]
    same_bag("totals", seen, [(name, 10 * n) for name in ("ann", "bob") for n in range(1, 51)])
    assert kafka.offsets("order-totals") == {0: 100, 1: 100}
