"""A test CA, the server's certificate, and self-signed identities for clients."""

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
Pair = tuple[x509.Certificate, Key]
PEM = serialization.Encoding.PEM
NOT_CA = x509.BasicConstraints(ca=False, path_length=None)


def issue(name: str, extensions: list[x509.ExtensionType], issuer: Pair | None = None, key: Key | None = None) -> Pair:
    key = key or ec.generate_private_key(ec.SECP256R1())
    subject, now = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]), datetime.now(UTC)
    issuer_name, signer = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    life = now - timedelta(days=1), now + timedelta(days=30)
    builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number(), *life)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(signer, hashes.SHA256()), key


def save(pair: Pair, stem: Path) -> tuple[Path, Path]:
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    certificate.write_bytes(pair[0].public_bytes(PEM))
    key.touch(0o600)
    key.write_bytes(pair[1].private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return certificate, key


def authority(folder: Path) -> Pair:
    if not (folder / "ca.key").exists():
        save(issue("strict test CA", [x509.BasicConstraints(ca=True, path_length=None)]), folder / "ca")
    key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
    assert isinstance(key, Key)
    return x509.load_pem_x509_certificate((folder / "ca.crt").read_bytes()), key


def server_context(folder: Path) -> ssl.SSLContext:
    folder.mkdir(parents=True, exist_ok=True)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")])
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as private:
        context.load_cert_chain(
            *save(issue("localhost", [NOT_CA, names, usage], authority(folder)), Path(private, "s"))
        )
    return context


def ask_for_clients(context: ssl.SSLContext, folder: Path, principal: str) -> bytes:
    """Writes both identities, and gives the trusted one's certificate."""
    extensions = [NOT_CA, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])]
    client = issue(principal, extensions, key=rsa.generate_private_key(65537, 2048))
    # NSX refuses a stranger in HTTP, so the handshake must let both through.
    for name, pair in ("client", client), ("stranger", issue("stranger", extensions)):
        context.load_verify_locations(save(pair, folder / name)[0])
    context.verify_mode = ssl.CERT_OPTIONAL
    return client[0].public_bytes(serialization.Encoding.DER)
