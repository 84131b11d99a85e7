"""How Weir finds S3 and proves who it is. MinIO judges each signature."""

import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest

from engines import LOOPBACK
from harness import flags, said, weir
from prerequisites import serve
from proxy import Cut, Proxy, Reply
from servers import Minio

ADMITTED = "it does not exist"
ROLE = "arn:aws:iam::123456789012:role/weir"
TOKEN = "header.claims+/=.signature"


def look(port, config=None, host=LOOPBACK, **environment):
    """Asks for a snapshot that is not there. The endpoint is always one on loopback."""
    environment = os.environ | {"AWS_ENDPOINT_URL": f"http://{host}:{port}"} | environment
    arguments = "state", "inspect", "s3://weir/none", *flags("-D", config or {})
    return said(weir(*arguments, env=environment, status=1))


def keys(secret=Minio.secret_key):
    return {"AWS_ACCESS_KEY_ID": Minio.access_key, "AWS_SECRET_ACCESS_KEY": secret}


def temporary_keys(minio):
    form = b"Action=AssumeRole&Version=2011-06-15"
    answer = ElementTree.fromstring(minio.request("POST", "/", body=form, service="sts"))
    names = "AccessKeyId", "SecretAccessKey", "SessionToken"
    return {name: answer.findtext(f".//{{*}}{name}") for name in names}


class Sts(BaseHTTPRequestHandler):
    """Trades TOKEN for temporary keys that MinIO issued."""

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.forms.append(form)
        if form["WebIdentityToken"] == TOKEN:
            expiry = (datetime.now(UTC) + self.server.lifetime).isoformat()
            status, fields = 200, self.server.keys | {"Expiration": expiry}
        else:
            message = f"Cannot read {form['WebIdentityToken']}"
            status, fields = 400, {"Code": "InvalidIdentityToken", "Message": message}
        body = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(f"<Response><Result>{body}</Result></Response>".encode())


