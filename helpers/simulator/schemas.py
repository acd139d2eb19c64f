"""What OpenAI finds wrong with a JSON schema, in its own words."""

from collections.abc import Iterator

from helpers.calling.messages import Json

_STRICT_FORMATS = (
    "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"
)  # fmt: skip
_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")


def schema_problem(schema: Json, strict: bool) -> str | None:
    if (found := schema.get("type")) != "object":
        return f"""schema must be a JSON Schema of 'type: "object"', got 'type: "{found}"'."""
    if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        return (
            "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' "
            "at the top level."
        )
    return next(_schema_problems(schema, (), strict), None)


def _schema_problems(schema: object, context: tuple[str, ...], strict: bool) -> Iterator[str]:
    if not isinstance(schema, dict):
        if not isinstance(schema, bool):
            yield f"{schema!r} is not of type 'object', 'boolean'."
        return
    declared = schema.get("type", [])
    types = declared if isinstance(declared, list) else [declared]
    if any(name not in _TYPES for name in types):
        yield f"{declared!r} is not valid under any of the given schemas."
    shapes = {"properties": dict, "$defs": dict, "required": list, "enum": list, "anyOf": list}
    for keyword, shape in shapes.items():
        if schema.get(keyword) is not None and not isinstance(schema[keyword], shape):
            yield f"{schema[keyword]!r} is not of type '{'object' if shape is dict else 'array'}'."
            return
    if "array" in types and "items" not in schema:
        yield f"In context={context}, array schema missing items."
    for keyword in ("uniqueItems", "oneOf", "allOf", "not") if strict else ():
        if keyword in schema:
            yield f"In context={context}, '{keyword}' is not permitted."
    if strict and "$ref" in schema and len(schema) > 1:
        others = ", ".join(repr(keyword) for keyword in schema if keyword != "$ref")
        yield f"In context={context}, $ref cannot have keywords {{{others}}}."
    if strict and schema.get("format", "date") not in _STRICT_FORMATS:
        yield f"In context={context}, {schema['format']!r} is not a valid format."
    if strict and "object" in types:
        if schema.get("additionalProperties") is not False:
            yield (
                f"In context={context}, 'additionalProperties' is required to be supplied "
                "and to be false."
            )
        required = set(map(str, schema.get("required") or []))
        for name in schema.get("properties") or {}:
            if name not in required:
                yield (
                    f"In context={context}, 'required' is required to be supplied and to be an "
                    f"array including every key in properties. Missing '{name}'."
                )
    for keyword in ("properties", "$defs"):
        for name, child in (schema.get(keyword) or {}).items():
            yield from _schema_problems(child, (*context, keyword, name), strict)
    for position, child in enumerate(schema.get("anyOf") or []):
        yield from _schema_problems(child, (*context, "anyOf", str(position)), strict)
    if "items" in schema:
        yield from _schema_problems(schema["items"], (*context, "items"), strict)
