"""One function, described for a model. In lessons 01 and 02 you wrote such schemas by hand.

    def get_tides(port: str, days: int = 1):      {"name": "get_tides",
        '''Get the tides.                          "description": "Get the tides.",
                                                   "parameters": {
        Args:                                        "type": "object",
            port: A harbour town.                    "required": ["port"],
        '''                                          "properties": {
                                                       "port": {"type": "string",
                                                                "description": "A harbour town."},
                                                       "days": {"type": "integer", "default": 1}}}}

A library called pydantic does most of it. From a function's type hints it builds a validator, an
object that can both write their schema and check arguments against them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from helpers.calling.details import arguments, docstrings, schemas, signatures
from helpers.calling.messages import Json
from helpers.language import _


@dataclass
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
    # A tool may be wrapped: `partial(cancel, customer_id=1)` is `cancel` with that argument preset.
    # `signatures` sees through that, and leaves a preset out of the validator and so the schema.
    name = signatures.name_of(function)
    validator = signatures.validator(function)
    parameters = schemas.from_validator(validator, name)

    # The course's mock tools have their docstrings in Japanese too. `_` leaves any other alone.
    docstring = _(signatures.docstring_of(function))
    offered, preset = parameters["properties"], signatures.presets(function)
    description, notes = docstrings.split(docstring, names={*offered, *preset})
    for parameter, entry in offered.items():
        if parameter in notes:
            entry.setdefault("description", notes[parameter])
    schemas.isolate_references(parameters)

    def parse(text: str) -> Json:
        sent = arguments.load(text)  # is it a JSON object?
        arguments.refuse_guesses(sent, parameters)  # such as `true` where a number belongs
        return arguments.validate(validator, text)  # pydantic reads JSON best from the text

    return Tool(name, description, parameters, parse, function, signatures.is_async(function))
