"""The command's flags. They have the names and variables of `proverd worker`'s."""

import argparse
import ipaddress
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

TOKEN_VARIABLE = "PROVERD_WORKER_TOKEN"
PLAINTEXT_VARIABLE = "PROVERD_ALLOW_PLAINTEXT"


@dataclass
class PemFile:
    """A certificate or a key, and what its file held when it could last be read."""

    path: str
    contents: bytes = field(repr=False)

    def read_again(self) -> bytes:
        # A pipe cannot be read twice, and a file that is being replaced may be missing or empty.
        if self.path != "-" and Path(self.path).is_file():
            with suppress(argparse.ArgumentTypeError):
                self.contents = _file(self.path)
        return self.contents


class Settings(NamedTuple):
    listen: str
    token: str | None
    tls_cert: PemFile | None
    tls_key: PemFile | None
    tls_client_ca: PemFile | None
    memory_budget: int | None
    is_child: bool


def _file(path: str) -> bytes:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise argparse.ArgumentTypeError(f"{path} is not text") from None
    if not text.strip():
        raise argparse.ArgumentTypeError(f"{path} is empty")
    return text.strip().replace("\r\n", "\n").encode() + b"\n"


def _pem_file(path: str) -> PemFile:
    return PemFile(path, _file(path))


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", text.strip().lower())
    size = found and int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))
    if not size or not 64 << 20 <= size <= 1 << 40:
        raise argparse.ArgumentTypeError("it must be a size from 64MiB to 1TiB, such as 16GiB")
    return size


def _address(text: str) -> str:
    found = re.fullmatch(r".+:(\d{1,5})", text)
    if not text.startswith("unix:") and not (found and int(found[1]) < 1 << 16):
        raise argparse.ArgumentTypeError("it must be an address and a port, such as 0.0.0.0:50052")
    return text


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    if address.startswith("unix:") or host == "localhost":
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def parse() -> Settings:
    """Exits with status 2 on a bad setting."""
    parser = argparse.ArgumentParser(
        prog="proverd-tensor", description="Serves this host's tensor accelerator as a device of proverd daemons."
    )

    def flag(name: str, read: Callable[[str], object], metavar: str, text: str, default: str | None = None) -> None:
        variable = "PROVERD_" + name.upper().replace("-", "_")
        default = os.environ.get(variable) or default
        parser.add_argument(f"--{name}", type=read, metavar=metavar, default=default, help=f"{text} [env: {variable}]")

    flag("listen", _address, "ADDRESS", "the address for gRPC [default: 127.0.0.1:50052]", "127.0.0.1:50052")
    flag("worker-token-file", _file, "FILE", f"the token that callers must show, unless {TOKEN_VARIABLE} holds it")
    flag("tls-cert", _pem_file, "FILE", "serve over TLS with this certificate chain, in PEM form")
    flag("tls-key", _pem_file, "FILE", "its private key")
    flag("tls-client-ca", _pem_file, "FILE", "require of each client a certificate from one of these authorities")
    flag("memory-budget", _size, "SIZE", "the memory to use on each chip [default: all, or half of the host's]")
    parser.add_argument(
        "--allow-plaintext",
        action="store_true",
        default=os.environ.get(PLAINTEXT_VARIABLE, "").lower() in ("1", "t", "true", "y", "yes", "on"),
        help=f"take a token without TLS beyond loopback, as behind a mesh [env: {PLAINTEXT_VARIABLE}]",
    )
    # For proverd, which reads a line once the worker serves, and ends it by closing its input.
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()

    token = (given.worker_token_file or b"").decode().strip() or os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not given.tls_client_ca:
        parser.error(
            f"a worker serves only callers that it knows; give {TOKEN_VARIABLE}, --worker-token-file or --tls-client-ca"
        )
    if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
        parser.error("a worker's token needs 16 characters, and no spaces; `openssl rand -hex 32` makes one")
    if bool(given.tls_cert) != bool(given.tls_key) or given.tls_client_ca and not given.tls_cert:
        parser.error("TLS needs both --tls-cert and --tls-key")
    if not (given.tls_cert or given.allow_plaintext or _is_local(given.listen)):
        parser.error(
            "--listen is beyond loopback, where the token would cross the network in the clear; "
            "add --tls-cert and --tls-key, or --allow-plaintext if a mesh encrypts the calls"
        )
    tls = given.tls_cert, given.tls_key, given.tls_client_ca
    return Settings(given.listen, token, *tls, given.memory_budget, given.child)
