"""kafka-source against a real broker, and the settings that both connectors share."""

import json
import time
from types import SimpleNamespace

import pytest

from engines import LOOPBACK, free_ports
from flows import QUICK, describe, sequence
from harness import Rig, committed, said, same_bag, stamp, weir
from kafka_jobs import KafkaFlow, ids, numbers, sink, source
from watched import Watched

PRINT = {"type": "print-sink"}
TIMED = {"fields": {"time": "TO_TIMESTAMP_LTZ(id, 3)"}}
WINDOWS = (
    {"type": "select", "fields": {"k": "0"}},
    {"type": "window", "key-by": "k", "tumble": "1 s", "aggregates": {"n": "COUNT(*)"}},
)


def files(rig):
    return {"type": "file-sink", "path": str(rig.scratch / "out"), "format": "csv"}


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def printed_ids(done):
    return sorted(row["id"] for row in printed(done))


def test_late_partitions_are_read_from_their_start(tmp_path, kafka):
    given, topic = kafka.create(), kafka.create()
    kafka.write(given, 0, numbers([-1]))
    options = {"start": "latest", "monitor_interval": "200 ms", "group_id": given}
    with Rig(tmp_path, taskmanagers=3) as rig:
        job = KafkaFlow(rig, source(kafka, given, **options), sink(kafka, topic), parallelism=3)
        job.start(QUICK)
        job.wait("the first offset", lambda: kafka.offsets(given) == {0: 1})
        kafka.grow(given, 2)
        for partition in range(2):
            kafka.write(given, partition, numbers([partition]))
        job.await_output(kafka, topic, 2)
        savepoint = job.savepoint(stop=True)

        # One of these goes to a subtask that has never had a partition.
        kafka.grow(given, 4)
        for partition in range(4):
            kafka.write(given, partition, numbers([2 + partition]))
        job.start(QUICK, "-s", savepoint)
        job.await_output(kafka, topic, 6)
        job.savepoint(stop=True)
    assert sorted(ids(kafka.read(topic))) == list(range(6))


def test_each_partition_has_its_own_watermark(rig, kafka):
    topic, count = kafka.create(3), 60_000
    for partition, step in enumerate([1, 100, 5000]):  # The last races ahead in event time.
        kafka.write(topic, partition, numbers(range(0, count, step)))
    timed = source(kafka, topic, bounded=True, event_time={"field": "time"}, **TIMED)
    rows = printed(KafkaFlow(rig, timed, *WINDOWS, PRINT).run())
    assert len(rows) == 60 and sum(row["n"] for row in rows) == count + 600 + 12


def test_only_an_idle_timeout_lets_the_watermark_pass_an_empty_partition(rig, kafka):
    topic = kafka.create(3)
    kafka.write(topic, 0, numbers([0, 500, 1000]))

    def start(**more):
        timed = source(kafka, topic, group_id=topic, event_time={"field": "time", **more}, **TIMED)
        job = KafkaFlow(rig, timed, *WINDOWS, files(rig))
        job.start(QUICK)
        return job

    job = start()
    job.wait("the rows to be read", lambda: kafka.offsets(topic).get(0) == 3)
    job.await_checkpoints(3)
    assert not committed(job.output)
    job.cancel()
    job = start(**{"idle-timeout": "100 ms"})
    assert job.wait("a window", lambda: committed(job.output)) == [
        ["0", stamp(0), stamp(1000), "2"]
    ]


def test_a_partition_that_cannot_be_reached_is_not_idle(rig, kafka):
    topic, near = kafka.create(2), rig.scratch / "near.json"
    kafka.write(topic, 0, numbers([0, 10_000]))
    near.write_text("\n".join(numbers([1, 10_000])))
    timed = source(kafka, topic, event_time={"field": "time", "idle-timeout": "100 ms"}, **TIMED)
    other = {key: timed[key] for key in ("format", "schema", "fields", "event-time")}
    union = WINDOWS[0] | {"input": ["kafka-source", "file-source"]}
    other |= {"type": "file-source", "path": str(near)}
    job = KafkaFlow(rig, timed, other, union, WINDOWS[1], files(rig))
    with kafka.frozen():
        job.start(QUICK)
        job.await_checkpoints(4)
    assert job.wait("a window", lambda: committed(job.output))[0][-1] == "2"


