"""Asks Hugging Face about a repository's files, and downloads them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The library reads these as it is imported. Only a plain download can be resumed in a later run.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import http_get
from huggingface_hub.utils._headers import build_hf_headers

from helpers.backends import network
from helpers.backends.builtin.names import HubModel, RemoteFile, default_model
from helpers.backends.errors import SettingsError
from helpers.language import _

HUGGING_FACE = "https://huggingface.co"
constants.DOWNLOAD_CHUNK_SIZE = 2**18  # With its own 10 MB, the bar seems stuck on a slow line.


def list_files(model: HubModel) -> list[str]:
    with _explained(model):
        about = huggingface_hub.model_info(
            model.repo,
            revision=model.revision,
            timeout=constants.HF_HUB_ETAG_TIMEOUT,
            token=may_send_token(model),
        )
    return [file.rfilename for file in about.siblings or []]


def describe(model: HubModel, name: str) -> RemoteFile:
    with _explained(model):
        about = huggingface_hub.get_hf_file_metadata(_url(model, name), may_send_token(model))
    # The hub gives the SHA-256 of a large file, and git's own hash of a small one.
    sha256 = about.etag if re.fullmatch("[0-9a-f]{64}", about.etag or "") else None
    return RemoteFile(name, about.size or 0, sha256)


def download(model: HubModel, file: RemoteFile, path: Path) -> None:
    """Add to `path` whatever it lacks of the file, with a progress bar."""
    with _explained(model), path.open("ab") as output:
        http_get(
            _url(model, file.name),
            output,
            resume_size=output.tell(),
            headers=build_hf_headers(token=may_send_token(model)),
            expected_size=file.size,
            displayed_filename=file.name,
        )


def may_send_token(model: HubModel) -> bool | None:
    """None lets the library send the user's token, if there is one. A mirror never gets it.

    Nor does the default model need one, so a token that has expired cannot stand in its way.
    """
    needed = constants.ENDPOINT == HUGGING_FACE and model != default_model()
    return None if needed else False


def _url(model: HubModel, name: str) -> str:
    return str(huggingface_hub.hf_hub_url(model.repo, name, revision=model.revision))


@contextmanager
def _explained(model: HubModel) -> Iterator[None]:
    network.check_variables(constants.ENDPOINT)
    try:
        yield
    except errors.HfHubHTTPError as error:
        raise SettingsError(_refusal(model, error.response.status_code)) from None
    except errors.OfflineModeIsEnabled:
        raise SettingsError(
            _("The model cannot be downloaded while HF_HUB_OFFLINE is set. Remove that variable.")
        ) from None
    except httpx2.HTTPError as error:
        raise SettingsError(
            _(
                "The connection to Hugging Face failed: {reason}. Check the network and "
                "HTTPS_PROXY, and run this again. What was downloaded so far is kept.",
                reason=str(error).rstrip(".") or type(error).__name__,
            )
        ) from None


def _refusal(model: HubModel, status: int) -> str:
    if status in (401, 403, 404) and model != default_model():
        return _(
            "Hugging Face has no {name} that you may download (HTTP {status}). Check "
            "COURSE_MODEL, or remove it to use the default. If the model is gated or private, "
            "get access on its page, and set the environment variable HF_TOKEN.",
            name="/".join(filter(None, [model.repo, model.file])),
            status=status,
        )
    return _(
        "The download was refused (HTTP {status}). Try again later, or on another network.",
        status=status,
    )
