"""Check the server's settings, install what is missing, and become JupyterHub."""

import fcntl
import json
import os
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import access
import accounts
import installation
from layout import COURSE, HERE, SYSTEM_PATH, HubError, Layout
from memory import MemoryGroups
from network import Site


@dataclass(frozen=True)
class Options(Site):
    internal_ports: list[int]
    memory: int
    lang: str
    idle_minutes: int


def start(layout: Layout, options: Options) -> NoReturn:
    _check_edition(options.lang)
    options.check()
    _check_no_password_list(layout, options)
    _lock(layout)
    _check_ports(layout, options)
    access.check_keys(layout)
    memory_limit = _memory_limit(layout, options)
    installation.install_course(layout)
    access.check_environment(layout)
    settings = {
        "bind_url": options.bind_url,
        "subdomain_host": options.url if options.domain else "",
        "memory_limit": memory_limit,
        "internal_ports": options.internal_ports,
        "cert": str(options.cert or ""),
        "key": str(options.key or ""),
        "lang": options.lang,
        "idle_seconds": options.idle_minutes * 60,
        "group": layout.group,
        "proxy": str(installation.install_proxy(layout)),
    }
    count = len(accounts.members(layout))
    print(f"Starting at {options.url}. Learners: {count}. Ctrl-C stops it.", flush=True)

    # The hub starts from an empty environment, so it has none of the instructor's keys to pass on.
    node = Path(shutil.which("node") or "/usr/bin/node")
    environment = {
        "PATH": f"{SYSTEM_PATH}:{node.parent}",
        "LANG": "C.UTF-8",
        "CLASS_SETTINGS": json.dumps(settings),
    }
    os.chdir(layout.state)
    command = [str(layout.python), "-m", "jupyterhub", "-f", str(HERE / "jupyterhub_config.py")]
    os.execve(layout.python, command, environment)


def _check_edition(language: str) -> None:
    folder = COURSE / "notebooks" / ("" if language == "en" else language)
    if not any(folder.glob("00_*.ipynb")):
        raise HubError(f"There are no lessons in {folder}. Get the course again.")


def _check_no_password_list(layout: Layout, options: Options) -> None:
    """It may be the only copy of passwords not yet handed out, so it is not ours to delete."""
    if lists := " ".join(map(str, layout.state.glob("passwords.*"))):
        advice = (
            "A file holds passwords in clear, and the hub opens to no network while it does. "
            f"Hand them out, then delete it. They will still work: sudo rm {lists}"
        )
        if not options.address.is_loopback:
            raise HubError(advice)
        print(advice)


def _memory_limit(layout: Layout, options: Options) -> int | None:
    """A class must have one. Someone who tries the hub out on loopback can do without."""
    try:
        MemoryGroups(layout.group).check(options.memory)
    except HubError as error:
        if options.domain:
            raise
        print(f"There is no memory limit, so this hub cannot open to a network. {error}")
        return None
    return options.memory


def _lock(layout: Layout) -> None:
    """A second hub would stop the first one's proxy. The lock lasts as long as this process."""
    descriptor = os.open(layout.state / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise HubError(f"The hub for {layout.folder} is already running.") from None


def _check_ports(layout: Layout, options: Options) -> None:
    if len({options.port, *options.internal_ports}) < 3:
        raise HubError(f"--port and --internal-ports, {options.internal_ports}, must all differ.")
    if (layout.state / "jupyterhub-proxy.pid").exists():
        return  # After a crash our own proxy holds the ports, and the hub replaces it.
    wanted = [(str(options.address), options.port, "--ip or --port")]
    wanted += [("127.0.0.1", port, "--internal-ports") for port in options.internal_ports]
    for host, port, flag in wanted:
        try:
            socket.create_server((host, port)).close()
        except (OSError, OverflowError) as error:
            raise HubError(f"Cannot listen on {host}:{port}: {error}. Change {flag}.") from None
