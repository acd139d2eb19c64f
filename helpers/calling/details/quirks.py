"""Which call a streamed piece belongs to.

On OpenAI the `index` says, as in lesson 04. Other servers leave out, repeat or reuse the index, the
id and the name. Each of their quirks has a function here, and a test that is named after it.
"""

from dataclasses import dataclass, field

from helpers.calling.details.broken_calls import is_json_object
from helpers.calling.messages import Json, encodable
from helpers.calling.pieces import CallPiece


@dataclass
class GrowingCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    signatures: Json = field(default_factory=dict)

    def arguments(self) -> str:
        return encodable("".join(self.fragments))

    def is_complete(self) -> bool:
        # Looking at the end first saves parsing a long call again for every piece.
        if not self.fragments or not self.fragments[-1].rstrip().endswith(("}", "null")):
            return False
        return self.arguments() == "null" or is_json_object(self.arguments())


class CallSorter:
    def __init__(self) -> None:
        self.calls: list[GrowingCall] = []
        self._at_index: dict[int | None, GrowingCall] = {}
        self._with_id: dict[tuple[int | None, str], GrowingCall] = {}  # by index and id

    def call_for(self, piece: CallPiece) -> GrowingCall | None:
        """The call that this piece adds to, which may be a new one. None if it adds nothing."""
        if piece.index in self._at_index and not piece.id and not piece.name:
            return self._at_index[piece.index]  # nearly every piece is a bare fragment
        known = self._with_id.get((piece.index, piece.id))
        if known and resends_a_finished_call(piece, known):
            return None
        call = self._earlier_call_for(piece, known)
        if call is None:
            call = GrowingCall()
            self.calls.append(call)
        self._at_index[piece.index] = call
        self._at_index[None] = call  # a piece with no index belongs to the latest call
        if piece.id:
            self._with_id[piece.index, piece.id] = call
        return call

    def _earlier_call_for(self, piece: CallPiece, known: GrowingCall | None) -> GrowingCall | None:
        call = known or self._at_index.get(piece.index)
        if call is None:
            if self.calls and continues_under_a_new_index(piece, self.calls[-1]):
                return self.calls[-1]
            return None
        if piece.id and call.id and not known:  # a new id, at an index that is in use
            return call if gives_each_fragment_an_id(piece, call) else None
        if not piece.name or not call.name:  # nothing tells them apart
            return call
        if piece.name != call.name:
            return call if sends_the_name_in_parts(piece, call) else None
        return None if calls_the_same_tool_again(piece, call) else call


def resends_a_finished_call(piece: CallPiece, call: GrowingCall) -> bool:
    """After the fragments, some gateways send the whole call once more."""
    if not piece.arguments.startswith("{"):
        return False
    return call.is_complete() and piece.arguments == call.arguments()


def continues_under_a_new_index(piece: CallPiece, last: GrowingCall) -> bool:
    """Some servers count pieces, not calls. A piece with no name cannot be a call's first."""
    has_another_id = piece.id not in ("", last.id)
    return not piece.name and not has_another_id and not last.is_complete()


def gives_each_fragment_an_id(piece: CallPiece, call: GrowingCall) -> bool:
    """A new id usually opens a call, but not if it brings only more of an unfinished one."""
    is_only_a_fragment = piece.arguments != "" and not piece.name
    return is_only_a_fragment and not call.is_complete()


def sends_the_name_in_parts(piece: CallPiece, call: GrowingCall) -> bool:
    """First "get_", then "time". That can happen only before the arguments begin."""
    announces_a_call = piece.has_type and not piece.id
    return not call.fragments and not announces_a_call


def calls_the_same_tool_again(piece: CallPiece, call: GrowingCall) -> bool:
    """Some servers repeat the name with each fragment, so the name alone does not open a call."""
    if piece.arguments:
        begins_arguments = piece.arguments.lstrip().startswith(("{", "null"))
        return begins_arguments and call.is_complete()
    # A server that uses ids would give a new call a new one. So this is only a closing piece.
    uses_ids = piece.id or call.id
    return not uses_ids and call.is_complete()
