"""The simulator's brain: what it calls, what it says, and that no input makes it fail."""

import json
import re
import runpy
import time
import unicodedata
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import Call
from helpers.simulator import brain
from helpers.simulator.brain.lexicon import cues_in, pattern, rewrites
from helpers.simulator.request import Function, Message, Request, Result

ROOT = Path(__file__).resolve().parent.parent
TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
UNIT = {"type": "string", "enum": ["celsius", "fahrenheit"], "default": "celsius"}


def tool(name, description, optional=(), /, **properties):
    required = [key for key in properties if key not in optional]
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


WEATHER = tool(
    "get_current_weather", "Get the current weather.", ["unit"], location=TEXT, unit=UNIT
)
FORECAST = tool(
    "get_forecast",
    "Get the weather forecast for the coming days",
    ["days", "unit"],
    location=TEXT | {"description": "A city, such as Tokyo."},
    days=WHOLE | {"description": "The number of days, starting tomorrow."},
    unit=UNIT,
)
TIME = tool("get_time", "Get the local time in a place.", location=TEXT)
BOOKING = tool(
    "get_booking", "Look up a trip booking: its destination location and nights", booking_id=TEXT
)
TRIP = tool("record_trip", "Record a trip.", destination=TEXT, nights=WHOLE, travellers=WHOLE)
HERE = tool("get_user_location", "Find out where the user is.")
GEOCODE = tool("geocode", "Get the coordinates of a city.", city=TEXT)
AT_POINT = tool("weather_at", "Current weather at a point.", latitude=NUMBER, longitude=NUMBER)
LESSON = [WEATHER, FORECAST, TIME, BOOKING]
RESULTS = {
    "get_booking": {"booking_id": "TR-204", "location": "Kanazawa", "nights": 2},
    "get_user_location": {"city": "Sendai"},
    "geocode": {"lat": 35.0, "lon": 135.8},
}


def user(text):
    return Message("user", text)


def exchange(name, arguments, result):
    return Result(Call(name, arguments), result if isinstance(result, str) else json.dumps(result))


def decide(history, functions, must_call=False, parallel=True):
    functions = [Function(**function) for function in functions]
    return brain.decide(Request(history, functions, "required" if must_call else "auto", parallel))


def chat(questions, functions, **options):
    """Run the tool loop; give the last turn's calls as "name value ...", and its answer."""
    messages = []
    for question in questions.split(" / "):
        messages.append(user(question))
        made = []
        while (reply := decide(messages, functions, **options)).calls:
            assert len(made) < 9, "the brain keeps calling"
            assert options.get("parallel", True) or len(reply.calls) == 1
            for call in reply.calls:
                made.append(" ".join([call.name, *map(str, call.arguments.values())]))
                result = RESULTS.get(call.name, call.arguments)
                messages.append(exchange(call.name, call.arguments_text, result))
        messages.append(Message("assistant", reply.text))
    return "; ".join(made).replace("get_current_", "").replace("get_", ""), reply.text


