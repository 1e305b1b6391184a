"""The address, the token and the TLS files, under the command line's rules."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import TypedDict
from urllib.parse import urlsplit

import grpc

from ._errors import refusal
from ._files import FilePath, read_text
from ._keywords import check_keywords

_DEFAULT_SERVER = "127.0.0.1:50051"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_YES = ("1", "on", "t", "true", "y", "yes")

_CHANNEL_OPTIONS = [
    # Notices a daemon that vanished without closing the connection.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # By default gRPC waits up to two minutes to reconnect, and every try fails meanwhile.
    ("grpc.max_reconnect_backoff_ms", 1000),
    # With `https_proxy` set, a token for loopback would go to that proxy in the clear.
    ("grpc.enable_http_proxy", 0),
]

Metadata = tuple[tuple[str, str], ...]


class ClientOptions(TypedDict, total=False):
    """The keywords of a client. Each but the last two defaults to its variable, such as `PROVERD_SERVER_CA`."""

    token: str | None
    """The API token. With "", none is sent."""
    token_file: FilePath
    """A file that holds the token."""
    server_ca: FilePath
    """The authorities of the daemon's certificate, in place of the system's."""
    client_cert: FilePath
    """A certificate to show the daemon."""
    client_key: FilePath
    """The private key of that certificate."""
    allow_plaintext: bool
    """Lets the token leave loopback without TLS, as behind a mesh that encrypts the calls."""
    max_tries: int
    """How often a call is tried while it fails retryably. The default is 120."""
    retry_delay: float
    """The mean seconds between two tries. The default is 1."""


@dataclass(frozen=True)
class Settings:
    """Checked settings, from which a channel can be made."""

    address: str
    tls: grpc.ChannelCredentials | None
    # Passed to each call, since gRPC's call credentials work only over TLS.
    metadata: Metadata = field(repr=False)

    @property
    def _target(self) -> str:
        """The address for gRPC, which would take a host such as `unix` for a scheme."""
        return f"dns:///{self.address}"

    def blocking_channel(self) -> grpc.Channel:
        if self.tls:
            return grpc.secure_channel(self._target, self.tls, _CHANNEL_OPTIONS)
        return grpc.insecure_channel(self._target, _CHANNEL_OPTIONS)

    def asyncio_channel(self) -> grpc.aio.Channel:
        if self.tls:
            return grpc.aio.secure_channel(self._target, self.tls, _CHANNEL_OPTIONS)
        return grpc.aio.insecure_channel(self._target, _CHANNEL_OPTIONS)


def _variable(name: str) -> str:
    return os.environ.get(f"PROVERD_{name}", "")


def _split_address(server: str, has_tls_files: bool) -> tuple[str, str, int]:
    """Returns the scheme, the host and the port."""
    # It does not quote the address, which might hold a password.
    bad_address = refusal("BAD_REQUEST", "the address must be http://HOST:PORT or https://HOST:PORT")
    default_scheme = "https" if has_tls_files else "http"
    try:
        url = urlsplit(server if "://" in server else f"{default_scheme}://{server}")
        port = url.port
    except ValueError:
        raise bad_address from None
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or "@" in url.netloc:
        raise bad_address
    return url.scheme, url.hostname, port or _DEFAULT_PORTS[url.scheme]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked_token(text: str, origin: FilePath) -> str:
    token = text.strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise refusal("BAD_REQUEST", f"{os.fspath(origin)} should hold one token and nothing else")
    return token


def _read_token(options: ClientOptions) -> str:
    if (given := options.get("token")) is not None:
        return given and _checked_token(given, "the token's text")
    if path := options.get("token_file") or _variable("TOKEN_FILE"):
        # The path is not quoted, since it might be the token itself.
        return _checked_token(read_text(path, "the token's file"), path)
    text = _variable("TOKEN").strip()
    return text and _checked_token(text, "PROVERD_TOKEN")


def _read_pem(path: FilePath, label: str) -> bytes | None:
    if not path:
        return None
    text = read_text(path)
    if f"{label}-----" not in text:
        raise refusal("BAD_REQUEST", f"{os.fspath(path)} holds no {label.lower()} in PEM form")
    return text.encode()


def _read_tls(authorities: FilePath, certificate: FilePath, key: FilePath) -> grpc.ChannelCredentials:
    if bool(certificate) != bool(key):
        raise refusal("BAD_REQUEST", "a certificate and its key must be given together")
    return grpc.ssl_channel_credentials(
        root_certificates=_read_pem(authorities, "CERTIFICATE"),
        certificate_chain=_read_pem(certificate, "CERTIFICATE"),
        private_key=_read_pem(key, "PRIVATE KEY"),
    )


def read_settings(server: str | None, options: ClientOptions) -> Settings:
    check_keywords(options, ClientOptions)
    authorities = options.get("server_ca") or _variable("SERVER_CA")
    certificate = options.get("client_cert") or _variable("CLIENT_CERT")
    key = options.get("client_key") or _variable("CLIENT_KEY")
    server = server or _variable("SERVER") or _DEFAULT_SERVER
    scheme, host, port = _split_address(server, has_tls_files=bool(authorities or certificate))
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    tls = _read_tls(authorities, certificate, key) if scheme == "https" else None

    token = _read_token(options)
    allows_plaintext = options.get("allow_plaintext", _variable("ALLOW_PLAINTEXT").lower() in _YES)
    if token and not tls and not _is_loopback(host) and not allows_plaintext:
        advice = "use https, or set PROVERD_ALLOW_PLAINTEXT=1"
        raise refusal("BAD_REQUEST", f"the token would cross the network in the clear to {address}; {advice}")
    return Settings(address, tls, (("authorization", f"Bearer {token}"),) if token else ())
