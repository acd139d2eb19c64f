"""The SDKs wait and try again in silence, which looks like a hang. This says what is going on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from helpers.backends.notices import notify
from helpers.backends.sdks import Sdk
from helpers.language import _

# Why the last try failed, unless that has been said. Requests that run together each have theirs.
_failure: ContextVar[str | None] = ContextVar("failure", default=None)


@contextmanager
def watching(request: Any) -> Iterator[None]:
    """Goes around each try. Only when the next one starts do we know that there is a retry."""
    number = request.headers.get("x-stainless-retry-count", "0")
    if number != "0" and (failure := _failure.get()):
        notify(_("The request failed ({why}). Trying again: retry {n}.", why=failure, n=number))
    try:
        yield
    except Exception as error:
        _failure.set(type(error).__name__)
        raise


def note_reply(response: Any, sdk: Sdk) -> None:
    status, seconds = response.status_code, response.headers.get("retry-after", "")
    is_wait = seconds.replace(".", "", 1).isdecimal() and float(seconds) <= sdk.longest_wait
    _failure.set(None)
    if is_wait and status == 429:
        notify(_("Rate limit: the provider asks us to wait {seconds} s.", seconds=seconds))
    elif is_wait and status >= 500:
        notify(_("The server is busy, and asks us to wait {seconds} s.", seconds=seconds))
    elif response.is_error:
        _failure.set(f"HTTP {status}")
    else:
        _failure.set(_("the reply broke off"))  # Nothing else can make this try fail now.
