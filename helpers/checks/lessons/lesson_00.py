from helpers.calling.messages import text_of
from helpers.checks.stage import reply
from helpers.checks.trial import Trial
from helpers.language import _
from helpers.simulator import Call, Line, Reply


def ask_about(trial: Trial) -> None:
    for city in ("Lisbon", "札幌", "São Paulo"):
        trial.case(_("a city"), city=city)
        messages = trial.run(city)
        trial.returns(messages, list, _("a list of messages, even when it holds only one"))
        trial.require(
            messages and all(isinstance(message, dict) for message in messages),
            _('Put a message in the list: a dict with the keys "role" and "content".'),
            got=messages,
        )
        question = messages[-1]
        trial.require(
            question.get("role") == "user", _('A question has the role "user".'), got=question
        )
        content = question.get("content")
        in_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
        trial.require(
            isinstance(content, str) or in_parts,
            _('The question goes under "content", as a string.'),
            got=question,
        )
        trial.require(
            city.casefold() in text_of(content).casefold(),
            _('The question must name the city it was given. An f-string does that: f"... {city}"'),
            got=content,
        )
        trial.require(
            text_of(content).strip() != city,
            _("That is only the city's name. Ask about its weather."),
            got=content,
        )


def read_arguments(trial: Trial) -> None:
    cases: list[dict[str, object]] = [
        {"location": "Oslo"},
        {"location": "那覇", "unit": "fahrenheit"},
        {"days": 2, "hourly": True, "note": None},
        {"days": 0, "note": "", "stops": [{"location": "Nara"}]},
    ]
    for arguments in cases:
        call = reply(Call("some_tool", arguments)).tool_calls[0]
        trial.case(
            _("one call"),
            _("Parse call.function.arguments with json.loads."),
            arguments=call.function.arguments,
        )
        got = trial.run(call)
        trial.require(
            not isinstance(got, str), _("That is still text. Parse it with json.loads."), got=got
        )
        trial.equal(got, arguments)


def requested_tools(trial: Trial) -> None:
    weather, time = (
        Call("get_current_weather", {"location": "Lima"}),
        Call("get_time", {"location": "Lima"}),
    )
    cases: list[tuple[str, Line, list[str], str]] = [
        (
            _("a reply with one call"),
            weather,
            [weather.name],
            _("A call's name is call.function.name."),
        ),
        (
            _("a reply with two calls"),
            [time, weather],
            [time.name, weather.name],
            _("List every call, in order."),
        ),
        (
            _("a reply that calls one tool twice"),
            [time, time],
            [time.name, time.name],
            _("A tool that is called twice is listed twice."),
        ),
        (
            _("a reply with text beside its call"),
            Reply("Let me check.", [time]),
            [time.name],
            _("A message can have both content and tool_calls."),
        ),
        (
            _("a reply with no call"),
            "Hello!",
            [],
            _("With no call, message.tool_calls is None, not an empty list."),
        ),
    ]
    for description, line, names, advice in cases:
        trial.case(description, advice)
        trial.equal(trial.run(reply(line)), names)
