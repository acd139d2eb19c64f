"""The class server for real: system accounts, PAM, the proxy and Chromium, all on loopback."""

import os
import ssl
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from browser import chromium, expect
from support import ROOT

if sys.platform != "linux" or os.geteuid() != 0:
    assert not os.environ.get("REQUIRE_REFERENCE"), "CI must run the hub's tests, as root"
    pytest.skip("the class server needs root on Linux", allow_module_level=True)

sys.path.extend([str(ROOT / "classroom" / "hub"), str(ROOT / "scripts" / "benchmark")])
import accounts
from trial import PYTHON, processes, trial_class
from trial_learner import Learner, submit_login

INSTRUCTORS_KEY = "sk-the-instructors-own"
RELEASE = "e9eb79f"
FIRST = "00_start_here.ipynb"


@pytest.fixture(scope="module")
def trial():
    with trial_class(2) as trial:
        above_the_homes = trial.layout.folder / ".env"
        above_the_homes.touch(mode=0o600)
        above_the_homes.write_text(f"COURSE_BACKEND=local\nCOURSE_API_KEY={INSTRUCTORS_KEY}\n")
        trial.start(OPENAI_API_KEY=INSTRUCTORS_KEY, COURSE_API_KEY=INSTRUCTORS_KEY)
        yield trial


@pytest.fixture(scope="module")
def other_class(tmp_path_factory):
    """A real account which is not in our class. The first release makes it, with no install."""
    released = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
    with trial_class(1, released) as other:
        other.check_out(ROOT)
        yield other


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def shadow(name):
    return run("getent", "shadow", name).stdout


def test_a_learner_logs_in_lands_in_lesson_00_and_runs_a_cell(trial):
    name = trial.names[0]
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 2000})
        page.goto(trial.url)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(trial.password(name))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"**/user/{name}/lab/tree/{FIRST}*", timeout=60_000)
        expect(page.get_by_role("button", name="| Idle")).to_be_visible()
        editor = page.locator(".jp-CodeCell .cm-content").first
        editor.click()
        editor.press("Shift+Enter")
        expect(page.locator(".jp-OutputArea").first).to_contain_text("Simulator")
        expect(page.get_by_text("Jupyter news")).to_have_count(0)


def test_nobody_else_gets_in(trial, other_class):
    first, second = trial.names
    outsider = other_class.names[0]
    attempts = [
        (first, "not-the-password"),
        (first, ""),
        (first, trial.password(second)),
        (f"{first}-unknown", trial.password(first)),
        (outsider, other_class.password(outsider)),
    ]
    with ThreadPoolExecutor(len(attempts)) as pool:  # PAM waits after each refusal.
        replies = pool.map(lambda each: submit_login(trial.client(), *each), attempts)
    assert [reply.status_code for reply in replies] == [403] * len(attempts)
    assert trial.client().get(f"/user/{first}/api/contents").status_code == 403


def test_one_learner_cannot_reach_anothers_files_key_kernel_or_server(trial):
    owner, neighbour = (Learner(trial, name) for name in trial.names)
    home = trial.layout.homes / trial.names[0]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    key = {"type": "file", "format": "text", "content": "GROQ_API_KEY=gsk_mine"}
    owner.api("PUT", "contents/.env", key)
    transport, socket = owner.run(
        owner.start_kernel(),
        [
            "import json, ipykernel",
            "info = json.loads(ipykernel.get_connection_info())",
            "print(info['transport'], f\"{info['ip']}-{info['iopub_port']}\")",
        ],
    ).split()
    assert transport == "ipc" and Path(socket).is_absolute() and Path(socket).is_socket()

    private = [home / "workspace" / FIRST, home / "workspace" / ".env", trial.layout.passwords]
    assert all(path.is_file() for path in private)
    kernel = neighbour.start_kernel()
    attempts = [f"open({str(path)!r})" for path in private]
    attempts += [f"import socket; socket.socket(socket.AF_UNIX).connect({socket!r})"]
    for source in attempts:
        with pytest.raises(RuntimeError, match="^PermissionError"):
            neighbour.run(kernel, [source])
    for path in ("lab", "api/contents", f"files/{FIRST}"):
        assert neighbour.client.get(owner.base + path).status_code in (403, 404), path