CONVERSATIONS = {
    "What's the weather like in Tokyo?": "weather Tokyo",
    "What's the weather like in Tokyo in fahrenheit?": "weather Tokyo fahrenheit",
    "How hot is it in Atlantis?": "weather Atlantis",
    "How's Tokyo's weather?": "weather Tokyo",
    "Who is playing in Tokyo tomorrow?": "",
    "Tokyo weather": "weather Tokyo",
    "Weather in Paris, France?": "weather Paris, France",
    "Weather in Tokyo, Paris and Rio de Janeiro?": "weather Tokyo; weather Paris; "
    "weather Rio de Janeiro",
    "Which is warmer right now, Sapporo or Naha?": "weather Sapporo; weather Naha",
    "Is Osaka warmer than Tokyo?": "weather Osaka; weather Tokyo",
    "Compare the weather in Oslo and Cairo.": "weather Oslo; weather Cairo",
    "Will it rain in Kyoto tomorrow?": "forecast Kyoto",
    "Will it rain in Kyoto over the next 5 days?": "forecast Kyoto 5",
    "What time is it in London, and what's the weather there?": "time London; weather London",
    "What's the weather and time in Lima?": "weather Lima; time Lima",
    "Look up booking TR-204.": "booking TR-204",
    "What's the weather at the destination of booking TR-204?": "booking TR-204; weather Kanazawa",
    "Look up booking TR-204 and tell me the weather there.": "booking TR-204; weather Kanazawa",
    "Where is booking TR-204 going? / What's the weather there?": "weather Kanazawa",
    "Weather in Tokyo? / And in Osaka?": "weather Osaka",
    "Weather in Tokyo? / And in Osaka? / What about fahrenheit?": "weather Osaka fahrenheit",
    "Weather in Tokyo? / What about tomorrow?": "forecast Tokyo",
    "Forecast for Tokyo for 5 days? / How about Osaka?": "forecast Osaka 5",
    "Weather in Tokyo? / What time is it there?": "time Tokyo",
    "What's the weather? / Nagoya": "weather Nagoya",
    "Weather in Tokyo? / Thanks!": "",
    "Weather in Tokyo? / Cool": "",
    "Weather in Tokyo? / And who wrote Hamlet?": "",
    "Tomorrow I'm going to Osaka Castle Park.": "",
    "Tomorrow I'm going to Osaka Castle Park. / Weather there?": "weather Osaka Castle Park",
    "What's the weather at Osaka Castle Park?": "weather Osaka Castle Park",
    "Weather in Lyon, sorry, Nice?": "weather Nice",
    "岡山の天気、あ、ごめん、広島の天気を教えて": "weather 広島",
    "Hello!": "",
    "Lovely warm weather today.": "",
    "Yesterday's rain took all the cherry blossoms.": "",
    "Lovely warm weather today. / What's the weather?": "",
    "東京の天気は？": "weather 東京",
    "東京の天気を華氏で教えてください。": "weather 東京 fahrenheit",
    "札幌と那覇、今どちらが暖かいですか？": "weather 札幌; weather 那覇",
    "京都は明日雨が降りますか？": "forecast 京都",
    "京都の今後5日間の天気は？": "forecast 京都 5",
    "ロンドンは今何時ですか？そこの天気は？": "time ロンドン; weather ロンドン",
    "予約TR-204の行き先の天気は？": "booking TR-204; weather Kanazawa",
    "東京の天気は？ / 大阪は？": "weather 大阪",
    "東京の天気は？ / じゃあ華氏では？": "weather 東京 fahrenheit",
    "東京の天気は？ / 明日は？": "forecast 東京",
    "東京の天気は？ / ありがとう": "",
    "明日は大阪城公園に行きます。": "",
    "明日は大阪城公園に行きます。 / そこの天気はどうですか？": "weather 大阪城公園",
    "こんにちは〜。": "",
    "今日はポカポカいい天気ですね。": "",
    "昨日の雨で桜が全部散ってしまいました。": "",
}


@pytest.mark.parametrize("parallel", [True, False])
@pytest.mark.parametrize("questions", CONVERSATIONS)
def test_conversation(questions, parallel):
    calls, answer = chat(questions, LESSON, parallel=parallel)
    assert calls == CONVERSATIONS[questions]
    assert answer


@pytest.mark.parametrize(
    ("question", "functions", "calls"),
    [
        ("What's the weather here?", [WEATHER, HERE], "user_location; weather Sendai"),
        ("What's the weather in Nara?", [WEATHER, HERE], "weather Nara"),
        ("Weather in Kyoto?", [AT_POINT, GEOCODE], "geocode Kyoto; weather_at 35.0 135.8"),
        (
            "Is it raining?",
            [AT_POINT, GEOCODE, HERE],
            "user_location; geocode Sendai; weather_at 35.0 135.8",
        ),
    ],
)
def test_chain(question, functions, calls):
    assert chat(question, functions)[0] == calls


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Three of us are going to Kanazawa for 2 nights.", "Kanazawa"),
        ("3人で金沢に2泊します。", "金沢"),
    ],
)
def test_forced_call_extracts_from_a_statement(text, place):
    (call,) = decide([user(text)], [TRIP], must_call=True).calls
    assert call.arguments == {"destination": place, "nights": 2, "travellers": 3}


@pytest.mark.parametrize(
    ("questions", "quoted"),
    [
        ("Hello! / Lovely weather. / I like tea. / What did I say about the weather?", "Lovely"),
        (
            "いい天気ですね。 / 桜が散りました。 / さっき私は天気を何と言いましたか。",
            "いい天気ですね",
        ),
    ],
)
def test_recall_quotes_the_user(questions, quoted):
    calls, answer = chat(questions, LESSON)
    assert not calls and quoted in answer


@pytest.mark.parametrize(
    ("questions", "calls"),
    [
        ("Forecast for Oslo for 7 days?", "forecast Oslo 7"),
        ("Forecast for Oslo for 30 days?", ""),
        ("Forecast for Oslo for 2 days? / And in Rome for 30 days?", ""),
        ("東京の30日間の予報は？", ""),
    ],
)
def test_an_optional_number_out_of_range_is_not_dropped(questions, calls):
    limited = tool("get_forecast", "", ["days"], location=TEXT, days=WHOLE | {"maximum": 7})
    made, answer = chat(questions, [limited])
    assert made == calls
    assert calls or "a value for days" in answer or "日数を読み取れません" in answer


