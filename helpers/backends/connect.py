"""`connect`: a real SDK client, aimed at the simulator or at the backend that the settings name."""

import importlib
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from helpers import models
from helpers.backends import transport
from helpers.backends.settings import SIMULATOR, Secret, Settings, load_settings
from helpers.language import _
from helpers.simulator import Line, Simulator

Client = TypeVar("Client")

_SDKS = {"OpenAI": "openai", "AsyncOpenAI": "openai", "Groq": "groq", "AsyncGroq": "groq"}
_HTTP_MODULES = {"openai": "httpx2", "groq": "httpx"}
_announced: Settings | None = None


def connect(
    client_class: type[Client],
    *,
    script: Iterable[Line] | None = None,
    needs: str | None = None,
    pace: float = 0,
) -> tuple[Client, str]:
    """Return an instance of OpenAI, AsyncOpenAI, Groq or AsyncGroq, and the model to ask for.

    script: replies for the simulator to give, in order, whatever the backend is.
    needs: a feature from `models.FEATURES`. The simulator stands in for a model that lacks it.
    pace: seconds between the chunks of a simulated stream.
    """
    sdk, is_async = _identify(client_class)
    if needs is not None and needs not in models.FEATURES:
        raise ValueError(
            _(
                "needs must be one of {features}, not {needs!r}",
                features=", ".join(models.FEATURES),
                needs=needs,
            )
        )
    settings = load_settings()

    if settings.backend == SIMULATOR:
        _announce(
            settings, _("Simulator: replies come from rules on this machine, not from a model.")
        )
    elif script is not None:
        print(_("Simulator: this client follows a script, not your live model."))
    elif needs and needs not in models.look_up(settings.backend, settings.model).supports:
        print(
            _(
                "Simulator: this client is simulated, because {model} is not known to {feature}.",
                model=settings.model,
                feature=_(models.FEATURES[needs]),
            )
        )
    else:
        _announce(
            settings,
            _(
                "Live: {model} on the {backend} backend.",
                model=settings.model,
                backend=settings.backend,
            ),
        )
        return _live(client_class, sdk, is_async, settings), settings.model
    return simulate(client_class, Simulator(sdk, script), pace), SIMULATOR


def simulate(client_class: type[Client], simulator: Simulator, pace: float = 0) -> Client:
    """A client for this simulator, whatever the settings say."""
    sdk, is_async = _identify(client_class)
    http = importlib.import_module(_HTTP_MODULES[sdk])
    client = cast(Any, client_class)(
        api_key="no-key-needed",
        base_url="http://simulator.invalid" + ("/v1" if sdk == "openai" else ""),
        http_client=transport.simulated_client(http, is_async, simulator, pace),
    )
    return cast(Client, client)


def _live(client_class: type[Client], sdk: str, is_async: bool, settings: Settings) -> Client:
    http = importlib.import_module(_HTTP_MODULES[sdk])
    base_url = settings.base_url
    if sdk == settings.backend == "groq":
        base_url = base_url.removesuffix("/openai/v1")
    client = cast(Any, client_class)(
        api_key=settings.key or Secret("no-key-needed"),  # None would let the SDK pick its own
        base_url=base_url,
        http_client=transport.live_client(http, is_async, sdk, settings),
        max_retries=5 if settings.backend == "groq" else 2,  # to sit out the free tier's limit
    )
    return cast(Client, client)


def _identify(client_class: object) -> tuple[str, bool]:
    name = client_class.__name__ if isinstance(client_class, type) else ""
    if name not in _SDKS:
        raise TypeError(
            _(
                "connect takes one of the classes {sdks}, with no quotes or brackets "
                "after it: connect(OpenAI)",
                sdks=", ".join(_SDKS),
            )
        )
    return _SDKS[name], name.startswith("Async")


def _announce(settings: Settings, text: str) -> None:
    global _announced
    if settings != _announced:
        print(text, *settings.notes, sep="\n")
    _announced = settings
