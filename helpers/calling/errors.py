"""The exceptions of tool calling."""

from helpers.calling.messages import Message


class ToolError(Exception):
    """Raise this in a tool to tell the model what went wrong.

    It is the only exception whose text a model sees. Any other could quote a key or a customer.
    """


class BadArguments(Exception):
    """A call's arguments do not fit its tool. The text says how."""


class NoAnswerError(RuntimeError):
    """The model gave no answer."""

    history: list[Message]  # `converse` sets this


class StepLimitError(NoAnswerError):
    """The model was still calling tools at the last step allowed."""
