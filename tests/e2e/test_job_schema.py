"""docs/job.schema.json against the planner, which lists what it knows when it refuses a key."""

import copy
import json
import re
import subprocess

import jsonschema
import pytest
import yaml

from engines import Weir
from harness import ROOT, execute, said
from specimens import SPECIMENS

SCHEMA = json.loads((ROOT / "docs/job.schema.json").read_text())
DEFINITIONS = SCHEMA["definitions"]
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
NONSENSE = "zzzzzzzzzzzz"

TIME = {"field": "at", "max-out-of-orderness": "1 s"}
FIELDS = {"at": "TO_TIMESTAMP_LTZ(id, 3)", "k": "id % 7"}
SOURCE = {"fields": FIELDS, "event-time": TIME, "on-error": "skip"}
TEXT = {"format": "json", "schema": {"id": {"type": "BIGINT", "from": "a.b"}}}
BROKER = {"bootstrap-servers": "broker.invalid:9092", "topic": "orders"}
KEYED = {"key-by": ["id"]}
COUNT = KEYED | {"aggregates": {"n": "COUNT(*)"}}
SIDES = {"left": {"input": "first", **KEYED}, "right": {"input": "first", **KEYED}}
EXAMPLES = {
    "sequence-source": SOURCE,
    "file-source": SOURCE | TEXT | {"path": "in"},
    "kafka-source": SOURCE | TEXT | BROKER | {"start": "earliest"},
    "select": {"exchange": "rescale"},
    "explode": {"series": 3, "as": "n"},
    "throttle": {"per-row": "1 ms"},
    "aggregate": COUNT,
    "window": COUNT | {"hop": {"size": "1 h", "slide": "PT1M"}, "time": "event"},
    "deduplicate": KEYED,
    "interval-join": SIDES | {"between": ["-1 h", 0]},
    "broadcast-join": {"table": "first", "match": {"id": "id"}},
    "file-sink": {"path": "out", "format": "csv"},
    "kafka-sink": BROKER | {"format": "json", "guarantee": "at-least-once"},
    "print-sink": {},
    "discard-sink": {},
}
# What the planner reads itself, and so no operator lists.
WIRING = SIDES | KEYED | {"input": "first", "table": "first", "exchange": "rebalance"}
WIRING |= {"parallelism": 2, "chain": False}


def job_with(kind, options):
    first = {"id": "first", "type": "sequence-source", **SOURCE}
    job = {"operators": [first, {"id": "it", "type": kind, **options}]}
    return json.loads(json.dumps(job))


@pytest.fixture
def refusal(tmp_path):
    """What `weir check` has against a job, if anything."""

    def check(job):
        (tmp_path / "job.json").write_text(json.dumps(job))
        command = [Weir.program("weir"), "check", tmp_path / "job.json"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 2), said(done)
        return done.stderr if done.returncode else None

    return check


def listed(message, after="Known:"):
    found = re.search(rf"{after} (.*?)(?:\.$|, not ')", message, re.MULTILINE)
    return set(found[1].split(", ")) if found else set()


def variant(schema, keyword):
    """The part of a schema that has the keyword, behind any references and alternatives."""
    if "$ref" in schema:
        return variant(DEFINITIONS[schema["$ref"].rpartition("/")[2]], keyword)
    if keyword in schema:
        return schema
    parts = (variant(part, keyword) for part in schema.get("anyOf", schema.get("allOf", [])))
    return next(filter(None, parts), None)


def compare(refusal, job, value, schema, unlisted=()):
    """Spoils `value`, a map in `job`, in each way that makes the planner list its choices."""
    closed = variant(schema, "properties")
    if closed:
        value[NONSENSE] = "1"
        message = refusal(job)
        assert "unknown key" in message and not VALIDATOR.is_valid(job)
        assert listed(message) == set(closed["properties"]) - set(unlisted)
        del value[NONSENSE]
    for key, entry in list(value.items()):
        if key in unlisted:
            continue
        part = closed["properties"][key] if closed else variant(schema, "type")
        part = part if closed else part["additionalProperties"]
        if isinstance(entry, dict):
            compare(refusal, job, entry, part)
        elif (choices := variant(part, "enum")) and key != "type":
            value[key] = NONSENSE
            assert listed(refusal(job), "one of") == set(choices["enum"])
            assert not VALIDATOR.is_valid(job)
            value[key] = entry


def test_it_has_the_planners_types_and_top_level_keys(refusal):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    unknown = job_with(NONSENSE, {})
    assert listed(refusal(unknown)) == set(DEFINITIONS["built-in-type"]["enum"]) == set(EXAMPLES)
    assert not VALIDATOR.is_valid(unknown)
    job = job_with("select", {})
    compare(refusal, job, job, SCHEMA)
    exchanges = listed(refusal(job_with("select", {"exchange": NONSENSE})), "one of")
    assert exchanges == set(variant(DEFINITIONS["exchange"], "enum")["enum"])
    for name in variant(DEFINITIONS["field-type"], "enum")["enum"]:
        options = {"path": "in", "format": "csv", "schema": {"x": name}}
        assert refusal(job_with("file-source", options)) is None


@pytest.mark.parametrize("kind", EXAMPLES)
def test_it_agrees_with_the_planner_on_each_key(refusal, kind):
    job = job_with(kind, EXAMPLES[kind])
    assert refusal(job) is None
    VALIDATOR.validate(job)
    entry = job["operators"][1]
    compare(refusal, job, entry, DEFINITIONS[kind], ["id", "type", *WIRING])
    for key in entry:
        without = copy.deepcopy(job)
        del without["operators"][1][key]
        if key not in ("schema", "fields"):  # Other keys' values decide whether these are needed.
            assert VALIDATOR.is_valid(without) == (refusal(without) is None), f"without {key}"
    for key, value in WIRING.items():
        wired = job_with(kind, {**EXAMPLES[kind], key: value})
        if key != "key-by" or "exchange" not in entry:
            assert VALIDATOR.is_valid(wired) == (refusal(wired) is None), f"with {key}"


def test_it_takes_a_librarys_types(refusal):
    keys = set()
    for kind, options in {
        "numbers": {"options": {"count": 1}, **SOURCE},
        "tally": {"schema": {"id": "BIGINT", "n": "BIGINT"}, "key-by": ["k"]},
    }.items():
        job = job_with(kind, options) | {"libraries": [str(SPECIMENS)]}
        assert refusal(job) is None
        VALIDATOR.validate(job)
        job["operators"][1][NONSENSE] = "1"
        assert not VALIDATOR.is_valid(job)
        keys |= listed(refusal(job))
    assert keys == set(DEFINITIONS["library-type"]["properties"]) - {"id", "type", *WIRING}


def test_every_descriptor_in_the_repository_is_valid():
    names = execute("git", "ls-files", "*.yaml", "docs/*.md", "README.md", cwd=ROOT).stdout
    checked = 0
    for name in names.splitlines():
        text = (ROOT / name).read_text()
        is_page = name.endswith(".md")
        for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL) if is_page else [text]:
            if re.search(r"^operators:", block, re.MULTILINE):
                job = yaml.safe_load(block)
            elif re.match(r"- \{?id:", block):
                job = {"libraries": ["any.so"], "operators": yaml.safe_load(block)}
            else:
                continue
            error = jsonschema.exceptions.best_match(VALIDATOR.iter_errors(job))
            assert error is None, f"{name}: {error}"
            checked += 1
    assert checked > 30
