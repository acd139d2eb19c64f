"""One request and its reply: the sturdy form of `stream_reply` in lesson 04."""

from collections.abc import AsyncGenerator
from typing import Any

from helpers.calling.assembler import StreamAssembler
from helpers.calling.errors import NoAnswerError
from helpers.calling.events import Chunk, Event, Text
from helpers.calling.messages import Json, error_details, field_of, plain
from helpers.language import _


async def ask(client: Any, options: Json, reply: StreamAssembler) -> AsyncGenerator[Event, None]:
    """Send the request, fill in `reply`, and yield events as it arrives."""
    response = await client.chat.completions.create(**options)
    if options["stream"]:
        async with response:  # this closes the connection, even if we are stopped
            await _refuse_what_is_not_a_stream(response.response)
            async for chunk in response:
                yield Chunk(chunk)
                if text := reply.add(chunk):
                    yield Text(text)
    else:
        if not field_of(response, "choices"):
            raise _not_a_reply(plain(response))
        if text := reply.add_completion(response):
            yield Text(text)
    if reply.usage:
        yield reply.usage
    _refuse_silence(reply)


def is_worth_a_second_try(error: Exception, reply: StreamAssembler) -> bool:
    """A model words each reply afresh, so one that fumbled may well do better next time."""
    if isinstance(error, NoAnswerError):
        return not reply.cut_short  # a reply that ran out of tokens would run out again
    return error_details(error).get("code") == "tool_use_failed"  # Groq rejected the model's call


def stop_forcing(options: Json) -> None:
    """A model that `tool_choice` forces to call a tool at every step could never answer."""
    choice = options.get("tool_choice")
    if isinstance(choice, dict) and "allowed_tools" in choice:  # a list of tools to choose from
        allowed = choice["allowed_tools"] | {"mode": "auto"}
        options["tool_choice"] = choice | {"allowed_tools": allowed}
    elif isinstance(choice, dict) or choice == "required":
        options["tool_choice"] = "auto"


def request_usage(options: Json) -> None:
    """A stream reports its usage only if asked. groq's `create` has no parameter for asking, but
    both SDKs pass on whatever is in `extra_body`."""
    if "stream_options" not in options:
        wish = {"stream_options": {"include_usage": True}}
        options["extra_body"] = wish | (options.get("extra_body") or {})


async def _refuse_what_is_not_a_stream(http_response: Any) -> None:
    """A login page, or an error sent with status 200, would pass for a stream of no chunks."""
    if "event-stream" not in http_response.headers.get("content-type", "").lower():
        await http_response.aread()  # it may yet be a stream, under the wrong label
        if not http_response.text.lstrip().startswith(("data:", "event:", ":")):
            raise _not_a_reply(http_response.text)


def _not_a_reply(body: object) -> ValueError:
    return ValueError(_("The server's reply holds no message: {body!s:.300}", body=body))


def _refuse_silence(reply: StreamAssembler) -> None:
    message = reply.message()
    has_words = (message["content"] or "").strip() or message.get("refusal")
    if has_words or "tool_calls" in message or "function_call" in message:
        return
    if reply.finish_reason == "length":
        raise NoAnswerError(
            _(
                "The model ran out of tokens before it began to answer. Its reasoning uses them "
                "too, so raise max_completion_tokens."
            )
        )
    raise NoAnswerError(
        _(
            "The model's reply has no answer and no call. Its finish_reason is {reason!r}.",
            reason=reply.finish_reason,
        )
    )
