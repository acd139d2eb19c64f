"""`response_format`: an answer that is JSON."""

import json

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, expect, expect_one_of
from helpers.simulator.script import Reply
from helpers.simulator.validate_tools import check_name, schema_problem

FORMATS = ("json_object", "json_schema", "text")


def requested_shape(request: Json, provider: str) -> Json | None:
    """The format described as a function would be, {} for any JSON object, or None for text."""
    if request.get("response_format") is None:
        return None
    wanted = expect(request["response_format"], dict, "response_format")
    expect_one_of(wanted.get("type"), FORMATS, "response_format.type")
    if wanted["type"] == "text":
        return None
    if provider == "groq" and request.get("tools"):
        raise Refusal("json mode cannot be combined with tool/function calling")
    if wanted["type"] == "json_object":
        if "json" not in str(request["messages"]).lower():
            raise Refusal(
                "'messages' must contain the word 'json' in some form, to use 'response_format' "
                "of type 'json_object'.",
                "messages",
            )
        return {}
    path = "response_format.json_schema"
    shape = expect(wanted.get("json_schema"), dict, path)
    check_format(shape, path, "response_format")
    return {"name": shape["name"], "parameters": shape["schema"]}


def check_format(shape: Json, path: str, param: str) -> None:
    check_name(shape.get("name"), f"{path}.name")
    schema = expect(shape.get("schema"), dict, f"{path}.schema")
    if problem := schema_problem(schema, bool(shape.get("strict"))):
        text = f"Invalid schema for response_format '{shape['name']}': {problem}"
        raise Refusal(text, param)


def in_shape(answer: Reply, shape: Json, messages: list[Json]) -> Reply:
    """Filling in a format is the same job as filling in a forced call's arguments."""
    if not shape:
        return Reply(json.dumps({"answer": answer.text}, ensure_ascii=False))
    from helpers.simulator import brain

    forced = brain.decide(messages, [shape], must_call=True, parallel=False)
    return Reply(forced.calls[0].arguments_text)
