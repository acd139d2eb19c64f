"""The note in which a running engine leaves its address, for every kernel of this user to find."""

import hashlib
import json
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from helpers.backends.builtin.files import cache_folder
from helpers.backends.keys import Secret


@dataclass(frozen=True)
class Address:
    port: int
    key: Secret
    pid: int

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


class Note:
    """Each model file has one. Its time of last change is when the engine was last wanted."""

    def __init__(self, model_file: Path) -> None:
        folder = cache_folder().absolute() / "servers"
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{hashlib.sha256(bytes(model_file)).hexdigest()[:16]}.json"
        self.log = self.path.with_suffix(".log")
        # Held to start an engine, to claim one for a request, and by an engine that is ending.
        self.lock = FileLock(self.path.with_suffix(".lock"))

    def read(self) -> Address | None:
        try:
            written = json.loads(self.path.read_bytes())
            return Address(written["port"], Secret(written["key"]), written["pid"])
        except (FileNotFoundError, ValueError):  # A power cut can leave the file empty.
            return None

    def write(self, address: Address) -> None:
        handle, draft = tempfile.mkstemp(dir=self.path.parent)  # only this user may read it
        with os.fdopen(handle, "w") as file:
            json.dump(asdict(address), file)
        Path(draft).replace(self.path)
