"""The code that a lesson teaches, against servers that behave in ways the lesson does not stage."""

import asyncio
from types import SimpleNamespace

import pytest
from mcp import MCPError
from mcp.types import ListToolsResult, Tool
from openai import AsyncOpenAI, AuthenticationError, OpenAI
from test_exercises import EXERCISES, namespaces, run_cell

from helpers import Call, Fault, connect
from helpers.backends.connect import simulate
from helpers.simulator import Simulator


def solved(name):
    exercise = next(each for each in EXERCISES if each.name == name)
    namespace = dict(namespaces(exercise.lesson)[exercise.stub])
    run_cell(exercise.solution, namespace)
    return namespace


def test_extract_stay_asks_again_when_groq_rejects_the_call():
    extract_stay = solved("extract_stay")["extract_stay"]
    stays = [Call("Stay", {"city": "Otaru", "nights": n, "room": None}) for n in (30, 3)]
    assert extract_stay(simulate(OpenAI, Simulator("groq", stays)), "simulator", "Hi").nights == 3
    with pytest.raises(AuthenticationError):
        extract_stay(*connect(OpenAI, script=[Fault(401)]), "Hi")


def test_the_mcp_loop_works_with_a_server_that_keeps_to_the_specification():
    async def list_tools():
        return ListToolsResult(tools=[Tool(name="ping", input_schema={"type": "object"})])

    async def call_tool(name, arguments):
        raise MCPError(-32602, f"Unknown tool: {name}")

    connection = SimpleNamespace(list_tools=list_tools, call_tool=call_tool)
    client, model = connect(AsyncOpenAI, script=[Call("pong"), "Sorry."])
    history = asyncio.run(solved("read_blocks")["run_loop"](client, model, "Hi", connection))
    assert [each["content"] for each in history[2:]] == ["Error: Unknown tool: pong", "Sorry."]
