"""A tool's result as text of a bounded size."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic_core import to_json

from helpers.calling.messages import as_json
from helpers.language import _

MOST_ITEMS = 100_000  # from a generator, which may be endless


class Unsendable(Exception):
    """The tool ran, but what it gave cannot go to a model. The text is for the tool's author."""


def is_pending(result: Any) -> bool:
    """Whether this came from an async function or generator, which has yet to do its work."""
    return not isinstance(result, str) and isinstance(result, Awaitable | AsyncIterator)


async def finish(pending: Any) -> Any:
    result = await pending if inspect.isawaitable(pending) else pending
    if not isinstance(result, AsyncIterator):
        return result
    items = []
    async for item in result:
        items.append(item)
        _refuse_too_many(items)
    return items


def as_content(result: Any, longest: int) -> str:
    """A string as it is, and anything else as JSON."""
    text = result if isinstance(result, str) else _as_json(result)
    if len(text) <= longest:
        return text
    notice = _(
        "The tool ran, but its result was cut: this is the first {longest:,} of {length:,} "
        "characters. The rest is not shown.",
        longest=longest,
        length=len(text),
    )
    return as_json({"cut": notice, "start": text[:longest]})


def _as_json(result: Any) -> str:
    if isinstance(result, Iterator):  # a generator does its work, and may fail, only now
        result = _as_list(result)
    try:
        return to_json(result, fallback=_as_data, inf_nan_mode="strings").decode()
    except Exception as error:
        raise Unsendable(error) from None


def _as_data(value: Any) -> Any:
    """What pydantic does not know. `str(value)` would not do: it often leaves the data out."""
    if hasattr(value, "to_csv"):  # a pandas table or column, with its labels
        return value.to_csv()
    if hasattr(value, "tolist"):  # a NumPy array or number
        is_a_time = hasattr(value, "dtype") and value.dtype.kind in "Mm"  # or it gives nanoseconds
        return (value.astype(str) if is_a_time else value).tolist()
    if hasattr(value, "keys"):  # a database row, or any other kind of dict
        fields = dict(value)
        if len(fields) < len(value):
            raise Unsendable(_("Two columns have the same name. Rename one of them."))
        return fields
    if isinstance(value, Collection):
        return _as_list(value)
    raise Unsendable(
        _(
            "JSON cannot hold the type {kind}. Return its data as a dict, a list or a string.",
            kind=type(value).__name__,
        )
    )


def _as_list(items: Iterable[Any]) -> list[Any]:
    found = list(islice(items, MOST_ITEMS + 1))
    _refuse_too_many(found)
    return found


def _refuse_too_many(items: list[Any]) -> None:
    if len(items) > MOST_ITEMS:
        raise Unsendable(_("The result has more than {most:,} items.", most=MOST_ITEMS))