def test_offsets_are_committed_after_checkpoints_and_lag_is_reported(tmp_path, kafka):
    topic, lag = kafka.create(2), "flink_taskmanager_job_task_operator_pendingRecords"
    for partition in range(2):
        kafka.write(topic, partition, numbers(range(partition, 1000, 2)))
    with Watched(tmp_path) as rig:
        job = KafkaFlow(rig, source(kafka, topic, group_id=topic, rate=20), files(rig))
        job.start({"execution.checkpointing.interval": "1 d"})
        job.wait("the lag to fall", lambda: 800 < sum(rig.values(lag)) < 990)
        assert not kafka.offsets(topic)
        job.savepoint(stop=True)
        read = [int(row[0]) for row in committed(job.output)]
        assert kafka.offsets(topic) == {p: sum(n % 2 == p for n in read) for p in range(2)}

        rest = source(kafka, topic, group_id=topic, start="committed")
        job = KafkaFlow(rig, rest, files(rig))
        job.start(QUICK)
        job.wait("the end", lambda: kafka.offsets(topic) == {0: 500, 1: 500})
        job.wait("no lag", lambda: rig.values(lag) and not any(rig.values(lag)))
        job.savepoint(stop=True)
        same_bag("ids", (int(row[0]) for row in committed(job.output)), range(1000))


def test_a_group_without_offsets_needs_a_reset(rig, kafka):
    topic = kafka.create()
    kafka.write(topic, 0, numbers([7]))
    new = source(kafka, topic, group_id=topic, start="committed", bounded=True)
    assert f"group {topic} has no offset" in said(KafkaFlow(rig, new, PRINT).run(status=1))
    reset = new | {"properties": {"auto.offset.reset": "earliest"}}
    assert printed_ids(KafkaFlow(rig, reset, PRINT).run()) == [7]


def test_expired_offsets_fail_the_job_unless_a_reset_is_chosen(rig, kafka):
    topic = kafka.create()
    kafka.write(topic, 0, numbers(range(10)))
    job = KafkaFlow(rig, source(kafka, topic, group_id=topic), PRINT)
    job.start(QUICK)
    job.wait("the rows to be read", lambda: kafka.offsets(topic) == {0: 10})
    savepoint = job.savepoint(stop=True)
    kafka.write(topic, 0, numbers(range(10, 30)))
    kafka.expire(topic, 0, before=20)
    complaint = said(job.run({}, "-s", savepoint, status=1))
    assert f"topic {topic}, partition 0, offset 10: the offset has expired" in complaint
    reset = source(kafka, topic, bounded=True, properties={"auto.offset.reset": "earliest"})
    assert printed_ids(KafkaFlow(rig, reset, PRINT).run({}, "-s", savepoint)) == list(range(20, 30))


def test_only_committed_messages_of_all_topics_are_read(rig, kafka):
    topic, other = kafka.create(), kafka.create(2)
    kafka.write(topic, 0, numbers([0]), "-X", f"transactional.id={topic}")
    kafka.write(other, 1, numbers([1]))
    job = KafkaFlow(rig, source(kafka, [topic, other], bounded=True), PRINT)
    with kafka.open_transaction(topic, topic):
        assert printed_ids(job.run()) == [0, 1]
    assert printed_ids(job.run()) == [0, 1]  # The topic now ends in aborted messages.


def test_a_message_is_one_row_or_one_error(rig, kafka):
    schema = {"id": "BIGINT", "text": "STRING"}
    formats = {
        "json": ['{\n "id": 1,\r\n "text": "a\\nb"\n}', '{"text": "a\nb"}', "{}\n{}", "{}"],
        "csv": ['1,"a\nb"', '2,"a', "3,a\n4,b", ","],
    }
    for name, values in formats.items():
        topic, copy, errors = kafka.create(), kafka.create(), kafka.create()
        kafka.write(topic, 0, values)
        kafka.write(topic, 0, ["tombstone:"], "-K", ":", "-Z")
        reading = source(kafka, topic, format=name, schema=schema, bounded=True)
        assert f"{topic}, offset 1: partition 0: " in said(
            KafkaFlow(rig, reading, PRINT).run(status=1)
        )
        rejects = sink(kafka, errors, id="rejects", input="kafka-source.errors")
        KafkaFlow(
            rig, reading | {"on-error": "skip"}, sink(kafka, copy, format=name), rejects
        ).run()
        assert [message.value for message in kafka.read(copy)] == {
            "json": ['{"id":1,"text":"a\\nb"}', '{"id":null,"text":null}'],
            "csv": [values[0], values[3]],
        }[name]
        bad = [json.loads(message.value) for message in kafka.read(errors)]
        assert [(row["origin"], row["position"]) for row in bad] == [(topic, 1), (topic, 2)]


