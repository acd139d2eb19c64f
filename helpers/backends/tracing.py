"""Keeps LangChain from uploading the lessons to LangSmith, unless COURSE_TRACING allows it.

Its switches are environment variables, which a learner may have set for some other project.
"""

import os
import sys

from helpers.backends.settings import allows_tracing
from helpers.language import _

# LangSmith's OpenTelemetry settings choose where a trace goes. Only these start one.
SWITCHES = (
    "LANGSMITH_TRACING",
    "LANGSMITH_TRACING_V2",
    "LANGCHAIN_TRACING",
    "LANGCHAIN_TRACING_V2",
    "LANGCHAIN_HANDLER",
)
_OFF = "false"  # A deleted variable would come back at the next `load_dotenv()`.
_found_on: dict[str, str] = {}


def follow_settings() -> list[str]:
    """Turn the switches off for this process, or back on. Return what the learner should know."""
    for name in SWITCHES:
        if os.environ.get(name, "").lower() not in ("", "0", _OFF):
            _found_on[name] = os.environ[name]
    if not _found_on:
        return []

    names = ", ".join(_found_on)
    if allows_tracing():
        os.environ.update(_found_on)
        _found_on.clear()  # They are the learner's again, to change as they like.
        note = _("COURSE_TRACING allows {names}: LangChain may upload what it runs.", names=names)
    else:
        os.environ.update(dict.fromkeys(_found_on, _OFF))
        note = _("The course ignores {names}. To trace it, set COURSE_TRACING=true.", names=names)
    if utils := sys.modules.get("langsmith.utils"):
        utils.get_env_var.cache_clear()  # LangSmith remembers what it first read.
    return [note]
