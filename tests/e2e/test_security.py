"""TLS, tokens and secrets, with real daemons and clients."""

import http.client
import json
import os
import socket
import ssl
import sys
from pathlib import Path

import pytest

from browser import Browser
from engines import LOOPBACK, EngineError, Weir, free_ports
from harness import ROOT, Rig, built, execute, flags, said, weir

# Reserved for documentation, so no machine can listen on it.
ELSEWHERE = "192.0.2.1"
ROWS = 200_000
SHUFFLE = {
    "parallelism": 2,
    "operators": [
        {"id": "ids", "type": "sequence-source", "count": ROWS},
        {"id": "pad", "type": "select", "fields": {"id": "id", "pad": "REPEAT('x', 200)"}},
        {"id": "out", "type": "discard-sink", "key-by": ["id"], "checksum": "id"},
    ],
}
LIBRARY = "0" * 64


class Keys:
    """What `weir certificates` makes."""

    def __init__(self, directory):
        self.directory = directory
        lines = weir("certificates", directory, "--host", "weir.invalid").stdout.splitlines()
        self.config = dict(line.split(": ") for line in lines)
        self.token = (directory / "rest-token").read_text().strip()

    def context(self, trusted="rest-ca.pem", own=None):
        context = ssl.create_default_context(cafile=self.directory / trusted)
        context.check_hostname = trusted == "rest-ca.pem"
        if own:
            context.load_cert_chain(own)
        return context

    def as_pkcs12(self, name, password):
        pem, store = self.directory / f"{name}.pem", self.directory / f"{name}.p12"
        options = "-in", pem, "-out", store, "-passout", f"pass:{password}"
        execute("openssl", "pkcs12", "-export", *options)
        return store

    def fingerprint(self, name):
        printed = execute("openssl", "x509", "-noout", "-fingerprint", "-in", self.directory / name)
        return printed.stdout.strip().split("=")[1]


class SecureRig(Rig):
    def __init__(self, scratch, keys, config=None, taskmanagers=2):
        super().__init__(scratch, keys.config | (config or {}), taskmanagers)
        self.keys = keys

    def send(self, method, path, body=None, headers=None, anonymous=False):
        own = None if anonymous else self.keys.directory / "rest-client.pem"
        connection = http.client.HTTPSConnection(self.address, context=self.keys.context(own=own))
        connection.request(method, path, body, headers or {})
        return connection.getresponse()

    def request(self, method, path, body=None, media=""):
        response = self.send(method, path, body, {"Authorization": f"Bearer {self.keys.token}"})
        if response.status >= 300:
            raise EngineError(f"{method} {path}: HTTP {response.status}: {response.read()}")
        return json.load(response)

    def cli(self, *arguments, **options):
        return weir(*arguments, "--conf", self.conf_file, **options)

    def stranger(self, **settings):
        """The log of a TaskManager with those settings, once it has been turned away."""
        daemon = self.add_taskmanager()
        daemon.kill()
        self.await_taskmanagers(len(self.taskmanagers) - 1)
        daemon.command = [*daemon.command, *flags("-D", settings)]
        daemon.log.write_text("")
        daemon.start()
        self.wait("a complaint", lambda: "still trying" in daemon.log.read_text())
        assert self.get("/overview")["taskmanagers"] == len(self.taskmanagers) - 1
        daemon.stop()
        self.daemons.remove(daemon)
        return daemon.log.read_text()

    def await_taskmanagers(self, count):
        self.wait("TaskManagers", lambda: self.get("/overview")["taskmanagers"] == count)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="module")
def other_keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("other-keys"))


@pytest.fixture(scope="module")
def secure(tmp_path_factory, keys):
    ports = free_ports(3)
    reporter = {
        "metrics.reporter.p.factory.class": "PrometheusReporterFactory",
        "metrics.reporter.p.port": f"{ports[0]}-{ports[-1]}",
    }
    with SecureRig(tmp_path_factory.mktemp("secure"), keys, reporter) as rig:
        rig.metrics_port = ports[0]
        yield rig


