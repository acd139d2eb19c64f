"""Chat Completions, with `tools` or the legacy `functions`."""

from helpers.calling.messages import Json
from helpers.simulator.dialects.base import Dialect, Incoming, encode
from helpers.simulator.dialects.chat.reply import Completion
from helpers.simulator.dialects.chat.request import read_request
from helpers.simulator.errors import Refusal
from helpers.simulator.script import Reply


class Chat(Dialect):
    def __init__(self, incoming: Incoming) -> None:
        self._incoming = incoming
        self.request = read_request(incoming.body, incoming.size, incoming.provider)

    def whole(self, reply: Reply) -> Json:
        return Completion(self._incoming, reply).whole()

    def events(self, reply: Reply) -> list[bytes]:
        chunks = Completion(self._incoming, reply).chunks()
        events = [b"data: %s\n\n" % encode(chunk) for chunk in chunks]
        if reply.cut_after is not None:
            return events[: reply.cut_after]
        return [*events, b"data: [DONE]\n\n"]

    def fail(self, refusal: Refusal) -> list[bytes]:
        """A bad call is found only after the reply has begun, too late for a stream's status."""
        opening = self.events(Reply(cut_after=1))
        if not self.request.stream or refusal.code != "tool_use_failed":
            raise refusal
        body = self.error(refusal, self._incoming.provider)
        body["error"]["status_code"] = refusal.status
        return [*opening, b"event: error\ndata: %s\n\n" % encode(body)]
