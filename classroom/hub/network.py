"""Where the hub listens, and what it needs before it opens to a network."""

import contextlib
import socket
import ssl
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from layout import HubError


@dataclass(frozen=True)
class Site:
    ip: IPv4Address | None
    port: int
    domain: str | None
    cert: Path | None
    key: Path | None

    @property
    def address(self) -> IPv4Address:
        return self.ip or IPv4Address("0.0.0.0" if self.cert else "127.0.0.1")

    @property
    def bind_url(self) -> str:
        return f"{'https' if self.cert else 'http'}://{self.address}:{self.port}"

    @property
    def url(self) -> str:
        """What a learner types. A browser leaves port 443 out of an origin, so this does too."""
        if not self.domain:
            return self.bind_url
        return f"https://{self.domain}:{self.port}".removesuffix(":443")

    def check(self) -> None:
        """Raise unless the hub is on loopback, or has TLS and an origin for each learner."""
        if bool(self.cert) != bool(self.key):
            raise HubError("Give --cert and --key together.")
        if (self.domain or not self.address.is_loopback) and not (self.domain and self.cert):
            raise HubError(
                "The hub opens to a network only with HTTPS, and a host name for each learner.\n"
                "  1. Point a name such as class.example.org, and *.class.example.org, at this "
                "machine.\n"
                "  2. Get one certificate for both.\n"
                "  3. Start with --domain class.example.org --cert fullchain.pem --key key.pem\n"
                "To try the hub on this machine alone, leave out --ip, --domain, --cert and --key."
            )
        if self.cert:
            server = _load(self.cert, self.key)
            for host in self._hosts():
                _check_certificate(server, self.cert, host)
        if not self.address.is_loopback:
            for host in self._hosts():
                _check_dns(host)

    def _hosts(self) -> list[str]:
        """The hub's own name, and one that only a wildcard would cover."""
        return [self.domain, f"any-learner.{self.domain}"] if self.domain else []


def _load(cert: Path, key: Path | None) -> ssl.SSLContext:
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        server.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise HubError(
            f"{cert} and {key} are not a PEM certificate and its key with no passphrase: {error}"
        ) from None
    return server


def _check_certificate(server: ssl.SSLContext, cert: Path, host: str) -> None:
    """Shake hands in memory, as would a browser that trusts the certificate's issuer."""
    browser = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    browser.load_verify_locations(cert)
    browser.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    browser.hostname_checks_common_name = False
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ours = server.wrap_bio(up, down, server_side=True)
    theirs = browser.wrap_bio(down, up, server_hostname=host)
    try:
        for side in (theirs, ours, theirs):
            with contextlib.suppress(ssl.SSLWantReadError):  # It is the other side's turn.
                side.do_handshake()
    except ssl.SSLCertVerificationError as error:
        raise HubError(
            f"A browser would refuse {cert} at {host}: {error.verify_message.rstrip('.')}. Get a "
            "current certificate for both --domain and its wildcard, such as class.example.org "
            "and *.class.example.org."
        ) from None


def _check_dns(host: str) -> None:
    try:
        socket.getaddrinfo(host, None)
    except socket.gaierror:
        raise HubError(
            f"DNS does not know {host}. Point both --domain and its wildcard, such as "
            "class.example.org and *.class.example.org, at this machine."
        ) from None
