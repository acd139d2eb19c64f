"""Where the model's file is."""

import os
from pathlib import Path

import platformdirs

from helpers.backends.errors import SettingsError


def cache_folder() -> Path:
    return Path(
        os.environ.get("COURSE_CACHE") or platformdirs.user_cache_dir("tool-calling-course")
    )


def ready_file(model: str) -> Path:
    path = Path(model) if model.endswith(".gguf") else cache_folder() / "granite.gguf"
    if not path.is_file():
        raise SettingsError("Run: python start.py --backend builtin")
    return path
