import copy
import json
import re
from typing import Any

import jsonschema

from helpers.calling.messages import Json, text_of
from helpers.calling.toolbox import Toolbox
from helpers.checks.results import require_words
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Reply
from helpers.simulator.schemas import schema_problem

_YEN = re.compile(r"yen|jpy|[円¥￥]", re.IGNORECASE)
_PER_PERSON = re.compile(
    r"person|each|apiece"
    r"|(/ ?|\b(per|an?|one|every|single)[ -])(passenger|travell?er|head|adult|seat|ticket)"
    r"|[1１一/／]\s*[人名席枚]|ひとり|各|[人名客者席](あたり|当たり|ごと|につき)",
    re.IGNORECASE,
)


def _fits(value: object, schema: Json) -> bool:
    return bool(jsonschema.Draft202012Validator(schema).is_valid(value))


def find_trains(trial: Trial) -> None:
    trial.case(_("the tool's description"), _("Toolbox must be able to read the function."))
    definition = Toolbox(trial.answer).schemas[0]["function"]
    advice = _("Say what the tool is for, in a docstring.")
    trial.require(definition["description"], advice)
    require_words(trial, definition["description"], advice)
    schema = definition["parameters"]

    route = {"origin": "Kyoto", "destination": "Nara"}
    required = _("origin and destination are required, and the others need their defaults.")
    cases: list[tuple[Json, bool, str]] = [
        (route, True, required),
        ({"origin": "Kyoto"}, False, required),
        ({"destination": "Nara"}, False, required),
    ]
    rules: list[tuple[str, list[Any], list[Any], str]] = [
        ("origin", [], [7, None], _("origin is a str.")),
        ("destination", [], [7, None], _("destination is a str.")),
        ("seat", ["standard", "first"], ["sleeper"], _("List the two seats in a Literal.")),
        ("passengers", [1, 6], [0, 7, 2.5], _("passengers is an int, with limits of 1 and 6.")),
        (
            "max_fare",
            [9000, None],
            ["cheap", 0.5],
            _("max_fare may be either: write `int | None`."),
        ),
    ]
    for name, good, bad, advice in rules:
        cases += [(route | {name: value}, True, advice) for value in good]
        cases += [(route | {name: value}, False, advice) for value in bad]
    for arguments, allowed, advice in cases:
        if allowed:
            trial.case(_("arguments to allow"), arguments=arguments)
            message = _("The schema should allow these. {advice}", advice=advice)
        else:
            trial.case(_("arguments to rule out"), arguments=arguments)
            message = _("The schema should rule out these. {advice}", advice=advice)
        trial.require(_fits(arguments, schema) == allowed, message)

    trial.case(_("the description of max_fare"))
    entry = schema["properties"].get("max_fare")
    words = json.dumps(entry, ensure_ascii=False)
    trial.require(
        '"description":' in words,
        _(
            "A type cannot say what max_fare is counted in. "
            "Describe it in the docstring, on an indented line under Args:."
        ),
        got=entry,
    )
    trial.require(_YEN.search(words), _("Say that max_fare is in yen."), got=entry)
    trial.require(_PER_PERSON.search(words), _("Say that max_fare is per person."), got=entry)


