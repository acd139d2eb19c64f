"""What to say when a learner's code raises."""

import re

from helpers.calling.messages import error_details
from helpers.language import _, later

# Slips that Python reports in words that a newcomer cannot act on, by their error's text.
_TIPS = {
    r"'coroutine' object|not coroutine|type coroutine": later("Is an `await` missing?"),
    r"'async_generator' object|'AsyncStream' object is not iter": later("Loop with `async for`."),
    r"can't be used in 'await'|object can't be awaited": later(
        "That call is not async. Drop the `await`, or use its async form, such as `ainvoke`."
    ),
    r"^AttributeError: 'dict' object": later(
        'That is a dict, so use brackets: call["function"]["name"].'
    ),
    r"^TypeError: '[A-Z](?!oneType)\w+' object is not subscriptable": (
        later("That is an object, so use dots: call.function.name.")
    ),
    r"^UnboundLocalError": later(
        "Give the variable a value first. If it is an outer function's, declare it `nonlocal`."
    ),
    r"^NameError": later(
        "Check the spelling. Is that name a parameter here, or set in a cell that has run?"
    ),
    r"unhashable type": later("A dict or a list cannot be a key, or go to `gather` without a `*`."),
    r"different event loop": later("Create the semaphore or lock inside your function."),
}


def explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = error_details(error).get("message") or str(error)
    if status := getattr(error, "status_code", None):
        return _(
            "The API refused your request with HTTP {status}: {text}", status=status, text=text
        )
    summary = f"{type(error).__name__}: {text}".removesuffix(": ")
    tips = [_(tip) for symptom, tip in _TIPS.items() if re.search(symptom, summary)]
    return "\n".join([_("Your code raised {summary}", summary=summary), *tips[:1]])
