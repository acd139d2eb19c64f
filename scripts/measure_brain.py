"""Score the simulator's brain on labelled questions: python scripts/measure_brain.py FILE... [-v]

A file holds "tools" (by name) and "cases", each with a lang, the tools on offer, a question and
the calls to expect. An expected argument lists the values that count as right.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from helpers.simulator.brain import decide
from helpers.simulator.dialects.rules import as_function
from helpers.simulator.request import Message, Request
from helpers.simulator.script import Call


class Outcome(NamedTuple):
    case: dict[str, Any]
    calls: Sequence[Call]
    right: bool  # every expected call, and no other
    wrong: bool  # a call that matches no expected one


def matches(call: Call, expected: dict[str, Any]) -> bool:
    arguments = json.loads(call.arguments_text)
    return call.name == expected["name"] and all(
        key in arguments and arguments[key] in values
        for key, values in expected["arguments"].items()
    )


def measure(path: Path) -> Iterator[Outcome]:
    data = json.loads(path.read_text(encoding="utf-8"))
    for case in data["cases"]:
        functions = [as_function(data["tools"][name]["function"]) for name in case["tools"]]
        calls = decide(Request([Message("user", case["question"])], functions)).calls
        unmet, wrong = list(case["expect"]), False
        for call in calls:
            if met := next((expected for expected in unmet if matches(call, expected)), None):
                unmet.remove(met)
            else:
                wrong = True
        yield Outcome(case, calls, not unmet and not wrong, wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list the misses")
    options = parser.parse_args()
    outcomes = [outcome for path in options.files for outcome in measure(path)]
    for case, calls, right, wrong in outcomes:
        if options.verbose and not right:
            made = "; ".join(call.name + call.arguments_text for call in calls) or "no call"
            print("WRONG " if wrong else "MISSED", case["question"], "->", made)
    for language in ["all", *sorted({outcome.case["lang"] for outcome in outcomes})]:
        if some := [outcome for outcome in outcomes if language in ("all", outcome.case["lang"])]:
            print(
                f"{language:3} {len(some):4} questions"
                f"  {sum(outcome.right for outcome in some) / len(some):6.1%} fully right"
                f"  {sum(outcome.wrong for outcome in some) / len(some):6.1%} with a wrong call"
            )


if __name__ == "__main__":
    main()
