"""The builtin backend's first use, with the real libraries.

The mishaps are staged by a hub on loopback, and need the extra: `python start.py prepare`. The
last tests start from a fresh clone, and download the real engine and model.
"""

import hashlib
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from test_bundle import LINUX, PYTHON, make
from test_install import ROOT, START, clone, origin, run  # noqa: F401 (origin is a fixture)

from helpers.backends.builtin import files, names

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs unshare")

CONTENT = b"GGUF" + bytes(range(256)) * 16_000
PREPARE = [sys.executable, "-m", "helpers.cli", "prepare"]
UNSHARE = ["unshare"] if os.geteuid() == 0 else ["unshare", "-r"]
OFFLINE = [*UNSHARE, "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
# One reply from the real model. The engine would outlive the test, so it is stopped.
ASK = """
import os, openai
from helpers import connect
from helpers.backends.builtin import address, files
client, model = connect(openai.OpenAI)
messages = [{"role": "user", "content": "What is the capital of France?"}]
print(client.chat.completions.create(model=model, messages=messages).choices[0].message.content)
os.kill(address.Note(files.ready_file(model)).read().pid, 15)
"""


class Hub(ThreadingHTTPServer):
    """Holds me/m/m-Q8_0.gguf. A download waits halfway until `go_on` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.status, self.content = [], 200, CONTENT
        self.halfway, self.go_on = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def downloads(self):
        return [headers for method, path, headers in self.requests if path == "/storage"]

    def handle_error(self, *_):
        pass  # A client that is killed breaks the pipe.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers))
        if hub.status != 200:
            self.reply(hub.status)
        elif self.path.startswith("/api/models/me/m"):
            body = json.dumps({"id": "me/m", "siblings": [{"rfilename": "m-Q8_0.gguf"}]}).encode()
            self.reply(200, {"Content-Length": len(body)})
            self.wfile.write(body)
        elif self.path == "/me/m/resolve/main/m-Q8_0.gguf":
            # As on the real hub, a large file's bytes lie on another host.
            storage = f"http://localhost:{hub.server_port}/storage"
            sha256 = hashlib.sha256(CONTENT).hexdigest()
            linked = {"X-Linked-Etag": f'"{sha256}"', "X-Linked-Size": len(CONTENT)}
            self.reply(302, {"Location": storage, **linked})
        elif self.path == "/storage":
            self.send_content()
        else:
            self.reply(404)

    do_HEAD = do_GET

    def send_content(self):
        hub, total = self.server, len(CONTENT)
        first = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        part = {"Content-Range": f"bytes {first}-{total - 1}/{total}"} if first else {}
        self.reply(206 if first else 200, {"Content-Length": total - first, **part})
        self.wfile.write(hub.content[first : total // 2])
        hub.halfway.set()
        hub.go_on.wait()
        self.wfile.write(hub.content[max(first, total // 2) :])

    def reply(self, status, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": 0, **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    assert files.has_engine(), "First run: python start.py prepare"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with Hub() as running:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("COURSE_CACHE", str(tmp_path / "私の cache"))
        monkeypatch.setenv("COURSE_MODEL", "me/m:Q8_0")
        yield running
        running.go_on.set()
        running.shutdown()


def launch(*prefix):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*prefix, *PREPARE], cwd=ROOT, encoding="utf-8", **pipes)


def finish(process, status=0):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == status and "Traceback" not in output, output
    return output


def wait_for_some_bytes(hub):
    assert hub.halfway.wait(120)
    deadline = time.monotonic() + 60
    while not any(path.stat().st_size for path in files.cache_folder().rglob("*.part")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def fetched():
    return files.ready_file("me/m:Q8_0").read_bytes()


def test_a_terminal_shows_a_progress_bar(hub):
    hub.go_on.set()
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run(PREPARE, cwd=ROOT, stderr=terminal, check=True)
    assert b"m-Q8_0.gguf: 100%" in os.read(screen, 100_000)


def test_a_mirror_gets_no_token_and_nobody_gets_telemetry(hub, monkeypatch, tmp_path):
    hub.go_on.set()
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    finish(launch())
    assert fetched() == CONTENT and not (tmp_path / "hf").exists()
    assert not [headers for *_, headers in hub.requests if "hf_secret" in str(headers)]
    assert {path.split("/")[1] for _, path, _ in hub.requests} == {"api", "me", "storage"}
    assert all(path.startswith("/api/models/") for _, path, _ in hub.requests if "/api" in path)


def test_the_hub_itself_gets_the_token_but_its_storage_does_not(hub, monkeypatch):
    from helpers.backends.builtin import hub as client

    hub.go_on.set()
    url = f"http://127.0.0.1:{hub.server_port}"
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr(client, "HUGGING_FACE", url)
    monkeypatch.setattr(client.constants, "ENDPOINT", url)
    template = client.constants.HUGGINGFACE_CO_URL_TEMPLATE
    monkeypatch.setattr(
        client.constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + template[template.index("/{") :]
    )
    model = names.parse("me/m")
    files.cache_folder().mkdir()
    client.download(model, client.describe(model, "m-Q8_0.gguf"), files.cache_folder() / "m")
    sent = {(path[:4], headers["Authorization"]) for _, path, headers in hub.requests}
    assert sent == {("/me/", "Bearer hf_secret"), ("/sto", None)}
    assert client.may_send_token(names.default_model()) is False


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_download_resumes(hub, stop, status):
    process = launch()
    wait_for_some_bytes(hub)
    process.send_signal(stop)
    finish(process, status)
    hub.go_on.set()
    finish(launch())
    assert fetched() == CONTENT and hub.downloads()[-1]["Range"] not in (None, "bytes=0-")
    assert not list(files.cache_folder().rglob("*.part"))


def test_two_first_starts_at_once_download_once(hub):
    first = launch()
    wait_for_some_bytes(hub)
    second = launch()
    assert "Waiting" in second.stdout.readline()
    hub.go_on.set()
    finish(first)
    finish(second)
    assert fetched() == CONTENT and len(hub.downloads()) == 1


def test_bytes_damaged_on_the_way_are_not_kept(hub):
    hub.go_on.set()
    hub.content = CONTENT[:-1] + b"x"
    assert "arrived damaged" in finish(launch(), 1)
    hub.content = CONTENT
    finish(launch())
    assert fetched() == CONTENT


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "HF_TOKEN"), (404, "Check COURSE_MODEL"), (503, "later")]
)
def test_a_refusal_is_explained(hub, status, advice):
    hub.status = status
    assert advice in finish(launch(), 1)


@pytest.mark.parametrize("model", ["me/m:Q8_0", "me/m/m-Q8_0.gguf", names.pinned()["repo"]])
def test_no_network_is_explained_with_no_retries(hub, model, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", model)
    monkeypatch.setenv("HF_HUB_VERBOSITY", "warning")  # so that a retry would show
    output = finish(launch(*OFFLINE), 1)
    assert "Check the network" in output and "Retry" not in output and "resume" not in output


def test_a_silent_hub_is_given_up_on(hub, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1")
        assert "Check the network" in finish(launch(), 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("HF_HUB_OFFLINE", "1"), ("SSL_CERT_FILE", "gone"), ("HTTPS_PROXY", "x://y")],
)
def test_a_variable_that_stands_in_the_way_is_named(hub, name, value, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "https://hub.invalid")
    monkeypatch.setenv(name, value)
    assert name in finish(launch(*OFFLINE), 1).replace("and HTTPS_PROXY,", "")


def test_a_disk_that_really_fills_up(hub):
    files.cache_folder().mkdir()
    script = 'mount -t tmpfs -o size=60m tmpfs "$COURSE_CACHE" && exec "$@"'
    process = launch(*UNSHARE, "-m", "sh", "-c", script, "sh")
    assert hub.halfway.wait(120)
    with pytest.raises(OSError, match="No space"):
        Path(f"/proc/{process.pid}/root{files.cache_folder()}/other").write_bytes(bytes(2**26))
    hub.go_on.set()
    assert "filled up" in finish(process, 1)


# The real engine and the real model


def test_a_learners_first_use(origin, tmp_path):  # noqa: F811
    course, cache = clone(origin, tmp_path), tmp_path / "私の cache"
    env = {"COURSE_CACHE": str(cache), "HF_HOME": str(tmp_path / "hf")}
    assert "prepare" in run(*START, "--backend", "builtin", "--help", cwd=course, **env)
    assert not list(course.glob(".venv/lib/*/site-packages/xllamacpp"))

    # A platform with no wheel: as far as the installers can tell, there is none.
    (tmp_path / "index").mkdir()
    bare = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "index")}
    output = run(*START, "--backend", "builtin", cwd=course, status=1, **env, **bare)
    assert "macOS 13" in output and "Traceback" not in output and not cache.exists()
    assert "1 of 1 lessons ran" in run(*START, "rehearse", "00", cwd=course, **env)

    output = run(*START, "--backend", "builtin", "prepare", cwd=course, **env)
    assert output.index("712 MB") < output.index("Installing the builtin")
    (model,) = cache.rglob("*.gguf")
    assert files.sha256_of(model) == names.pinned()["prepared"]["sha256"]
    assert sum(path.stat().st_size for path in cache.rglob("*")) < model.stat().st_size + 100_000
    assert not (tmp_path / "hf").exists()

    for later in (["--help"], ["--backend", "builtin", "prepare"]):
        assert "Installing" not in run(*OFFLINE, *START, *later, cwd=course, **env)
    ask = [*OFFLINE, ".venv/bin/python", "-c", ASK]
    assert "Paris" in run(*ask, cwd=course, COURSE_BACKEND="builtin", **env)


def test_a_bundle_brings_the_engine_and_the_model(origin, tmp_path):  # noqa: F811
    zip_file = tmp_path / "course.zip"
    wanted = ["--platform", LINUX, "--python", PYTHON, "--builtin", "--output", zip_file]
    make(clone(origin, tmp_path), *wanted)
    shutil.unpack_archive(zip_file, tmp_path / "USB")
    course = tmp_path / "USB/tool-calling-course"
    assert "IBM" in (course / "model/LICENSE.md").read_text()

    home = str(tmp_path / "home")
    env = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "UV_CACHE_DIR"], home)
    output = run(*OFFLINE, *START, "--backend", "builtin", "prepare", cwd=course, **env)
    assert "will be copied" in output and "Trying pip" not in output
    ask = [*OFFLINE, ".venv/bin/python", "-c", ASK]
    assert "Paris" in run(*ask, cwd=course, COURSE_BACKEND="builtin", **env)