@pytest.mark.parametrize(
    ("question", "schema", "value"),
    [
        ("Plan it in euros", TEXT | {"description": "Three-letter code of the currency"}, "EUR"),
        ("Plan it with a balcony", {"type": "boolean", "description": "Has a balcony"}, True),
        ("Plan it, no balcony", {"type": "boolean", "description": "Has a balcony"}, False),
        ("Plan it by ferry", {"enum": ["x1", "x2"], "description": "x1 = bus, x2 = ferry"}, "x2"),
        ("Plan a taxi", {"enum": ["transport", "medical"]}, "transport"),
        ("Plan nine hundred and twenty", WHOLE, 920),
    ],
)
def test_a_value_is_read_by_its_description(question, schema, value):
    (call,) = decide([user(question)], [tool("plan", "", choice=schema)]).calls
    assert call.arguments == {"choice": value}


@pytest.mark.parametrize(
    ("question", "schema", "value"),
    [
        ("Plan Microsoft", TEXT | {"description": "Ticker"}, "MSFT"),
        ("Plan for Germany", TEXT | {"description": "Two-letter country code"}, "DE"),
        ("Plan for Sapporo", TEXT | {"description": "IATA airport code"}, "CTS"),
        ("Plan for Oslo", TEXT | {"description": "IANA time zone"}, "Europe/Oslo"),
        ("Plan Asia/Tokyo", TEXT | {"description": "IANA time zone"}, "Asia/Tokyo"),
    ],
)
def test_a_name_becomes_the_code_that_is_wanted(question, schema, value):
    (call,) = decide([user(question)], [tool("plan", "", choice=schema)]).calls
    assert call.arguments == {"choice": value}


STATUS = tool("order_status", "Get the status of an order.", order_id=TEXT)
TICKET = tool("create_ticket", "Create a support ticket.", subject=TEXT)
SKY = tool("xq", "Says how warm or windy it is.", town=TEXT)
ADD = tool("add", "", a={}, b={})


@pytest.mark.parametrize(
    ("question", "calls"),
    [
        ("Don't create a ticket, what's the status of order B-2?", "order_status B-2"),
        ("Don't cancel order B-2, what's its status?", "order_status B-2"),
        ("チケットは作らないで、注文B-2の状況を教えて", "order_status B-2"),
        ("Don't create a ticket.", ""),
        ("Never mind the ticket, I'll wait.", ""),
        ("What's the waether in Oslo?", "xq Oslo"),
        ("Do I need a coat? I'm in Oslo.", "xq Oslo"),
        ("add 2 and 3", "add 2 3"),
    ],
)
def test_invented_tools(question, calls):
    assert chat(question, [STATUS, TICKET, SKY, ADD])[0] == calls


def test_untyped_parameters():
    assert decide([user("add 2 and 3")], [ADD]).calls[0].arguments == {"a": 2, "b": 3}
    assert "I could not find a value for a and b." in chat("Please add", [ADD])[1]


def test_one_conversation_leaves_nothing_behind_for_the_next():
    for place in ["Oslo", "Lima"]:
        assert chat(f"Weather in {place}? / What time is it there?", LESSON)[0] == f"time {place}"
    assert not chat("What time is it there?", LESSON)[0]
    for _ in range(2):
        assert chat("Is it raining?", [AT_POINT, GEOCODE, HERE])[0].startswith("user_location")


def test_replies_without_a_call_admit_to_the_simulator():
    texts = ["Hello!", "Thanks!", "I like tea.", "Who wrote Hamlet?", "What's the weather?"]
    answers = {chat(text, LESSON)[1] for text in texts} | {chat(texts[3], [])[1]}
    assert len(answers) == 6 and all("simulator" in answer for answer in answers)
    assert "シミュレーター" in chat("こんにちは〜。", [])[1]


TOKYO = {"location": "Tokyo", "temperature": 16, "unit": "celsius", "conditions": "sunny"}


