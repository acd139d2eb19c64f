"""What Groq finds wrong with the calls that its model writes, in its own words."""

import json
from collections.abc import Iterable

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, failed_call
from helpers.simulator.request import Request
from helpers.simulator.script import Call, Reply

_TYPES = ("null", "boolean", "number", "string", "array", "object")


def find_bad_call(reply: Reply, request: Request) -> Refusal | None:
    schemas = {function.name: function.parameters for function in request.functions}
    for call in reply.calls:
        attempt = f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments_text}}}'
        if request.choice == "none":
            return failed_call("Tool choice is none, but model called a tool", attempt)
        # A string is how a script gets broken arguments through to the program under test.
        if isinstance(call.arguments, str) or call.name not in schemas:
            continue
        if problems := _problems(call, schemas[call.name]):
            return failed_call(
                "Tool call validation failed: tool call validation failed: parameters for tool "
                f"{call.name} did not match schema: errors: [{', '.join(problems)}]",
                attempt,
            )
    return None


def _problems(call: Call, schema: Json) -> list[str]:
    try:
        Draft202012Validator.check_schema(schema)
        # With a registry of its own, the validator never fetches a $ref from the network.
        validator = Draft202012Validator(schema, registry=Registry())
        errors = list(validator.iter_errors(json.loads(call.arguments_text)))
    except (SchemaError, Unresolvable):
        return []  # a schema that cannot be read rules nothing out
    errors.sort(key=lambda error: error.validator != "required")
    problems = []
    for error in errors:
        cause = best_match([error])  # of a union, the branch that came nearest
        pointer = "".join(f"/{step}" for step in cause.absolute_path)
        problems.append(f"`{pointer}`: {_word(cause)}" if pointer else _word(cause))
    return list(dict.fromkeys(problems))


def _word(error: ValidationError) -> str:
    got, want = error.instance, error.validator_value
    match error.validator:
        case "required":
            return f"missing properties: {_quoted(name for name in want if name not in got)}"
        case "additionalProperties":
            extra = (name for name in got if name not in error.schema.get("properties", {}))
            return f"additionalProperties {_quoted(extra)} not allowed"
        case "type":
            found = next(name for name in _TYPES if Draft202012Validator({}).is_type(got, name))
            wanted = want if isinstance(want, str) else " or ".join(want)
            return f"expected {wanted}, but got {found}"
        case "enum":
            return f"value must be one of {json.dumps(want, ensure_ascii=False)[1:-1]}"
        case "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum":
            return f"{error.validator}: got {got}, want {want}"
        case "minItems" | "maxItems" | "minLength" | "maxLength":
            return f"{error.validator}: got {len(got)}, want {want}"
    return str(error.message)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
