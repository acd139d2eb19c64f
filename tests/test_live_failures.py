"""A live request that is slow or fails: nothing is silent, and the error names cause and cure."""

import asyncio
import inspect
import ipaddress
import os
import ssl
import threading
from datetime import UTC, datetime, timedelta

import nbformat
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support import ASYNC, SYNC, user

from helpers import connect, show
from helpers.backends import network
from helpers.backends.settings import SettingsError
from helpers.cli import main
from helpers.cli.rehearse import execute

each_client = pytest.mark.parametrize("client_class", [*SYNC.values(), *ASYNC.values()])


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL"):
            monkeypatch.delenv(name)


@pytest.fixture
def remote(local, monkeypatch):
    """The test's server, treated as one on another machine is."""
    monkeypatch.setattr(network, "_is_this_machine", lambda url: False)
    return local


@pytest.fixture
def certificate(local, env_file):
    """Turn the test's server to TLS, with a certificate that it signed itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(address, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, env_file.with_name("server.pem")
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    accept = local.get_request

    def accept_with_tls():
        connection, peer = accept()
        return context.wrap_socket(connection, server_side=True), peer

    local.get_request = accept_with_tls
    env_file.write_text(env_file.read_text().replace("http:", "https:"))
    return path


def ask(client_class, **options):
    client, model = connect(client_class)
    client = client.with_options(**options) if options else client
    reply = client.chat.completions.create(model=model, messages=[user("Hello")])
    return asyncio.run(reply) if inspect.isawaitable(reply) else reply


def advice(client_class, **options):
    with pytest.raises(Exception) as caught:  # noqa: B017 (each SDK has its own)
        ask(client_class, **{"max_retries": 0} | options)
    (note,) = caught.value.__notes__
    return note


@each_client
def test_a_local_model_gets_ten_minutes_through_any_sdk(client_class, local, monkeypatch):
    limits = []
    client_for = network.client_for

    def watched(*arguments):
        client = client_for(*arguments)
        send = client.send
        client.send = lambda request, **options: (
            limits.append(request.extensions["timeout"]) or send(request, **options)
        )
        return client

    monkeypatch.setattr(network, "client_for", watched)
    ask(client_class)
    ask(client_class, timeout=30)
    assert [(limit["read"], limit["connect"]) for limit in limits] == [(600, 5), (30, 30)]


@each_client
def test_a_time_out_is_retried_aloud_and_then_explained(client_class, local, capsys):
    done = threading.Event()
    local.answer = lambda *request: done.wait() and local.simulate(*request)
    local.handle_error = lambda *_: None  # Nobody is left to hear the late reply.
    try:
        assert "with_options(timeout=" in advice(client_class, timeout=0.2, max_retries=1)
    finally:
        done.set()
    assert capsys.readouterr().err == "The request failed (ReadTimeout). Trying again: retry 1.\n"


@each_client
def test_each_retry_is_told_once(client_class, local, capsys):
    failures = [
        local.refuse(500, "Oops", {"retry-after-ms": "1"}),
        local.refuse(503, "Loading", {"retry-after": "0.01"}),
    ]
    local.answer = lambda *request: failures.pop(0) if failures else local.simulate(*request)
    assert ask(client_class).choices
    assert ask(client_class).choices
    assert capsys.readouterr().err.splitlines() == [
        "The request failed (HTTP 500). Trying again: retry 1.",
        "The server is busy, and asks us to wait 0.01 s.",
    ]


def test_rehearse_relays_a_retry_whatever_the_lessons_language(local, env_file, capsys):
    failures = [local.refuse(429, "Slow down", {"retry-after": "0.01"})]
    local.answer = lambda *request: failures.pop() if failures else local.simulate(*request)
    code = f"""
import helpers, openai
helpers.set_language("ja")
client, model = helpers.connect(openai.OpenAI)
client.chat.completions.create(model=model, messages=[{user("Hello")}])
"""
    execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), env_file.parent)
    assert capsys.readouterr().out.startswith("  レート制限")


@each_client
@pytest.mark.parametrize(
    ("status", "said"),
    [(500, "no user query found in messages"), (400, "request exceeds the available context size")],
)
def test_a_full_context_window(client_class, status, said, local):
    local.answer = lambda *_: local.refuse(status, said)
    assert "OLLAMA_CONTEXT_LENGTH=" in advice(client_class)


def test_show_gives_the_advice_and_a_plain_refusal_gets_none(local, capsys):
    for status in (401, 400):
        local.answer = lambda *_, status=status: local.refuse(status, "No.")
        with pytest.raises(Exception, match="No.") as caught:
            ask(SYNC["groq"])
        show(caught.value)
    output = capsys.readouterr().out
    assert "  No.\n  The key was refused. Check COURSE_API_KEY" in output
    assert output.endswith("HTTP 400\n  No.\n")


@each_client
def test_a_refused_certificate_and_its_cure(client_class, certificate, monkeypatch):
    note = advice(client_class)
    assert "certificate" in note and "signed" in note and "SSL_CERT_FILE" in note
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ask(client_class).choices


def test_https_to_a_plain_server(local, env_file):
    env_file.write_text(env_file.read_text().replace("http:", "https:"))
    local.finish_request = lambda connection, _: (
        connection.recv(65536) and connection.sendall(b"HTTP/1.0 400 Bad request\r\n\r\n")
    )
    assert "Try http://" in advice(SYNC["openai"])


@pytest.mark.parametrize(
    ("name", "file"),
    [("SSL_CERT_FILE", "gone.pem"), ("SSL_CERT_FILE", ".env"), ("SSLKEYLOGFILE", "gone/keys.log")],
)
def test_a_file_that_cannot_be_used_is_named(name, file, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv(name, file)
    with pytest.raises(SettingsError, match=f"{name} names a file that cannot be used: {file}"):
        connect(SYNC["groq"])


def test_plain_http_needs_no_certificate_file(remote, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "gone.pem")
    assert ask(SYNC["openai"]).choices


@pytest.mark.parametrize("client_class", SYNC.values())
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks://me:hunter2@127.0.0.1:1080"),
        ("HTTPS_PROXY", "http://me:hunter2@127.0.0.1:port"),
    ],
)
def test_an_unreadable_proxy_variable_is_named(client_class, name, value, remote, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", remote.url)
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=f" {name}. Write it like") as caught:
        connect(client_class)
    assert "hunter2" not in str(caught.value) and "HTTP_PROXY" not in str(caught.value)


def test_so_is_an_unreadable_list_of_exceptions(remote, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", remote.url)
    monkeypatch.setenv("NO_PROXY", "http://localhost:port")
    with pytest.raises(SettingsError, match="variable NO_PROXY"):
        connect(SYNC["groq"])


def test_doctor_reports_such_a_variable(remote, monkeypatch, capsys):
    monkeypatch.setattr("helpers.cli.doctor._kernel", list)
    monkeypatch.setenv("ALL_PROXY", remote.url.replace("http", "socks"))
    assert main(["doctor"]) == 1
    assert "PROBLEM Cannot use the proxy in ALL_PROXY" in capsys.readouterr().out


@each_client
def test_a_proxy_that_hangs_up_is_named(client_class, remote, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", remote.url)
    remote.finish_request = lambda *_: None
    assert "the proxy in HTTP_PROXY" in advice(client_class)
