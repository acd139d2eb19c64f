"""A memory limit for all of a learner's processes together, kept by Linux's control groups."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from layout import HubError

MOUNT, OUR_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
MIB = 2**20


class MemoryGroups:
    """One control group for the class, and inside it one for each learner."""

    def __init__(self, name: str) -> None:
        self.version, self.folder = 2, MOUNT / name
        for line in OUR_GROUPS.read_text().splitlines():
            _, controllers, ours = line.split(":", 2)
            if "memory" in controllers.split(","):
                # Only version 1 lets them go inside the hub's own group, under any limit it has.
                self.version, self.folder = 1, MOUNT / "memory" / ours.lstrip("/") / name

    def limit(self, learner: str, size: int) -> Path:
        """Give the learner's group `size` bytes, with no swap beyond them. Return its folder."""
        group = self.folder / f"learner-{learner}"  # A bare name could be one of Linux's files.
        self.folder.mkdir(exist_ok=True)
        group.mkdir(exist_ok=True)
        if self.version == 1:
            _limit_swap(group / "memory.memsw.limit_in_bytes", -1)  # It may never be the smaller.
            _write(group / "memory.limit_in_bytes", size)
            _limit_swap(group / "memory.memsw.limit_in_bytes", size)
        else:
            for parent in (MOUNT, self.folder):
                _write(parent / "cgroup.subtree_control", "+memory")
            _write(group / "memory.max", size)
            _limit_swap(group / "memory.swap.max", 0)
        return group

    def check(self, size: int) -> None:
        """Raise unless a limit of `size` would protect the class. Linux has to show that it can."""
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size >= total:
            raise HubError(
                f"One learner could use all {total // MIB}M of this machine's memory. Give a "
                "smaller --memory, or use a larger machine."
            )
        try:
            group = self.limit("_probe", 16 * MIB)
            greedy = [sys.executable, "-c", f"b'x' * {64 * MIB}"]
            status = subprocess.call(greedy, preexec_fn=lambda: join(group), timeout=60)
            if status == -signal.SIGKILL:
                return
            cause = "a process went past its limit, and was not stopped"
        except (OSError, subprocess.SubprocessError) as error:
            cause = str(error)
        finally:
            self.remove()
        raise HubError(
            f"Learners' memory cannot be limited here: {cause}. Run the hub on a real or virtual "
            f"machine, not in a container, so that root can make memory groups in {MOUNT}. Or "
            "use Kubernetes: see docs/class-server.md."
        )

    def remove(self) -> None:
        """Linux keeps any group that still has a process, and so its limit stays."""
        for group in (*self.folder.glob("learner-*"), self.folder):
            with contextlib.suppress(OSError):
                group.rmdir()


def join(group: Path) -> None:
    """Put this process, and all that it starts, in the group. Only root can take them out."""
    _write(group / "cgroup.procs", os.getpid())


def _limit_swap(setting: Path, size: int) -> None:
    if setting.exists():  # A Linux that does not count swap lacks the file.
        _write(setting, size)


def _write(setting: Path, value: int | str) -> None:
    with setting.open("r+") as file:  # "w" would make an ordinary file, which limits nothing.
        file.write(str(value))
