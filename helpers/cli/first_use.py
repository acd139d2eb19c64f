"""Gets the builtin backend ready, for the commands that may download it."""

import contextlib
import os
import sys

from helpers.backends.settings import BUILTIN, SettingsError, load_settings
from helpers.cli import workspace
from helpers.language import _


def ready_to_start() -> bool:
    """Prepare the builtin backend, if it is the chosen one. False means that this failed."""
    try:
        with contextlib.chdir(workspace.working_folder()):
            settings = load_settings()
    except SettingsError:
        return True  # JupyterLab is where a learner mends .env, and the first cell explains.
    if settings.backend != BUILTIN:
        return True

    from helpers.backends.builtin import files, prepare

    try:
        prepare.prepare(settings.model)
    except SettingsError as error:
        simulator = f"{files.program()} --backend simulator"
        print(error, file=sys.stderr)
        print(_("To go on without this model: {command}", command=simulator), file=sys.stderr)
        return False
    return True


def prepare_only() -> int:
    """The `prepare` command."""
    from helpers.backends.builtin import files, prepare

    os.environ["COURSE_BACKEND"] = BUILTIN
    try:
        with contextlib.chdir(workspace.working_folder()):
            model = load_settings().model
        print(_("Checked: {path}", path=prepare.prepare(model, thorough=True)))
    except SettingsError as error:
        print(error, file=sys.stderr)
        return 1
    print(
        _(
            "To use it, run {command} or write COURSE_BACKEND=builtin in .env.",
            command=f"{files.program()} --backend builtin",
        )
    )
    return 0
