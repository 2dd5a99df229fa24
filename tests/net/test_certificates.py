import asyncio
import ssl
import subprocess
import threading
from types import SimpleNamespace

import pytest
import trustme

from webporter.net import certificates
from webporter.net.certificates import TlsContext, TrustStore

from support.certificates import saved, serving

SOURCES = ["system-file", "system-folder", "variable-file", "variable-folder", "ca_file"]
CAS = {source: trustme.CA() for source in SOURCES}


@pytest.fixture
def found(tmp_path, monkeypatch):
    places = {}
    for source, ca in CAS.items():
        (folder := tmp_path / source).mkdir()
        places[source] = saved(folder / "ca.pem", ca)
        if source.endswith("folder"):
            subprocess.run(["openssl", "rehash", folder], check=True)
            places[source] = str(folder)
    CAS["ca_file"].private_key_pem.write_to_path(places["ca_file"], append=True)
    system = SimpleNamespace(openssl_cafile=places["system-file"], openssl_capath=places["system-folder"])
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
    variables = {
        "SSL_CERT_FILE": places["variable-file"],
        "SSL_CERT_DIR": f"/absent:{places['variable-folder']}",
    }
    return TrustStore.find(places["ca_file"], variables)


def accepts(context, ca):
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = context.wrap_bio(back, there, server_hostname="docs.test")
    server = serving("docs.test", ca=ca).wrap_bio(there, back, server_side=True)
    for side in (client, server, client):
        try:
            side.do_handshake()
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLCertVerificationError:
            return False
    return client.version() is not None


def test_every_source_is_trusted_together_and_no_other(found):
    for context in (found.context(), ssl.create_default_context(cadata=found.bundle().decode())):
        assert [accepts(context, ca) for ca in (*CAS.values(), trustme.CA())] == [True] * 5 + [False]


def test_the_bundle_holds_each_certificate_once_and_no_key(found):
    twice = TrustStore(found.files * 2, found.folders)
    assert twice.bundle().count(b"-----BEGIN") == len(SOURCES)


def test_a_file_without_certificates_costs_only_itself(found):
    assert accepts(TrustStore((__file__, *found.files), ()).context(), CAS["ca_file"])


def test_relative_variables_are_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"SSL_CERT_FILE": "", "SSL_CERT_DIR": "certs:/etc/certs"}
    assert certificates.variables(given) == {"SSL_CERT_DIR": f"{tmp_path}/certs:/etc/certs"}


def test_the_strictness_of_newer_pythons_is_cleared(monkeypatch):
    strict = ssl.create_default_context(capath="/absent")
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda **_: strict)
    context = TrustStore((), ()).context()
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


PEM = CAS["ca_file"].cert_pem.bytes().decode()
SAVED = {
    "pem": (PEM.encode(), None),
    "from-notepad": (PEM.replace("\n", "\r\n").encode("utf-8-sig"), None),
    "der": (ssl.PEM_cert_to_DER_cert(PEM), "openssl x509 -inform der"),
    "utf-16": (PEM.encode("utf-16"), "UTF-16"),
    "cut": (PEM[:200].encode(), "damaged"),
    "empty": (b"", "no certificate"),
}


@pytest.mark.parametrize(("content", "words"), SAVED.values(), ids=list(SAVED))
def test_a_file_that_does_not_load_is_explained(tmp_path, content, words):
    (file := tmp_path / "ca.crt").write_bytes(content)
    problem = certificates.why_unusable(str(file))
    assert words in problem if words else problem is None


async def test_a_caller_that_gives_up_does_not_cancel_the_making_of_the_context():
    may_finish, context = threading.Event(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls = TlsContext(lambda: may_finish.wait(10) and context)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(tls.get(), 0.001)
    may_finish.set()
    assert await tls.get() is context
