"""Ollama itself, serving the builtin model's file, for the system tests and the benchmark."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from helpers.backends import recordings
from helpers.backends.builtin.files import ready_file
from helpers.backends.builtin.relay import located
from helpers.backends.settings import BUILTIN, Settings

MODEL = "granite"

# Ollama cannot read the file's Jinja template. This gives the same prompt in its own language.
TEMPLATE = """<|start_of_role|>system<|end_of_role|>{{ .System }}
{{- if .Tools }}BEFORE{{ range .Tools }}
{{ . }}{{ end }}AFTER{{ end }}<|end_of_text|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|start_of_role|>user<|end_of_role|>{{ .Content }}<|end_of_text|>
{{ else if eq .Role "assistant" }}<|start_of_role|>assistant<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ else if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ end }}
{{- end }}<|start_of_role|>assistant<|end_of_role|>"""


def program() -> str:
    found = os.environ.get("OLLAMA") or shutil.which("ollama")
    if not found:
        raise RuntimeError("Install Ollama, or set OLLAMA to the program's path.")
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


def _environment(home: Path, host: str) -> dict[str, str]:
    ours = {name: text for name, text in os.environ.items() if not name.startswith("OLLAMA_")}
    return ours | {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}


@contextmanager
def running(home: Path, **settings: str) -> Iterator[tuple[str, int]]:
    """Its address and its process id. It keeps its models in `home`."""
    host = f"http://127.0.0.1:{free_port()}"
    environment, quiet = _environment(home, host) | settings, subprocess.DEVNULL
    with (
        subprocess.Popen(
            [program(), "serve"], env=environment, stdout=quiet, stderr=quiet
        ) as server,
        httpx2.Client(trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                try:
                    client.get(f"{host}/api/version")
                    break
                except httpx2.TransportError:
                    time.sleep(0.01)
            yield host, server.pid
        finally:
            server.terminate()


def import_model(home: Path) -> None:
    before, after = _words_around_the_tools()
    template = TEMPLATE.replace("BEFORE", before).replace("AFTER", after)
    lines = [f"FROM {ready_file(recordings.MODEL)}", f'TEMPLATE """{template}"""']
    (home / "Modelfile").write_text("\n".join([*lines, "PARAMETER temperature 0\n"]))
    with running(home) as (host, _):
        command = [program(), "create", MODEL]
        environment = _environment(home, host)
        subprocess.run(command, cwd=home, env=environment, check=True, capture_output=True)


def _words_around_the_tools() -> tuple[str, str]:
    """What the model's own template says before and after the list, as our engine renders it."""
    engine = located(Settings(BUILTIN, recordings.MODEL))
    tool = {"type": "function", "function": {"name": "MARK", "description": "", "parameters": {}}}
    messages = [{"role": "system", "content": "SYSTEM"}, {"role": "user", "content": ""}]
    response = httpx2.post(
        engine.base_url.removesuffix("/v1") + "/apply-template",
        json={"messages": messages, "tools": [tool]},
        headers={"authorization": f"Bearer {engine.key}"},
        trust_env=False,
    )
    system = response.json()["prompt"].partition("SYSTEM")[2].partition("<|end_of_text|>")[0]
    before, after = system.split("\n" + json.dumps(tool))
    return before, after
