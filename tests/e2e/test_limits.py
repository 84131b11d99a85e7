"""The limits of docs/limits.md: what is past one is refused by name, and what is within it works.

Every process runs under a cap on memory and on processor time, which the inputs here would pass
many times over if their cost were left unbounded, or grew with the square of their size.
"""

import functools
import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engines import EngineError, Weir
from harness import Rig, execute, said

MIB = 1 << 20
IDS = {"id": "ids", "type": "sequence-source", "count": 1}
SINK = {"id": "out", "type": "discard-sink"}


@functools.cache
def is_sanitized():
    program = Path(Weir.program("weir")).read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def capped(directory, *arguments, memory_mib=512, status=0):
    # A sanitizer reserves terabytes for its shadow memory.
    caps = [] if is_sanitized() else ["prlimit", f"--data={memory_mib * MIB}", "--cpu=30"]
    command = [*caps, Weir.program("weir"), *arguments]
    return said(execute(*command, status=status, cwd=directory, timeout=300))


def job(*operators, **settings):
    return json.dumps({**settings, "operators": operators}, separators=(",", ":"))


def check(directory, text, status=0):
    (directory / "job.yaml").write_text(text)
    return capped(directory, "check", "job.yaml", status=status)


def run(directory, *operators, status=0, memory_mib=1024):
    (directory / "job.yaml").write_text(job(*operators))
    return capped(directory, "run", "job.yaml", "--local", memory_mib=memory_mib, status=status)


def names(count, prefix="f"):
    return [f"{prefix}{i}" for i in range(count)]


def wide(count):
    schema = dict.fromkeys(names(count), "INT")
    return {"id": "wide", "type": "file-source", "path": "in", "format": "csv", "schema": schema}


def selects(count, **options):
    return [{"id": name, "type": "select", **options} for name in names(count, "s")]


def select(**fields):
    return {"id": "compute", "type": "select", "fields": fields}


def where(condition):
    return job(IDS, *selects(1, where=condition))


def aggregate(key_by, aggregates):
    return {"id": "totals", "type": "aggregate", "key-by": key_by, "aggregates": aggregates}


def file_source(path, form, **options):
    schema = {} if form == "text" else {"schema": {"a": "STRING"}}
    return {"id": "in", "type": "file-source", "path": path, "format": form, **schema, **options}


def doubling(first, line):
    return first + "".join(line.format(level, level - 1) for level in range(1, 30))


