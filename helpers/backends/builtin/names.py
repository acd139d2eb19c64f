"""What COURSE_MODEL may name: the default model, a GGUF file of one's own, or one on the hub."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from helpers.backends.errors import SettingsError
from helpers.language import _
from helpers.resources import DATA

USUAL_QUANTIZATION = "Q4_K_M"  # what llama.cpp and Ollama take when none is named

_HOST = re.compile(r"(https?://)?(www\.)?(huggingface|hf)\.co/", re.IGNORECASE)
_PART = r"\w[\w.+-]*"  # Each becomes a folder in the cache, so none may be "..".
_FILE = rf"(?:{_PART}/)*{_PART}\.gguf"
_NAME = re.compile(
    rf"(?P<repo>{_PART}/{_PART})"
    rf"(?:/(?:blob|resolve|tree)/(?P<revision>{_PART}))?"
    rf"(?:/(?P<file>{_FILE})|:(?P<quantization>{_PART})|/?)",
    re.IGNORECASE | re.ASCII,
)
_NUMBERED = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class HubModel:
    repo: str
    revision: str = "main"
    file: str | None = None
    quantization: str = USUAL_QUANTIZATION

    def choose(self, files: Iterable[str]) -> str | None:
        """The file that is meant, among those of the repository."""
        if self.file:
            return self.file if self.file in files else None
        ending = re.compile(rf"(^|[-._/]){re.escape(self.quantization)}\.gguf$", re.IGNORECASE)
        fitting = [name for name in models_among(files) if ending.search(_unnumbered(name))]
        return min(fitting, key=len, default=None)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str | None


@cache
def pinned() -> dict[str, Any]:
    """The default model's revision, sizes and hashes."""
    return tomllib.loads((DATA / "builtin/model.toml").read_text(encoding="utf-8"))


def default_model() -> HubModel:
    return HubModel(pinned()["repo"], pinned()["revision"], pinned()["prepared"]["name"])


def parse(model: str) -> Path | HubModel:
    if Path(model).is_absolute():
        return Path(model)
    name = model
    if host := _HOST.match(model):
        address = model[host.end() :].replace("?show_file_info=", "/")  # a model page's side panel
        name = unquote(re.split("[?#]", address)[0])
    found = _NAME.fullmatch(name)
    is_file = model.lower().endswith(".gguf") and not (found and found["file"])
    if is_file and not host and "://" not in model:
        return Path(model)  # It is not there, or load_settings would have made its path absolute.
    if not found:
        raise SettingsError(
            _(
                "COURSE_MODEL names no model for the builtin backend. Give the path of a .gguf "
                "file, or one on Hugging Face as owner/repo/file.gguf or owner/repo:Q4_K_M. "
                "Remove COURSE_MODEL to use the default."
            )
        )
    if found["repo"].lower() == pinned()["repo"] and not (found["file"] or found["quantization"]):
        return default_model()
    named = {part: text for part, text in found.groupdict().items() if text}
    if found["file"]:
        named["file"] = pieces(found["file"])[0]
    if named.get("quantization") == "latest":  # Ollama's word for "none named"
        del named["quantization"]
    return HubModel(**named)


def models_among(files: Iterable[str]) -> list[str]:
    """Without a model's later pieces, and the projectors that let one see pictures."""
    usable = (name for name in files if re.fullmatch(_FILE, name) and "mmproj" not in name)
    return sorted(name for name in usable if name == pieces(name)[0])


def pieces(file: str) -> list[str]:
    """A large model comes in numbered files. The engine is given the first, and finds the rest."""
    if not (numbered := _NUMBERED.search(file)):
        return [file]
    stem, total = file[: numbered.start()], numbered[1]
    return [f"{stem}-{n:05}-of-{total}.gguf" for n in range(1, int(total) + 1)] or [file]


def _unnumbered(file: str) -> str:
    return _NUMBERED.sub(".gguf", file)
