"""Local files, and bytes that can be sent from any offset."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ._errors import Refused, refusal

FilePath = str | os.PathLike[str]

CHUNK_BYTES = 256 << 10
# The most that a request carries itself. More would not fit in a message of 4 MiB with the rest of it.
MAX_INLINE_BYTES = 3 << 20


def _unreadable(path: FilePath, cause: str | None) -> Refused:
    name = os.fspath(path)
    # That text may be secret inputs, or a private key.
    if "{" in name or "\n" in name:
        return refusal("BAD_REQUEST", "a file's text was given in place of its path")
    return refusal("BAD_REQUEST", f"{name}: {cause}")


@contextmanager
def _reading(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unreadable(path, error.strerror) from None


def read_text(path: FilePath, name: str = "") -> str:
    """Reads a file in UTF-8, or in UTF-16 as Windows saves it. An error calls it `name`, if that is given."""
    with _reading(name or path):
        data = Path(path).read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")


class Source:
    """A file or bytes on their way out. A file is opened for each pass, and never held in memory."""

    def __init__(self, content: FilePath | bytes) -> None:
        self._content = content
        self._failed_read: Refused | None = None
        if isinstance(content, bytes):
            self._name: FilePath = "the bytes"
            self.size = len(content)
            return
        self._name = content
        with _reading(content):
            status = os.stat(content)
        if not stat.S_ISREG(status.st_mode):
            raise _unreadable(content, "it is not a regular file")
        self.size = status.st_size

    def _open(self) -> BinaryIO:
        return io.BytesIO(self._content) if isinstance(self._content, bytes) else open(self._content, "rb")

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        """Yields the bytes from `offset` on."""
        with _reading(self._name), self._open() as file:
            file.seek(offset)
            while offset < self.size:
                chunk = file.read(min(CHUNK_BYTES, self.size - offset))
                if not chunk:
                    raise _unreadable(self._name, "it became shorter while it was read")
                offset += len(chunk)
                yield chunk

    def read_all(self) -> bytes:
        return b"".join(self.chunks())

    @contextmanager
    def sending(self, offset: int = 0) -> Iterator[Iterator[bytes]]:
        """Gives the chunks for a request stream, which cannot carry an error.

        A failed read ends the chunks early. It is raised when the block ends, in place of the call's own failure.
        """
        try:
            yield self._chunks_until_failure(offset)
        finally:
            if self._failed_read:
                raise self._failed_read

    def _chunks_until_failure(self, offset: int) -> Iterator[bytes]:
        try:
            yield from self.chunks(offset)
        except Refused as error:
            self._failed_read = error
