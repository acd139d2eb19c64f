"""The responses that a simulator remembers, for `previous_response_id` and `item_reference`."""

from collections import deque
from typing import NamedTuple

from helpers.calling.messages import Json
from helpers.simulator.errors import Refusal, expect

MOST_STORED = 200  # then the oldest is forgotten
SERIAL_PREFIX = "sim"  # as in fc_sim3a9f00


class _Stored(NamedTuple):
    id: str
    history: list[Json]
    output: list[Json]


class Store:
    def __init__(self) -> None:
        self._responses: deque[_Stored] = deque(maxlen=MOST_STORED)

    def keep(self, history: list[Json], response: Json) -> None:
        self._responses.append(_Stored(response["id"], history, response["output"]))

    def recall(self, response_id: object) -> list[Json]:
        """Every item up to the end of that response. With no id, there are none."""
        if response_id is None:
            return []
        expect(response_id, str, "previous_response_id")
        for stored in reversed(self._responses.copy()):  # another thread may be adding one
            if stored.id == response_id:
                return [*stored.history, *stored.output]
        raise Refusal(
            f"Previous response with id '{response_id}' not found.",
            "previous_response_id",
            "previous_response_not_found",
        )

    def item(self, item_id: str) -> Json | None:
        """The output item with this id, or None if the id is not one that a simulator gives."""
        for stored in reversed(self._responses.copy()):
            for item in stored.output:
                if item["id"] == item_id:
                    return item
        if item_id.partition("_")[2].startswith(SERIAL_PREFIX):
            raise Refusal(
                f"Item with id '{item_id}' not found. Items are not persisted when `store` is set "
                "to false. Try again with `store` set to true, or remove this item from your "
                "input.",
                "input",
                status=404,
            )
        return None

    def led_by_reasoning(self) -> dict[str, str]:
        """From the id of each item that followed a reasoning item to the id of that one."""
        return {
            output[1]["id"]: output[0]["id"]
            for _, _, output in self._responses.copy()
            if len(output) > 1 and output[0]["type"] == "reasoning"
        }
