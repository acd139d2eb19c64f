"""A self-signed certificate, for a trial class."""

import secrets
import subprocess
from pathlib import Path


def make_certificate(folder: Path, *hosts: str) -> tuple[Path, Path]:
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts)
    subject = f"/CN=class-{secrets.token_hex(4)}"  # A client tells those it trusts apart by this.
    flags = ["-subj", subject, "-addext", names, "-out", str(cert), "-keyout", str(key)]
    subprocess.run([*request.split(), *flags], check=True, capture_output=True)
    return cert, key
