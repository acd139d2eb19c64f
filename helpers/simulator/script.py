"""The things that a simulated model can do, which are also the lines of a script."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from helpers.language import _

OUTAGES = ("timeout", "disconnect")  # the faults that are no HTTP response
FAULTS = (400, 401, 413, 429, 500, 502, 503, "tool_use_failed", *OUTAGES)


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, however broken."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)
    id: str | None = None

    @cached_property
    def arguments_text(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Reply:
    """Text, calls or both.

    With `cut_after`, a stream ends after that many chunks. It ends with no error, unless `cut_by`
    is "timeout" or "disconnect".
    """

    text: str | None = None
    calls: Sequence[Call] = ()
    finish_reason: str | None = None
    cut_after: int | None = None
    cut_by: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.calls, Call):
            raise TypeError(_("A Reply's calls are a list: Reply(calls=[Call(...)])"))
        if self.cut_by is not None and (self.cut_by not in OUTAGES or self.cut_after is None):
            raise ValueError(_('cut_by is "timeout" or "disconnect", and needs cut_after.'))


@dataclass(frozen=True)
class Fault:
    """A failure: an HTTP status, Groq's "tool_use_failed", "timeout" or "disconnect"."""

    kind: int | str

    def __post_init__(self) -> None:
        if self.kind not in FAULTS:
            raise ValueError(
                _("Unknown fault {kind!r}. The faults are {faults}.", kind=self.kind, faults=FAULTS)
            )


Line = str | Call | list[Call] | Reply | Fault


def read_line(line: Line) -> Reply | Fault:
    """Expand a script's shorthands: a string, a call, or a list of calls."""
    match line:
        case Reply() | Fault():
            return line
        case str():
            return Reply(text=line)
        case Call():
            return Reply(calls=[line])
        case list() if all(isinstance(call, Call) for call in line):
            return Reply(calls=line)
    raise TypeError(
        _("A script holds strings, Calls, lists of Calls, Replies and Faults: {line!r}", line=line)
    )
