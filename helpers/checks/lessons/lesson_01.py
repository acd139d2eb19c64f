import copy
from typing import Any

from helpers.checks.results import parsed, require_words
from helpers.checks.stage import Stage, reply
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Reply
from helpers.weather import get_current_weather

_COPIED = ("Get the current weather for a place.", "指定した場所の現在の天気を取得します。")


def describe_forecast(trial: Trial) -> None:
    trial.case(_("the name and description"))
    function = trial.run()
    trial.returns(function, dict, _("one dict, like the one inside the `functions` list"))
    trial.equal(
        function.get("name", ""), "get_forecast", _("The name must be the Python function's.")
    )
    description = function.get("description")
    advice = _('Add a "description" in words. It is how a model knows when to call the function.')
    trial.require(isinstance(description, str), advice)
    require_words(trial, description, advice)
    trial.require(
        description.strip() not in _COPIED,
        _("That describes the other function. Say what get_forecast does."),
        got=description,
    )

    trial.case(_("the parameters"))
    schema = function.get("parameters")
    trial.require(
        isinstance(schema, dict)
        and schema.get("type") == "object"
        and isinstance(schema.get("properties"), dict),
        _('"parameters" is a dict with "type": "object", and the parameters under "properties".'),
        got=schema,
    )
    properties = schema["properties"]
    for name, kind in [("location", "string"), ("days", "integer")]:
        entry = properties.get(name)
        trial.require(
            isinstance(entry, dict),
            _('Describe {name} under "properties", in a dict.', name=name),
            got=properties,
        )
        trial.equal(
            entry.get("type", ""),
            kind,
            _("Give {name} the JSON Schema type that fits it.", name=name),
        )
        trial.require(
            "celsius" not in str(entry.get("enum")),
            _('Remove the "enum" from {name}. It belongs to unit.', name=name),
            got=entry,
        )
    extra = sorted(set(properties) - {"location", "days", "unit"})
    trial.require(
        not extra, _("get_forecast has no such parameter, so a call with it would fail."), got=extra
    )
    trial.require(
        schema.get("required") in (["location"], ("location",)),
        _('"required" goes beside "properties", and lists the parameters that have no default.'),
        expected=["location"],
        got=schema.get("required"),
    )

    trial.case(_("a request that offers it"))
    question = [{"role": "user", "content": "What is the forecast for Nara?"}]
    Stage([]).client.chat.completions.create(
        model="simulator", messages=question, functions=[function]
    )


def run_function(trial: Trial) -> None:
    def convert(amount: int, currency: str = "JPY") -> dict[str, Any]:
        return {"amount": amount, "currency": currency}

    table: dict[str, Any] = {"get_current_weather": get_current_weather, "convert": convert}
    cases: list[tuple[str, str, dict[str, Any], str]] = [
        (
            _("both arguments"),
            "get_current_weather",
            {"location": "Oslo", "unit": "fahrenheit"},
            _("Unpack the parsed arguments with **."),
        ),
        (
            _("no unit"),
            "get_current_weather",
            {"location": "Kobe"},
            _("Pass only the arguments that the model sent."),
        ),
        (
            _("another function"),
            "convert",
            {"amount": 5},
            _("Take both the function and its arguments from the call."),
        ),
        (
            _("another order"),
            "convert",
            {"currency": "EUR", "amount": 8},
            _("Pass the arguments by name, with **."),
        ),
        (
            _("a zero and an empty string"),
            "convert",
            {"amount": 0, "currency": ""},
            _('Pass all that the model sent: 0 and "" are values too.'),
        ),
    ]
    for description, name, arguments, advice in cases:
        call = reply(Call(name, arguments), legacy=True).function_call
        trial.case(description, advice, function_call=call)
        got = trial.run(call, table)
        trial.require(
            not isinstance(got, str), _("Return the result as it is, not as text."), got=got
        )
        trial.equal(got, table[name](**arguments))


def answer(trial: Trial) -> None:
    earlier = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello!"},
        {"role": "assistant", "content": "Hello."},
    ]
    cases = [
        (_("the model makes one call"), "Bergen", [], None, None),
        (_("a conversation with earlier messages"), "仙台", earlier, None, None),
        (_("a reply with text beside its call"), "Lima", [], "Let me check.", None),
        (_('a call whose finish_reason is "stop"'), "Oslo", [], None, "stop"),
    ]
    for description, place, opening, text, reason in cases:
        question = f"What's the weather in {place}?"
        trial.case(description, question=question)
        call = Call("get_current_weather", {"location": place})
        stage = Stage([Reply(text, [call], reason), f"It is mild in {place}."])
        messages = [*opening, {"role": "user", "content": question}]
        before = copy.deepcopy(messages)
        got = stage.run(trial, messages)
        trial.require(
            stage.requests[0].get("functions"), _("Offer the functions in the first request.")
        )
        trial.equal(
            len(stage.requests),
            2,
            _("Whenever message.function_call is set, run it and send one more request."),
            of=_("the number of requests"),
        )
        sent = stage.requests[1]["messages"]
        trial.equal(
            [message["role"] for message in sent[-2:]],
            ["assistant", "function"],
            _("The second request ends with the model's call and your result."),
            of=_("the roles of the messages"),
        )
        trial.equal(
            sent[-2 - len(before) : -2],
            before,
            _("Begin the second request with all of the `messages` that your function is given."),
        )
        trial.equal(
            parsed(sent[-2].get("function_call", {}).get("arguments")),
            call.arguments,
            _("Send back the message that holds this call, not one from a cell above."),
        )
        trial.equal(sent[-1]["name"], call.name, _("A result names its function."))
        trial.equal(
            parsed(sent[-1]["content"]),
            get_current_weather(place),
            _("Send the result of this call as JSON, not a result from a cell above."),
        )
        trial.equal(got, f"It is mild in {place}.", _("Return the text of the second reply."))
        trial.equal(messages, before, _("You changed the caller's list. Build a new one."))

    trial.case(
        _("the model makes no call"),
        _("When function_call is None, the first reply is the answer."),
    )
    stage = Stage(["Good morning!"])
    got = stage.run(trial, [{"role": "user", "content": "Morning!"}])
    trial.equal(len(stage.requests), 1, of=_("the number of requests"))
    trial.equal(got, "Good morning!")
