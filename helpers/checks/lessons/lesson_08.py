import contextlib
import copy
import itertools

from helpers.calling.messages import Json, plain, text_of
from helpers.checks.results import parsed
from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _, later
from helpers.simulator import Call, Line, Reply
from helpers.weather import get_current_weather


def _weather_in(place: str) -> Call:
    return Call("get_current_weather", {"location": place}, f"call_{place}")


def to_items(trial: Trial) -> None:
    def said(role: str, text: str) -> Json:
        return {"role": role, "content": text}

    def exchange(
        places: list[str], text: Json, result: str | None = None
    ) -> tuple[list[Json], list[Json]]:
        """Calls and their results, as Chat messages and as items. `text` has any content."""
        functions = {
            call.id: {"name": call.name, "arguments": call.arguments_text}
            for call in map(_weather_in, places)
        }
        results = {
            key: f"{11 + number} degrees" if result is None else result
            for number, key in enumerate(functions)
        }
        calls = [{"id": key, "type": "function", "function": functions[key]} for key in functions]
        messages: list[Json] = [{"role": "assistant", **text, "tool_calls": calls}]
        messages += [said("tool", results[key]) | {"tool_call_id": key} for key in results]
        items = [said("assistant", text["content"])] if text.get("content") else []
        items += [{"type": "function_call", "call_id": key, **functions[key]} for key in functions]
        items += [
            {"type": "function_call_output", "call_id": key, "output": results[key]}
            for key in results
        ]
        return messages, items

    opening = [said("system", "Be brief."), said("user", "How is the weather?")]
    closing = said("assistant", "It is mild.")
    cases = [
        (
            _("a history with no call"),
            ([], []),
            _("A message with text keeps its role and its content."),
        ),
        (
            _("a history with one call, whose content is None"),
            exchange(["Oslo"], {"content": None}),
            _("A message with no text gives no message, and a tool message gives only an output."),
        ),
        (
            _("a history with two calls, and no content key"),
            exchange(["Oslo", "Lima"], {}),
            _('Each call is an item. Read the text with .get("content").'),
        ),
        (
            _("a history with an empty result"),
            exchange(["Oslo"], {}, ""),
            _("An empty result is still an output. Without it, its call has no answer."),
        ),
        (
            _("text and a call in one message"),
            exchange(["Kobe"], {"content": "Let me look."}),
            _("That message becomes two items: its text, and then its call."),
        ),
    ]
    for description, (middle, translated), advice in cases:
        messages = [*opening, *middle, closing | {"tool_calls": None}]
        trial.case(description, advice, messages=messages)
        given = copy.deepcopy(messages)
        got = trial.run(given)
        trial.returns(got, list, _("a list of items"))
        trial.require(given == messages, _("Leave the original unchanged: build new dicts."))
        expected = [*opening, *translated, closing]
        for item in got:
            trial.require(isinstance(plain(item), dict), _("Each item is a dict."), got=item)
        trial.equal(
            [_kind(plain(item)) for item in got],
            list(map(_kind, expected)),
            of=_("the kinds of the items"),
        )
        for item, wanted in zip(map(plain, got), expected, strict=True):
            trial.require(
                "id" not in item or item["id"] != item.get("call_id"),
                _("Chat's id goes in call_id alone. Leave out the item's own id."),
                got=item,
            )
            for key, value in wanted.items():
                trial.require(
                    (text_of(item.get(key)) if key == "content" else item.get(key)) == value,
                    _('This item needs the right "{key}".', key=key),
                    expected=wanted,
                    got=item,
                )
        trial.advice = _("Leave Chat's own keys behind.")
        Stage(["Done."]).client.responses.create(model="simulator", input=got)


def _kind(item: Json) -> str:
    kind = item.get("type", "message")
    return f"{item.get('role')} message" if kind == "message" else str(kind)


