"""The manual's links, settings and commands are true of the programs."""

import os
import re

import pytest

from engines import Weir
from harness import ROOT, Rig, execute, only_savepoint, weir

PAGES = {
    ROOT / name: (ROOT / name).read_text()
    for name in execute("git", "ls-files", "*.md", cwd=ROOT).stdout.split()
}
ENDLESS = "operators: [{id: a, type: sequence-source, rate: 100}, {id: b, type: discard-sink}]"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [
        (page, (page.parent / path).resolve() if path else page, anchor)
        for page, text in PAGES.items()
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text)
    ]
    assert len(links) > 100
    broken = [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def blocks(start):
    found = [b for text in PAGES.values() for b in re.findall(r"```yaml\n(.*?)```", text, re.S)]
    return [block for block in found if re.search(start, block, re.MULTILINE)]


def test_every_configuration_is_accepted_without_a_warning(tmp_path):
    configurations = blocks(r"\A\w[\w-]*\.[\w.-]+:")
    assert len(configurations) >= 5
    for block in configurations:
        (tmp_path / "config.yaml").write_text(block)
        assert weir("config", "check", tmp_path).stderr == "", block


def test_every_whole_descriptor_is_planned(tmp_path):
    descriptors = [block for block in blocks("^operators:") if "libraries:" not in block]
    assert len(descriptors) >= 3
    for block in descriptors:
        (tmp_path / "job.yaml").write_text(block)
        weir("check", tmp_path / "job.yaml", cwd=ROOT)


def test_every_command_and_option_that_is_named_exists():
    pattern = r"(?:`|^ *|bin/)weir ((?:[a-z][a-z-]*)(?: [^`#\n]*)?)"
    lines = {line for text in PAGES.values() for line in re.findall(pattern, text, re.MULTILINE)}
    assert len(lines) > 40
    for line in lines:
        words = re.findall(r"[^\s\[\]\\|]+", line)
        assert words[0] in weir("--complete").stdout.split(), line
        known = weir("--complete", *words).stdout.split()
        options = [word for word in words if re.fullmatch(r"--?[a-zA-Z][\w-]*", word)]
        assert set(options) <= set(known), line


def commands(page, program):
    return re.findall(rf"^ *((?:build/bin/)?{program} .*)", PAGES[ROOT / page], re.MULTILINE)


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a directory with a job.yaml, against a cluster, with words replaced."""
    with Rig(tmp_path) as rig:
        (tmp_path / "job.yaml").write_text(ENDLESS)
        path = f"{os.path.dirname(Weir.program('weir'))}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "WEIR_CONF_DIR": str(rig.directory)}

        def run(line, replacements):
            for old, new in ({"localhost:8081": rig.address} | replacements).items():
                line = line.replace(old, str(new))
            return execute("bash", "-c", line, cwd=tmp_path, env=environment).stdout

        run.rig = rig
        yield run


def started(shell, printed):
    job = re.search(r"[0-9a-f]{32}", printed)[0]
    shell.rig.await_running(job)
    return job


def test_the_requests_of_the_rest_page_run(shell, tmp_path):
    submit, statistics, stop = commands("docs/rest.md", "curl")
    job = started(shell, shell(submit, {}))
    assert '"counts"' in shell(statistics, {"$JOB": job})
    shell(stop, {"$JOB": job, "/data/savepoints": tmp_path / "stopped"})
    shell.rig.await_finished(job)
    only_savepoint(tmp_path / "stopped")


def test_the_commands_of_the_snapshots_page_run(shell, tmp_path):
    take, stop, resume = commands("docs/snapshots.md", "weir")
    job = started(shell, shell("weir run -d job.yaml", {}))
    for name, line in {"taken": take, "stopped": stop}.items():
        shell(line, {"JOB_ID": job, "/mnt/savepoints": tmp_path / name})
        savepoint = only_savepoint(tmp_path / name)
    resumed = started(shell, shell(f"{resume} -d", {resume.split()[-1]: savepoint}))
    assert shell.rig.get(f"/jobs/{resumed}/checkpoints")["counts"]["restored"] == 1


def test_the_example_runs_as_its_page_says(shell, tmp_path):
    (line,) = commands("examples/README.md", "weir")
    shell(f"cd {ROOT} && {line}", {"build/bin/": "", "/tmp/hourly-delays": tmp_path / "out"})
    assert list((tmp_path / "out").glob("part-*"))
