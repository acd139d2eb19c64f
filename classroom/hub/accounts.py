"""The learners' system accounts. Nothing here changes an account that it did not make."""

import contextlib
import grp
import os
import pwd
import secrets
import shutil
import subprocess

from layout import SYSTEM_PATH, HubError, Layout

ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # Nothing that looks like something else on paper.


def members(layout: Layout) -> list[str]:
    """The accounts that were made for this class."""
    try:
        names = grp.getgrnam(layout.group).gr_mem
        return [name for name in names if pwd.getpwnam(name).pw_dir == str(layout.homes / name)]
    except KeyError:
        return []


def add(layout: Layout, names: list[str]) -> list[str]:
    """Make the accounts that the class lacks, and return their names. One clash stops them all.

    Each password is printed as soon as it is made, so an interruption loses none.
    """
    present = members(layout)
    new = [name for name in names if name not in present]
    if clashes := [f"  {name}: {why}" for name in new if (why := _clash(layout, name))]:
        advice = "Choose other names for them. Nobody was added."
        raise HubError("\n".join(["These names are taken:", *clashes, advice]))
    _run("groupadd", "--force", layout.group)
    for name in new:
        home = layout.homes / name
        _run(
            "useradd",
            *("--create-home", "--home-dir", str(home), "--user-group", "--groups", layout.group),
            *("--shell", shutil.which("nologin", path=SYSTEM_PATH) or "/bin/false"),  # no SSH shell
            name,
        )
        try:
            home.chmod(0o700)
            print(f"{name},{set_password(layout, name)}", flush=True)
        except BaseException:
            _run("userdel", "--remove", name)  # Or the next run would skip a half-made account.
            raise
    return new


def set_password(layout: Layout, name: str) -> str:
    """Give a learner a new password, and return it. The system keeps only its hash."""
    if name not in members(layout):
        raise HubError(f"{name!r} is not a learner in this class, so nothing was changed.")
    password = "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(3))
    _run("chpasswd", typed=f"{name}:{password}\n")  # An argument would show in `ps`.
    return password


def _clash(layout: Layout, name: str) -> str | None:
    for look_up, kind in ((pwd.getpwnam, "an account"), (grp.getgrnam, "a group")):
        with contextlib.suppress(KeyError):
            look_up(name)
            return f"this machine already has {kind} of that name"
    if os.path.lexists(layout.homes / name):
        return f"{layout.homes / name} is left from an earlier account"
    return None


def _run(*command: str, typed: str = "") -> None:
    done = subprocess.run(
        command, input=typed, text=True, capture_output=True, env={"PATH": SYSTEM_PATH}
    )
    if done.returncode:
        raise HubError(f"{command[0]} failed: {done.stderr.strip()}")