ALIASES = doubling("a0: &a0 {x: 1, y: 1}\n", "a{0}: &a{0} {{x: *a{1}, y: *a{1}}}\n")
TEXT = "CAST(id AS STRING)"
TOO_LARGE_JOBS = {
    "size": (lambda: "#" * (MIB + 1), "at most 1 MiB"),
    "aliases": (lambda: ALIASES, "more than 1024 KiB"),
    "values": (lambda: "a: [" + "1," * 500_000 + "]", "more than 1024 KiB"),
    "nested lists": (lambda: "[" * MIB, "nested more than 32"),
    "nested maps": (lambda: "{a: " * (MIB // 4), "nested more than 32"),
    "nested blocks": (lambda: "- " * (MIB // 2), "nested more than 32"),
    "parameters": (
        lambda: doubling("parameters:\n  p0: xx\n", "  p{0}: ${{p{1}}}${{p{1}}}\n"),
        "add at most 1024 KiB",
    ),
    "config keys": (
        lambda: job(IDS, config={"k" * 900: dict.fromkeys(names(30_000), 1)}),
        "at most 1000 keys",
    ),
    "config key": (lambda: job(IDS, config={"k" * 1001: 1}), "at most 1000 bytes"),
    "libraries": (lambda: job(IDS, libraries=names(33)), "at most 32 libraries"),
    "operators": (lambda: job(IDS, *selects(1000)), "at most 1000 operators"),
    "id": (lambda: job({**IDS, "id": "i" * 101}), "1 to 100 letters"),
    "parallelism": (lambda: job(IDS, parallelism=32769), "from 1 to 32768"),
    "above max-parallelism": (lambda: job(IDS, parallelism=721), "max-parallelism, 720"),
    "tasks": (
        lambda: job(IDS, *selects(999, chain=False), parallelism=101),
        "at most 100000 tasks",
    ),
    "channels": (
        lambda: job(
            *[{**IDS, "id": name} for name in names(50)],
            *selects(50, input=names(50), exchange="rebalance"),
            parallelism=41,
        ),
        "at most 100000 channels",
    ),
    "fields": (lambda: job(wide(4097)), "at most 4096 fields"),
    "computed fields": (
        lambda: job({**IDS, "fields": dict.fromkeys(names(30_000), "id")}),
        "at most 4096 fields",
    ),
    "added field": (
        lambda: job(wide(4096), aggregate("f0", {"n": "COUNT(*)"})),
        "at most 4096 fields",
    ),
    "fields in all": (lambda: job(wide(4096), *selects(999)), "at most 250000 fields in all"),
    "field name": (
        lambda: job(IDS, {"id": "e", "type": "explode", "series": 1, "as": "n" * 257}),
        "at most 256 bytes",
    ),
    "key": (
        lambda: job(wide(300), aggregate(names(257), {"n": "COUNT(*)"})),
        "at most 256 fields",
    ),
    "distinct counts": (
        lambda: job(IDS, aggregate("id", dict.fromkeys(names(257), "COUNT(DISTINCT id)"))),
        "at most 256 of COUNT(DISTINCT)",
    ),
    "path": (lambda: job(file_source("**/" * 100_000, "text")), "at most 4096 bytes"),
    "JSON path": (
        lambda: job(
            file_source("in", "json", schema={"a": {"type": "INT", "from": "." * 900_000}})
        ),
        "at most 100 keys",
    ),
    "expression depth": (lambda: where("(" * 200_000), "nested more than 200"),
    "expression length": (lambda: where("id IN (" + "1," * 400_000 + "1)"), "at most 256 KiB"),
    "regular expression": (
        lambda: where(f"REGEXP({TEXT}, '" + r"\pL" * 80_000 + "')"),
        "at most 32 KiB",
    ),
    "regular expressions": (
        lambda: where(" OR ".join([rf"REGEXP({TEXT}, '\pL{{99}}')"] * 5000)),
        "at most 32 MiB",
    ),
    "constants": (
        lambda: job(IDS, *selects(3, where=f"{TEXT} IN (" + "REPEAT('x',4096)," * 15_000 + "'')")),
        "at most 32 MiB",
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE_JOBS)
def test_a_job_past_a_limit_is_refused(tmp_path, name):
    text, message = TOO_LARGE_JOBS[name]
    complaint = check(tmp_path, text(), status=2)
    assert "job.yaml" in complaint
    assert message in complaint


def test_a_jobmanager_refuses_them_too_and_carries_on(tmp_path):
    with Rig(tmp_path, taskmanagers=1) as rig:

        def refuse(name):
            text, message = TOO_LARGE_JOBS[name]
            expected = "HTTP 4" if name == "size" else "(?s)HTTP 400.*" + re.escape(message)
            with pytest.raises(EngineError, match=expected):
                rig.request("POST", "/jobs", text().encode(), "application/yaml")

        with ThreadPoolExecutor(4) as clients:
            list(clients.map(refuse, [*TOO_LARGE_JOBS, *["nested lists"] * 4]))
        assert is_sanitized() or rig.jobmanager.memory_bytes("VmHWM") < 512 * MIB
        rig.await_finished(rig.request("POST", "/jobs", job(IDS, SINK).encode())["jobid"])


LARGEST_JOBS = {
    "operators": lambda: job(IDS, *selects(999, where="id > 0")),
    "tasks": lambda: job(IDS, *selects(999, exchange="rebalance"), parallelism=100),
    "parallelism": lambda: job(
        IDS, *selects(2, exchange="rebalance"), parallelism=32768, **{"max-parallelism": 32768}
    ),
    "unions": lambda: job(
        *[{**IDS, "id": name} for name in names(500)], *selects(60, input=names(500))
    ),
    "fields in all": lambda: job(wide(4096), *selects(61)),
    "projections": lambda: job(wide(4096), *selects(7, fields={n: n for n in names(4096)})),
    "aggregates": lambda: job(IDS, aggregate("id", dict.fromkeys(names(4095), "AVG(id)"))),
    "distinct counts": lambda: job(
        wide(256), aggregate(names(256), dict.fromkeys(names(256, "n"), "COUNT(DISTINCT f0)"))
    ),
    "expressions": lambda: job(wide(4096), *selects(3, where="1 IN (" + "f4095," * 43_000 + "1)")),
    "config keys": lambda: job(
        IDS, config=dict.fromkeys(names(1000, "state.backend.rocksdb.compaction.level.x"), 1)
    ),
    "search in a long constant": lambda: where(
        "'" + "a" * 170_000 + "' LIKE '%_" + "a" * 85_000 + "b'"
    ),
}


@pytest.mark.parametrize("name", LARGEST_JOBS)
def test_a_job_at_a_limit_is_planned(tmp_path, name):
    assert "Chain Source: " in check(tmp_path, LARGEST_JOBS[name]())


def test_a_long_name_draws_no_long_search_for_a_suggestion(tmp_path):
    text = job(IDS, parameters={"a" * 1000: 1}, name="${" + "a" * 999 + "b}")
    assert "Did you mean" not in check(tmp_path, text, status=2)


SETTINGS = "".join(f"{name}: 1\n" for name in names(100_000))
TOO_LARGE_CONF_FILES = {
    "size": ("flink-conf.yaml", "#" * (MIB + 1), "at most 1 MiB"),
    "lines": ("flink-conf.yaml", SETTINGS, "at most 10000 settings"),
    "skipped lines": ("flink-conf.yaml", "x\n" * 500_000, "at most 10000 settings"),
    "key": ("flink-conf.yaml", "k" * 1001 + ": 1", "at most 1000 bytes"),
    "settings": ("config.yaml", SETTINGS, "at most 10000 settings"),
    "list": ("config.yaml", "a: [" + "1," * 500_000 + "]", "at most 10000 settings"),
    "aliases": ("config.yaml", ALIASES, "at most 10000 settings"),
    "aliases of a list": (
        "config.yaml",
        "a: &a [" + "''," * 9000 + "]\n" + "".join(f"{name}: *a\n" for name in names(5000)),
        "at most 10000 settings",
    ),
    "alias in itself": ("config.yaml", "a: &a {b: *a}", "nested more than 32"),
    "nested lists": ("config.yaml", "[" * MIB, "nested more than 32"),
    "joined key": ("config.yaml", f"&k {'k' * 600}: {{*k : 1}}", "at most 1000 bytes"),
    "stray comma": ("config.yaml", ",", "not valid YAML"),
}


@pytest.mark.parametrize("name", TOO_LARGE_CONF_FILES)
def test_a_configuration_file_past_a_limit_is_refused(tmp_path, name):
    file, text, message = TOO_LARGE_CONF_FILES[name]
    (tmp_path / file).write_text(text)
    complaint = capped(tmp_path, "config", "check", file, status=2)
    assert file in complaint
    assert message in complaint


@pytest.mark.parametrize("file", ["flink-conf.yaml", "config.yaml"])
def test_a_configuration_file_at_its_limit_is_read(tmp_path, file):
    (tmp_path / file).write_text("".join(f"{name}: 1\n" for name in names(10_000)))
    assert "unknown key 'f9999'" in capped(tmp_path, "config", "check", file)


def test_a_file_without_end_is_refused(tmp_path):
    assert "at most 1 MiB" in capped(tmp_path, "check", "/dev/zero", status=2)
    assert "at most 1 MiB" in capped(tmp_path, "config", "check", "/dev/zero", status=2)


def write_gzip(path, start, filler, size_mib, end=b""):
    middle = gzip.compress(filler * (MIB // len(filler)))
    path.write_bytes(gzip.compress(start) + middle * size_mib + gzip.compress(end))


@pytest.mark.parametrize(
    ("form", "start", "filler"),
    [
        ("text", b"a\n", b"x"),
        ("json", b"{}\n", b"["),
        ("csv", b'a\n"', b"x\n"),
        ("csv", b"a\n", b","),
    ],
)
def test_a_row_of_four_gigabytes_in_a_small_gzip_file_is_refused(tmp_path, form, start, filler):
    write_gzip(tmp_path / "in.gz", start, filler, 4096)
    complaint = run(tmp_path, file_source("in.gz", form, **{"on-error": "skip"}), SINK, status=1)
    assert "in.gz, line 2: the row is longer than the limit of 64 MiB" in complaint


def printed(expression):
    return select(n=expression), {"id": "print", "type": "print-sink"}


@pytest.mark.parametrize(
    ("form", "start", "end"),
    [("text", b"", b"\nabc"), ("json", b'{"a":"', b'"}\n{"a":"abc"}'), ("csv", b"a\n", b"\nabc")],
)
def test_a_row_just_within_the_limit_is_read(tmp_path, form, start, end):
    write_gzip(tmp_path / "in.gz", start, b"x", 63, end)
    field = "line" if form == "text" else "a"
    operators = file_source("in.gz", form), *printed(f"CHAR_LENGTH({field})")
    output = run(tmp_path, *operators, memory_mib=1536 if form == "json" else 1024)
    assert f'{{"n":{63 * MIB}}}\n{{"n":3}}' in output


def test_a_value_among_millions_of_empty_cells_is_not_skipped(tmp_path):
    write_gzip(tmp_path / "in.gz", b"a\n", b",", 8, b"value,,\n")
    assert "this row has 524288 or more" in run(
        tmp_path, file_source("in.gz", "csv"), SINK, status=1
    )


def test_a_glob_with_many_double_stars_reads_each_file_once(tmp_path):
    deep = tmp_path.joinpath("in", *"d" * 25)
    deep.mkdir(parents=True)
    (deep / "a.txt").write_text("abc\n")
    output = run(tmp_path, file_source("in/" + "**/" * 25 + "*.txt", "text"), *printed("line"))
    assert output.count('{"n":"abc"}') == 1


BIG = f"REPEAT({TEXT}, {60 * MIB})"
LONG_TEXT = "a text would exceed the limit of 64 MiB"
LARGE_ROW = "what is computed for one row exceeds the limit of 256 MiB"
LIST = {"all": "LISTAGG(s, '" + "-" * 250_000 + "')"}
MANY_ROWS = {
    **IDS,
    "count": 20_000,
    "fields": {"k": "0", "s": "'x'", "t": "TO_TIMESTAMP_LTZ(0, 3)"},
    "event-time": {"field": "t"},
}
TOO_LARGE_ROWS = {
    "REPEAT": ([IDS, select(s="REPEAT('x', 1000000000)")], LONG_TEXT),
    "REPEAT in a source": ([{**IDS, "fields": {"s": f"REPEAT('xy', {2**62})"}}], LONG_TEXT),
    "LPAD": ([IDS, select(s="LPAD('', 1000000000, 'x')")], LONG_TEXT),
    "REPLACE": ([IDS, select(s=f"REPLACE({BIG}, '0', REPEAT('x', 1000))")], LONG_TEXT),
    "arguments": ([IDS, select(s=f"GREATEST({', '.join([BIG] * 100)})")], LARGE_ROW),
    "fields": ([IDS, select(**dict.fromkeys(names(100), BIG))], LARGE_ROW),
    "fields of a source": ([{**IDS, "fields": dict.fromkeys(names(100), BIG)}], LARGE_ROW),
    "one field many times": (
        [{**IDS, "fields": {"s": BIG}}, select(**dict.fromkeys(names(100), "s"))],
        LARGE_ROW,
    ),
    "aggregates": ([IDS, aggregate("id", dict.fromkeys(names(100), f"MAX({BIG})"))], LARGE_ROW),
    "LISTAGG": (
        [
            {**IDS, "count": 100, "fields": {"k": "0", "s": f"REPEAT('x', {20 * MIB})"}},
            aggregate("k", {"all": "LISTAGG(s)"}),
        ],
        LONG_TEXT,
    ),
    "LISTAGG in a window": (
        [MANY_ROWS, {**aggregate("k", LIST), "type": "window", "tumble": "1 h"}],
        LONG_TEXT,
    ),
    "key": (
        [IDS, select(s=BIG), aggregate("s", {"n": "COUNT(*)"})],
        "longer than the limit of 131071",
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE_ROWS)
def test_a_row_that_grows_past_a_limit_fails_the_job(tmp_path, name):
    operators, message = TOO_LARGE_ROWS[name]
    assert message in run(tmp_path, *operators, SINK, status=1)


def test_large_rows_after_many_small_ones_do_not_fail_together(tmp_path):
    """Slices have grown to thousands of rows by then, and these come to 2 GB."""
    source = {**IDS, "count": 101_000, "splits": 1}
    padded = select(s="REPEAT('x', IF(id < 100000, 0, 2000000))")
    lengths = {
        "id": "long",
        "type": "select",
        "where": "s <> ''",
        "fields": {"n": "CHAR_LENGTH(s)"},
    }
    output = run(tmp_path, source, padded, lengths, {"id": "print", "type": "print-sink"})
    assert output.count('{"n":2000000}') == 1000
