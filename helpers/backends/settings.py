"""Which backend to use: read from the environment, else from the nearest `.env`."""

import io
import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from helpers.language import _
from helpers.models import backends

SIMULATOR = "simulator"
_OUR_SETTING = re.compile(r"COURSE_(BACKEND|MODEL|BASE_URL|API_KEY)|(OPENAI|GROQ)_API_KEY", re.I)
_PADDING = " \t\r\n\"'`“”‘’「」"


class SettingsError(Exception):
    """A setting is missing or wrong. The message says what to type and where."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only bury the advice."""
        return [f"SettingsError: {self}"]


class Secret(str):
    """A key. Notebooks and tracebacks display values by `repr`, so that hides it."""

    def __repr__(self) -> str:
        return "'<hidden>'"


@dataclass(frozen=True)
class Settings:
    backend: str = SIMULATOR
    model: str = SIMULATOR
    base_url: str = ""
    key: Secret = Secret()
    notes: tuple[str, ...] = field(default=(), compare=False)  # what may surprise the user


def find_file(name: str = ".env") -> Path | None:
    here = Path.cwd()
    candidates = (folder / name for folder in (here, *here.parents))
    return next((path for path in candidates if path.is_file()), None)


def load_settings() -> Settings:
    """Read the settings afresh, so that an edit to `.env` counts at the next call."""
    environment = _tidy(dict(os.environ))
    if environment.get("COURSE_BACKEND", "").lower() == SIMULATOR:
        return Settings()
    path = find_file()
    from_file = _read_env_file(path) if path else {}
    values = from_file | environment

    def where(name: str) -> str:
        if name in environment:
            return _("the environment that started this program")
        return str(path or _("a file named .env in the course's folder"))

    backend = values.get("COURSE_BACKEND", SIMULATOR).lower()
    if backend == SIMULATOR:
        return Settings()
    if backend not in backends():
        # Anything longer than a backend's name may be a key pasted on the wrong line.
        shown = f" {backend!r}" if len(backend) <= 12 else ""
        raise SettingsError(
            _(
                "Unknown backend{shown}. In {where}, set COURSE_BACKEND to one of: {choices}. "
                "For Ollama or llama.cpp, use local.",
                shown=shown,
                where=where("COURSE_BACKEND"),
                choices=", ".join([SIMULATOR, *backends()]),
            )
        )

    entry = backends()[backend]
    key = values.get(entry["key_setting"], Secret())
    _check_key(key, backend, where(entry["key_setting"]))
    model = str(values.get("COURSE_MODEL", entry["default"]))
    if _owner_of(model):
        raise SettingsError(
            _("COURSE_MODEL in {where} holds a key, not a model.", where=where("COURSE_MODEL"))
        )
    base_url = entry["base_url"]
    if backend == "local" and "COURSE_BASE_URL" in values:
        base_url = _server_url(values["COURSE_BASE_URL"], where("COURSE_BASE_URL"))
    notes = [
        _("{name} comes from the environment, which overrides the one in .env.", name=name)
        for name in ("COURSE_BACKEND", "COURSE_MODEL", entry["key_setting"])
        if name in from_file and from_file[name] != values[name]
    ]
    if backend != "local" and "COURSE_BASE_URL" in values:
        notes.append(_("COURSE_BASE_URL is not used: it is for COURSE_BACKEND=local."))
    return Settings(backend, model, base_url, key, tuple(notes))


def _tidy(values: dict[str, str]) -> dict[str, Secret]:
    """Our settings alone, without stray quotes and spaces. An empty one counts as unset."""
    ours = {name.upper(): text for name, text in values.items() if _OUR_SETTING.fullmatch(name)}
    return {name: Secret(value) for name, text in ours.items() if (value := text.strip(_PADDING))}


def _read_env_file(path: Path) -> dict[str, Secret]:
    from bs4.dammit import UnicodeDammit
    from dotenv.parser import parse_stream

    try:
        saved = path.read_bytes()
    except OSError as error:
        raise SettingsError(
            _("Cannot read {path}: {strerror}.", path=path, strerror=error.strerror)
        ) from None
    if saved.startswith(b"\xff\xfe") and b"COURSE_" in saved:  # such a line would be lost
        raise SettingsError(
            _("{path} mixes UTF-16 and plain text. Write it again in an editor.", path=path)
        )
    if not saved:
        return {}
    text = UnicodeDammit(saved, user_encodings=["utf-8", "cp932"]).unicode_markup
    # NFKC undoes full-width typing. The rest is invisible: pasted in, or left by PowerShell's >>.
    text = re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFKC", text or ""))
    values = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        written = line.original.string
        if line.key and line.value is not None and _OUR_SETTING.fullmatch(line.key):
            values[line.key] = line.value
        elif name := _OUR_SETTING.search(written if line.error else line.key or ""):
            if line.key and line.value is not None and line.key.isidentifier():
                continue  # another program's setting, such as AZURE_OPENAI_API_KEY
            raise SettingsError(
                _(
                    "Cannot read the line for {name} in {path}. Write it on a line of its"
                    " own, as {name}=value",
                    name=name[0].upper(),
                    path=path,
                )
            )
    return _tidy(values)


def _owner_of(key: str) -> str | None:
    prefixes = {name: entry.get("key_prefix") for name, entry in backends().items()}
    return next((name for name, start in prefixes.items() if start and key.startswith(start)), None)


def _check_key(key: Secret, backend: str, where: str) -> None:
    entry = backends()[backend]
    name, hosted = entry["key_setting"], "key_page" in entry
    if hosted and not key:
        raise SettingsError(
            _(
                "COURSE_BACKEND is {backend}, but there is no key. Get one at "
                "{key_page} and add the line {name}=your-key to {where}. Or set "
                "COURSE_BACKEND=simulator to go on without a key.",
                backend=backend,
                key_page=entry["key_page"],
                name=name,
                where=where,
            )
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise SettingsError(
            _(
                "{name} in {where} holds a space or a character that no key has. Paste it again.",
                name=name,
                where=where,
            )
        )
    if hosted and key.startswith(("sk-ant-", "sk-or-", "xai-", "AIza")):
        raise SettingsError(
            _(
                "{name} in {where} is another provider's key, so it was not sent.",
                name=name,
                where=where,
            )
        )
    if hosted and (owner := _owner_of(key)) not in (None, backend):
        raise SettingsError(
            _(
                "{name} in {where} looks like a key for {owner}, so it was not sent to "
                "{backend}. Move it to {key_setting}.",
                name=name,
                where=where,
                owner=owner,
                backend=backend,
                key_setting=backends()[str(owner)]["key_setting"],
            )
        )


def _server_url(typed: Secret, where: str) -> str:
    """The address with a scheme and a path, and without the endpoint's own name."""
    advice = _(
        "COURSE_BASE_URL in {where} is not a server's address. Write it like "
        "{base_url}, and put any key in COURSE_API_KEY.",
        where=where,
        base_url=backends()["local"]["base_url"],
    )
    try:
        url = urlsplit(typed if "://" in typed else f"http://{typed}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise SettingsError(advice) from None
    if not usable or url.username or url.query or " " in typed or _owner_of(typed):
        raise SettingsError(advice)
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return f"{url.scheme}://{url.netloc}{path or '/v1'}"
