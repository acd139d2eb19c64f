"""A function's parameters, seen through `partial` and decorators."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter

from helpers.calling.messages import Json
from helpers.language import _

Function = Callable[..., Any]


def layers(function: Function) -> list[Function]:
    """The function, then whatever it wraps, and so on down to the one that does the work."""
    if isinstance(function, partial):
        return [function, *layers(function.func)]
    # `functools.wraps` leaves `__wrapped__`.
    inner = _partial_behind(function) or getattr(function, "__wrapped__", None)
    return [function, *layers(inner)] if inner else [function]


def _partial_behind(wrapper: Function) -> Function | None:
    """A wrapper may call a `partial`, and say so only by the signature that it has borrowed."""
    wrapped, borrowed = (
        getattr(wrapper, "__wrapped__", None),
        getattr(wrapper, "__signature__", None),
    )
    if wrapped or borrowed:
        for value in outer_variables(wrapper).values():
            if isinstance(value, partial) and value.func is wrapped:
                return value
            if isinstance(value, partial) and borrowed and _signature(value) == borrowed:
                return value
    return None


def outer_variables(function: Function) -> dict[str, Any]:
    """The variables that a function reads from outside itself."""
    try:
        found = inspect.getclosurevars(function)
    except (TypeError, ValueError):  # it is not written in Python, or a variable has no value yet
        return {}
    return {**found.globals, **found.nonlocals}


def name_of(function: Function) -> str:
    """A `partial` has no name, so a decorator's wrapper around one keeps its own: "wrapper"."""
    *outer, innermost = layers(function)
    codes = [layer.__code__ for layer in outer if hasattr(layer, "__code__")]
    meaningless = {code.co_name for code in codes if "<locals>" in code.co_qualname}
    for layer in outer:
        if hasattr(layer, "__name__") and layer.__name__ not in meaningless:
            return layer.__name__
    return getattr(innermost, "__name__", type(innermost).__name__)


def docstring_of(function: Function) -> str:
    """The outermost docstring, passing over the one that only describes `partial` itself."""
    for layer in layers(function):
        if (docstring := inspect.getdoc(layer)) and layer.__doc__ != partial.__doc__:
            return docstring
    return ""


def is_async(function: Function) -> bool:
    # For an object that can be called, it is the `__call__` of its class that may be async.
    candidates = [*layers(function), type(layers(function)[-1]).__call__]
    return any(
        inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates
    )


def presets(function: Function) -> set[str]:
    """The parameters that a `partial` fills in, at any depth. A model must not override them."""
    names: set[str] = set()
    for layer in layers(function):
        if isinstance(layer, partial):
            names.update(_signature(layer.func).bind_partial(*layer.args).arguments)
            names.update(layer.keywords)
    return names


def validator(function: Function) -> TypeAdapter[Json]:
    """Pydantic's checker for the arguments that a model may pass to this function."""

    # Pydantic validates a function's arguments by calling it. So we give it a stand-in with the
    # same parameters, and can check a call without running the tool.
    def stand_in(**arguments: Any) -> Json:
        return arguments

    parameters = _open_parameters(function)
    stand_in.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    stand_in.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    try:
        # A hint may be text, as in list["Hotel"], which means a name in the tool's own module.
        names = _names_around(layers(function)[-1])
        stand_in.__annotations__ = get_type_hints(stand_in, names, include_extras=True)
        return TypeAdapter(stand_in, config={"allow_inf_nan": False})  # type: ignore[arg-type]
    except (NameError, PydanticUserError) as error:
        raise unfit_types(name_of(function), error) from None


def unfit_types(name: str, error: Exception) -> TypeError:
    first_sentence = str(error).partition(". ")[0].partition("\n")[0]
    return TypeError(
        _(
            "The parameters of {name} must be types that JSON can hold: {problem}.",
            name=name,
            problem=first_sentence,
        )
    )


def _open_parameters(function: Function) -> list[inspect.Parameter]:
    hidden, found = presets(function), []
    for each in _signature(function).parameters.values():
        if each.name in hidden:
            continue
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise TypeError(
                _(
                    "A model passes arguments by name, so {name} cannot take `{each}`.",
                    name=name_of(function),
                    each=each,
                )
            )
        found.append(each.replace(kind=each.KEYWORD_ONLY))
    return found


def _signature(function: Function) -> inspect.Signature:
    """With its hints left unresolved, since one that the model never sees need not exist."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _names_around(function: Function) -> dict[str, Any]:
    module = inspect.getmodule(function)
    return getattr(function, "__globals__", vars(module) if module else {})