def chain_turn(trial: Trial) -> None:
    instructions, text = "Answer in one sentence.", "How is the weather there?"
    cases: list[tuple[str, list[list[str]], list[str], str | None]] = [
        (_("an answer with no call"), [], [], None),
        (_("two calls in one reply"), [["Oslo", "Lima"]], [], None),
        (_("a call, and then another"), [["Oslo"], ["Kobe"]], [], None),
        (_("a message and a call in one response"), [["Lima"]], [], "Let me look."),
        (_("a second turn"), [["Cairo"]], ["I am in Cairo."], None),
    ]
    for description, steps, earlier, preamble in cases:
        trial.case(description, _("Send only what is new, with the id of the latest response."))
        calls: list[Line] = [Reply(preamble, list(map(_weather_in, places))) for places in steps]
        stage = Stage([*("Noted." for _words in earlier), *calls, "Done."])
        previous_id = None
        for words in earlier:
            previous_id = stage.client.responses.create(model="simulator", input=words).id
        stage.requests.clear()

        response = stage.run(trial, instructions, text, previous_id)
        trial.require(
            hasattr(response, "output_text"), _("Return the last response itself."), got=response
        )
        trial.equal(response.output_text, "Done.", _("Go on until a response has no calls."))
        trial.require(
            all(request.get("previous_response_id") for request in stage.requests[1:]),
            _("Let the server keep the history: pass previous_response_id."),
        )
        history = stage.store.recall(response.id)
        trial.equal(
            [text_of(item["content"]) for item in history if item.get("role") == "user"],
            [*earlier, text],
            _("The model should see each of the user's turns once. Start from previous_id."),
        )
        trial.equal(
            [parsed(item["output"]) for item in history if "output" in item],
            [get_current_weather(place) for places in steps for place in places],
            _("Answer each call once, with its result."),
            of=_("the results that were sent"),
        )
        as_message = any(text_of(item.get("content")) == instructions for item in history)
        for number, request in enumerate(stage.requests, 1):
            lacks = later(
                "Request {number} had no {what}. They do not carry over, so send them every time."
            )
            trial.require(request.get("tools"), _(lacks, number=number, what="tools"))
            trial.require(
                as_message or request.get("instructions") == instructions,
                _(lacks, number=number, what="instructions"),
            )

    trial.case(_("a model that never stops calling"))
    with contextlib.suppress(RuntimeError):
        stuck = Stage(itertools.repeat(Call("get_current_weather", {"location": "Oslo"})))
        stuck.run(trial, instructions, text, None)
        trial.fail(_("Raise a RuntimeError when the steps run out."))


def finished_calls(trial: Trial) -> None:
    calls = [_weather_in(place) for place in ("Oslo", "Lima", "Kobe")]
    cases: list[tuple[str, Reply, Json, int, str]] = [
        (
            _("a stream with three calls"),
            Reply(calls=calls),
            {},
            3,
            _("Take each call once, when its item is done."),
        ),
        (
            _("a stream with text alone"),
            Reply("Hello!"),
            {},
            0,
            _("A message is an item too. Look at its type."),
        ),
        (
            _("a stream with a call that has no arguments"),
            Reply(calls=[Call("list_bookings", "", "call_1")]),
            {},
            1,
            _("Empty arguments can be whole. Look at each item's status."),
        ),
        (
            _("a stream with reasoning, text and a call"),
            Reply("Let me look.", calls[:1]),
            {"reasoning": {"effort": "low"}},
            1,
            _("Not every item is a call. Look at its type."),
        ),
        (
            _("a stream with a third call that hits the token limit"),
            Reply(calls=calls),
            {"max_output_tokens": 16},
            2,
            _("A cut-off call gets its done events too. Look at each item's status."),
        ),
        (
            _("a stream with a break in the second call"),
            Reply(calls=calls, cut_after=14),
            {},
            1,
            _("This stream has no last event, but its first call was finished."),
        ),
    ]
    for description, line, options, whole, advice in cases:
        trial.case(description, advice)
        responses = Stage([line]).client.responses
        events = list(responses.create(model="simulator", input="?", stream=True, **options))
        got = trial.run(events)
        trial.returns(got, list, _("a list of function_call items"))
        for item in got:
            trial.require(
                isinstance(plain(item), dict) and plain(item).get("type") == "function_call",
                _("Return function_call items, and nothing else. {advice}", advice=advice),
                got=item,
            )
        trial.equal(
            [(item.get("call_id"), item.get("arguments")) for item in map(plain, got)],
            [(call.id, call.arguments_text) for call in line.calls[:whole]],
            of=_("each call's id and arguments"),
        )
