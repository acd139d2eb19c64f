"""One function, described for a model. In lessons 01 and 02 you wrote such schemas by hand.

Here pydantic does the work. Given a function's type hints, it writes the schema, and it checks
arguments against the same hints.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from helpers.calling.details import arguments, docstrings, schemas, signatures
from helpers.calling.messages import Json
from helpers.language import _


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json  # the JSON Schema of its arguments
    parse: Callable[[str], Json]  # from JSON text to arguments; it raises BadArguments
    function: Callable[..., Any]
    is_async: bool

    def schema(self) -> Json:
        """One entry of `tools=`."""
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
        }
        return {"type": "function", "function": function}


def from_function(function: Callable[..., Any]) -> Tool:
    original = signatures.original(function)  # `partial` hides a function's name and docstring
    name = signatures.name_of(original)
    validator = signatures.validator(function)
    parameters = schemas.from_validator(validator, name)

    # The course's mock tools have their docstrings in Japanese too. `_` leaves any other alone.
    docstring = _(inspect.getdoc(original) or "")
    offered, preset = parameters["properties"], signatures.presets(function)
    description, notes = docstrings.split(docstring, names={*offered, *preset})
    for parameter, entry in offered.items():
        if parameter in notes:
            entry.setdefault("description", notes[parameter])

    def parse(text: str) -> Json:
        sent = arguments.load(text)
        arguments.refuse_guesses(sent, parameters)
        return arguments.validate(validator, text)

    return Tool(name, description, parameters, parse, function, signatures.is_async(function))