def conf_file(directory, settings):
    path = directory / "flink-conf.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    return path


def refusal(program, directory, settings, status=2):
    ports = dict(zip(("rest.port", "jobmanager.rpc.port"), free_ports(2), strict=True))
    conf = conf_file(directory, ports | settings)
    return said(execute(Weir.program(f"weir-{program}"), "--conf", conf, status=status))


def run_shuffle(rig):
    descriptor = rig.scratch / "shuffle.json"
    descriptor.write_text(json.dumps(SHUFFLE))
    job = rig.cli("run", descriptor).stdout.split()[-1]
    assert rig.accumulators(job) == {"rows": ROWS, "checksum": sum(range(ROWS))}


def python_client(source, conf, status=0, **variables):
    env = {
        "PYTHONPATH": str(ROOT / "client/python/src"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PATH": f"{Path(Weir.program('weir')).parent}:{os.defpath}",
        "WEIR_CONF_DIR": str(conf.parent),
    }
    start = "import weir; env = weir.StreamExecutionEnvironment(); "
    return said(execute(sys.executable, "-c", start + source, env=env | variables, status=status))


COUNT_IN_PYTHON = "env.sequence(7).discard(); print(env.execute().accumulators['rows'])"


@pytest.mark.parametrize(
    ("program", "key"),
    [
        ("jobmanager", "rest.bind-address"),
        ("jobmanager", "jobmanager.bind-host"),
        ("taskmanager", "taskmanager.bind-host"),
    ],
)
def test_listening_beyond_loopback_takes_authentication(tmp_path, keys, program, key):
    refused = refusal(program, tmp_path, {key: ELSEWHERE})
    foretold = said(weir("config", "check", tmp_path / "flink-conf.yaml"))
    for text in refused, foretold:
        assert key in text and "security.allow-unauthenticated" in text
    for remedy in keys.config, {"security.allow-unauthenticated": "true"}:
        # It gets as far as binding.
        assert "Cannot assign" in refusal(program, tmp_path, {key: ELSEWHERE} | remedy, status=1)
        assert "beyond loopback" not in said(weir("config", "check", tmp_path / "flink-conf.yaml"))


def test_metrics_beyond_loopback_take_a_token(tmp_path):
    reporter = {
        "metrics.reporter.p.factory.class": "PrometheusReporterFactory",
        "metrics.reporter.p.bind-address": ELSEWHERE,
    }
    assert "security.metrics.token-file" in refusal("taskmanager", tmp_path, reporter)


def test_tls_that_cannot_be_had_stops_the_daemon(tmp_path, keys):
    internal, rest = "security.ssl.internal.keystore", "security.ssl.rest.keystore"
    (tmp_path / "java.jks").write_bytes(b"\xfe\xed\xfe\xed")
    locked = {internal: keys.as_pkcs12("internal", "right"), f"{internal}-password": "not-right"}
    for program, settings, complaint in [
        ("taskmanager", {internal: tmp_path / "absent"}, "No such file"),
        ("taskmanager", {internal: tmp_path / "java.jks"}, "keytool -importkeystore"),
        ("jobmanager", locked, "password is wrong"),
        ("jobmanager", {rest: keys.directory / "rest-ca.pem"}, "no private key"),
        ("jobmanager", {"security.ssl.protocol": "TLSv1"}, "neither TLSv1.2"),
        ("jobmanager", {"security.rest.token-file": os.devnull}, "16 to 4096"),
    ]:
        refused = refusal(program, tmp_path, keys.config | settings)
        foretold = said(weir("config", "check", tmp_path / "flink-conf.yaml"))
        for text in refused, foretold:
            assert complaint in text and next(iter(settings)) in text and "not-right" not in text
    assert "keystore" in refusal("taskmanager", tmp_path, {"security.ssl.enabled": "true"})


def test_certificates_are_private_and_never_overwritten(keys):
    modes = {path.name: path.stat().st_mode & 0o077 for path in keys.directory.glob("*[nm]")}
    assert len(modes) == 6 and {name for name, mode in modes.items() if mode} <= {"rest-ca.pem"}
    assert "exists" in said(weir("certificates", keys.directory, status=2))


def test_rows_cross_a_secured_cluster(secure):
    run_shuffle(secure)
    assert python_client(COUNT_IN_PYTHON, secure.conf_file) == "7\n"


def test_pkcs12_fingerprints_and_client_certificates(tmp_path, keys, other_keys):
    both = tmp_path / "both.pem"
    both.write_text("".join((k.directory / "internal.pem").read_text() for k in (keys, other_keys)))
    config = {
        "security.ssl.internal.keystore": keys.as_pkcs12("internal", "open sesame"),
        "security.ssl.internal.keystore-password": "open sesame",
        "security.ssl.internal.truststore": both,
        "security.ssl.internal.cert.fingerprint": keys.fingerprint("internal.pem"),
        "security.ssl.rest.authentication-enabled": "true",
        "security.ssl.algorithms": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    }
    with SecureRig(tmp_path, keys, config) as rig:
        run_shuffle(rig)
        assert python_client(COUNT_IN_PYTHON, rig.conf_file) == "7\n"
        with pytest.raises(OSError):
            rig.send("GET", "/", anonymous=True)
        context = keys.context(own=keys.directory / "rest-client.pem")
        with context.wrap_socket(connect(rig.config["rest.port"]), server_hostname=LOOPBACK) as tls:
            assert tls.cipher()[0] == "ECDHE-ECDSA-AES256-GCM-SHA384"
        # It is in the truststore, but has another fingerprint.
        rig.stranger(**{"security.ssl.internal.keystore": other_keys.directory / "internal.pem"})
        assert not is_heard(data_port(rig), keys, other_keys.directory / "internal.pem")


@pytest.mark.parametrize("prefix", ["security.ssl.internal", "security.ssl.rest", "security.ssl"])
def test_each_password_opens_its_store(tmp_path, keys, prefix):
    pem, locked = keys.directory / "internal.pem", tmp_path / "locked.pem"
    key = execute("openssl", "pkey", "-in", pem, "-aes256", "-passout", "pass:key-word").stdout
    locked.write_text(execute("openssl", "x509", "-in", pem).stdout + key)
    store = keys.as_pkcs12("internal", "store-word")
    common = {"enabled": "true", "truststore": store, "truststore-password": "store-word"}

    def complaints(settings):
        lines = [f"{prefix}.{name}: {value}\n" for name, value in settings.items()]
        lines += ["security.ssl.rest.authentication-enabled: true\n"] * ("rest" in prefix)
        (tmp_path / "flink-conf.yaml").write_text("".join(lines))
        return weir("config", "check", tmp_path).stderr

    for own in (
        {"keystore": store, "keystore-password": "store-word"},
        {"keystore": locked, "key-password": "key-word"},
    ):
        assert complaints(common | own) == ""
        for name in (name for name in common | own if name.endswith("password")):
            assert "password is wrong" in complaints(common | own | {name: "mistaken"})


def connect(port):
    return socket.create_connection((LOOPBACK, port), timeout=10)


def data_port(rig):
    return rig.get("/taskmanagers")["taskmanagers"][0]["dataPort"]


def is_heard(port, keys, own):
    """Whether the port completes the handshake, and then stays open."""
    context = keys.context("internal.pem", own)
    context.set_alpn_protocols(["h2"])
    try:
        with context.wrap_socket(connect(port)) as tls:
            tls.settimeout(1)
            return tls.recv(1) != b""
    except TimeoutError:
        return True
    except OSError:
        return False


def test_only_the_clusters_daemons_get_in(secure, keys, other_keys):
    for port in secure.config["jobmanager.rpc.port"], data_port(secure):
        assert is_heard(port, keys, keys.directory / "internal.pem")
        for own in None, other_keys.directory / "internal.pem", keys.directory / "rest.pem":
            assert not is_heard(port, keys, own)
    secure.stranger(**{"security.ssl.internal.enabled": "false"})
    # Nor does a TaskManager join a JobManager that it does not trust.
    distrust = {"security.ssl.internal.truststore": other_keys.directory / "internal.pem"}
    assert "certificate verify failed" in secure.stranger(**distrust)


def test_rest_and_metrics_ask_for_their_own_tokens(secure, keys):
    metrics_token = (keys.directory / "metrics-token").read_text().strip()
    for given in "", "Bearer", f"Bearer {keys.token[:-1]}", f"Bearer {metrics_token}", keys.token:
        for method, path in (
            ("GET", "/v1/jobs"),
            ("POST", "/jobs"),
            ("PUT", f"/libraries/{LIBRARY}"),
            ("GET", "/ui/../jobs"),
        ):
            assert secure.send(method, path, headers={"Authorization": given}).status == 401
    for token, status in (keys.token, 401), (metrics_token, 200):
        connection = http.client.HTTPConnection(LOOPBACK, secure.metrics_port)
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
        assert connection.getresponse().status == status


def test_clients_say_what_they_lack(secure, keys, other_keys, tmp_path):
    base = {"rest.port": secure.config["rest.port"], **keys.config}
    for change, complaint in [
        ({"security.rest.token-file": other_keys.directory / "rest-token"}, "WEIR_REST_TOKEN"),
        ({"security.ssl.rest.truststore": other_keys.directory / "rest-ca.pem"}, "no secure conn"),
        ({"security.ssl.rest.cert.fingerprint": "ab" * 32}, "no secure connection"),
        ({"security.ssl.rest.enabled": "false"}, "security.ssl.rest.enabled"),
    ]:
        conf = conf_file(tmp_path, base | change)
        assert complaint in said(weir("list", "--conf", conf, status=1))
        assert complaint in python_client(COUNT_IN_PYTHON, conf, status=1)
    conf = conf_file(tmp_path, {key: base[key] for key in base if "token" not in key})
    weir("list", "--conf", conf, env={"WEIR_REST_TOKEN": keys.token})
    assert python_client(COUNT_IN_PYTHON, conf, WEIR_REST_TOKEN=keys.token) == "7\n"


def test_a_token_file_may_come_from_windows(secure, keys, tmp_path):
    (tmp_path / "token").write_text(f"{keys.token}\r\n", encoding="utf-8-sig")
    own = {"rest.port": secure.config["rest.port"], "security.rest.token-file": tmp_path / "token"}
    conf = conf_file(tmp_path, keys.config | own)
    weir("list", "--conf", conf)
    assert python_client(COUNT_IN_PYTHON, conf) == "7\n"


def test_clients_check_the_name_and_never_fall_back_to_plain_http(tmp_path, keys):
    unnamed = {"rest.address": "127.0.0.2", "rest.bind-address": "127.0.0.2"}
    conf = conf_file(tmp_path, keys.config | unnamed | free_cluster_ports())
    env = os.environ | {"WEIR_CONF_DIR": str(tmp_path), "WEIR_RUN_DIR": str(tmp_path / "run")}
    try:
        assert "https://127.0.0.2" in weir("cluster", "start", env=env).stdout
        assert "1 of 1 slots" in weir("cluster", "status", env=env).stdout
        assert "no secure connection" in said(weir("list", env=env, status=1))
        assert "no secure connection" in python_client(COUNT_IN_PYTHON, conf, status=1)
        conf.write_text(conf.read_text() + "security.ssl.verify-hostname: false\n")
        weir("list", env=env)
        assert python_client(COUNT_IN_PYTHON, conf) == "7\n"
    finally:
        weir("cluster", "stop", env=env)
    with Rig(tmp_path, taskmanagers=0) as plain:
        assert "no secure connection" in said(plain.cli("list", env=env, status=1))
    (tmp_path / "shuffle.json").write_text(json.dumps(SHUFFLE))
    weir("run", "--local", tmp_path / "shuffle.json", env=env)


def free_cluster_ports():
    rest, control = free_ports(2)
    return {"rest.port": rest, "jobmanager.rpc.port": control, "taskmanager.numberOfTaskSlots": 1}


def test_the_web_ui_asks_for_the_token(secure, keys):
    with Browser() as page:
        # Chromium has no option for another authority.
        page.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
        page.get(f"https://{secure.address}/#/configuration")
        page.shows(".sign-in input").send_keys("not-the-token\n")
        page.shows(".outcome", "That token is wrong")
        page.shows(".sign-in input").send_keys(f"{keys.token}\n")
        page.shows("main", "security.rest.token-file")
        page.refresh()
        page.shows("main", "security.rest.token-file")
        assert [it for it in page.get_log("browser") if it["source"] != "network"] == []


def test_another_name_for_this_machine_is_refused(tmp_path):
    with Rig(tmp_path, {"rest.allowed-hosts": "*.proxy.invalid"}, taskmanagers=0) as rig:
        for headers, status in [
            ({"Host": "localhost:8081"}, 200),
            ({"Host": "[::1]:8081"}, 200),
            ({"Host": "weir.proxy.invalid"}, 200),
            ({"Host": "rebound.invalid", "Origin": "http://rebound.invalid"}, 403),
            ({"Host": "localhost.rebound.invalid"}, 403),
            ({"Origin": "http://other.invalid"}, 403),
            ({"Sec-Fetch-Site": "cross-site"}, 403),
        ]:
            connection = http.client.HTTPConnection(rig.address)
            connection.request("GET", "/jobmanager/config", headers=headers)
            assert connection.getresponse().status == status, headers


def test_an_upload_is_named_by_its_content_alone(tmp_path):
    with Rig(tmp_path, taskmanagers=0) as rig:
        for name in "..%2Fescaped", "../escaped", "escaped.so", LIBRARY:
            with pytest.raises(EngineError, match="HTTP 40[04]"):
                rig.request("PUT", f"/libraries/{name}", b"content")
        assert [path for path in rig.data.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("daemon", ["jobmanager", "taskmanager"])
def test_either_daemon_can_switch_job_libraries_off(tmp_path, daemon):
    library = built("lib/libbench_operators.so")
    descriptor = tmp_path / "job.json"
    descriptor.write_text(json.dumps(SHUFFLE | {"parallelism": 1, "libraries": [str(library)]}))
    with Rig(tmp_path, {"restart-strategy.type": "none"}, taskmanagers=1) as rig:
        chosen = rig.jobmanager if daemon == "jobmanager" else rig.taskmanagers[0]
        chosen.command = [*chosen.command, "-Dsecurity.job-libraries.enabled=false"]
        for each in rig.daemons:
            each.kill()
        for each in rig.daemons:
            each.start()
        rig.await_ready()
        override = "-Dsecurity.job-libraries.enabled=true"
        done = rig.cli("run", descriptor, override, status=2 if daemon == "jobmanager" else 1)
        assert "security.job-libraries.enabled is false" in said(done)


def test_secrets_are_hidden(tmp_path):
    secrets = {"s3.secret-key": "hush-cluster", "security.ssl.key-password": "hush-store"}
    config = secrets | {"my.database": f"db://me:hush-url@{LOOPBACK}:1", "log.level": "debug"}
    config["s3.access-key"] = "anyone"
    job = SHUFFLE | {"parallelism": 1, "config": {"my.password": "hush-job"}}
    with Rig(tmp_path, config, taskmanagers=1) as rig:
        submitted = rig.post("/jobs", job)
        rig.await_finished(submitted["jobid"])
        with pytest.raises(EngineError) as error:
            rig.get("/hush-cluster")
        seen = [
            submitted,
            str(error.value).partition("404")[2],
            rig.get("/jobmanager/config"),
            rig.get("/v1/jobmanager/config/"),
            rig.get(f"/jobs/{submitted['jobid']}/config"),
            said(weir("config", "check", rig.conf_file)),
            said(weir("config", "check", rig.conf_file, "--json")),
            *(daemon.log.read_text() for daemon in rig.daemons),
        ]
    assert [text for text in map(str, seen) if "hush" in text] == []
    assert "s3.secret-key" in str(seen[2])
