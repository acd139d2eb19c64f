"""The Responses API."""

from helpers.calling.messages import Json
from helpers.simulator.dialects.base import Dialect, Incoming, check_size, encode
from helpers.simulator.dialects.responses.items import (
    check_pairing,
    check_reasoning,
    follow_references,
    read_items,
)
from helpers.simulator.dialects.responses.reply import write_events, write_response
from helpers.simulator.dialects.responses.request import check_storage, read_options, read_request
from helpers.simulator.dialects.rules import overflow, read_model
from helpers.simulator.errors import DetailedRefusal, Refusal
from helpers.simulator.script import Reply

_TOO_LONG = (
    "Your input exceeds the context window of this model. Please adjust your input and try again."
)


class Responses(Dialect):
    def __init__(self, incoming: Incoming) -> None:
        body, provider, store = incoming.body, incoming.provider, incoming.store
        check_storage(body, provider)
        model = read_model(body, provider)
        options = read_options(body, model, provider)
        items = store.recall(options["previous_response_id"])
        if body.get("input") not in (None, []) or not items:
            items += follow_references(read_items(body.get("input")), store)
        size = len(encode(body | {"input": items}))  # stored items are paid for again
        check_size(size)
        check_pairing(items)
        if options["store"]:
            check_reasoning(items, store.led_by_reasoning())
        self._incoming, self._options, self._items, self._size = incoming, options, items, size
        self.request = read_request(body | options, items, model, provider)
        if body.get("truncation") != "auto" and overflow(self.request, size, model):
            self.late_refusal = DetailedRefusal(_TOO_LONG, "input", "context_length_exceeded")

    def whole(self, reply: Reply) -> Json:
        response = write_response(self._options, self._size, self._incoming.new_serial(), reply)
        if self._options["store"]:
            self._incoming.store.keep(self._items, response)
        return response

    def events(self, reply: Reply) -> list[bytes]:
        return write_events(self.whole(reply))[: reply.cut_after]

    def fail(self, refusal: Refusal) -> list[bytes]:
        if not self.request.stream or refusal is not self.late_refusal:
            raise refusal
        empty = write_response(self._options, self._size, self._incoming.new_serial(), Reply())
        return write_events(empty, self.error(refusal, self._incoming.provider)["error"])
