class SettingsError(Exception):
    """A setting is missing or wrong. The message says what to type and where."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only bury the advice."""
        return [f"SettingsError: {self}"]