def _object(required: list[str], **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def make_strict(trial: Trial) -> None:
    text, number = {"type": "string"}, {"type": "integer"}
    unit = {"type": "string", "enum": ["km", "miles"], "description": "The unit of distance"}
    guest = _object(["name"], name=text, age=number)
    child = {"name": "A", "age": None}
    # For each schema: values that its strict form must allow, and values that it must not.
    cases: list[tuple[str, Json, list[Json], list[Json]]] = [
        (
            _("a required and an optional property"),
            _object(["city"], city=text, days=number),
            [{"city": "Oslo", "days": 2}, {"city": "Oslo", "days": None}],
            [{"city": None, "days": 2}, {"city": "Oslo", "days": "two"}],
        ),
        (
            _("an optional enum, in a schema with no required list"),
            _object([], unit=unit),
            [{"unit": "km"}, {"unit": None}],
            [{"unit": "feet"}],
        ),
        (
            _("an optional object inside an object"),
            _object([], guest=guest),
            [{"guest": child}, {"guest": None}],
            [{"guest": {"name": None, "age": 3}}],
        ),
        (
            _("objects inside an array"),
            _object(["guests"], guests={"type": "array", "items": guest}),
            [{"guests": [child]}],
            [{"guests": None}, {"guests": [None]}],
        ),
        (
            _("an optional array of arrays of objects"),
            _object([], rooms={"type": "array", "items": {"type": "array", "items": guest}}),
            [{"rooms": [[child]]}, {"rooms": None}],
            [{"rooms": [None]}],
        ),
    ]
    for description, schema, good, bad in cases:
        trial.case(description, schema=schema)
        given = copy.deepcopy(schema)
        got = trial.run(given)
        trial.returns(got, dict, _("the new schema, a dict"))
        trial.equal(given, schema, _("Leave the original unchanged: build new dicts."))
        problem = schema_problem(got, strict=True)
        trial.require(
            not problem, _("Strict mode would refuse this. {problem}", problem=problem), got=got
        )
        for value in good:
            trial.require(
                _fits(value, got),
                _(
                    "Your schema rules out a good value. What was optional must accept null, "
                    "and an enum rules null out unless it is listed "
                    "or is the other half of an anyOf."
                ),
                value=value,
                got=got,
            )
        for value in bad:
            trial.require(
                not _fits(value, got),
                _(
                    "Your schema allows a bad value. Keep each type and enum, "
                    "and add null only to what was optional."
                ),
                value=value,
                got=got,
            )
        trial.require(
            json.dumps(got).count('"description"') >= json.dumps(schema).count('"description"'),
            _("Keep the descriptions: the model still needs them."),
            got=got,
        )


def extract_stay(trial: Trial) -> None:
    good = {"city": "Otaru", "nights": 2, "room": "twin"}
    # Each bad call: its arguments, and the field that the complaint must name, if there is one.
    too_long, no_such_room = (good | {"nights": 30}, "nights"), (good | {"room": "suite"}, "room")
    no_city, cut_off = ({"nights": 2, "room": None}, "city"), ('{"city": "Otaru", "nig', "")
    unparsed = _("Such arguments are not valid either. Stay.model_validate_json reports them too.")
    cases: list[tuple[str, list[tuple[Any, str]], Json, str]] = [
        (_("a valid call"), [], {}, ""),
        (_("a bad call, then a valid one"), [too_long], {}, ""),
        (_("two bad calls, then a valid one"), [no_such_room, no_city], {}, ""),
        (_("three bad calls"), [too_long, no_such_room, too_long], {}, ""),
        (_("cut-off JSON, then a good call"), [cut_off], {}, unparsed),
        (_("a valid call with text beside it"), [], {"text": "Here it is."}, ""),
        (_('a valid call whose finish_reason is "stop"'), [], {"finish_reason": "stop"}, ""),
    ]
    text = "A twin room in Otaru for two nights, please."
    for description, faults, manner, advice in cases:
        sent = [*(arguments for arguments, _field in faults), good]
        trial.case(description, advice, arguments=sent[:3])
        stage = Stage([Reply(calls=[Call("Stay", arguments)], **manner) for arguments in sent])
        got = stage.run(trial, text)
        for request in stage.requests:
            trial.require(
                request.get("tool_choice") not in (None, "auto", "none"),
                _("Force the call in every request, with tool_choice."),
            )
            trial.require(
                '"Stay"' in json.dumps(request.get("tools")), _("Offer stay_tool in every request.")
            )
            trial.require(
                any(text in text_of(each.get("content")) for each in request["messages"]),
                _("Every request needs the user's text."),
                got=request["messages"],
            )
        trial.equal(
            len(stage.requests),
            min(len(sent), 3),
            _("Ask again whenever a call is not valid, and make three requests at most."),
            of=_("the number of requests"),
        )
        for request, (_arguments, field) in zip(stage.requests[1:], faults, strict=False):
            results = [each for each in request["messages"] if each["role"] == "tool"]
            trial.require(
                results and field in text_of(results[-1]["content"]),
                _(
                    "Answer the bad call with a tool message "
                    "that holds the complaint about {name}.",
                    name=field or "JSON",
                ),
                got=request["messages"][-1],
            )
        if len(faults) == 3:
            trial.equal(got, None, _("After three bad calls, return None."))
        else:
            fields = {name: getattr(got, name, None) for name in good}
            trial.require(
                fields == good, _("Return the valid call's arguments as a Stay."), got=got
            )