def test_the_instructors_keys_do_not_reach_a_kernel(trial):
    learner = Learner(trial, trial.names[1])
    sources = [
        "import os; print(dict(os.environ))",
        "from helpers.backends.settings import load_settings; print(load_settings().backend)",
    ]
    printed = learner.run(learner.start_kernel(), sources)
    assert INSTRUCTORS_KEY not in printed and printed.endswith("simulator\n")


def test_a_list_never_changes_an_existing_account(trial, other_class):
    ours, outsider = trial.names[0], other_class.names[0]
    before = shadow(ours), shadow(outsider)
    refused = trial.add(f"{ours}-new\n{outsider}\n".encode())
    assert refused.returncode == 1 and f"{outsider}: this machine already has" in refused.stderr
    assert "not a learner in this class" in run(*trial.command("password", outsider)).stderr
    assert "unchanged: 1" in trial.add(ours.encode()).stdout
    assert (shadow(ours), shadow(outsider)) == before and all(before)
    assert accounts.members(trial.layout) == trial.names


def test_a_latecomer_and_a_lost_password_need_no_restart(trial):
    late = f"{trial.names[0]}-late"
    saved = f"\ufeff{trial.names[0]}\r\n\r\n{late}\r\n{late.upper()}\r\n".encode()
    assert "Added: 1." in trial.add(saved).stdout
    lost = trial.password(late)
    assert run(*trial.command("password", late)).stdout.strip() == trial.password(late) != lost
    assert submit_login(trial.client(), late, trial.password(late)).status_code == 302
    assert stat.S_IMODE(trial.layout.passwords.stat().st_mode) == 0o600


def test_a_start_that_cannot_work_says_why(trial, other_class):
    assert "already running" in run(*trial.command("start")).stderr
    start = other_class.command("start")
    assert "Cannot listen" in run(*start, "--port", trial.ports[0]).stderr
    assert "together" in run(*start, "--cert", __file__).stderr
    assert "not a PEM certificate" in run(*start, "--cert", __file__, "--key", __file__).stderr

    private = other_class.scratch / "private"
    private.mkdir(mode=0o700)
    assert "cannot enter" in run(*start, f"--folder={private / 'class'}").stderr
    (private / "python").write_bytes(Path(PYTHON).read_bytes())
    (private / "python").chmod(0o755)
    assert "cannot run" in run(private / "python", *start[1:]).stderr

    readable = other_class.layout.folder / ".env"
    readable.write_text(f"OPENAI_API_KEY={INSTRUCTORS_KEY}\n")
    readable.chmod(0o644)
    assert f"chmod 600 {readable}" in run(*start).stderr


def test_work_survives_a_restart(trial):
    name = trial.names[1]
    learner = Learner(trial, name)
    notebook = learner.api("GET", f"contents/{FIRST}")["content"]
    notebook["cells"][0]["source"] = "My own notes"
    learner.api("PUT", f"contents/{FIRST}", {"type": "notebook", "content": notebook})

    trial.stop()
    deadline = time.monotonic() + 20  # A kernel takes a moment to see that its server has gone.
    while any(processes([(trial.layout.homes / name).stat().st_uid])):
        assert time.monotonic() < deadline, "a learner's process outlived the hub"
        time.sleep(0.1)
    trial.start()
    assert "Installing" not in trial.log.read_text()
    learner = Learner(trial, name)
    assert (
        learner.api("GET", f"contents/{FIRST}")["content"]["cells"][0]["source"] == "My own notes"
    )


def test_one_setting_opens_the_japanese_edition(trial):
    name = trial.names[1]
    trial.stop()
    trial.start("--lang", "ja")
    learner = Learner(trial, name)
    assert learner.landed_at == f"/user/{name}/lab/tree/ja/{FIRST}"
    assert learner.api("GET", f"contents/ja/{FIRST}")["type"] == "notebook"


def test_a_certificate_turns_on_https(trial):
    cert, key = str(trial.layout.state / "cert.pem"), str(trial.layout.state / "key.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=class"
    run(*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
    trial.stop()
    trial.start("--cert", cert, "--key", key)
    trust = ssl.create_default_context(cafile=cert)
    with httpx.Client(base_url=trial.url, verify=trust, trust_env=False) as client:
        name = trial.names[0]
        assert submit_login(client, name, trial.password(name)).status_code == 302
