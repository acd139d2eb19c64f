"""Stream assembly, dispatch, the loop and the simulator, beside their peers."""

import asyncio
import json
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from timeit import timeit
from typing import Any

import agents
import httpx2
import pydantic_ai
from agents.tool_context import ToolContext
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from llmock.testing import LLMockServer
from openai import AsyncOpenAI, OpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from timing import COMPARISON, compare, heading, quietly, race

from helpers import Call, StreamAssembler, Toolbox, connect, converse
from helpers.simulator import Simulator
from helpers.simulator.brain import words

run = asyncio.new_event_loop().run_until_complete
QUESTIONS = Path(__file__).resolve().parents[2] / "tests" / "questions" / "questions.json"
QUESTION = "What's the weather in Bergen in fahrenheit?"
MESSAGES: list[Any] = [{"role": "user", "content": QUESTION}]
ARGUMENTS = {"city": "Bergen", "unit": "fahrenheit"}


def weather(city: str, unit: str = "celsius") -> str:
    """Get the weather in a city."""
    return f"{city}: 12 degrees {unit}"


async def async_weather(city: str, unit: str = "celsius") -> str:
    """Get the weather in a city."""
    return weather(city, unit)


TOOLBOX = Toolbox(weather)
TOOLS: list[Any] = TOOLBOX.schemas


def canned(is_async: bool) -> Any:
    """An HTTP client that gives one fixed call, and one fixed answer once it has a result."""
    request = json.dumps({"model": "simulator", "messages": MESSAGES}).encode()
    simulator = Simulator("openai", [Call("weather", ARGUMENTS), "It is mild."])
    call, answer = (simulator.respond("/chat/completions", request) for _ in range(2))

    def handle(request: httpx2.Request) -> httpx2.Response:
        reply: Any = answer if b"tool_call_id" in request.content else call
        return httpx2.Response(200, headers=reply.headers, content=reply.body)

    client = httpx2.AsyncClient if is_async else httpx2.Client
    return client(transport=httpx2.MockTransport(handle))


CANNED: dict[str, Any] = {"api_key": "none", "base_url": "http://canned.invalid/v1"}


def assembly(size: int) -> None:
    arguments = json.dumps({"text": "abcdef" * (size - 8)})
    client, model = connect(OpenAI, script=[Call("note", arguments)])
    chunks = list(client.chat.completions.create(model=model, messages=MESSAGES, stream=True))

    def convert() -> list[AIMessageChunk]:
        return [
            AIMessageChunk(
                content="",
                tool_call_chunks=[
                    {
                        "index": piece.index,
                        "id": piece.id,
                        "name": piece.function.name,
                        "args": piece.function.arguments,
                    }
                    for piece in chunk.choices[0].delta.tool_calls or []
                    if piece.function
                ],
            )
            for chunk in chunks
        ]

    def ours() -> Any:
        assembler = StreamAssembler()
        for chunk in chunks:
            assembler.add(chunk)
        return assembler.message()

    def sdk() -> None:
        state = ChatCompletionStreamState()
        for chunk in chunks:
            state.handle_chunk(chunk)

    assert ours()["tool_calls"][0]["function"]["arguments"] == arguments
    cases = {"ours": ours, "sdk": sdk, "langchain": lambda: add_ai_message_chunks(*convert())}
    each = {
        name: best / len(chunks) for name, best in race(cases, 25 if size < 50_000 else 5).items()
    }
    what = f"A chunk, of {size:,}"
    compare(what, each["ours"], "openai SDK", each["sdk"], faster=10)
    compare(what, each["ours"], "LangChain", each["langchain"], faster=2)


def dispatch() -> None:
    client, model = connect(OpenAI, script=[Call("weather", ARGUMENTS)])
    reply: Any = client.chat.completions.create(model=model, messages=MESSAGES)
    call = reply.choices[0].message.tool_calls[0]
    text, langchain_tool, agents_tool = (
        call.function.arguments,
        tool(weather),
        agents.function_tool(async_weather),
    )

    async def with_agents() -> None:
        for _ in range(100):
            context = ToolContext(
                None, tool_name="weather", tool_call_id=call.id, tool_arguments=text
            )
            await agents_tool.on_invoke_tool(context, text)

    def with_langchain() -> None:
        langchain_tool.invoke(
            {"type": "tool_call", "id": call.id, "name": "weather", "args": json.loads(text)}
        )

    assert TOOLBOX.run(call)["content"] == weather(**ARGUMENTS)
    best = race(
        {
            "ours": partial(TOOLBOX.run, call),
            "langchain": with_langchain,
            "agents": lambda: run(with_agents()),
        }
    )
    compare("`Toolbox.run`", best["ours"], "LangChain `invoke`", best["langchain"])
    compare(
        "`Toolbox.run`", best["ours"], "openai-agents, async tool", best["agents"] / 100, faster=2
    )


