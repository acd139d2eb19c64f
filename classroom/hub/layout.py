"""The one folder that holds a class: its software, the hub's state and the learners' homes."""

import hashlib
import stat
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
COURSE = HERE.parents[1]
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class HubError(Exception):
    """Something to mend. The message is written for the instructor."""


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def environment(self) -> Path:
        return self.folder / "env"

    @property
    def python(self) -> Path:
        return self.environment / "bin" / "python"

    @property
    def homes(self) -> Path:
        return self.folder / "home"

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def group(self) -> str:
        """The allow-list. It is named after the folder, so it is never a group with other uses."""
        return "course-" + hashlib.sha256(bytes(self.folder)).hexdigest()[:8]

    def create(self) -> None:
        if self.folder.is_dir() and not self.state.is_dir() and any(self.folder.iterdir()):
            raise HubError(f"{self.folder} holds other files. Give --folder a new or empty folder.")
        self.folder.mkdir(parents=True, exist_ok=True)
        found = self.folder.stat()
        if found.st_uid != 0 or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise HubError(f"Only root may own or write to {self.folder}: root runs what is in it.")
        self.state.mkdir(mode=0o700, exist_ok=True)
        self.homes.mkdir(mode=0o711, exist_ok=True)
