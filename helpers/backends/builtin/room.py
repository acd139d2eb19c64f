"""Whether this computer has the disk and the memory for a model, asked before any download."""

import contextlib
import shutil
from pathlib import Path

import psutil

from helpers.backends.errors import SettingsError
from helpers.language import _

MB = 1_000_000
SPARE_DISK = 50 * MB  # A learner must still be able to save a notebook.
ENGINE_MEMORY = 600 * MB  # beyond the model's file; a larger model needs more
CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def megabytes(size: int) -> str:
    return f"{size / MB:,.0f}"


def check_disk(folder: Path, size: int) -> None:
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    free = shutil.disk_usage(existing).free
    if free < size + SPARE_DISK:
        raise SettingsError(
            _(
                "The disk that holds {folder} has {free} MB free, and {needed} MB are needed. "
                "Make room, and run this again. The environment variable COURSE_CACHE puts "
                "models in another folder.",
                folder=folder,
                free=megabytes(free),
                needed=megabytes(size + SPARE_DISK),
            )
        )


def check_memory(model_size: int) -> None:
    """Refuse a model that can never fit, and warn of one that fits only once others make way."""
    needed, memory = model_size + ENGINE_MEMORY, psutil.virtual_memory()
    total = min([memory.total, *_container_limits()])
    if total < needed:
        raise SettingsError(
            _(
                "This model needs at least {needed} MB of memory, and this computer allows "
                "{total} MB. Choose a smaller model, or another backend.",
                needed=megabytes(needed),
                total=megabytes(total),
            )
        )
    if memory.available < needed:
        print(
            _(
                "This model needs at least {needed} MB of memory, and only {free} MB are free. "
                "Close other programs, or it may be slow or stop.",
                needed=megabytes(needed),
                free=megabytes(memory.available),
            )
        )


def _container_limits() -> list[int]:
    limits = []
    for path in CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # There is none, or it says "max".
            limits.append(int(path.read_text()))
    return limits