def loop() -> None:
    client = AsyncOpenAI(**CANNED, http_client=canned(True))
    chat = ChatOpenAI(model="m", **CANNED, http_async_client=canned(True), use_responses_api=False)
    langchain_tool = tool(weather)
    bound = chat.bind_tools([langchain_tool])
    agent = agents.Agent(
        "a",
        tools=[agents.function_tool(weather)],
        model=agents.OpenAIChatCompletionsModel("m", client),
    )
    pydantic_agent = pydantic_ai.Agent(
        OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client)), tools=[weather]
    )

    async def bare() -> None:
        history = list(MESSAGES)
        while True:
            reply: Any = await client.chat.completions.create(
                model="m", messages=history, tools=TOOLS
            )
            history.append(reply.choices[0].message.to_dict())
            if not (calls := reply.choices[0].message.tool_calls):
                return
            history += [answer(call) for call in calls]

    async def with_langchain() -> None:
        history: list[Any] = [QUESTION]
        while calls := (reply := await bound.ainvoke(history)).tool_calls:
            history += [reply, *[await langchain_tool.ainvoke(call) for call in calls]]

    assert len(run(converse(client, "m", MESSAGES, TOOLBOX))) == 4
    best = race(
        {
            "ours": lambda: run(converse(client, "m", MESSAGES, TOOLBOX)),
            "bare": lambda: run(bare()),
            "LangChain": lambda: run(with_langchain()),
            "openai-agents": lambda: run(agents.Runner.run(agent, QUESTION)),
            "pydantic-ai": lambda: run(pydantic_agent.run(QUESTION)),
        }
    )
    ours, floor = best.pop("ours"), best.pop("bare")
    compare("`converse`, a round trip", ours, "a bare SDK loop", floor)
    for peer, theirs in best.items():
        compare("`converse`, over the bare loop", ours - floor, peer, theirs - floor, faster=2)


def answer(call: Any) -> dict[str, str]:
    content = weather(**json.loads(call.function.arguments))
    return {"role": "tool", "tool_call_id": call.id, "content": content}


def slow_tools() -> None:
    async def slow(number: int) -> int:
        await asyncio.sleep(0.2)
        return number

    def eight() -> None:
        client, model = connect(
            AsyncOpenAI, script=[[Call("slow", {"number": n}) for n in range(8)], "Done."]
        )
        run(converse(client, model, MESSAGES, Toolbox(slow)))

    best = race({"eight": eight, "one": lambda: run(slow(1))}, 3, time.perf_counter)
    compare("Eight slow async tools", best["eight"], "one of them alone", best["one"], within=1.2)


def round_trip(
    client: Any, model: str, question: str, tools: list[Any], answer: Callable[[Any], Any]
) -> bool:
    """Ask, and send the result of each call. False if there was no call."""
    create = partial(client.chat.completions.create, model=model, tools=tools)
    messages = [{"role": "user", "content": question}]
    message = create(messages=messages).choices[0].message
    results = [answer(call) for call in message.tool_calls or ()]
    return bool(results and create(messages=[*messages, message.to_dict(), *results]))


def simulator() -> None:
    towns = ("".join(letters).title() + "burg" for letters in product(ascii_lowercase, repeat=5))

    def ask(client: Any, model: str) -> None:
        # A new question each time, or the simulator would only be reading its own cache.
        assert round_trip(client, model, QUESTION.replace("Bergen", next(towns)), TOOLS, answer)

    with LLMockServer() as server:
        over_loopback = httpx2.Client(trust_env=False)
        peer = OpenAI(api_key="none", base_url=f"{server.url}/v1", http_client=over_loopback)
        best = race(
            {
                "ours": partial(ask, *connect(OpenAI)),
                "canned": partial(ask, OpenAI(**CANNED, http_client=canned(False)), "m"),
                "llmock": partial(ask, peer, "m"),
            }
        )
    compare(
        "A round trip on the simulator",
        best["ours"],
        "a canned transport",
        best["canned"],
        within=2.5,
    )
    compare("A round trip on the simulator", best["ours"], "llmock", best["llmock"])


def varied_questions() -> None:
    """The median of the test questions that lead to a call, each with its own tools."""
    ours, floor = connect(OpenAI), (OpenAI(**CANNED, http_client=canned(False)), "m")

    def acknowledge(call: Any) -> dict[str, str]:
        return {"role": "tool", "tool_call_id": call.id, "content": '{"status": "ok"}'}

    def ask(client: Any, model: str, question: str, tools: list[Any]) -> bool:
        words.read.cache_clear()
        return round_trip(client, model, question, tools, acknowledge)

    times, table = [], json.loads(QUESTIONS.read_bytes())
    for case in table["cases"][::3]:
        question, tools = case["messages"][0]["content"], [table["tools"][n] for n in case["tools"]]
        sides = [partial(ask, *side, question, tools) for side in (ours, floor)]
        if tools and sides[0]():
            # Not `race`, whose long rounds would take many minutes for so many questions.
            rounds = [
                [timeit(side, number=1, timer=time.process_time) for side in sides]
                for _ in range(9)
            ]
            times.append([min(side) for side in zip(*rounds, strict=True)])
    middle = sorted(times, key=lambda pair: pair[0] / pair[1])[len(times) // 2]
    what = f"The same, median of {len(times)} varied questions"
    compare(what, middle[0], "a canned transport", middle[1], within=2.5)


def main() -> None:
    quietly(connect, OpenAI)
    heading(*COMPARISON)
    for size in (100, 1_000, 100_000):
        assembly(size)
    dispatch()
    loop()
    slow_tools()
    simulator()
    varied_questions()
