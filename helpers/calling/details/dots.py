"""Reading dicts and the SDKs' objects in one way."""

from typing import Any

from helpers.calling.messages import Json


class Dotted(dict[str, Any]):
    """A dict that takes dots, as an SDK's object does. What was not sent is None."""

    def __getattr__(self, name: str) -> Any:
        value = self.get(name)
        return [with_dots(each) for each in value] if isinstance(value, list) else with_dots(value)


NOTHING = Dotted()  # in place of a part that is missing: any field of it is None


def with_dots(value: Any) -> Any:
    return Dotted(value) if isinstance(value, dict) else value


def sent_fields(value: Any) -> Json:
    """The fields that the server sent. Each SDK knows only some of them by name."""
    if isinstance(value, dict):
        return value
    fields = dict(unknown_fields(value))
    for name in value.model_fields_set:
        fields[name] = getattr(value, name)
    return fields


def unknown_fields(value: Any) -> Json:
    """The fields that the SDK has no name for. In a dict, that is all of them."""
    return value if isinstance(value, dict) else value.model_extra or {}
