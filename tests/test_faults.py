"""A fault makes each SDK raise the same thing in process as it does on a real socket."""

import asyncio
import dataclasses
import inspect
import sys

import httpx
import pytest
from support import ASYNC, SYNC, serving, user

from helpers import Fault, Reply, connect
from helpers.backends.sdks import identify

CLASSES = [*SYNC.values(), *ASYNC.values()]


@pytest.fixture(scope="module")
def url():
    with serving() as address:
        yield address


@pytest.fixture(params=["in process", "over HTTP"])
def follow(request, url):
    """Gives a client of some class that follows some script."""

    def over_http(client_class, script):
        items = [
            {"fault": line.kind} if isinstance(line, Fault) else dataclasses.asdict(line)
            for line in script
        ]
        made = httpx.post(f"{url}/scripts", json={"script": items}, trust_env=False, verify=False)
        kind = identify(client_class)
        patience = 0.1 if items[0].get("fault") == "timeout" else 60
        if items[0].get("cut_by") == "timeout":
            patience = 1  # its first words have to arrive
        return client_class(
            base_url=made.json()["base_url"],
            api_key="none",
            http_client=kind.http_client(trust_env=False, verify=False),
            timeout=kind.http.Timeout(60, read=patience),
        )

    if request.param == "over HTTP":
        return over_http
    return lambda client_class, script: connect(client_class, script=script)[0]


def ask(client, stream=False, retries=0):
    """What arrived, and the error that ended it."""
    got, client = [], client.with_options(max_retries=retries)

    async def read():
        create = client.chat.completions.create
        reply = create(model="simulator", messages=[user("Hi")], stream=stream)
        reply = await reply if inspect.isawaitable(reply) else reply
        if not stream:
            got.append(reply.choices[0].message.content)
        elif hasattr(reply, "__aiter__"):
            async for chunk in reply:
                got.append(chunk.choices[0].delta.content or "")
        else:
            for chunk in reply:
                got.append(chunk.choices[0].delta.content or "")

    async def attempt():
        try:
            await read()
        except Exception as error:
            return error
        finally:
            if inspect.isawaitable(closing := client.close()):
                await closing

    error = asyncio.run(attempt())
    return "".join(got), error


@pytest.mark.parametrize("client_class", CLASSES)
@pytest.mark.parametrize(
    ("kind", "stream", "raised", "cause"),
    [
        (400, False, "BadRequestError", None),
        (502, False, "InternalServerError", None),
        (502, True, "InternalServerError", None),
        ("timeout", False, "APITimeoutError", "ReadTimeout"),
        ("disconnect", False, "APIConnectionError", "RemoteProtocolError"),
        ("disconnect", True, "APIConnectionError", "RemoteProtocolError"),
    ],
)
def test_a_fault_raises_the_sdks_own_error(follow, client_class, kind, stream, raised, cause):
    client_kind = identify(client_class)
    text, error = ask(follow(client_class, [Fault(kind)]), stream)
    assert (text, type(error)) == ("", getattr(sys.modules[client_kind.sdk.name], raised))
    if cause:
        assert type(error.__cause__) is getattr(client_kind.http, cause)
    else:
        assert error.status_code == kind
        assert isinstance(error.body, dict) if kind == 400 else error.body.startswith("<html>")


@pytest.mark.parametrize("client_class", CLASSES)
@pytest.mark.parametrize(
    ("kind", "from_openai", "from_groq"),
    [
        ("timeout", "APITimeoutError", httpx.ReadTimeout),
        ("disconnect", "APIConnectionError", httpx.RemoteProtocolError),
    ],
)
def test_a_stream_breaks_after_its_first_words(follow, client_class, kind, from_openai, from_groq):
    script = [Reply("One two three", cut_after=3, cut_by=kind)]
    text, error = ask(follow(client_class, script), stream=True)
    is_groq = identify(client_class).sdk.name == "groq"  # which lets httpx's error through
    assert text == "One two"
    assert type(error) is (from_groq if is_groq else getattr(sys.modules["openai"], from_openai))


def test_a_cut_reply_that_is_not_streamed_never_arrives(follow):
    text, error = ask(follow(SYNC["openai"], [Reply("Hi", cut_after=1, cut_by="disconnect")]))
    assert (text, type(error).__name__) == ("", "APIConnectionError")


@pytest.mark.parametrize(("kind", "text"), [(502, "Back."), ("disconnect", "Back."), (400, "")])
def test_the_sdk_retries_what_may_pass(follow, kind, text):
    assert ask(follow(SYNC["openai"], [Fault(kind), Reply("Back.")]), retries=1)[0] == text


@pytest.mark.parametrize(
    "line",
    [
        lambda: Fault(418),
        lambda: Reply("Hi", cut_by="timeout"),
        lambda: Reply("Hi", cut_after=1, cut_by="storm"),
    ],
)
def test_a_mistaken_fault_names_the_real_ones(line):
    with pytest.raises(ValueError, match="timeout.*disconnect"):
        line()
