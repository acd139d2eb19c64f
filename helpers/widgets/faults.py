"""The faults that the playground can put in place of the next reply."""

import itertools
import json
from typing import Any

from openai import AsyncOpenAI

from helpers.backends.connect import simulate
from helpers.language import _
from helpers.simulator import Call, Fault, Line, Reply, Simulator


def faults_for(schemas: list[dict[str, Any]]) -> dict[str, Line]:
    """Each fault's name and its line of script. None of these calls is fit to run, so a fault
    never makes a tool act on arguments that we made up."""
    functions = [schema["function"] for schema in schemas]
    faults: dict[str, Line] = {}
    if functions:
        name = functions[0]["name"]
        parameter = next(iter(functions[0]["parameters"].get("properties", {})), "text")
        unfinished = Call(name, f'{{{json.dumps(parameter)}: "and then')
        faults[_("Broken JSON")] = unfinished
        faults[_("Stream cut in a call")] = Reply(calls=[unfinished], cut_after=3)
    for function in functions:
        if function["parameters"].get("required"):
            faults.setdefault(_("Missing argument"), Call(function["name"], {}))
    answer = _("This scripted answer breaks off before it can reach the end of its first sentence.")
    return faults | {
        _("Unknown tool"): Call("a_tool_that_was_never_offered"),
        _("Stream cut in an answer"): Reply(answer, cut_after=10),
        _("Connection lost in an answer"): Reply(answer, cut_after=10, cut_by="disconnect"),
        _("Time-out"): Fault("timeout"),
        _("Groq's tool_use_failed"): Fault("tool_use_failed"),
        _("429 rate limit"): Fault(429),
        _("500 server error"): Fault(500),
        _("502 bad gateway"): Fault(502),
    }


def faulty_client(line: Line, pace: float) -> AsyncOpenAI:
    """A simulated client for one request. The line repeats, to outlast the SDK's own retries."""
    return simulate(AsyncOpenAI, Simulator("openai", itertools.repeat(line)), pace)
