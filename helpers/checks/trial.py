"""What a check works with: it calls the learner's function, and complains in a fixed form."""

import _thread
import asyncio
import inspect
import reprlib
import threading
from collections.abc import Callable
from typing import Any

from helpers.calling.waiting import wait_for
from helpers.language import _

PATIENCE = 20  # seconds for one call of an answer
LONGEST = 600  # characters of a value in feedback


class Mistake(BaseException):
    """Not an Exception, so that neither a learner's `except` nor an SDK's retries can hide it."""

    def __init__(self, message: str, **details: object) -> None:
        self.message = message
        self.details = [(name, brief(value)) for name, value in details.items()]


def _as_written(value: Any) -> str:
    """Like `repr`, less the fields that an SDK object was not sent. It must not pass for a dict."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value[:LONGEST]))}]"
    if sent := getattr(value, "model_fields_set", None):
        fields = [f"{name}={_as_written(each)}" for name, each in value if name in sent]
        return f"{type(value).__name__}({', '.join(fields)})"
    return repr(value)


def brief(value: object) -> str:
    try:
        text = _as_written(value)
    except RecursionError:  # such as a list that holds itself
        text = reprlib.repr(value)
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"


class Trial:
    def __init__(self, answer: Callable[..., Any]) -> None:
        self.answer = answer
        self.count = 0
        self.inputs: list[tuple[str, str]] = []
        self.advice = ""

    def case(self, description: str, advice: str = "", **sent: object) -> None:
        """Start a case. Its description, input and advice accompany any failure in it."""
        self.count += 1
        self.advice = advice
        self.inputs = [
            ("case", description),
            *((name, brief(value)) for name, value in sent.items()),
        ]

    def run(self, *arguments: Any) -> Any:
        """Call the answer. An async one is awaited, and an async generator becomes a list."""
        alarm = threading.Timer(PATIENCE, _thread.interrupt_main)  # as if Stop had been pressed
        if threading.current_thread() is threading.main_thread():
            alarm.start()
        try:
            result = self.answer(*arguments)
        finally:
            alarm.cancel()
        if inspect.isawaitable(result) or hasattr(result, "__aiter__"):
            return wait_for(self._settle(result))
        return result

    def fails_on(self, subject: object) -> bool:
        """Whether the answer, which is a test, fails on this subject."""
        try:
            self.run(subject)
        except (Mistake, KeyboardInterrupt):
            raise
        except BaseException:  # what pytest.fail raises is not an Exception
            return True
        return False

    def require(self, holds: object, message: str = "", **details: object) -> None:
        if not holds:
            raise Mistake(
                message or self.advice or _("That is not the expected result."), **details
            )

    def equal(self, got: object, expected: object, message: str = "", of: str = "") -> None:
        """`of` says what is compared, where that is not what the answer returned."""
        if got is None and expected is not None and not message:
            message = _(
                "Your function returned None. Is a `return` missing? {advice}", advice=self.advice
            ).strip()
        same = got == expected
        if of and not same:
            self.inputs.append((_("compared"), of))
        self.require(same, message, expected=expected, got=got)

    def returns(self, got: Any, kind: type, what: str) -> None:
        missing = _(" Is a `return` missing?") if got is None else ""
        self.require(
            isinstance(got, kind), _("Return {what}.{missing}", what=what, missing=missing), got=got
        )

    async def _settle(self, result: Any) -> Any:
        try:
            async with asyncio.timeout(PATIENCE) as limit:
                if hasattr(result, "__aiter__"):
                    return [item async for item in result]
                return await result
        except TimeoutError:
            self.require(
                not limit.expired(),
                _("Your code was still running after {patience} seconds.", patience=PATIENCE),
            )
            raise
