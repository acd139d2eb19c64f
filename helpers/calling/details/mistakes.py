"""Plain errors for a programmer's slips in calling the loop, raised before anything is sent."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from helpers.calling.details.signatures import is_async
from helpers.calling.messages import Json
from helpers.calling.toolbox import Toolbox
from helpers.language import _


def check_turn(client: Any, messages: Any, toolbox: Any) -> None:
    if not hasattr(client, "chat") or not is_async(client.chat.completions.create):
        raise TypeError(
            _("The loop needs an async client: connect(AsyncOpenAI) or connect(AsyncGroq).")
        )
    if isinstance(messages, str | dict):
        raise TypeError(_('messages is a list, such as [{"role": "user", "content": "Hello"}].'))
    _check_toolbox(toolbox)


def _check_toolbox(toolbox: Any) -> None:
    if not isinstance(toolbox, Toolbox):
        raise TypeError(_("The loop takes a Toolbox, such as Toolbox(get_current_weather)."))


def check_converse(toolbox: Any, listeners: list[Any], options: Json) -> None:
    _check_toolbox(toolbox)
    if any(inspect.iscoroutinefunction(listener) for listener in listeners):
        raise TypeError(_("on_text, on_message and on_usage are plain functions, not async ones."))
    if "needs_approval" in options:
        raise TypeError(_("converse cannot pause. Pass it `approve`, or use a Turn."))


def approval_rule(
    needs_approval: Iterable[str] | Callable[[Json], bool], toolbox: Toolbox
) -> Callable[[Json], bool]:
    """A function that says whether a call needs approval."""
    if callable(needs_approval):
        if getattr(needs_approval, "__name__", None) not in toolbox.names:
            rule = needs_approval  # it may parse the arguments, so it is spared any bad call
            return lambda call: not toolbox.can_run(call) or rule(call)
        needs_approval = [needs_approval]  # type: ignore[list-item]  # a tool, which must not run
    names = tool_names(needs_approval, toolbox)
    return lambda call: call["function"]["name"] in names


def tool_names(given: Iterable[str], toolbox: Toolbox) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in toolbox.names:  # a slip of the pen must not let a tool run unasked
            raise ValueError(
                _(
                    "needs_approval takes names from {names}, not {name!r}.",
                    names=toolbox.names,
                    name=name,
                )
            )
    return names
