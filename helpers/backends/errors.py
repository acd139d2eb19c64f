class SettingsError(Exception):
    """A setting is missing or wrong. The message says what to type and where."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only bury the advice."""
        return [f"{type(self).__name__}: {self}"]


class NoRecordingError(SettingsError):
    """A client that replays recordings was asked something new, which only a model can answer."""
