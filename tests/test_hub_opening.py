"""What the class server demands before it opens. Nothing here listens, or asks a real DNS server.

tests/system/test_hub.py runs the hub itself, under a real memory limit.
"""

import socket
import sys
from pathlib import Path

import pytest
from support import ROOT

if sys.platform != "linux":
    pytest.skip("the class server is for Linux", allow_module_level=True)

sys.path.extend([str(ROOT / "classroom" / "hub"), str(ROOT / "scripts" / "benchmark")])
import launch
import manage
import memory
from certificate import make_certificate
from layout import HubError, Layout

DOMAIN = "class.localhost"
BOTH = (DOMAIN, f"*.{DOMAIN}")


class Opened(Exception):
    """The hub got past its checks."""


def options(flags):
    arguments = vars(manage.parser().parse_args(["start", *flags.split()]))
    del arguments["command"], arguments["folder"]
    return launch.Options(**arguments)


def domain_flags(folder, hosts=BOTH):
    return "--domain {} --cert {} --key {}".format(DOMAIN, *make_certificate(folder, *hosts))


@pytest.fixture
def start(tmp_path, monkeypatch):
    """`manage.py start` as far as its install, on a machine that has no control groups."""

    def install(layout):
        raise Opened

    monkeypatch.setattr(launch.installation, "install_course", install)
    monkeypatch.setattr(launch, "_check_ports", lambda layout, options: None)
    monkeypatch.setattr(launch.access, "check_keys", lambda layout: None)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: [])
    monkeypatch.setattr(memory, "MOUNT", tmp_path / "cgroup")
    memory.MOUNT.mkdir()
    Layout(tmp_path).state.mkdir()
    return lambda flags: launch.start(Layout(tmp_path), options(f"--memory 256M {flags}"))


@pytest.mark.parametrize(
    ("flags", "bound", "typed"),
    [
        ("", "http://127.0.0.1:8000", "http://127.0.0.1:8000"),
        ("--cert c --ip 127.0.0.1", "https://127.0.0.1:8000", "https://127.0.0.1:8000"),
        ("--cert c --domain A.test --port 443", "https://0.0.0.0:443", "https://a.test"),
        ("--cert c --domain a.test --port 8443", "https://0.0.0.0:8443", "https://a.test:8443"),
    ],
)
def test_the_hub_is_on_loopback_unless_told_otherwise(flags, bound, typed):
    assert (options(flags).bind_url, options(flags).url) == (bound, typed)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--ip 0.0.0.0", "only with HTTPS"),
        (f"--ip 0.0.0.0 --domain {DOMAIN}", "only with HTTPS"),
        ("--cert c --key k", "a host name for each learner"),
        ("--cert c", "together"),
        ("--cert c --key k --ip 127.0.0.1", "not a PEM certificate"),
    ],
)
def test_there_is_no_plain_http_and_no_shared_origin_on_a_network(start, flags, advice):
    with pytest.raises(HubError, match=advice):
        start(flags)


@pytest.mark.parametrize(
    ("hosts", "uncovered"),
    [([DOMAIN], f"any-learner.{DOMAIN}"), ([f"*.{DOMAIN}"], DOMAIN), (["a.test"], DOMAIN)],
)
def test_the_certificate_must_cover_the_hub_and_every_learner(start, tmp_path, hosts, uncovered):
    with pytest.raises(HubError, match=f"would refuse .* at {uncovered}:"):
        start(domain_flags(tmp_path, hosts))


def test_dns_must_know_every_learners_host(start, tmp_path, monkeypatch):
    def no_wildcard(host, port):
        if host != DOMAIN:
            raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", no_wildcard)
    with pytest.raises(HubError, match="DNS does not know any-learner"):
        start(domain_flags(tmp_path))


def test_a_list_of_passwords_keeps_the_hub_off_the_network_and_is_kept(start, tmp_path):
    noted = Layout(tmp_path).state / "passwords.csv"
    noted.write_text("name,password\n")
    with pytest.raises(HubError, match="sudo rm .*passwords.csv"):
        start(domain_flags(tmp_path))
    assert noted.exists()


def test_with_no_memory_limit_the_hub_does_not_open(start, tmp_path):
    with pytest.raises(HubError, match="cannot be limited here.*virtual machine"):
        start(domain_flags(tmp_path))


def test_with_no_memory_limit_it_can_be_tried_on_loopback(start, capsys):
    with pytest.raises(Opened):
        start("")
    assert "There is no memory limit" in capsys.readouterr().out


def test_a_limit_that_is_taken_and_not_enforced_counts_as_none(start, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_write", lambda setting, value: None)
    monkeypatch.setattr(Path, "mkdir", lambda *args, **kwargs: None)
    with pytest.raises(HubError, match="was not stopped"):
        start(domain_flags(tmp_path))


@pytest.mark.parametrize(("text", "mib"), [("512M", 512), ("2g", 2048), ("1.5GiB", 1536)])
def test_a_size(text, mib):
    assert options(f"--memory {text}").memory == mib * 2**20


@pytest.mark.parametrize(
    "flags",
    ["--memory 0", "--memory 2", "--memory 10M", "--domain https://a.test", "--domain 127.0.0.1"],
)
def test_a_bad_size_or_domain_is_refused_with_an_example(flags, capsys):
    with pytest.raises(SystemExit):
        options(flags)
    assert "such as" in capsys.readouterr().err
