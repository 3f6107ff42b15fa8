"""The server's certificate: a leaf from a test CA, or self-signed and flagged as a CA."""

import ssl
import uuid
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

Key = ec.EllipticCurvePrivateKey


def context(directory: Path, self_signed: bool) -> ssl.SSLContext:
    ca_key = ec.generate_private_key(ec.SECP256R1())
    # Unique, so that the CAs of several servers can share a file.
    ca_name = x509.Name.from_rfc4514_string(f"CN=strict_vsphere CA {uuid.uuid4().hex[:8]}")
    ca = certificate(ca_name, ca_key, ca_name, ca_key)
    key, leaf = ca_key, ca
    if not self_signed:
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = certificate(x509.Name.from_rfc4514_string("CN=127.0.0.1"), key, ca_name, ca_key)

    directory.mkdir(parents=True, exist_ok=True)
    (directory / "ca.crt").write_bytes(ca.public_bytes(Encoding.PEM))
    (directory / "server.crt").write_bytes(leaf.public_bytes(Encoding.PEM))
    (directory / "server.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    for digest in (hashes.SHA1(), hashes.SHA256()):
        (directory / f"thumbprint.{digest.name}").write_text(leaf.fingerprint(digest).hex(":").upper())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "server.crt", directory / "server.key")
    return tls


def certificate(name: x509.Name, key: Key, issuer: x509.Name, issuer_key: Key) -> x509.Certificate:
    now, is_ca = datetime.now(UTC), key is issuer_key
    builder = x509.CertificateBuilder(
        issuer, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + timedelta(days=30)
    )
    return (
        builder.add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
        .sign(issuer_key, hashes.SHA256())
    )
