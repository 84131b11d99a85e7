"""The Debian package, unpacked in a directory of its own."""

import json
import os
import re

import pytest

from harness import ROOT, built, execute


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    execute("cpack", "--config", built("CPackConfig.cmake"), "-B", directory, timeout=300)
    (path,) = directory.glob("weir_*.deb")
    return path


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    execute("dpkg-deb", "--extract", package, directory)
    return directory


def on_path(root):
    return os.environ | {"PATH": f"{root}/usr/bin:{os.environ['PATH']}"}


def test_it_names_its_libraries_and_keeps_the_users_configuration(package):
    depends = execute("dpkg-deb", "--field", package, "Depends").stdout
    for library in "librocksdb", "libgrpc++", "librdkafka", "libzookeeper", "libssl":
        assert library in depends
    assert "-dev" not in depends
    kept = execute("dpkg-deb", "--info", package, "conffiles").stdout
    assert kept == "/etc/weir/flink-conf.yaml\n"


def test_the_programs_have_its_version_and_read_its_configuration(package, root):
    version = execute("dpkg-deb", "--field", package, "Version").stdout
    for program in "weir", "weir-jobmanager", "weir-taskmanager":
        assert execute(root / "usr/bin" / program, "--version").stdout == f"{program} {version}"
    checked = execute(root / "usr/bin/weir", "config", "check", "--json")
    assert json.loads(checked.stdout)["effective"]["taskmanager.numberOfTaskSlots"] == 2
    assert (root / "usr/lib/cmake/Weir/WeirConfig.cmake").exists()
    assert (root / "usr/include/weir/api/operator.h").exists()


def test_its_manual_has_what_it_points_to(root):
    manual = root / "usr/share/weir"
    assert (manual / "deploy/prometheus/alerts.yml").exists()
    assert (manual / "deploy/grafana/weir.json").exists()
    links = [
        page.parent / target
        for page in manual.rglob("*.md")
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_the_readmes_job_runs_from_it(root, tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    done = execute(root / "usr/bin/weir", "run", job, "--local", cwd=root / "usr/share/weir")
    rows = [json.loads(line) for line in done.stdout.splitlines()[1:]]
    assert {row["origin"] for row in rows} == {"EWR", "JFK", "LGA"}
    assert max(row["worst"] for row in rows) == 1301


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("weir ch", ["check", "checkpoint", "checkpoints"]),
        ("weir state v", ["verify"]),
        ("weir run job.yaml --cl", ["--claimMode"]),
    ],
)
def test_shells_complete_commands_and_options(root, line, offered):
    bash = f"""source {root}/usr/share/bash-completion/completions/weir
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _weir; echo "${{COMPREPLY[@]}}" """
    assert sorted(execute("bash", "-c", bash, env=on_path(root)).stdout.split()) == offered
    fish = f"source {root}/usr/share/fish/vendor_completions.d/weir.fish; complete -C '{line}'"
    found = execute("fish", "--no-config", "-c", fish, env=on_path(root), cwd=root).stdout
    assert sorted(found.split()) == offered


@pytest.mark.parametrize("daemon", ["jobmanager", "taskmanager"])
def test_systemd_accepts_the_unit_and_finds_it_well_confined(root, tmp_path, daemon):
    name = f"weir-{daemon}.service"
    text = (root / "lib/systemd/system" / name).read_text()
    (tmp_path / name).write_text(text.replace("=/usr/bin/", f"={root}/usr/bin/"))
    assert execute("systemd-analyze", "verify", tmp_path / name).stderr == ""
    # Its exposure is at most 2.0 of 10.
    execute("systemd-analyze", "security", "--offline=true", "--threshold=20", tmp_path / name)
