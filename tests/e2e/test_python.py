"""The Python client, as pip installs it outside the checkout, on a real cluster."""

import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from engines import LOOPBACK, Weir, free_ports
from harness import NO_RESTARTS, ROOT, Rig, committed, committed_json, execute, same_bag, weir
from proxy import Proxy, Reply
from specimens import SPECIMENS

CLIENT = ROOT / "client/python"
# As a PyFlink program has them.
PYFLINK_LINES = """
from weir import Configuration, StreamExecutionEnvironment
config = Configuration()
config.set_string('state.backend.type', 'hashmap')
env = StreamExecutionEnvironment.get_execution_environment(config)
env.enable_checkpointing(1000)
env.get_checkpoint_config().enable_unaligned_checkpoints()
env.enable_changelog_statebackend(True)
"""


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    directory = tmp_path_factory.mktemp("venv")
    execute(sys.executable, "-m", "venv", directory, timeout=180)
    execute(directory / "bin/pip", "install", CLIENT, "flit_core>=3.8,<4", timeout=180)
    return directory


@pytest.fixture(scope="module")
def api(venv):
    """The installed package, which needs nothing else and so can be imported here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(venv.glob("lib/*/site-packages")))
        module = importlib.import_module("weir")
    assert Path(module.__file__).is_relative_to(venv)
    return module


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    config = {"taskmanager.numberOfTaskSlots": 2, "execution.checkpointing.interval": "100 ms"}
    with Rig(tmp_path_factory.mktemp("python"), config) as rig:
        yield rig


@pytest.fixture
def new_env(api, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Not the daemons' directory.
    host, port = cluster.address.split(":")

    def make(settings=None):
        config = api.Configuration({"rest.address": host, "rest.port": port, **(settings or {})})
        return api.StreamExecutionEnvironment.get_execution_environment(config).set_parallelism(2)

    yield make
    # A test that fails must not keep the others' slots.
    for job in cluster.get("/jobs/overview")["jobs"]:
        if not api.JobStatus(job["state"]).is_terminal_state():
            cluster.cancel(job["jid"])


@pytest.fixture
def shell(cluster, tmp_path):
    """For a program that finds the cluster as the weir command does."""
    path = f"{Path(Weir.program('weir')).parent}:{os.defpath}"
    return {"cwd": tmp_path, "env": {"WEIR_CONF_DIR": str(cluster.directory), "PATH": path}}


def test_it_installs_from_a_wheel_and_a_git_url_too(venv, tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(CLIENT, repository / "client/python")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Add the client"]):
        execute(*git, *words, cwd=repository)
    url = f"git+{repository.as_uri()}#subdirectory=client/python"
    pip = venv / "bin/pip"
    execute(pip, "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, url)
    (wheel,) = tmp_path.glob("*.whl")
    execute(pip, "install", "--no-index", "--target", tmp_path / "site", wheel)
    names = lambda package: {path.name for path in package.glob("*.*")}  # noqa: E731
    assert names(tmp_path / "site/weir") == names(CLIENT / "src/weir") > {"py.typed"}
    assert f"VERSION {wheel.name.split('-')[1]} " in (ROOT / "CMakeLists.txt").read_text()


def test_pyflinks_lines_work_unchanged(venv, cluster, shell):
    program = PYFLINK_LINES + "env.sequence(50_000).key_by('id').deduplicate().print()\n"
    program += "print(env.execute().get_job_id())"
    *rows, job = execute(venv / "bin/python", "-c", program, **shell).stdout.splitlines()
    assert sorted(json.loads(row)["id"] for row in rows) == list(range(50_000))
    config = cluster.get(f"/jobs/{job}/checkpoints/config")
    assert config["state_backend"] == "HashMapStateBackend" and config["interval"] == 1000
    assert config["unaligned_checkpoints"] and config["state_changelog_enabled"]


def test_an_interrupt_cancels_a_job_that_prints(venv, cluster, shell):
    program = "import weir; env = weir.StreamExecutionEnvironment()\n"
    # Under a shell's `&`, Python inherits SIGINT as ignored.
    program += "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    program += "env.sequence(rate=100).print(); env.execute('interrupted')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([venv / "bin/python", "-c", program], **pipes, **shell) as process:
        assert b'"id"' in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    states = {job["name"]: job["state"] for job in cluster.get("/jobs/overview")["jobs"]}
    assert states["interrupted"] == "CANCELED"


def test_the_manuals_program_runs(venv, shell, tmp_path):
    program = (ROOT / "docs/python.md").read_text().split("```python\n")[1].split("```")[0]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    execute(venv / "bin/python", "-c", program, **shell)
    assert len(committed(tmp_path / "out")) > 1000


def test_a_job_is_watched_rescaled_stopped_and_restored(api, new_env, cluster, tmp_path):
    def counting(rate):
        env = new_env()
        keyed = env.sequence(20_000, splits=5, rate=rate, fields={"k": "id % 5"}).key_by("k")
        counts = keyed.aggregate({"n": "COUNT(*)"}).uid("counts")
        counts.select("id", "n").write_files("out", "csv")
        counts.discard("n")
        return env

    job = counting(500).execute_async("counting").wait_until_running(60)
    assert job.status() == api.JobStatus.RUNNING
    with pytest.raises(TimeoutError):
        job.wait(0.05)
    cluster.wait("some rows", lambda: job.accumulators().get("rows"))
    taken = job.checkpoint(full=True)
    statistics = job.checkpoints()
    (checkpoint,) = (entry for entry in statistics.history if entry.id == taken)
    assert checkpoint.status == "COMPLETED" and checkpoint.state_bytes > 0
    assert checkpoint.path.endswith(f"chk-{taken}") and statistics.latest_completed.id >= taken

    savepoint = job.savepoint("savepoints", format="native")
    assert str(tmp_path / "savepoints") in savepoint
    assert job.checkpoints().latest_savepoint.path == savepoint
    with pytest.raises(api.RequestError, match="directory"):
        job.savepoint()
    job.rescale(3)
    assert {it["parallelism"] for it in cluster.get(f"/jobs/{job.job_id}")["vertices"]} == {3}
    stopped = new_env().get_job(job.job_id).stop("savepoints")
    assert job.status() == api.JobStatus.FINISHED

    stateless = new_env().restore_from(stopped)
    stateless.sequence(1).uid("other").discard().uid("nothing")
    with pytest.raises(api.InvalidJobError, match="cannot restore"):
        stateless.execute()
    stateless.restore_from(stopped, allow_non_restored_state=True).execute()

    relative = os.path.relpath(stopped.removeprefix("file:"))
    resumed = counting(None).restore_from(relative).execute_async()
    totals = {"rows": 20_000, "checksum": 5 * sum(range(4001))}
    assert resumed.wait(60).get_all_accumulator_results() == totals
    assert resumed.checkpoints().restored_from == stopped
    expected = ([str(n), str(n // 5 + 1)] for n in range(20_000))
    same_bag("counts", map(tuple, committed(tmp_path / "out")), map(tuple, expected))


def test_checkpoint_and_rocksdb_settings_take_effect(api, new_env, cluster, tmp_path):
    class Tuning(api.RocksDBOptionsFactory):
        def create_db_options(self):
            return {"max_subcompactions": 3}

        def create_column_options(self):
            return {"block_based_table_factory": {"block_size": 12_345}}

    env = new_env().enable_checkpointing(timedelta(hours=1))
    backend = api.EmbeddedRocksDBStateBackend(True).set_rocksdb_options(Tuning())
    backend.set_predefined_options(api.PredefinedOptions.SPINNING_DISK_OPTIMIZED)
    env.set_state_backend(backend.set_db_storage_paths(str(tmp_path / "db")))
    config = env.get_checkpoint_config().enable_unaligned_checkpoints()
    config.set_aligned_checkpoint_timeout(api.Duration.of_seconds(30))
    config.set_checkpoint_timeout(90_000).set_min_pause_between_checkpoints(0)
    config.set_max_concurrent_checkpoints(2).set_tolerable_checkpoint_failure_number(4)
    config.set_checkpoint_storage_dir("checkpoints")
    retention = api.ExternalizedCheckpointRetention.DELETE_ON_CANCELLATION
    config.set_externalized_checkpoint_retention(retention)
    assert config.get_externalized_checkpoint_retention() == retention
    assert (env.get_checkpoint_interval(), config.get_checkpoint_timeout()) == (3_600_000, 90_000)
    env.sequence(rate=100).key_by("id").deduplicate().discard()
    job = env.execute_async()
    assert (tmp_path / f"checkpoints/{job.job_id}/chk-{job.checkpoint()}").is_dir()

    expected = {
        "state_backend": "EmbeddedRocksDBStateBackend",
        "interval": 3_600_000,
        "aligned_checkpoint_timeout": 30_000,
        "timeout": 90_000,
        "max_concurrent": 2,
        "tolerable_failed_checkpoints": 4,
        "externalization": {"enabled": True, "delete_on_cancellation": True},
    }
    actual = cluster.get(f"/jobs/{job.job_id}/checkpoints/config")
    assert {key: actual[key] for key in expected} == expected
    options = max((tmp_path / "db").rglob("OPTIONS-*[0-9]"), key=lambda it: it.name).read_text()
    assert "max_subcompactions=3" in options and "block_size=12345" in options
    assert "level_compaction_dynamic_level_bytes=true" in options
    job.cancel()
    with pytest.raises(api.JobExecutionError, match="was cancelled"):
        job.wait()


def test_a_library_travels_with_the_job(api, new_env, cluster, tmp_path):
    shutil.copy(SPECIMENS, tmp_path)

    def tallying(subcompactions):
        env = new_env({"specimens.subcompactions": subcompactions}).add_libraries("libspecimens.so")
        backend = api.EmbeddedRocksDBStateBackend().set_rocksdb_options("specimens.Tuning")
        fields = {"k": "id % 7", "at": "TO_TIMESTAMP_LTZ(id, 3)"}
        numbers = env.set_state_backend(backend).from_source(
            "numbers", options={"count": 700}, fields=fields, event_time=api.EventTime("at")
        )
        tally = numbers.key_by("k").process("tally", {"id": "BIGINT", "n": "BIGINT"})
        tally.sink_to("lines", {"directory": tmp_path / "out"})
        tally.side_output("echoes").discard()
        return env

    assert tallying(5).execute().get_accumulator_result("rows") == 700
    expected = [(str(n), str(n // 7 + 1)) for n in range(700)]
    same_bag("the tally", map(tuple, committed(tmp_path / "out")), expected)
    with pytest.raises(api.JobExecutionError, match="subcompactions: expected"):
        tallying(0).execute()
    with pytest.raises(api.InvalidJobError, match="gone.so: No such file"):
        tallying(5).add_libraries("gone.so").execute()


def test_both_clients_give_up_on_a_library_that_is_never_kept(api, new_env, cluster):
    job = {"libraries": [str(SPECIMENS)], "operators": [{"id": "ids", "type": "sequence-source"}]}
    job["operators"].append({"id": "out", "type": "discard-sink"})
    Path("job.json").write_text(json.dumps(job))

    def forgetful(method, target):
        if method == "GET" and target.startswith("/libraries/"):
            return Reply(404, b'{"errors": ["no such library"]}')
        return Reply(400, b'{"errors": ["never uploaded"]}') if method == "POST" else None

    with Proxy(cluster.config["rest.port"], plan=forgetful) as proxy:
        env = new_env({"rest.port": proxy.port}).add_libraries(SPECIMENS)
        env.from_source("numbers", options={"count": 1}).discard()
        with pytest.raises(api.InvalidJobError, match="never uploaded"):
            env.execute()
        assert proxy.requests["POST"] == 3
        refusal = weir("run", "job.json", "-m", f"{LOOPBACK}:{proxy.port}", status=2)
        assert "never uploaded" in refusal.stderr
        assert proxy.requests["POST"] == 6


def test_every_operator_gives_its_rows(api, new_env, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.csv").write_text("ms;the words\n1000;a b\n2000;a\noops;c\n61000;b\n")
    (tmp_path / "in/2.csv").write_text("ms;the words\n62000;-\n")
    (tmp_path / "names.json").write_text('{"is": {"code": "a"}, "name": "Ann"}\n')
    env = new_env()
    schema = {"at": api.Column("TIMESTAMP", "ms", "epoch-millis"), "the words": "STRING"}
    time = api.EventTime("at", timedelta(seconds=1), idle_timeout="1 min", max_drift="1 h")
    options = {"delimiter": ";", "null_literal": "-", "on_error": "skip", "event_time": time}
    lines = env.read_files("in", "csv", schema, **options)
    words = lines.select("the words").explode_split("`the words`", " ", "w").select("w")
    names_schema = {"code": api.Column("STRING", "is.code"), "name": "STRING"}
    names = env.read_files("names.json", "json", names_schema, split_size="1 mb")
    keyed, count = words.key_by("w"), {"n": "COUNT(*)"}
    minutes = keyed.tumble("1 min").aggregate(count)
    streams = {
        "errors": lines.errors().select("position"),
        "tumble": minutes.select("w", "n"),
        "late": minutes.late(),
        "hop": keyed.hop("2 min", "1 min").aggregate(count).select("w", "n"),
        "session": keyed.session(5000).aggregate(count).select("w", "n"),
        "clock": keyed.tumble("36500 d", time="processing").aggregate(count).select("w", "n"),
        "running": keyed.aggregate(count, ttl="1 h"),
        "firsts": keyed.deduplicate(ttl=api.Duration.of_hours(1)),
        "pairs": keyed.interval_join(keyed, ("1 ms", "5 s")),
        "named": words.broadcast_join(names, {"w": "code"}).select("w", "table_name"),
        "union": words.filter("w = 'a'").union(words.explode_series(1, "i").select("w")),
        "copied": words.filter("w = 'b'").broadcast().throttle(0).set_parallelism(3),
        "moved": words.rebalance().throttle(0).rescale().throttle(0).forward().throttle(0),
    }
    for name, stream in streams.items():
        stream.write_files(name, "csv").start_new_chain()
    env.execute()
    assert {name: sorted(map(",".join, committed(tmp_path / name))) for name in streams} == {
        "errors": ["4"],
        "tumble": ["a,2", "b,1", "b,1"],
        "late": [],
        "hop": ["a,2", "a,2", "b,1", "b,1", "b,2"],
        "session": ["a,2", "b,1", "b,1"],
        "clock": ["a,2", "b,2"],
        "running": ["a,1", "a,2", "b,1", "b,2"],
        "firsts": ["a", "b"],
        "pairs": ["a,a"],
        "named": ["a,Ann", "a,Ann", "b,", "b,"],
        "union": ["a"] * 4 + ["b"] * 2,
        "copied": ["b"] * 6,
        "moved": ["a", "a", "b", "b"],
    }


def test_text_stays_text(new_env, tmp_path):
    text = '${x} $${y} "q" \\n \t\x01\x7f\x85\u2028 é 🌊 # a: {b}'
    env = new_env()
    env.sequence(1).select(**{text: f"'{text}'"}).write_files("${out}", "json")
    env.execute(text)
    assert committed_json(tmp_path / "${out}") == [{text: text}]


def test_mistakes_are_named_by_their_line_of_python(api, new_env):
    env = new_env()
    source = env.sequence(10)
    source.filter("idd > 1").discard()
    line = sys._getframe().f_lineno - 1
    with pytest.raises(api.InvalidJobError, match=rf"test_python.py:{line}: where: .*'idd'"):
        env.execute()
    with pytest.raises(TypeError, match="no Python functions"):
        source.filter(lambda row: row)
    with pytest.raises(api.InvalidJobError, match="another environment"):
        source.union(new_env().sequence(1)).discard()
    with pytest.raises(api.InvalidJobError, match="before union, key_by"):
        source.key_by("id").uid("lost")
    with pytest.raises(TypeError, match="not a duration"):
        env.enable_checkpointing(0.5)

    env = new_env(NO_RESTARTS | {"state.backend.typo": "rocksdb"})
    env.sequence(10).select(q="1 / id").uid("ratio").discard()
    with (
        pytest.warns(api.WeirWarning, match="state.backend.typo"),
        pytest.raises(api.JobExecutionError, match="'ratio'.*division by zero"),
    ):
        env.execute()
    with pytest.raises(api.InvalidJobError, match="^execution.checkpointing.interval"):
        env.configure(api.Configuration({"execution.checkpointing.interval": "soon"})).execute()
    with pytest.raises(api.RequestError, match="0" * 32):
        env.get_job("0" * 32).status()
    with pytest.raises(api.UnreachableError, match="weir cluster start"):
        new_env({"rest.port": free_ports(1)[0]}).get_job("0" * 32).status()


def test_an_edit_never_gives_an_operator_anothers_id(new_env):
    def ids(*sizes):
        env = new_env()
        keyed = env.sequence().key_by("id")
        for size in sizes:
            keyed.tumble(size, time="processing").aggregate({"n": "COUNT(*)"})
        return [entry["id"] for entry in json.loads(env.to_descriptor())["operators"]]

    assert ids("1 h") == ["sequence-source", "window"]
    assert ids("1 s", "1 h", "1 d")[2:] == ids("1 h", "1 d")[1:]
    assert len(set(ids("1 h", "1 h"))) == 3


def test_the_descriptor_runs_from_the_command_line(new_env, tmp_path):
    env = new_env()
    env.sequence(3).write_files("out", "json")
    (tmp_path / "job.json").write_text(env.to_descriptor())
    weir("run", tmp_path / "job.json", "--local", cwd=tmp_path.parent)
    assert sorted(row["id"] for row in committed_json(tmp_path / "out")) == [0, 1, 2]


def test_a_monitored_directory_is_followed_until_a_drain(api, new_env, cluster, tmp_path):
    (tmp_path / "in").mkdir()
    env = new_env().set_parallelism(1)
    schema = {"k": "INT", "at": api.Column("TIMESTAMP", pattern="epoch-seconds")}
    rows = env.read_files(
        "in", "csv", schema, monitor_interval="20 ms", event_time=api.EventTime("at")
    )
    windows = rows.key_by("k").tumble("1 min").aggregate({"n": "COUNT(*)"})
    windows.select("n").write_files("counts", "csv")
    windows.late().select("k").write_files("late", "csv")
    job = env.execute_async()
    for name, content, awaited in (("1", "1,5\n1,6\n1,70\n", "counts"), ("2", "9,7\n", "late")):
        (tmp_path / name).write_text("k,at\n" + content)
        (tmp_path / name).rename(tmp_path / "in" / name)
        cluster.wait(awaited, lambda awaited=awaited: committed(tmp_path / awaited))
    job.stop("savepoints", drain=True)
    assert sorted(committed(tmp_path / "counts")) == [["1"], ["2"]]
    assert committed(tmp_path / "late") == [["9"]]


def test_settings_read_back_as_they_were_set(api):
    config = api.Configuration().set_integer("a", 3).set_boolean("b", True).set_float("c", 0.5)
    assert config.to_dict() == {"a": "3", "b": "true", "c": "0.5"}
    assert (config.get_integer("a", 0), config.get_boolean("b", False)) == (3, True)
    assert (config.get_float("c", 0), config.get_string("d", None)) == (0.5, None)
    assert "hunter2" not in repr(config.set_string("s3.secret-key", "hunter2"))
    for text, millis in {"PT1M30.5S": 90_500, "2 h": 7_200_000, "15": 15, "-1s": -1000}.items():
        assert api.Duration.of(text).to_millis() == millis
        assert api.Duration.of(str(api.Duration.of_millis(millis))).to_millis() == millis
