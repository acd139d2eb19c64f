"""The `on_text` that a check hands to an answer."""

from collections import Counter
from typing import Any

from helpers.checks.stage import Stage
from helpers.checks.trial import Trial
from helpers.language import _


class Listener:
    """Keeps each piece of text, and notes how far the stage's streams had got when it came."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._pieces: list[Any] = []
        self._heard_at: Counter[int] = Counter()  # characters, by the events sent until then

    def on_text(self, text: Any) -> None:
        self._pieces.append(text)
        if isinstance(text, str):
            self._heard_at[self._stage.events_sent] += len(text)

    def text(self, trial: Trial, advice: str) -> str:
        """All that was heard. `advice` is for a piece that is not a string."""
        for piece in self._pieces:
            trial.require(
                piece is not None,
                _("on_text was given None. Some chunks have no text, so skip those."),
            )
            trial.require(isinstance(piece, str), advice, got=piece)
        return "".join(self._pieces)

    def require_streamed(self, trial: Trial, expected: str) -> None:
        trial.equal(
            self.text(trial, _("Give on_text the chunk's text, not the chunk.")),
            expected,
            _("Give on_text each piece of text once."),
            of=_("the text given to on_text"),
        )
        self.require_live(trial)

    def require_live(self, trial: Trial) -> None:
        """Text that was held back gives itself away: most of it comes at one moment."""
        trial.require(
            max(self._heard_at.values(), default=0) <= self._heard_at.total() / 2,
            _(
                "The text was held back, so the user would wait in silence. Pass each piece to "
                "on_text as it arrives, while the stream is still being read."
            ),
        )