@pytest.fixture
def sts(minio, tmp_path):
    with HTTPServer((LOOPBACK, 0), Sts) as server:
        server.forms, server.keys, server.lifetime = [], temporary_keys(minio), timedelta(hours=1)
        server.token = tmp_path / "token"
        server.token.write_text(TOKEN + "\n")
        server.environment = {
            "AWS_ENDPOINT_URL_STS": f"http://{LOOPBACK}:{server.server_port}",
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(server.token),
            "AWS_ROLE_ARN": ROLE,
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_without_credentials_nobody_is_asked(minio):
    with Proxy(minio.port) as proxy:
        assert "there are no credentials" in look(proxy.port)
        assert proxy.connections == 0


@pytest.mark.parametrize("host", ["localhost", LOOPBACK, "127.1"])
def test_loopback_is_never_reached_through_a_proxy(minio, host):
    with Proxy(minio.port) as proxy:
        through = {"http_proxy": f"http://{LOOPBACK}:{proxy.port}", "no_proxy": ""}
        assert ADMITTED in look(minio.port, host=host, **keys(), **through)
        assert proxy.connections == 0


def test_keys_come_from_the_configuration_before_the_environment(minio):
    assert ADMITTED in look(minio.port, **keys())
    assert "SignatureDoesNotMatch" in look(minio.port, **keys("wrong"))
    hadoop = {"fs.s3a.access.key": minio.access_key, "fs.s3a.secret.key": minio.secret_key}
    assert ADMITTED in look(minio.port, hadoop, **keys("wrong"))
    assert "control character" in look(minio.port, **keys(), AWS_SESSION_TOKEN="a\r\nHost: b")


def test_a_profile_of_the_credentials_file_is_read(minio, tmp_path):
    granted, file = temporary_keys(minio), tmp_path / "credentials"
    file.write_text(
        f"\ufeff[default]\r\naws_access_key_id = {minio.access_key}\r\naws_secret_access_key=no\r\n"
        f"[ci]\n# aws_access_key_id = old\naws_access_key_id={granted['AccessKeyId']}\n"
        f"aws_secret_access_key = {granted['SecretAccessKey']}\n"
        f"aws_session_token = {granted['SessionToken']}"
    )
    named = {"AWS_SHARED_CREDENTIALS_FILE": str(file)}
    assert ADMITTED in look(minio.port, **named, AWS_PROFILE="ci")
    assert "SignatureDoesNotMatch" in look(minio.port, **named)
    assert f"[other] in {file}" in look(minio.port, **named, AWS_PROFILE="other")


def test_a_web_identity_token_is_exchanged_once(minio, sts):
    assert ADMITTED in look(minio.port, **sts.environment)
    (form,) = sts.forms
    assert (form["Action"], form["RoleArn"]) == ("AssumeRoleWithWebIdentity", ROLE)


def test_a_pipe_in_place_of_the_token_is_refused(minio, sts):
    sts.token.unlink()
    os.mkfifo(sts.token)
    assert "not a regular file" in look(minio.port, **sts.environment)


def test_the_configured_token_service_beats_the_environments(minio, sts):
    endpoint = {"s3.sts.endpoint": sts.environment["AWS_ENDPOINT_URL_STS"]}
    environment = sts.environment | {"AWS_ENDPOINT_URL_STS": f"http://{LOOPBACK}:{minio.port}"}
    assert ADMITTED in look(minio.port, endpoint, **environment)
    assert len(sts.forms) == 1


def test_temporary_keys_are_renewed_when_they_run_out_or_are_refused(minio, sts):
    expired = [Reply(400, b"<Error><Code>ExpiredToken</Code></Error>")]
    with Proxy(minio.port) as proxy:
        proxy.plan = lambda method, target: expired.pop() if expired and method == "GET" else None
        assert ADMITTED in look(proxy.port, **sts.environment)
        assert len(sts.forms) == 2
        proxy.latency_s, sts.lifetime = 0.2, timedelta(seconds=0.2)
        assert ADMITTED in look(proxy.port, **sts.environment)
        assert len(sts.forms) == 4


def test_a_refused_token_is_reported_and_not_repeated(minio, sts):
    sts.token.write_text("hunter2")
    refusal = look(minio.port, **sts.environment)
    assert "InvalidIdentityToken" in refusal and ROLE in refusal and "hunter2" not in refusal


def test_a_bucket_is_named_in_the_host_unless_path_style_is_set(minio):
    targets = []
    with Proxy(minio.port, plan=lambda method, target: targets.append(target)) as proxy:
        for path_style, target in ("false", "/none"), ("true", "/weir/none"):
            targets.clear()
            config = {"s3.path.style.access": path_style}
            assert ADMITTED in look(proxy.port, config, host="localhost", **keys())
            assert targets[0] == target


@pytest.fixture
def minio_in_europe():
    yield from serve(lambda: Minio(region="eu-west-1"))


def test_the_region_is_learnt_from_the_server(minio_in_europe):
    assert ADMITTED in look(minio_in_europe.port, **keys())


def test_a_configured_region_saves_that_request(minio_in_europe):
    requests = []
    for config in {}, {"s3.region": "eu-west-1"}:
        with Proxy(minio_in_europe.port) as proxy:
            assert ADMITTED in look(proxy.port, config, **keys())
            requests.append(proxy.requests.total())
    assert requests[1] < requests[0]


def test_temporary_keys_may_be_configured(minio):
    granted = temporary_keys(minio)
    config = {"s3.access-key": granted["AccessKeyId"], "s3.secret-key": granted["SecretAccessKey"]}
    assert ADMITTED not in look(minio.port, config)
    assert ADMITTED in look(minio.port, config | {"s3.session.token": granted["SessionToken"]})


def test_an_endpoint_without_a_scheme_uses_tls_unless_that_is_off(minio):
    config = {"s3.endpoint": f"{LOOPBACK}:{minio.port}", "s3.retry.limit": 0}
    assert "SSL" in look(minio.port, config, **keys())
    assert ADMITTED in look(minio.port, config | {"s3.connection.ssl.enabled": "false"}, **keys())


def test_a_silent_server_is_given_up_on(minio):
    config = {"s3.connection.timeout": "1 s", "s3.retry.limit": 2}
    with Proxy(minio.port, plan=lambda method, target: Cut.STALL) as proxy:
        assert "stat s3://weir/none: Operation too slow" in look(proxy.port, config, **keys())
        assert proxy.requests.total() == 1
