"""`tool-calling-course serve`, used by clients that know nothing of the course."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import openai
import pytest
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from support import ROOT

NODE_SDK = "openai@7.83.0"


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, "-m", "helpers.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().split()[-1].decode()
        finally:
            server.terminate()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    quiet = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
    subprocess.run(["npm", "install", *quiet, f"--prefix={folder}", NODE_SDK], check=True)
    return folder


def node(*arguments):
    result = subprocess.run(["node", *arguments], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_node_sdk(url, project):
    program = shutil.copy(Path(__file__).with_name("served_client.mjs"), project)
    assert "# pass 11\n" in node("--test-reporter=tap", program, url)


def test_the_node_example_in_the_docs(url, project):
    (example,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/serve.md").read_text("utf-8"), re.S)
    example, replaced = re.subn(r"http://127\.0\.0\.1:\d+/v1", url, example)
    assert replaced == 1
    (project / "example.mjs").write_text(example)
    expected = openai.OpenAI(base_url=url, api_key="none").responses.create(
        model="simulator", input="Hello!"
    )
    assert node(project / "example.mjs") == expected.output_text + "\n"


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"987 degrees in {city}"


@pytest.fixture(params=["Chat Completions", "Responses"])
def chat_at(request):
    options = {"use_responses_api": request.param == "Responses", "max_retries": 0}
    return lambda url: ChatOpenAI(model="simulator", base_url=url, api_key="none", **options)


@pytest.mark.parametrize("stream", [False, True])
def test_a_round_trip_in_langchain(url, chat_at, stream):
    model = chat_at(url).bind_tools([get_weather])

    def ask(history):
        if not stream:
            return model.invoke(history)
        first, *rest = model.stream(history)
        assert rest
        return sum(rest, first)

    history = ["What's the weather in Oslo?"]
    asked = ask(history)
    (call,) = asked.tool_calls
    assert call["args"] == {"city": "Oslo"}
    assert "987" in ask([*history, asked, get_weather.invoke(call)]).text
    with pytest.raises(openai.BadRequestError, match=call["id"]):
        ask([*history, asked])


def test_langchain_follows_a_script(url, chat_at):
    lines = [{"fault": 502}, {"name": "get_weather", "arguments": '{"city": 東京}'}]
    model = chat_at(httpx.post(f"{url}/scripts", json={"script": lines}).json()["base_url"])
    with pytest.raises(openai.InternalServerError):
        model.invoke("Hi")
    assert model.invoke("Hi").invalid_tool_calls[0]["args"] == '{"city": 東京}'
