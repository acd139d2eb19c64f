"""Some models reason by default, yet refuse tools on Chat Completions while they do."""

import json

from helpers import models
from helpers.backends.notices import notify
from helpers.backends.settings import Settings
from helpers.language import _


def notes(backend: str, model: str) -> list[str]:
    """What a `Filler` does for this model, in words for the learner."""
    effort = models.look_up(backend, model).effort_with_tools
    if effort is None:
        return []
    note = _(
        'Chat requests with tools get reasoning_effort="{effort}", which {model} needs, unless '
        "you pass your own.",
        effort=effort,
        model=model,
    )
    return [note]


class Filler:
    """Gives one client's Chat requests the effort that their model needs, if they name none."""

    def __init__(self, settings: Settings) -> None:
        self._backend = settings.backend
        self._explained = {settings.model}  # by `connect`

    def fill_in(self, body: bytes) -> bytes:
        request = json.loads(body)
        model = str(request.get("model"))
        effort = models.look_up(self._backend, model).effort_with_tools
        is_unset = request.get("reasoning_effort") is None  # LangChain sends a null for unset.
        if not (effort and is_unset and request.get("tools")):
            return body
        if model not in self._explained:
            self._explained.add(model)
            notify(*notes(self._backend, model))
        return json.dumps(request | {"reasoning_effort": effort}).encode()
