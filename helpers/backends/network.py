"""The ordinary HTTP client that reaches a server, with this machine's proxies and certificates."""

import ipaddress
import os
import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx2

from helpers.backends.errors import SettingsError
from helpers.backends.sdks import SDKS, ClientKind
from helpers.language import _

_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def client_for(kind: ClientKind, url: str) -> Any:
    certificates = _certificates(url)
    try:
        return kind.http_client(verify=certificates, trust_env=not _is_this_machine(url))
    except (ValueError, kind.http.InvalidURL):
        # The library's own error names no variable, and may quote a proxy's password.
        raise SettingsError(_unreadable_proxy()) from None


def check_variables(url: str) -> None:
    """Name a proxy or certificate variable that would stop another library's client."""
    client_for(ClientKind(SDKS[0], is_async=False), url).close()


def proxy_variables(url: str) -> list[str]:
    """The names of the variables that may send a request for this address through a proxy."""
    if _is_this_machine(url):
        return []
    return _that_are_set(f"{urlsplit(url).scheme.upper()}_PROXY", "ALL_PROXY")


def _certificates(url: str) -> ssl.SSLContext:
    """The system's own for either SDK, so that what `doctor` finds holds in every lesson."""
    try:
        return httpx2.create_ssl_context(trust_env=urlsplit(url).scheme == "https")
    except OSError as error:
        is_log = error.filename and error.filename == os.environ.get("SSLKEYLOGFILE")
        name = "SSLKEYLOGFILE" if is_log else "SSL_CERT_FILE"
        raise SettingsError(
            _(
                "The environment variable {name} names a file that cannot be used: {path} "
                "({reason}). Correct or remove the variable, and start the course again.",
                name=name,
                path=os.environ.get(name),
                reason=error.strerror,
            )
        ) from None


def _unreadable_proxy() -> str:
    broken = [name for name in _that_are_set(*_PROXY_VARIABLES) if not _is_proxy(os.environ[name])]
    if not broken and (exceptions := _that_are_set("NO_PROXY")):
        return _(
            "Cannot read the environment variable {names}. Write it like localhost,example.com "
            "or remove it, and start the course again.",
            names=", ".join(exceptions),
        )
    return _(
        "Cannot use the proxy in {names}. Write it like http://host:8080 or socks5://host:1080 "
        "or remove it, and start the course again.",
        names=", ".join(broken) or _("the system's network settings"),
    )


def _that_are_set(*names: str) -> list[str]:
    return [name for name, value in os.environ.items() if value and name.upper() in names]


def _is_proxy(address: str) -> bool:
    try:
        httpx2.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx2.InvalidURL):
        return False
    return True


def _is_this_machine(url: str) -> bool:
    """A proxy cannot reach this machine's own server, but HTTP_PROXY would be tried for it."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
