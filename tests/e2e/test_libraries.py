"""Users' C++ libraries: built against an installed copy, shipped with a job, and run."""

import hashlib
import http.client
import json
import os
import re
import shutil

import pytest

from engines import EngineError
from harness import NO_RESTARTS, ROOT, Job, Rig, built, committed, execute, said, weir
from specimens import ROWS, SPECIMENS, require_tallied, tally


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    config = {"execution.checkpointing.interval": "100 ms", "task.cancellation.timeout": "2 s"}
    with Rig(tmp_path_factory.mktemp("libraries"), config, taskmanagers=4) as rig:
        yield rig


def one_row_into(directory, *operators):
    source = {"id": "ids", "type": "sequence-source", "count": 1}
    path = directory / "job.json"
    path.write_text(json.dumps({"libraries": [str(SPECIMENS)], "operators": [source, *operators]}))
    return path


def misbehaving(cluster, directory, how):
    operator = {"id": "culprit", "type": "misbehave", "options": {"how": how}}
    path = one_row_into(directory, operator, {"id": "out", "type": "discard-sink"})
    job = Job(cluster, path)
    job.params = {}
    return job


def patched(path, old, new):
    content = SPECIMENS.read_bytes()
    assert old in content and len(old) == len(new)
    path.write_bytes(content.replace(old, new))
    return path


def put(cluster, digest, body):
    connection = http.client.HTTPConnection(cluster.address)
    connection.request("PUT", f"/libraries/{digest}", body)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_the_fraud_example_builds_and_runs_from_an_installed_copy(tmp_path):
    execute("cmake", "--install", built(), "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "weir")
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()
    project = shutil.copytree(ROOT / "examples/fraud", tmp_path / "fraud")
    execute("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    execute("cmake", "--build", "build", cwd=project, timeout=300)

    assert execute(project / "build/fraud_test").stdout == "bob|900|12000\n"
    plain = {name: value for name, value in os.environ.items() if not name.endswith("_CONF_DIR")}
    run = execute(prefix / "bin/weir", "run", "--local", "fraud.yaml", cwd=project, env=plain)
    alerts = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    assert sorted(alerts, key=lambda alert: alert["at"]) == [
        {"account": "ann", "amount": 720, "at": "2025-03-01 09:00:30.000"},
        {"account": "dev", "amount": 505.25, "at": "2025-03-01 09:03:59.000"},
    ]


def test_a_large_library_reaches_a_taskmanager_that_joins_after_a_failure(tmp_path):
    library = tmp_path / "liblarge.so"
    library.write_bytes(SPECIMENS.read_bytes() + os.urandom(40 << 20))
    with Rig(tmp_path, {"execution.checkpointing.interval": "100 ms"}) as rig:
        job = tally(rig, tmp_path, library=library, rate=1000)
        job.start({"execution.checkpointing.unaligned.enabled": "true"})
        library.unlink()
        job.progress()
        job.crash(turn=1)
        job.progress()
        job.rescale(1)
        require_tallied(job)
        assert "fetched the library liblarge.so" in rig.taskmanagers[-1].log.read_text()
        assert not list(job.output.glob(".*"))
        assert not list((rig.data / "tmp").iterdir())


def test_a_new_build_runs_beside_the_old_one(tmp_path):
    library = shutil.copy(SPECIMENS, tmp_path / "libsame.so")
    with Rig(tmp_path, {"taskmanager.numberOfTaskSlots": 4}, taskmanagers=1) as rig:
        old = tally(rig, tmp_path / "old", library=library, rate=2000)
        old.start({})
        patched(library, b"build-one", b"build-two")
        new = tally(rig, tmp_path / "new", library=library)
        new.submit({})
        for job, build in ((new, "build-two"), (old, "build-one")):
            require_tallied(job)
            assert rig.accumulators(job.id) == {build: ROWS}
        (vertex,) = (v for v in new.vertices() if v["name"].startswith("tally"))
        path = f"/jobs/{new.id}/vertices/{vertex['id']}/subtasks/metrics?get=tally.tallied"
        assert rig.get(path)[0]["sum"] == ROWS


def test_state_moves_through_a_backend_of_ones_own_and_a_tuned_rocksdb(cluster, tmp_path):
    job = tally(cluster, tmp_path, rate=700)
    job.start({})
    job.progress()
    log = tmp_path / "stores"
    own = {"state.backend.type": "specimens.map", "specimens.log": log}
    job.start(own, "-s", job.savepoint(stop=True))
    job.progress()
    assert {"tally count", "tally counts"} < set(log.read_text().splitlines())

    tuned = {
        "state.backend.type": "rocksdb",
        "state.backend.rocksdb.db-options": "max_subcompactions=2",
        "state.backend.rocksdb.options-factory": "specimens.Tuning",
        "specimens.subcompactions": 5,
    }
    job.start(tuned, "-s", job.cancel(), "-p", 3)
    options = next((cluster.data / "tmp").rglob("OPTIONS-*[0-9]")).read_text()
    assert "max_subcompactions=5" in options
    require_tallied(job)

    for value, why in ((9, "options-factory: state needs"), (0, "subcompactions: expected a")):
        refused = cluster.cli(*job.arguments(tuned | {"specimens.subcompactions": value}), status=1)
        assert why in said(refused)


@pytest.mark.parametrize("name", ["type", "rocksdb.options-factory", "forst.options-factory"])
def test_a_factory_that_no_library_has_is_refused(cluster, tmp_path, name):
    key = f"state.backend.{name}"
    config = {"state.backend.type": name.split(".")[0], key: "com.example.Absent"}
    refused = cluster.cli(*tally(cluster, tmp_path).arguments(config), status=2)
    assert f"{key}: 'com.example.Absent' is in none of the job's libraries" in said(refused)


def test_a_function_that_emits_without_end_is_checkpointed_and_resumed(cluster, tmp_path):
    path = one_row_into(
        tmp_path,
        {"id": "fountain", "type": "fountain"},
        {"id": "slow", "type": "throttle", "per-row": "1 ms"},
        {"id": "out", "type": "lines", "options": {"directory": str(tmp_path / "out")}},
    )
    job = Job(cluster, path, {"output": tmp_path / "out"})
    job.params = {}
    unaligned = {"execution.checkpointing.unaligned.enabled": "true"}
    job.start(unaligned)
    job.progress()
    job.start(unaligned, "-s", job.cancel())
    job.progress()
    job.progress()
    job.cancel()
    ids = sorted(int(row[0]) for row in committed(job.output))
    assert ids == list(range(len(ids)))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("throw", "no such customer"),
        ("throw-int", "threw something that is not a std::exception"),
        ("misshape", "emitted a batch with 0 columns to a stream of (id BIGINT)"),
        ("overreport", "Process reported more rows than its slice has"),
        ("defer", "the flush failed"),
    ],
)
def test_a_fault_fails_the_job_with_the_operators_id(cluster, tmp_path, how, message):
    failed = cluster.cli(*misbehaving(cluster, tmp_path, how).arguments(NO_RESTARTS), status=1)
    assert f"operator 'culprit': {message}" in said(failed)
    assert all(daemon.process.poll() is None for daemon in cluster.daemons)