def test_sasl_over_tls_works_and_no_password_gets_out(rig, kafka):
    topic, wrong = kafka.create(), "wrong-9c1e-word"
    secure = SimpleNamespace(address=kafka.secure_address)
    properties = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(kafka.certificate),
        "sasl.mechanism": "PLAIN",
        "sasl.username": kafka.user,
        "sasl.password": kafka.password,
        "debug": "security,conf",
    }

    def both(changes):
        reading = source(secure, topic, bounded=True, properties=properties | changes)
        writing = sink(secure, topic, properties=properties | changes)
        return KafkaFlow(rig, sequence(count=5), writing), KafkaFlow(rig, reading, PRINT)

    outputs = [job.run() for job in both({})]
    assert printed_ids(outputs[1]) == list(range(5))
    for job in both({"sasl.password": wrong}):
        outputs.append(job.run(status=1))
        assert "Invalid username or password" in said(outputs[-1])
    untrusting = both({"ssl.ca.location": "/etc/ssl/certs"})[1]
    assert "certificate verify failed" in said(untrusting.run(status=1))

    job = KafkaFlow(
        rig,
        source(secure, topic, properties=properties),
        sink(secure, kafka.create(), properties=properties),
    )
    job.start(QUICK)
    job.await_checkpoint()
    texts = [*map(said, outputs), said(weir("check", job.descriptor))]
    for entry in rig.get("/jobs/overview")["jobs"]:
        for route in "", "/config", "/plan", "/exceptions":
            texts.append(json.dumps(rig.get(f"/jobs/{entry['jid']}{route}")))
    job.cancel()
    stored = [path for path in rig.checkpoints.rglob("*") if path.is_file()]
    assert stored
    texts += [path.read_text("latin-1") for path in [*stored, *(d.log for d in rig.daemons)]]
    assert not [text for text in texts if kafka.password in text or wrong in text]


def test_a_new_job_fails_on_a_wrong_topic_or_address(rig, kafka):
    for operators in (source(kafka, "absent"), PRINT), (sequence(rate=1), sink(kafka, "absent")):
        assert "topic absent does not exist" in said(KafkaFlow(rig, *operators).run(status=1))
    nobody = SimpleNamespace(address=f"{LOOPBACK}:{free_ports(1)[0]}")
    impatient = source(nobody, "any", properties={"socket.connection.setup.timeout.ms": 1000})
    began = time.monotonic()
    complaint = said(KafkaFlow(rig, impatient, PRINT).run(status=1))
    assert f"no broker at {nobody.address}" in complaint and time.monotonic() - began > 1


@pytest.mark.parametrize(
    ("connector", "options", "complaint"),
    [
        (source, {"start": "committed"}, "needs a 'group-id'"),
        (source, {"topic": "a b"}, "a topic's name is"),
        (source, {"properties": {"enable.auto.commit": True}}, "after each checkpoint"),
        (source, {"properties": {"sasl.jaas.config": "hunter2"}}, "JAAS"),
        (source, {"properties": {"fetch.min.bytes": "many"}}, "fetch.min.bytes"),
        (sink, {"properties": {"acks": 1}}, "can lose rows"),
        (sink, {"properties": {"transactional.id": "mine"}}, "transactional-id-prefix"),
        (sink, {"key": "nothing"}, "nothing"),
        (sink, {"guarantee": "at-least-once", "progress_topic": "p"}, "no transactions"),
        (sink, {"buffer_size": "1 kb"}, "expected 1 mb"),
    ],
)
def test_bad_options_are_refused_by_line(tmp_path, connector, options, complaint):
    entry = connector(SimpleNamespace(address=f"{LOOPBACK}:1"), **{"topic": "t", **options})
    operators = (entry, PRINT) if connector is source else (sequence(), entry)
    text = said(weir("check", describe(tmp_path, *operators), status=2))
    assert complaint in text and "job.yaml:" in text and "hunter2" not in text
