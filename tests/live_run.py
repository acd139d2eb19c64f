"""A lesson on a live backend whose server is ours, on loopback.

As a program, `live_run.py NOTEBOOK` prints what one Run All uses on Groq, for scripts/update.py.
"""

import json
import math
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from support import Server

from helpers.cli.rehearse import execute


def run_live(path, backend, server, folder, script=None):
    """Run a lesson on a backend whose address is the test's server. Return the server's replies."""
    replies = []

    def answer(*request):
        replies.append(server.simulate(*request, "groq" if backend == "groq" else "openai", script))
        return replies[-1]

    server.answer = answer
    url = server.url + ("/openai/v1" if backend == "groq" else "/v1")
    notebook = nbformat.read(path, as_version=4)
    # The settings are made in the cell that moves the address, so one cannot be without the other.
    set_up = f"""
import os
from helpers import models
entry = models.backends()[{backend!r}]
entry["base_url"] = {url!r}
os.environ.update({{"COURSE_BACKEND": {backend!r}, entry["key_setting"]: "not-a-real-key"}})
"""
    notebook.cells.insert(0, nbformat.v4.new_code_cell(set_up))
    execute(notebook, folder)
    assert "not-a-real-key" not in str([cell.get("outputs") for cell in notebook.cells])
    sdks = {request["headers"]["user-agent"].partition("/")[0] for request in server.requests}
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert re.search(r"connect\((?:Async)?(\w+)", code)[1] in {
        sdk.removeprefix("Async") for sdk in sdks
    }
    return replies


def usage_of(replies):
    """The requests, and the tokens rounded up to 500."""
    bodies = [
        b"".join(reply.body) if isinstance(reply.body, list) else reply.body
        for reply in replies
        if reply.status == 200
    ]
    tokens = sum(int(re.search(rb'"total_tokens": (\d+)', body)[1]) for body in bodies)
    return {"requests": len(replies), "tokens": math.ceil(tokens / 500) * 500}


if __name__ == "__main__":
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, ".env").touch()  # it hides any real .env further up
        print(json.dumps(usage_of(run_live(Path(sys.argv[1]), "groq", server, Path(folder)))))
        server.shutdown()