@pytest.mark.parametrize(
    ("question", "result", "expected"),
    [
        ("Weather in Tokyo?", TOKYO, "Tokyo: temperature 16 °C, conditions sunny."),
        ("Tokyoの天気は？", TOKYO, "Tokyo：気温は16 °C、天気はsunnyです。"),
        ("Weather in 東京?", "Fine all day", "“Fine all day”"),
        ("Weather in Tokyo?", {"error": "No such place", "suggestions": ["Kyoto"]}, ": Kyoto."),
        ("Weather in Tokyo?", "Error: no route", "reported an error"),
        ("Weather in Tokyo?", {"unit": "celsius", "days": [{"date": "Mon", "high": 9}]}, "9 °C"),
        ("Weather in Tokyo?", "x" * 1_000_000, "…"),
        ("Weather in Tokyo?", "[" * 100_000, "…"),
    ],
    ids=range(8),
)
def test_answer_is_worded_from_the_result(question, result, expected):
    text = decide([user(question), exchange("get_current_weather", "{}", result)], []).text
    assert expected in text and len(text) < 1500


@pytest.mark.parametrize(
    ("name", "arguments", "result", "calls_again"),
    [
        ("get_wether", '{"location":"Tokyo"}', "Error: unknown tool", True),
        ("get_current_weather", '{"location":"Tok', {"error": "bad JSON"}, True),
        ("get_current_weather", '{"location":"Tokyo","unit":"k"}', {"error": "unit"}, True),
        ("get_current_weather", '{"location": "Tokyo"}', {"error": "down"}, False),
        ("get_current_weather", '{"location":"Tokyo","unit":"celsius"}', TOKYO, False),
    ],
)
def test_recovers_but_never_repeats(name, arguments, result, calls_again):
    reply = decide([user("Weather in Tokyo?"), exchange(name, arguments, result)], LESSON)
    assert bool(reply.calls) == calls_again


def answer(question, *exchanges):
    history = [exchange(*each) for each in exchanges]
    return decide([user(question), *history], []).text


def test_each_result_and_each_record_has_a_line():
    days = {"city": "Oslo", "days": [{"date": "Mon", "high": 9}, {"date": "Tue", "high": 7}]}
    rooms = {"R1": {"price": 80}, "R2": {"price": 95}}
    order = ("get_order", '{"order_id": "A-1"}', {"status": "sent"})
    assert answer("All?", ("a", "{}", days), ("b", "{}", rooms), order).splitlines() == [
        *["Oslo", "days:", "- Mon: high 9", "- Tue: high 7"],
        *["- R1 (price 80)", "- R2 (price 95)"],
        "A-1: status sent.",
    ]


@pytest.mark.parametrize(
    ("error", "declined"),
    [
        ("The user denied this call. Do not try it again.", True),
        ("drop was not run. Approval was denied.", True),
        ("ユーザーが却下しました。", True),
        ("Permission denied", False),
        ("The user rejected the invitation", False),
    ],
)
def test_a_denial_is_told_plainly_and_without_the_list_that_led_to_it(error, declined):
    listing = ("list_files", "{}", [{"id": "F-1"}, {"id": "F-2"}])
    drop = ("drop", '{"file_id": "F-2"}', {"error": error})
    text = answer("Drop the old file.", listing, drop)
    assert (text == "drop was not approved, so it did not run.") == declined
    assert (error in text) != declined and "F-1" not in text
    assert "F-1" in answer("List the files and drop F-2.", listing, drop)


def test_small_talk_gets_its_explanation_once():
    assert "simulator" in chat("I went hiking.", LESSON)[1]
    assert chat("I went hiking. / It was steep.", LESSON)[1] == "Noted."


def test_the_suggested_japanese_phrasing_works():
    suggested = re.search("「(.*?)」", chat("空はなぜ青いの？", [WEATHER])[1])[1]
    assert chat(suggested.replace("<場所>", "金沢"), [WEATHER])[0] == "weather 金沢"


def test_a_mended_failure_is_left_out_of_the_answer():
    messages = [user("Weather in Tokyo?"), exchange("get_wether", "{", "Error: unknown tool")]
    messages.append(exchange("get_current_weather", '{"location":"Tokyo"}', TOKYO))
    assert decide(messages, LESSON).text == "Tokyo: temperature 16 °C, conditions sunny."


def test_a_history_without_a_user_gets_an_answer():
    assert decide([Message("system", "Be brief.")], LESSON).text


def test_a_result_marked_as_an_error_is_read_as_one():
    failed = Result(Call("get_time", {"location": "Oslo"}), "The clock is down", is_error=True)
    said = decide([user("Time in Oslo?"), failed], []).text
    assert said == answer("Time in Oslo?", ("get_time", "{}", {"error": "The clock is down"}))
    assert said != decide([user("Time in Oslo?"), failed._replace(is_error=False)], []).text


