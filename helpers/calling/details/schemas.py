"""A schema as providers want it, with no secret in it."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from helpers.calling.details.signatures import unfit_types
from helpers.calling.messages import Json


def from_validator(validator: TypeAdapter[Json], name: str) -> Json:
    try:
        schema = validator.json_schema(schema_generator=_ToolSchema)
    except PydanticUserError as error:
        raise unfit_types(name, error) from None
    prepare_to_send(schema)
    return schema


def prepare_to_send(schema: Json) -> None:
    """Remove each default that could be a secret, as in `def search(query, api_key=KEY)`."""
    schema.setdefault("properties", {})  # OpenAI refuses an object without it
    for part in _parts(schema):
        if "default" in part and not _is_public(part["default"], alternatives(part, schema)):
            del part["default"]
    isolate_references(schema)


def isolate_references(schema: Json) -> None:
    """Strict mode refuses a keyword beside "$ref", even a description, but not beside "anyOf"."""
    for part in _parts(schema):
        if "$ref" in part and len(part) > 1 and "anyOf" not in part and part is not schema:
            part["anyOf"] = [{"$ref": part.pop("$ref")}]


def alternatives(part: Json, schema: Json) -> list[Json]:
    """The types that this part of the schema allows: two for `int | None`, and usually one."""
    if "$ref" in part:  # the name of a type that is described under "$defs"
        name = part["$ref"].rpartition("/")[2]
        return alternatives(schema.get("$defs", {}).get(name, {}), schema)
    if choices := part.get("anyOf") or part.get("oneOf"):
        return [each for choice in choices for each in alternatives(choice, schema)]
    return [part]


def _is_public(default: Any, types: list[Json]) -> bool:
    """Nothing tells a key from any other text, so text is shown only if the schema lists it."""
    if default is None:  # `city: str = None` must not invite a null that we would refuse
        return any(each.get("type", "null") == "null" for each in types)
    if isinstance(default, bool | int | float):
        return abs(default) < math.inf  # JSON has no infinity or NaN
    return any(default in each.get("enum", [each.get("const")]) for each in types)


def _parts(schema: Any) -> Iterator[Json]:
    """The schema, and every schema within it."""
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in ("properties", "patternProperties", "$defs", "definitions"):
                yield from _parts(list(value.values()))  # its keys are names, such as "default"
            elif keyword not in ("default", "enum", "const", "examples"):  # these hold data
                yield from _parts(value)


class _ToolSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # it quotes the default

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # a title repeats the name, and every token of a schema is paid for

    def tuple_schema(self, schema: Any) -> Json:
        found = super().tuple_schema(schema)
        return {"items": {"anyOf": found.get("prefixItems", [{}])}} | found  # OpenAI needs items
