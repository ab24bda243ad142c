"""A certificate authority that only sandboxes trust.

With it the proxy stands in for an index that needs a password, and adds that on the way. The index keeps its
address, so lock files stay true.
"""

import ipaddress
import os
import re
import ssl
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs12
from django.conf import settings
from django.utils.crypto import salted_hmac

#: Each of these names a bundle that some program trusts.
BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"),
    *("NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"),
)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Pulseboard sandbox")])


def _trusted_by_server(files: Sequence[Path]) -> bytes:
    """The system's authorities, and those in the files and in the ones that the server's variables name."""
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    found: list[bytes] = []
    named = [Path(os.environ[name]) for name in BUNDLE_VARIABLES if os.environ.get(name)]
    for file in dict.fromkeys([Path(system), *named, *files]):
        with suppress(OSError):
            found += _PEM.findall(file.read_bytes())
    return b"\n".join(dict.fromkeys(found)) + b"\n"


def bundle(files: Sequence[Path]) -> bytes:
    return _trusted_by_server(files) + _root().public_bytes(Encoding.PEM)


@lru_cache(maxsize=4)
def java_store(pem: bytes) -> bytes:
    certificates = enumerate(x509.load_pem_x509_certificates(pem))
    named = [pkcs12.PKCS12Certificate(each, b"%d" % number) for number, each in certificates]
    return pkcs12.serialize_java_truststore(named, NoEncryption())


def client_context(files: Sequence[Path]) -> ssl.SSLContext:
    return _trusting(_trusted_by_server(files))


@lru_cache(maxsize=4)
def _trusting(pem: bytes) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=pem.decode())


@cache
def server_context(name: str) -> ssl.SSLContext:
    try:
        subject: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        subject = x509.DNSName(name)
    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft(x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Pulseboard")]), key)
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
    draft = _draft(_NAME, _key()).add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    return draft.add_extension(signs_certificates, critical=True).sign(_key(), hashes.SHA256())


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    public, now = key.public_key(), datetime.now(UTC)
    period = (now - timedelta(days=1), now + timedelta(days=800))
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(_key().public_key())
    draft = x509.CertificateBuilder(_NAME, subject, public, x509.random_serial_number(), *period)
    draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
    return draft.add_extension(issuer, critical=False)


@cache
def _key() -> ec.EllipticCurvePrivateKey:
    """Derived, so that every worker has the same one and none is stored."""
    seed = salted_hmac("pulseboard.indexes", "", settings.SECRET_KEY, algorithm="sha256").digest()
    return ec.derive_private_key(int.from_bytes(seed[:31]) + 1, ec.SECP256R1())
