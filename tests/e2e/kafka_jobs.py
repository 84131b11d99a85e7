"""Jobs that read and write a test's Kafka broker."""

import json

from flows import Flow
from harness import same_bag

NUMBERS = {"format": "json", "schema": {"id": "BIGINT"}}


def dashed(options):
    return {name.replace("_", "-"): value for name, value in options.items()}


def source(kafka, topic, **options):
    place = {"type": "kafka-source", "bootstrap-servers": kafka.address, "topic": topic}
    return place | ({} if "format" in options else NUMBERS) | dashed(options)


def sink(kafka, topic, **options):
    place = {"type": "kafka-sink", "bootstrap-servers": kafka.address, "topic": topic}
    return place | {"format": "json"} | dashed(options)


def numbers(ids):
    return [json.dumps({"id": n}) for n in ids]


def ids(messages):
    return [json.loads(message.value)["id"] for message in messages]


def require_each_once_in_order(messages, count):
    same_bag("ids", ids(messages), range(count))
    by_key = {}
    for message, n in zip(messages, ids(messages), strict=True):
        assert by_key.get(message.key, -1) < n, f"{n} came after {by_key[message.key]}"
        by_key[message.key] = n


class KafkaFlow(Flow):
    def await_output(self, kafka, topic, count):
        self.wait(f"{count} messages", lambda: len(kafka.read(topic)) >= count)

    def await_more(self, kafka, topic):
        self.await_output(kafka, topic, len(kafka.read(topic)) + 1)
