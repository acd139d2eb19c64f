"""What a check works with: it calls the learner's function, and complains in a fixed form."""

import inspect
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from helpers.checks.deadline import Deadline
from helpers.checks.finishing import finish
from helpers.checks.mistake import Mistake, brief
from helpers.checks.printing import Printing
from helpers.language import _


class Trial:
    def __init__(self, answer: Callable[..., Any]) -> None:
        self.answer = answer
        self.count = 0
        self.inputs: list[tuple[str, str]] = []
        self.advice = ""
        # The latest exceptions inside the answer in this case, even those that it caught.
        self.raised: deque[BaseException] = deque(maxlen=50)
        self._remark_on_none = ""

    def case(self, description: str, advice: str = "", **sent: object) -> None:
        """Start a case. Its description, input and advice accompany any failure in it."""
        self.count += 1
        self.advice = advice
        self.raised.clear()
        self.inputs = [
            ("case", description),
            *((name, brief(value)) for name, value in sent.items()),
        ]

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the answer."""
        return self.call(self.answer, *arguments, **keywords)

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call anything that runs the learner's code, within the limits that stop it."""
        deadline, printing = Deadline(self.raised.append), Printing()
        namespace = getattr(inspect.unwrap(self.answer), "__globals__", {})
        with printing.limited(), deadline.enforced(namespace):
            result = finish(partial(function, *arguments, **keywords), deadline)
        self._remark_on_none = _remark_on_none(printing.has_printed) if result is None else ""
        return result

    def require_failure(self, subject: object, message: str) -> None:
        """The answer is a test, and it must fail on this subject."""
        try:
            result = self.run(subject)
        except (Mistake, KeyboardInterrupt):
            raise
        except BaseException:  # what pytest.fail raises is not an Exception
            return
        self.require(
            not isinstance(result, bool), _("A test fails by raising. Use `assert`, not `return`.")
        )
        self.fail(message)

    def require(self, holds: object, message: str = "", **details: object) -> None:
        if not holds:
            self.fail(message, **details)

    def fail(self, message: str = "", **details: object) -> NoReturn:
        message = message or self.advice or _("That is not the expected result.")
        if "got" in details and details["got"] is None:
            message = f"{self._remark_on_none} {message}".strip()
        raise Mistake(message, **details)

    def equal(self, got: object, expected: object, message: str = "", of: str = "") -> None:
        """`of` says what is compared, where that is not what the answer returned."""
        same = got == expected
        if of and not same:
            self.inputs.append((_("compared"), of))
        self.require(same, message, expected=expected, got=got)

    def returns(self, got: Any, kind: type, what: str) -> None:
        self.require(isinstance(got, kind), _("Return {what}.", what=what), got=got)


def _remark_on_none(has_printed: bool) -> str:
    if has_printed:
        return _("Your function returned None. Is a `return` missing? `print` only shows a value.")
    return _("Your function returned None. Is a `return` missing?")
