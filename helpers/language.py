"""The language of what the course says. English is the source, and data/ja/ has the Japanese."""

import inspect
import os
import tomllib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from helpers.resources import DATA

LANGUAGES = ("en", "ja")
Function = TypeVar("Function", bound=Callable[..., Any])

_language = "ja" if os.environ.get("COURSE_LANG", "").strip().lower() == "ja" else "en"
_docstrings: dict[Callable[..., Any], str] = {}


def set_language(language: str) -> None:
    """Choose "en" or "ja" for feedback, widgets and the mock tools' descriptions."""
    global _language
    if language not in LANGUAGES:
        raise ValueError(f"The language is one of {', '.join(LANGUAGES)}, not {language!r}.")
    _language = language
    for function, english in _docstrings.items():
        function.__doc__ = _(english)


def current() -> str:
    return _language


def _(english: str, /, **values: object) -> str:
    """The message in the current language, with any {names} filled in from `values`."""
    text = english if _language == "en" else catalogue().get(english, english)
    return text.format(**values) if values else text


def later(english: str) -> str:
    """Mark a constant for the catalogue. It is passed to `_` when it is used."""
    return english


def translated_docstring(function: Function) -> Function:
    """A tool's docstring is its description, wherever the tool is taken."""
    _docstrings[function] = inspect.cleandoc(function.__doc__ or "")
    function.__doc__ = _(_docstrings[function])
    return function


@cache
def catalogue() -> dict[str, str]:
    """From each English message to its Japanese. There is a file for each part of the course."""
    messages: dict[str, str] = {}
    for path in (DATA / "ja" / "messages").glob("*.toml"):
        messages |= tomllib.loads(path.read_text(encoding="utf-8"))
    return messages
