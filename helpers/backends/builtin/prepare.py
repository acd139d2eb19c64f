"""The builtin backend's first use: say what is to come, install the engine, fetch the model.

Only the command line calls this. A notebook never starts a download.
"""

import importlib
import subprocess
import sys
import sysconfig
from pathlib import Path

from helpers.backends.builtin import fetch, files, names, room
from helpers.backends.builtin.names import HubModel
from helpers.backends.errors import SettingsError
from helpers.language import _, current

ENGINE_DOWNLOAD, ENGINE_ON_DISK = 60 * room.MB, 200 * room.MB  # on Linux, where it is largest


def prepare(model: str, thorough: bool = False) -> Path:
    """The model's file, after whatever was still to do. `thorough` hashes a cached one again."""
    source = names.parse(model)
    if isinstance(source, Path):
        room.check_memory(files.own_file(source).stat().st_size)
    missing = source if isinstance(source, HubModel) and _is_missing(source, thorough) else None
    if not files.has_engine():
        _announce_engine()
    if missing == names.default_model():
        _announce_default()
        fetch.check_room_for_default()
    if files.managed_by_start():
        _install_engine()
    if missing or thorough:
        _try_engine()
    if missing:
        _fetch(missing)
    return files.ready_file(model)


def _is_missing(model: HubModel, thorough: bool) -> bool:
    path = files.cached_file(model)
    if path and files.is_whole(path, thorough):
        return False
    if path:
        print(_("{path} is damaged or incomplete, and will be replaced.", path=path))
    return True


def _announce_engine() -> None:
    if not files.managed_by_start():  # We install nothing in an environment of the learner's own.
        raise SettingsError(files.missing_engine())
    wheels = files.COURSE / "wheels"
    if not (wheels / "targets.txt").exists():
        print(
            _(
                "The engine, llama.cpp (up to {size} MB), will be downloaded to {folder}",
                size=room.megabytes(ENGINE_DOWNLOAD),
                folder=sys.prefix,
            )
        )
    elif not any(wheels.glob("xllamacpp-*.whl")):
        raise SettingsError(
            _(
                "This bundle was made without the builtin model. Ask for one made with --builtin, "
                "or delete the wheels folder to download the model from the network."
            )
        )
    room.check_disk(Path(sys.prefix), ENGINE_ON_DISK)


def _announce_default() -> None:
    model = names.default_model()
    folder, size = files.folder_of(model), room.megabytes(names.pinned()["prepared"]["size"])
    if fetch.bundled_file().exists():
        print(
            _("The bundle's model ({size} MB) will be copied to {folder}", size=size, folder=folder)
        )
        return
    fetch.announce_download(model.repo, fetch.default_sources(), folder)
    print(
        _(
            "It is IBM's, under the Apache 2.0 licence. Once converted, it takes {size} MB and "
            "needs no network. To stop, press Ctrl-C.",
            size=size,
        )
    )


def _install_engine() -> None:
    """start.py returns at once if the engine is there, as its lock file has it."""
    command = [sys.executable, str(files.COURSE / "start.py"), "install-engine"]
    if not files.has_engine():
        command.append("--again")  # Someone may have uninstalled it since.
    if subprocess.run([*command, "--lang", current()]).returncode:
        raise SettingsError(
            _(
                "The engine could not be installed (see above). Check your network and disk. It "
                "is built for Windows on x86-64, macOS 13 or newer, and Linux with glibc on "
                "x86-64 or ARM64. This Python is for {platform}.",
                platform=sysconfig.get_platform(),
            )
        )
    importlib.invalidate_caches()


def _try_engine() -> None:
    """In a process of its own, since an old processor may crash on the engine's instructions."""
    command = [sys.executable, "-P", "-c", "import xllamacpp"]
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise SettingsError(
            _(
                "The engine is installed, but does not run on this computer: {reason}",
                reason=tried.stderr.strip().rpartition("\n")[2] or f"exit {tried.returncode}",
            )
        )


def _fetch(model: HubModel) -> None:
    try:
        fetch.fetch(model)
    except OSError as error:
        raise SettingsError(
            _(
                "The model could not be saved in {folder}: {reason}. Run this again, or set the "
                "environment variable COURSE_CACHE to another folder.",
                folder=files.cache_folder(),
                reason=error.strerror or error,
            )
        ) from None
    print(_("The model is ready."))
