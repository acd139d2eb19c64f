"""Where a model's file is, and whether it is fit to use. Nothing here uses the network."""

import contextlib
import hashlib
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from helpers.backends.builtin import names
from helpers.backends.builtin.names import HubModel
from helpers.backends.errors import SettingsError
from helpers.language import _, current

COURSE = Path(__file__).resolve().parents[3]  # the clone, if start.py installed the course
EXTRA = ("xllamacpp", "filelock", "gguf", "huggingface_hub", "numpy")


def cache_folder() -> Path:
    if chosen := os.environ.get("COURSE_CACHE", "").strip():
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path("tool-calling-course", appauthor=False)


def ready_file(model: str) -> Path:
    """The model's GGUF file. If the engine cannot run it yet, the error says what to do."""
    source = names.parse(model)
    if not has_engine():
        raise SettingsError(missing_engine())
    if isinstance(source, Path):
        return own_file(source)
    path = cached_file(source)
    if not path:
        raise SettingsError(
            _(
                "The model {model} is not on this computer yet. To download it, run this in a "
                "terminal: {command}",
                model=model,
                command=prepare_command(),
            )
        )
    if not is_whole(path):
        raise SettingsError(
            _(
                "The model's file {path} is damaged. To mend it, run this in a terminal: {command}",
                path=path,
                command=prepare_command(),
            )
        )
    return path


def has_engine() -> bool:
    return all(map(find_spec, EXTRA))


def managed_by_start() -> bool:
    """Whether this Python's environment is the one that start.py keeps."""
    ours = (COURSE / ".venv").resolve()
    return Path(sys.prefix).resolve() == ours and (COURSE / "start.py").is_file()


def program() -> str:
    """How this learner runs the course."""
    command = "python start.py" if managed_by_start() else "tool-calling-course"
    return command if current() == "en" else f"{command} --lang {current()}"


def prepare_command() -> str:
    return f"{program()} --backend builtin prepare"


def missing_engine() -> str:
    if managed_by_start():
        return _(
            "The builtin model's engine is not installed yet. To install it and the model, run "
            "this in a terminal: {command}",
            command=prepare_command(),
        )
    if "JUPYTERHUB_USER" in os.environ:
        return _(
            "This class server does not offer the builtin backend. Set COURSE_BACKEND=simulator "
            "here, or run the course on your own computer."
        )
    return _(
        "The builtin model's engine is not installed. In the course's folder, run "
        'pip install --only-binary :all: ".[builtin]" and then: {command}',
        command=prepare_command(),
    )


def own_file(path: Path) -> Path:
    """A learner's own file is only ever read."""
    try:
        if is_gguf(path):
            return path
    except OSError as error:
        raise SettingsError(
            _(
                "COURSE_MODEL names {path}, which cannot be read: {reason}. Correct the path, or "
                "remove COURSE_MODEL to use the default.",
                path=path,
                reason=error.strerror,
            )
        ) from None
    raise SettingsError(
        _(
            "COURSE_MODEL names {path}, which is not a GGUF file. Download it again, or remove "
            "COURSE_MODEL to use the default.",
            path=path,
        )
    )


def is_gguf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


def folder_of(model: HubModel) -> Path:
    return cache_folder() / "models" / model.repo / model.revision[:12]


def cached_file(model: HubModel) -> Path | None:
    folder = folder_of(model)
    name = model.choose([path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf")])
    return folder / name if name else None


def is_whole(path: Path, thorough: bool = False) -> bool:
    """Whether each piece of a cached model is as its receipt says."""
    return all(is_intact(path.with_name(name), thorough) for name in names.pieces(path.name))


def is_intact(path: Path, thorough: bool = False) -> bool:
    """Hashing takes a second or more, so a file that nothing has written to is taken on trust."""
    try:
        receipt, now = json.loads(_receipt_of(path).read_bytes()), path.stat()
        if now.st_size != receipt["size"]:
            return False
        if now.st_mtime_ns == receipt["modified"] and not thorough:
            return True
        if sha256_of(path) != receipt["sha256"]:
            _receipt_of(path).unlink()  # or the next quick look would trust the file again
            return False
    except (OSError, ValueError, KeyError, TypeError):
        return False
    with contextlib.suppress(OSError):  # A class may share a cache that it cannot write to.
        _write_receipt(path, now, receipt["sha256"])
    return True


def keep(verified: Path, sha256: str, path: Path) -> None:
    """Move a file to its place in the cache. It is never seen there half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with verified.open("rb+") as file:
        os.fsync(file.fileno())  # A power cut must not leave a receipt for bytes that were lost.
    _write_receipt(path, verified.stat(), sha256)
    verified.replace(path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receipt_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _write_receipt(path: Path, status: os.stat_result, sha256: str) -> None:
    receipt = {"size": status.st_size, "modified": status.st_mtime_ns, "sha256": sha256}
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(json.dumps(receipt))
    draft.replace(_receipt_of(path))
