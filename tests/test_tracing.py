"""LangSmith's switches upload nothing from the course, unless COURSE_TRACING allows it."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_core.tools import tool
from langsmith.utils import get_env_var, tracing_is_enabled
from openai import OpenAI

from helpers import connect
from helpers.backends import tracing
from helpers.backends.settings import SettingsError

ENDPOINTS = [
    "LANGSMITH_ENDPOINT",
    "LANGCHAIN_ENDPOINT",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
]
SPELLINGS = [
    f"{maker}_{name}" for maker in ("LANGSMITH", "LANGCHAIN") for name in ("TRACING", "TRACING_V2")
]
PROGRAM = '''
from langchain_core.tools import tool
from langchain_core.tracers.langchain import wait_for_all_tracers
{opening}

@tool
def echo(text: str) -> str:
    """Repeat a text."""
    return text

echo.invoke("a private remark")
wait_for_all_tracers()
'''
CONNECT = "import groq, helpers; helpers.connect(groq.Groq)"
CHECK = """
from helpers import check

def answer_both_lists(reply, tools):
    return [tools[call["name"]].invoke(call) for call in reply.tool_calls]

check(answer_both_lists)
"""


class _Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers.get("content-length", 0))))
        self.send_response(200)
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    do_GET = do_PATCH = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def uploads(env_file, monkeypatch):
    """What reaches a server of ours, which every tracing address leads to."""
    monkeypatch.setattr(tracing, "_found_on", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), _Collector) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in ENDPOINTS:
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LANGSMITH_API_KEY", "not-a-real-key")
        monkeypatch.setenv("no_proxy", "*")
        get_env_var.cache_clear()
        yield server.received
        server.shutdown()
    get_env_var.cache_clear()


def run(opening):
    environment = os.environ | dict.fromkeys(SPELLINGS, "true")
    program = PROGRAM.format(opening=opening)
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


@pytest.mark.parametrize("opening", [CONNECT, CHECK], ids=["connect", "check"])
def test_nothing_is_uploaded(opening, uploads):
    run(opening)
    assert uploads == []


def test_a_learner_can_choose_it(env_file, uploads):
    env_file.write_text("COURSE_TRACING=true")
    run(CONNECT)
    assert b"a private remark" in b"".join(uploads)


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_follows_the_setting_in_a_running_kernel(name, env_file, monkeypatch, capsys):
    monkeypatch.setenv(name, "true")
    assert tracing_is_enabled()
    for value, said in [("", "ignores"), ("True", "allows"), ("false", "ignores")]:
        env_file.write_text(f"COURSE_TRACING={value}")
        connect(OpenAI)
        assert tracing_is_enabled() == (said == "allows")
        assert f"{said} {name}" in capsys.readouterr().out


def test_it_is_off_even_when_the_settings_are_broken(env_file, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    env_file.write_text("COURSE_TRACING=true\nCOURSE_BACKEND: groq")
    with pytest.raises(SettingsError):
        connect(OpenAI)
    assert not tracing_is_enabled()


@pytest.mark.parametrize("name", ["LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"])
def test_the_switches_of_the_retired_tracer_stop_no_tool(name, monkeypatch, uploads):
    monkeypatch.setenv(name, "1")
    connect(OpenAI)
    assert tool("shout", description="Shout.")(lambda text: text.upper()).invoke("hi") == "HI"
    assert uploads == []
