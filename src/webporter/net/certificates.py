"""The trusted certificate authorities: the system's, plus those in SSL_CERT_* and the ca_file setting."""

import asyncio
import codecs
import os
import re
import shlex
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

FILE_VARIABLE, FOLDER_VARIABLE = VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")

_CERTIFICATE = re.compile(rb"-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[^-]+-----END \1-----")
_DER_START = b"\x30\x82"  # A sequence with a length of two bytes.
_HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]*"  # OpenSSL looks at no other file in a folder.


def variables(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the SSL_CERT_* variables that are set, with their paths made absolute."""
    return {
        name: os.pathsep.join(os.path.abspath(path) for path in value.split(os.pathsep) if path)
        for name in VARIABLES
        if (value := environment.get(name))
    }


def why_unusable(file: str) -> str | None:
    """Return why a file of certificates cannot be loaded, with the remedy, or None if it can."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except ssl.SSLError:
        with open(file, "rb") as stored:
            start = stored.read(2)
    except (OSError, ValueError) as error:
        return f"cannot be read ({getattr(error, 'strerror', error)}); correct the path"
    else:
        return None
    file = shlex.quote(file)
    if start == _DER_START:
        return f"seems to be in DER; convert it with `openssl x509 -inform der -in {file} -out ca.pem`"
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or b"\0" in start:
        return f"is in UTF-16; save it in UTF-8, as with `iconv -f utf-16 -t utf-8 {file} > ca.pem`"
    return "holds no certificate, or a damaged one; export it again as PEM (Base-64 X.509)"


class TrustStore(Struct, frozen=True):
    """The files and folders that hold trusted certificates."""

    files: tuple[str, ...]
    folders: tuple[str, ...]

    @classmethod
    def find(cls, ca_file: str, environment: Mapping[str, str] = os.environ) -> "TrustStore":
        """Combine all sources. OpenSSL alone would let each variable replace the system's store."""
        system = ssl.get_default_verify_paths()
        files = [system.openssl_cafile, environment.get(FILE_VARIABLE, ""), ca_file]
        folders = [system.openssl_capath, *environment.get(FOLDER_VARIABLE, "").split(os.pathsep)]
        return cls(_distinct(filter(os.path.isfile, files)), _distinct(filter(os.path.isdir, folders)))

    def context(self) -> ssl.SSLContext:
        # Passing a path stops this from loading the default files, which would be parsed twice.
        context = ssl.create_default_context(capath=os.pathsep.join(self.folders) or os.devnull)
        # Python 3.13 sets this, which refuses the many company CAs that have no key identifiers.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(["http/1.1"])
        for file in self.files:
            with suppress(OSError):  # A stale variable must not stop the daemon. `doctor` reports it.
                context.load_verify_locations(file)
        return context

    def bundle(self) -> bytes:
        """Return all certificates as one PEM text, for other programs. Private keys are left out."""
        hashed = (file for folder in self.folders for file in sorted(Path(folder).glob(_HASHED_NAME)))
        certificates: dict[bytes, bytes] = {}
        for file in (*map(Path, self.files), *hashed):
            with suppress(OSError):
                for match in _CERTIFICATE.finditer(file.read_bytes()):
                    certificates.setdefault(b"".join(match[0].split()), match[0] + b"\n")
        return b"".join(certificates.values())

    def write_bundle(self, path: str) -> str | None:
        """Write the bundle and return its path, or None if it is empty or cannot be written. Thread-safe."""
        draft = Path(f"{path}.{threading.get_ident()}")
        with suppress(OSError):
            if bundle := self.bundle():
                draft.write_bytes(bundle)
                return str(draft.replace(path))
        return None


class TlsContext:
    """An `ssl.SSLContext` that a thread makes while the caller goes on, because parsing the CAs is slow."""

    def __init__(self, make: Callable[[], ssl.SSLContext]) -> None:
        self._context = asyncio.get_running_loop().run_in_executor(None, make)

    async def get(self) -> ssl.SSLContext:
        return await asyncio.shield(self._context)  # One caller's cancellation must not reach the others.


def _distinct(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.realpath, paths)))
