"""A certificate authority that only sandboxes trust.

With it the proxy stands in for an index, to let only downloads through and to add a password on the way. The
index keeps its address, so lock files stay true.
"""

import ipaddress
import os
import re
import shutil
import ssl
import subprocess
import tempfile
import warnings
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    pkcs12,
)
from django.conf import settings
from django.utils.crypto import salted_hmac

from agents.workspace.indexes.config import Trust

#: Each of these names a bundle that some program trusts.
BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"),
    *("NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO", "DENO_CERT"),
)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Pulseboard sandbox")])


def _trusted_by_server(files: Sequence[Path]) -> bytes:
    """The system's authorities, and those in the files and in the ones that the server's variables name."""
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    named = [Path(os.environ[name]) for name in BUNDLE_VARIABLES if os.environ.get(name)]
    stamps = {
        file: file.stat().st_mtime_ns for file in [Path(system), *named, *files] if os.access(file, os.R_OK)
    }
    return _joined(tuple(stamps.items()))


@lru_cache(maxsize=8)
def _joined(files: tuple[tuple[Path, int], ...]) -> bytes:
    found: list[bytes] = []
    for file, _ in files:
        with suppress(OSError, subprocess.SubprocessError):
            found += _PEM.findall(file.read_bytes()) or _PEM.findall(_exported(file))
    return b"\n".join(dict.fromkeys(found)) + b"\n"


def _exported(java_store: Path) -> bytes:
    """Java's trust stores are read by its own tool, with the password that Maven is given."""
    keytool = shutil.which("keytool") or Path(os.environ.get("JAVA_HOME", "/usr"), "bin/keytool")
    passwords = re.findall(r"trustStorePassword=[\"']?([^\s\"']*)", os.environ.get("MAVEN_OPTS", ""))
    typed = "\n".join([*passwords, ""]).encode() or b"\n"
    listing = [keytool, "-list", "-rfc", "-keystore", java_store]
    # In a session of its own it cannot ask at the server's terminal.
    return subprocess.run(
        listing, input=typed, capture_output=True, timeout=30, start_new_session=True
    ).stdout


def bundle(files: Sequence[Path]) -> bytes:
    return _trusted_by_server(files) + _root().public_bytes(Encoding.PEM)


@lru_cache(maxsize=4)
def java_store(pem: bytes) -> bytes:
    named = []
    for number, text in enumerate(_PEM.findall(pem)):
        # Systems still trust a few old authorities that break today's rules.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            named.append(pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(text), b"%d" % number))
    return pkcs12.serialize_java_truststore(named, NoEncryption())


def client_context(trust: Trust) -> ssl.SSLContext:
    return _trusting(_trusted_by_server(trust.certificates), is_verified=trust.is_verified)


@lru_cache(maxsize=8)
def _trusting(pem: bytes, *, is_verified: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=pem.decode())
    # Python 3.13 would refuse companies' own authorities that package managers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not is_verified:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def server_key_digest() -> str:
    """Chromium reads no bundle, but can be told to accept this key."""
    public = _key("server").public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return b64encode(sha256(public).digest()).decode()


@lru_cache(maxsize=256)
def server_context(name: str) -> ssl.SSLContext:
    try:
        subject: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        subject = x509.DNSName(name)
    key = _key("server")
    owner, now = (
        x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Pulseboard")]),
        datetime.now(UTC),
    )
    draft = _draft(owner, key, now - timedelta(days=1), now + timedelta(days=800))
    draft = draft.add_extension(x509.SubjectAlternativeName([subject]), critical=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        file.write(draft.sign(_key(), hashes.SHA256()).public_bytes(Encoding.PEM))
        context.load_cert_chain(file.name)
    return context


@cache
def _root() -> x509.Certificate:
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    draft = _draft(_NAME, _key(), datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC))
    draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    return draft.add_extension(signs_certificates, critical=True).sign(_key(), hashes.SHA256())


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, start: datetime, end: datetime
) -> x509.CertificateBuilder:
    public = key.public_key()
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(_key().public_key())
    draft = x509.CertificateBuilder(_NAME, subject, public, x509.random_serial_number(), start, end)
    draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
    return draft.add_extension(issuer, critical=False)


@cache
def _key(use: str = "") -> ec.EllipticCurvePrivateKey:
    """Derived, so that every worker has the same one and none is stored."""
    seed = salted_hmac("pulseboard.indexes", use, settings.SECRET_KEY, algorithm="sha256").digest()
    return ec.derive_private_key(int.from_bytes(seed[:31]) + 1, ec.SECP256R1())
