import copy
import re
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from mcp import Client
from mcp.server import MCPServer
from mcp.types import (
    AudioContent,
    BlobResourceContents,
    CallToolResult,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
    Tool,
)

from helpers.checks.results import parsed, require_words
from helpers.checks.trial import Trial
from helpers.language import _


async def _on_this_thread(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The server would run a plain tool on a pool's thread, where the deadline cannot reach it."""
    return function(*arguments)


def add_hotel_tool(trial: Trial) -> None:
    def ask(server: Any, method: str, *arguments: Any) -> Any:
        async def connected() -> Any:
            async with Client(server) as connection:
                return await getattr(connection, method)(*arguments)

        with patch("anyio.to_thread.run_sync", _on_this_thread):
            return trial.call(connected)

    def text_in(result: Any) -> str:
        return "\n".join(getattr(block, "text", "") for block in result.content)

    for prices in (
        {"Harbour Inn": 9000, "Hilltop": 14000},
        {"Lakeside": 80, "Old Mill": 125, "Hut": 0},
    ):
        trial.case(_("listing the tools"), prices=prices)
        server = MCPServer("hotels", log_level=None)
        trial.run(server, dict(prices))
        tools = {tool.name: tool for tool in ask(server, "list_tools").tools}
        trial.require(
            "price_stay" in tools,
            _(
                "Add a tool named price_stay to the server that you are given, "
                "with server.add_tool."
            ),
            got=list(tools),
        )
        tool = tools["price_stay"]
        advice = _("The tool has no description. Say what it does, in a docstring.")
        require_words(trial, tool.description or "", advice)
        trial.equal(
            {name: each.get("type") for name, each in tool.input_schema["properties"].items()},
            {"hotel": "string", "nights": "integer"},
            _("The schema comes from the parameters and their type hints."),
        )

        for nights, (hotel, price) in enumerate(prices.items(), 2):
            trial.case(_("a known hotel"), prices=prices, hotel=hotel, nights=nights)
            result = ask(server, "call_tool", "price_stay", {"hotel": hotel, "nights": nights})
            trial.require(
                not result.is_error,
                _(
                    "The tool failed for a known hotel. A price can be 0. If the tool raised "
                    "anything but a ToolError, the server has logged why."
                ),
                got=text_in(result),
            )
            trial.equal(
                parsed(text_in(result)), price * nights, _("Return the total for all the nights.")
            )

        trial.case(_("an unknown hotel"), prices=prices, hotel="Nowhere")
        result = ask(server, "call_tool", "price_stay", {"hotel": "Nowhere", "nights": 1})
        trial.require(
            result.is_error,
            _("The result is not marked is_error. Raise ToolError."),
            got=text_in(result),
        )
        trial.require(
            all(hotel in text_in(result) for hotel in prices),
            _("Name the known hotels. Only the text of a ToolError reaches the client."),
            got=text_in(result),
        )


def read_blocks(trial: Trial) -> None:
    data = "QUJDREVGR0hJSktM"
    image = ImageContent(data=data, mime_type="application/octet-stream")
    audio = AudioContent(data=data, mime_type="application/octet-stream")
    link = ResourceLink(name="map", uri="file:///map")
    file = EmbeddedResource(resource=BlobResourceContents(uri="file:///map", blob=data))
    only_text = _('Only a block whose type is "text" has a text.')
    cases: list[tuple[str, list[Any], bool, str]] = [
        (_("one block"), ["Sunny in 長崎"], False, ""),
        (_("three blocks"), ["Oslo", "Lima", "Kobe"], False, ""),
        (_("no blocks"), [], False, _("The list may be empty.")),
        (_("an image between two texts"), ["A map:", image, "North is up."], False, only_text),
        (_("a sound"), [audio], False, only_text),
        (_("a link and a file"), [link, file], False, only_text),
        (_("a failure"), ["No such city.", "Try Kobe."], True, ""),
        (_("a failure with no blocks"), [], True, _("The list may be empty.")),
    ]
    for description, items, is_error, advice in cases:
        texts = [item for item in items if isinstance(item, str)]
        others = [item.type for item in items if not isinstance(item, str)]
        trial.case(description, advice, texts=texts, other_blocks=others, is_error=is_error)
        content = [TextContent(text=item) if isinstance(item, str) else item for item in items]
        got = trial.run(CallToolResult(content=content, is_error=is_error))
        trial.returns(got, str, _("one string"))
        trial.require(
            re.search(".*\n.*".join(map(re.escape, texts)), got, re.S),
            _("Include every text block, in order, with line breaks between them."),
            got=got,
        )
        trial.require(
            data[:8] not in got, _("Leave out the data, which a model cannot read."), got=got
        )
        for kind in others:
            trial.require(
                kind in got.lower(), _("Leave a note that names the block's type."), got=got
            )
        trial.require(
            got.lower().startswith(("error", "エラー")) == is_error,
            _("Start with Error when result.is_error is true, and only then."),
            got=got,
        )


def merge_listings(trial: Trial) -> None:
    long = "find_" + "very_" * 20
    cases: list[tuple[str, dict[str, list[str]]]] = [
        (_("different names"), {"weather": ["get_time", "get_forecast"], "guide": ["list_sights"]}),
        (_("the same name on two servers"), {"mail": ["search"], "files": ["search"], "idle": []}),
        (_("a name with dots"), {"files": ["docs.page.read"]}),
        (_("a label with a space"), {"my files": ["search"]}),
        (_("labels that are not ASCII"), {"天気": ["search"], "地図": ["search"]}),
        (_("a long name"), {"hotels": [long + "cheap"]}),
        (_("names that are the same once tidied"), {"files": ["page.read", "page_read"]}),
        (_("names that are the same once cut"), {"hotels": [long + end for end in "abc"]}),
    ]
    for description, names in cases:
        trial.case(description, names=names)
        originals = [(label, name) for label in names for name in names[label]]
        tools = {
            route: Tool(
                name=route[1],
                description=f"Tool number {number}.",
                input_schema={"type": "object", "properties": {f"p{number}": {"type": "string"}}},
            )
            for number, route in enumerate(originals)
        }
        listings = {label: [tools[label, name] for name in names[label]] for label in names}
        given = copy.deepcopy(listings)
        got = trial.run(given)
        trial.require(given == listings, _("Leave the tools unchanged: rename only their schemas."))
        match got:
            case [list(schemas), dict(routes)]:
                functions = [_function_in(trial, schema) for schema in schemas]
            case _:
                trial.fail(_("Return two things: a list of schemas and a dict."), got=got)
        offered = [function["name"] for function in functions]
        trial.equal(
            len(offered),
            len(tools),
            _("Return one schema for each tool of each server."),
            of=_("the number of schemas"),
        )
        trial.require(len(set(offered)) == len(offered), _("Two tools share a name."), got=offered)
        trial.equal(
            set(routes), set(offered), _("The keys of routes are the names in the schemas.")
        )
        for function in functions:
            route = routes[function["name"]]
            trial.require(
                isinstance(route, tuple | list) and tuple(route) in originals,
                _("A route is (label, original_name), with the name that the server knows."),
                got=route,
            )
            tool = tools[route[0], route[1]]
            words = re.findall(r"[a-z]{4,}", tool.name)
            trial.require(
                function.get("parameters") == tool.input_schema
                and str(tool.description) in str(function.get("description")),
                _(
                    "Each schema keeps the description and parameters of "
                    "the tool that it routes to."
                ),
                route=route,
                got=function,
            )
            trial.require(
                any(word in function["name"].lower() for word in words),
                _("A model chooses by name, so keep the tool's own name in the new one."),
                route=route,
                got=function["name"],
            )


def _function_in(trial: Trial, schema: Any) -> dict[str, Any]:
    function: Any = schema.get("function") if isinstance(schema, dict) else None
    trial.require(
        isinstance(function, dict) and schema.get("type") == "function",
        _("Each schema needs the shape that to_schema gives it."),
        got=schema,
    )
    trial.require(
        re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", str(function.get("name") or "")),
        _("A name must be 1 to 64 ASCII letters, digits, _ and -."),
        got=function.get("name"),
    )
    return dict(function)
