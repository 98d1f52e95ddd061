"""The installation's key for signing traces."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wakeful.errors import RefusedError
from wakeful.home import Home, write_private


def signing_key(home: Home) -> Ed25519PrivateKey:
    """Made on first use."""
    path = home.signing_key
    if not path.exists():
        pem = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        write_private(path, pem.decode(), replace=False)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise RefusedError(f"{path} is no Ed25519 key. Restore it, or delete it to get a new one.")
    return key
