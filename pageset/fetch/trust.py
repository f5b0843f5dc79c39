"""The certificates that TLS trusts."""

import os
import re
from pathlib import Path

from pageset.model.errors import UsageError

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def certificates_in(path: str | Path, named_by: str) -> list[str]:
    import ssl

    try:
        found = _CERTIFICATE.findall(Path(path).read_text("latin-1"))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(found))
    except (OSError, ValueError) as error:
        raise UsageError(f"{named_by} {path} is not a readable PEM certificate: {error}") from None
    return found


def trusted_roots(ca_file: str | None) -> str:
    """As PEM: Mozilla's roots, or those of SSL_CERT_FILE and SSL_CERT_DIR, and the user's own."""
    import certifi

    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    paths = [path for each in (folder or "").split(os.pathsep) if each for path in Path(each).glob("*.[0-9]")]
    paths += [Path(file or certifi.where())] if file or not folder else []
    texts = [path.read_text("latin-1") for path in paths if path.is_file()]
    found = [
        *_CERTIFICATE.findall("".join(texts)),
        *(certificates_in(ca_file, "--ca-file") if ca_file else ()),
    ]
    return "\n".join(dict.fromkeys(found)) + "\n"
