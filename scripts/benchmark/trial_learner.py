"""A learner in a trial class, who makes the requests that a browser would."""

import json
import socket
import time
import uuid
from collections.abc import Iterable
from typing import Any

import httpx
import websocket
from trial import Trial


def submit_login(client: httpx.Client, name: str, password: str) -> httpx.Response:
    client.get("/hub/login")
    form = {"username": name, "password": password, "_xsrf": client.cookies["_xsrf"]}
    return client.post("/hub/login", data=form, follow_redirects=False)


class Learner:
    def __init__(self, trial: Trial, name: str) -> None:
        """Log in, and wait for the learner's own server."""
        self.client, self.base = trial.client(), f"/user/{name}/"
        if (status := submit_login(self.client, name, trial.passwords[name]).status_code) != 302:
            raise RuntimeError(f"{name} could not log in: HTTP {status}")
        page, deadline = self.client.get("/hub/spawn"), time.monotonic() + 300
        while not page.url.path.startswith(self.base):
            if page.is_error or time.monotonic() > deadline:
                raise RuntimeError(f"{name} got no server: HTTP {page.status_code} at {page.url}")
            time.sleep(1)
            page = self.client.get(f"/hub/spawn-pending/{name}")
        self.landed_at, self.trust = page.raise_for_status().url, trial.trust

    def api(self, method: str, path: str, body: object = None) -> Any:
        url = self.landed_at.join(f"{self.base}api/{path}")
        headers = {"X-XSRFToken": self._cookies()["_xsrf"]}
        reply = self.client.request(method, url, json=body, headers=headers)
        return reply.json() if reply.raise_for_status().content else None

    def start_kernel(self) -> str:
        return str(self.api("POST", "kernels", {"name": "python3", "path": ""})["id"])

    def run(self, kernel: str, sources: Iterable[str]) -> str:
        """Run cells in turn and return what they printed. An error in a cell is raised."""
        url = self.landed_at.join(f"{self.base}api/kernels/{kernel}/channels")
        connection = socket.create_connection(("127.0.0.1", url.port), timeout=300)
        if url.scheme == "https":
            connection = self.trust.wrap_socket(connection, server_hostname=url.host)
        channel = websocket.create_connection(
            str(url).replace("http", "ws", 1),
            cookie="; ".join(f"{name}={value}" for name, value in self._cookies().items()),
            socket=connection,
            timeout=300,
        )
        try:
            return "".join(_execute(channel, source) for source in sources)
        finally:
            channel.close()

    def _cookies(self) -> dict[str, str]:
        return {
            cookie.name: cookie.value or ""
            for cookie in self.client.cookies.jar
            if cookie.domain == self.landed_at.host and self.base.startswith(cookie.path)
        }


def _execute(channel: websocket.WebSocket, source: str) -> str:
    request = uuid.uuid4().hex
    header = {"msg_id": request, "msg_type": "execute_request", "session": "", "version": "5.3"}
    content = {"code": source, "silent": False, "allow_stdin": False}
    empty: dict[str, object] = {"parent_header": {}, "metadata": {}}
    channel.send(json.dumps({"channel": "shell", "header": header, "content": content, **empty}))
    printed, replied, idle = "", False, False
    while not (replied and idle):
        frame = channel.recv()
        if isinstance(frame, bytes):
            continue  # a widget's buffers
        message = json.loads(frame)
        kind, said = message["msg_type"], message["content"]
        if said.get("execution_state") in ("restarting", "dead"):
            raise RuntimeError("The kernel died.")
        if message["parent_header"].get("msg_id") != request:
            continue
        if kind == "execute_reply" and said["status"] != "ok":
            raise RuntimeError(f"{said.get('ename')}: {said.get('evalue')}\nin:\n{source}")
        if kind == "stream":
            printed += said["text"]
        replied |= kind == "execute_reply"
        idle |= said.get("execution_state") == "idle"
    return printed