NODE = {"type": "object", "properties": {"name": TEXT, "next": {"$ref": "#/$defs/Node"}}}
SCHEMAS = [
    True,
    {"type": ["string", "null"], "enum": ["a", "b", None]},
    {"type": ["string", "null"], "enum": ["a", "b"]},
    {"anyOf": [{"type": "null"}, WHOLE]},
    {"type": "integer", "minimum": 10, "maximum": 20},
    {"type": "integer", "minimum": 7, "multipleOf": 5},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {"type": "string", "pattern": "^[A-Z]{3}$"},
    {"type": "string", "pattern": r"^TR-\d{3}$"},
    {"type": "string", "minLength": 12},
    {"type": "array", "items": WHOLE, "minItems": 2},
    {"type": "array", "items": {"type": "array", "items": TEXT}},
    {"type": "array", "items": TRIP["parameters"]},
    {"type": "array", "prefixItems": [NUMBER, TEXT], "minItems": 2, "maxItems": 2},
    {"type": "object", "additionalProperties": WHOLE},
    {"allOf": [{"$ref": "#/$defs/Node"}], "required": ["name"]},
    {"const": 7},
    {"type": "boolean"},
    {"type": "null"},
]


@pytest.mark.parametrize("question", ["Hello!", "Plan Oslo for 3 nights, 2.5 or 99 people"])
@pytest.mark.parametrize("schema", SCHEMAS, ids=json.dumps)
def test_forced_call_fits_the_schema(schema, question):
    function = tool("plan", "", value=schema)
    function["parameters"]["$defs"] = {"Node": NODE}
    for call in decide([user(question)], [function], must_call=True).calls or [None]:
        jsonschema.validate(call.arguments, function["parameters"])


def test_strict_mode_sends_null_for_what_was_not_asked():
    strict = tool("get_weather", "", location=TEXT, unit={"anyOf": [UNIT, {"type": "null"}]})
    (call,) = decide([user("Weather in Oslo?")], [strict]).calls
    assert call.arguments == {"location": "Oslo", "unit": None}


KEYWORDS = "type properties required items enum anyOf allOf $ref default minimum pattern location"
JUNK = st.recursive(
    st.sampled_from([None, True, 0, -1.5, "", "#", "(", "string", "array", "object", "integer"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner),
    max_leaves=12,
)
PIECES = [
    *" ".join(CONVERSATIONS).split(),
    *"\"'「」,.:-+()0万٣İſ",
    "fıve",
    "1,5万",
    "3pm",
    "May 5, 2027",
]
QUESTIONS = st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join)


@settings(deadline=None, derandomize=True, database=None, max_examples=300)
@given(QUESTIONS, JUNK, JUNK, st.booleans())
def test_never_raises(question, schema, result, must_call):
    odd = tool("x", "") | {"parameters": schema if isinstance(schema, dict) else {}}
    functions = [tool("weather", "", location=schema), odd, *LESSON]
    for messages in [user(question)], [user(question), exchange("get_booking", question, result)]:
        reply = decide(messages, functions, must_call=must_call)
        assert reply.calls or (reply.text and not must_call)


@pytest.mark.parametrize(
    "piece", ["a", "1", "「", "' ", "東", "の", " ", "weather in Oslo and ", "A. "]
)
def test_big_inputs_are_quick(piece):
    functions = [WEATHER | {"name": f"weather_{n}"} for n in range(128)]
    messages = [user("Weather in Oslo?"), exchange("weather_0", "{}", TOKYO)] * 333
    started = time.perf_counter()
    decide([*messages, user(piece * (100_000 // len(piece)))], functions)
    assert time.perf_counter() - started < 5


BATCHES = sorted((ROOT / "tests/questions").glob("*.json"))


@pytest.mark.parametrize(
    "path", [*BATCHES, ROOT.parent / "shared/cases/questions.json"], ids=lambda path: path.stem
)
def test_model_labelled_questions(path):
    """The rules were tuned on these, so this guards against regressions and measures nothing."""
    if not path.exists():
        pytest.skip("the shared cases are not beside this checkout")
    outcomes = list(runpy.run_path(str(ROOT / "scripts/measure_brain.py"))["measure"](path))
    assert sum(outcome.right for outcome in outcomes) >= 0.75 * len(outcomes)
    assert sum(outcome.wrong for outcome in outcomes) <= 0.08 * len(outcomes)


def test_no_rewrite_is_skipped_for_want_of_a_cue():
    sets = [json.loads(path.read_bytes()) for path in ROOT.glob("tests/questions/*.json")]
    questions = [unicodedata.normalize("NFKC", c["question"]) for s in sets for c in s["cases"]]
    matched = [
        (cues, old, question)
        for cues, old, _ in rewrites()
        for question in filter(pattern(old).search, questions)
    ]
    assert len(matched) > 100
    assert [(old, text) for cues, old, text in matched if cues.isdisjoint(cues_in(text))] == []
