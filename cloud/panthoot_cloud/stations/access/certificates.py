"""A certificate authority of HQ's own, and the broker's certificate from it."""

from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from panthoot_core.durable import write_whole

AUTHORITY = "ca.crt"
CERTIFICATE = "broker.crt"
KEY = "broker.key"

LOCAL_NAMES = ("localhost", "127.0.0.1", "broker")
"""By which HQ itself reaches the broker; the last is its name under Compose."""

VALID = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
"""Always: neither a station's dead clock battery nor an expiry may cost a visit."""

_PEM = serialization.Encoding.PEM
_SIGNS_ONLY = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
"""Certificates and their revocation lists."""


def certify(folder: Path, host: str) -> None:
    """The broker's certificate gains this host and keeps its earlier ones, which stations may be using."""
    signer, issuer = _key(folder / "ca.key"), _name("panthoot authority")
    if not (folder / AUTHORITY).exists():
        authority = _draft(issuer, issuer, signer, signer).add_extension(x509.BasicConstraints(True, 0), True)
        _sign(authority.add_extension(_SIGNS_ONLY, True), signer, folder / AUTHORITY)
    names = [_host(each) for each in (*LOCAL_NAMES, host)]
    if (folder / CERTIFICATE).exists():
        earlier = x509.load_pem_x509_certificate((folder / CERTIFICATE).read_bytes())
        names += earlier.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    draft = _draft(_name("panthoot broker"), issuer, _key(folder / KEY), signer)
    draft = draft.add_extension(x509.SubjectAlternativeName(dict.fromkeys(names)), False)
    draft = draft.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
    _sign(draft, signer, folder / CERTIFICATE)


def _sign(draft: x509.CertificateBuilder, signer: ec.EllipticCurvePrivateKey, path: Path) -> None:
    write_whole(path, draft.sign(signer, hashes.SHA256()).public_bytes(_PEM))


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    draft = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
    draft = draft.not_valid_before(VALID[0]).not_valid_after(VALID[1])
    draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    return draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)


def _key(path: Path) -> ec.EllipticCurvePrivateKey:
    """Elliptic, which keeps the handshake short on a slow link."""
    if not path.exists():
        new = ec.generate_private_key(ec.SECP256R1())
        write_whole(
            path, new.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()), private=True
        )
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
