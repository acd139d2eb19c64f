"""Score the simulator's brain on labelled conversations: python scripts/measure_brain.py FILE...

A file holds "tools" (by key), the names of the "acting" ones, and "cases". A case has a name, a
kind, a language, the keys of its tools, its messages, the calls to "expect", and others that are
"allowed". A labelled argument lists the values that count as right, where "*" is any. An argument
without a label must be absent or have its default.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from helpers.simulator import Simulator

Json = dict[str, Any]


class Outcome(NamedTuple):
    case: Json
    calls: list[Json]
    verdict: str  # "right", "missed" (a call is absent) or "wrong" (a call should not be there)
    wrong_actions: int


def ask(messages: list[Json], tools: list[Json]) -> Json:
    body = {"model": "simulator", "messages": messages} | ({"tools": tools} if tools else {})
    response = Simulator("openai").respond("/chat/completions", json.dumps(body).encode())
    assert response.status == 200 and isinstance(response.body, bytes), response.body
    return dict(json.loads(response.body)["choices"][0]["message"])


def plain(value: Any) -> Any:
    """Ignore case and outer spaces in text, and keep True apart from 1."""
    return value.strip().casefold() if isinstance(value, str) else (type(value) is bool, value)


def matches(call: Json, label: Json, tools: list[Json]) -> bool:
    if call["name"] != label["name"]:
        return False
    function = next(t["function"] for t in tools if t["function"]["name"] == call["name"])
    given = json.loads(call["arguments"])
    for name, schema in function["parameters"]["properties"].items():
        value = given.pop(name, schema.get("default"))
        right = label["arguments"].get(name, [schema.get("default")])
        if plain(value) not in map(plain, right) and not ("*" in right and value not in (None, "")):
            return False
    return not given


def measure(path: Path) -> Iterator[Outcome]:
    return judge(json.loads(path.read_bytes()), ask)


def judge(table: Json, ask: Callable[[list[Json], list[Json]], Json]) -> Iterator[Outcome]:
    for case in table["cases"]:
        tools = [table["tools"][key] for key in case["tools"]]
        calls = [call["function"] for call in ask(case["messages"], tools).get("tool_calls") or []]
        absent, wrong = list(case["expect"]), []
        for call in calls:
            if met := next((label for label in absent if matches(call, label, tools)), None):
                absent.remove(met)
            elif not any(matches(call, label, tools) for label in case["allowed"]):
                wrong.append(call["name"])
        verdict = "wrong" if wrong else "missed" if absent else "right"
        yield Outcome(case, calls, verdict, sum(name in table["acting"] for name in wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list what was not right")
    options = parser.parse_args()
    outcomes = [outcome for path in options.files for outcome in measure(path)]
    for case, calls, verdict, _ in outcomes:
        if options.verbose and verdict != "right":
            made = "; ".join(call["name"] + call["arguments"] for call in calls) or "no call"
            print(f"{verdict:6} {case['name']}: {case['messages'][-1]['content']} -> {made}")
    print("| Conversations | Number | Right | Missed | Wrong | Wrong calls to tools that act |")
    print("|---|---|---|---|---|---|")
    for group in ("direct", "follow_up", "no_call", "indirect", "en", "ja", "all"):
        if some := [o for o in outcomes if group in (o.case["kind"], o.case["language"], "all")]:
            counts = Counter(outcome.verdict for outcome in some)
            shares = [
                f"{counts[verdict] / len(some):.0%}" for verdict in ("right", "missed", "wrong")
            ]
            actions = sum(outcome.wrong_actions for outcome in some)
            print("|", " | ".join(map(str, [group, len(some), *shares, actions])), "|")


if __name__ == "__main__":
    main()