def test_an_exception_in_a_definition_names_its_place(cluster, tmp_path):
    refused = weir("check", misbehaving(cluster, tmp_path, "refuse").descriptor, status=2)
    assert "job.json:1: culprit: not with these options" in said(refused)


def test_check_shows_what_a_library_emits(cluster, tmp_path):
    shown = weir("check", tally(cluster, tmp_path).descriptor).stdout
    assert "offers tally.echoes (id BIGINT, n BIGINT)" in shown
    assert "reads tally.echoes" in shown


def test_what_cannot_be_loaded_is_refused_by_name(cluster, tmp_path):
    version = re.search(r'"(.*)"', built("generated/api/version.h").read_text())[1]
    other = "0.0-" + "0" * (len(version) - 4)
    whole = SPECIMENS.read_bytes()
    cases = {
        f"built for API version {other}, and this Weir has {version}": whole.replace(
            version.encode(), other.encode()
        ),
        "cut short or damaged": whole[:20_000],
        "not a shared object": b"",
        "has no WEIR_LIBRARY": whole.replace(b"Weir\0", b"Ware\0"),
    }
    library = tmp_path / "libodd.so"
    descriptor = tally(cluster, tmp_path).descriptor
    for why, content in cases.items():
        library.write_bytes(content)
        refused = weir("check", descriptor, "--param", f"library={library}", status=2)
        assert re.search(f"job.yaml:4: .*libodd.so: .*{why}", said(refused))

        digest = hashlib.sha256(content).hexdigest()
        assert put(cluster, digest, content) == (200, {"sha256": digest, "size": len(content)})
        with pytest.raises(EngineError, match=f"HTTP 400.*libodd.so: .*{why}"):
            cluster.post("/jobs", {"libraries": [{"name": "libodd.so", "sha256": digest}]})
    refused = weir("check", descriptor, "--param", f"library={tmp_path}/absent.so", status=2)
    assert "absent.so: No such file" in said(refused)


def test_an_upload_is_named_only_by_its_content(cluster):
    before = set(cluster.directory.rglob("*"))
    absent = "0" * 64
    assert put(cluster, absent, b"other")[0] == 400
    assert put(cluster, "..", b"other")[0] == 400
    assert put(cluster, "..%2Fescaped.so", b"other")[0] == 404
    for library, why in (
        ({"name": "a.so", "sha256": absent}, f"PUT it to /libraries/{absent}"),
        ({"name": "../a.so", "sha256": absent}, "without its directory"),
        (str(SPECIMENS), "takes no path here"),
    ):
        with pytest.raises(EngineError, match=f"HTTP 400.*{why}"):
            cluster.post("/jobs", {"libraries": [library]})
    assert set(cluster.directory.rglob("*")) <= before


def test_a_task_that_ignores_cancellation_ends_its_taskmanager(cluster, tmp_path):
    job = misbehaving(cluster, tmp_path, "hang")
    job.submit({})
    job.wait("the hang", lambda: cluster.accumulators(job.id).get("hanging"))
    (host,) = job.hosts()
    cluster.request("PATCH", f"/jobs/{job.id}?mode=cancel")
    assert host.process.wait(timeout=30) == 1
    assert re.search(r"culprit.* has not stopped 2 ?s after its cancel", host.log.read_text())
    host.restart()
    job.await_state("CANCELED")
