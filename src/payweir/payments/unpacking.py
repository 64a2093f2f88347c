"""Files inside gzip and zip. They are unpacked as they are read, never onto the disk, and within limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from payweir.errors import InputError
from payweir.payments.tables import refusal

HEAD_BYTES = 4096
#: An archive may unpack to this many bytes, and `MOST_GROWTH` more for each byte of its own.
FREE_BYTES = 64 * 2**20
MOST_GROWTH = 200
MOST_MEMBERS = 500_000
_WORKBOOK = "xl/workbook.xml"

_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_BLOCK_BYTES = 2**16
_SAFE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Python unpacks the others without a bound
_CLUTTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "_success", "_metadata", "_common_metadata"})


@dataclass(frozen=True)
class File:
    """Bytes with a name, which can be opened any number of times."""

    name: str
    open: Callable[[], IO[bytes]]
    #: Where the bytes lie as they are, if they do.
    path: Path | None = None

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    def whole(self) -> Path | bytes:
        """Return what Polars can scan."""
        return self.path or self.read()

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


def is_clutter(name: str) -> bool:
    """Tell the files that systems, spreadsheets and Spark leave beside the data."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def unpacked(file: File) -> list[File]:
    """Return the files in an archive, in its order. Any other file, a workbook too, stands for itself."""
    if not file.head.startswith(_ZIP):
        return [_without_gzip(file, FREE_BYTES, MOST_GROWTH)]
    archive = open_zip(file)
    if _WORKBOOK in archive.namelist():
        return [file]
    if not {"mimetype", "[Content_Types].xml"}.isdisjoint(archive.namelist()):
        raise refusal(f"{file.name} is an office document, but not an xlsx workbook. Save it as xlsx or CSV.")
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not any(is_clutter(x) and x != ".." for x in _parts(member))
    ]
    if not members:
        raise refusal(f"{file.name} holds no file to read.")
    return [_member(file.name, archive, member, FREE_BYTES // len(members)) for member in members]


def is_workbook(file: File) -> bool:
    return file.head.startswith(_ZIP) and _WORKBOOK in open_zip(file).namelist()


def open_zip(file: File) -> zipfile.ZipFile:
    """Open a zip archive, or refuse it by the sizes that it states. No more than those is ever unpacked."""
    content = file.whole()
    size = content.stat().st_size if isinstance(content, Path) else len(content)
    with unpacking(file.name):
        archive = zipfile.ZipFile(content if isinstance(content, Path) else io.BytesIO(content))
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise refusal(f"{file.name} holds more than {MOST_MEMBERS:,} files. Split it, or unpack it first.")
    if sum(member.file_size for member in members) > FREE_BYTES + MOST_GROWTH * size:
        raise _too_large(file.name)
    if any(member.flag_bits & 1 for member in members):
        raise refusal(f"{file.name} is protected by a password. Unpack it first.")
    if any(member.compress_type not in _SAFE_METHODS for member in members):
        raise refusal(f"{file.name} is packed by a method other than deflate. Unpack it first.")
    return archive


def _parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    return PurePosixPath(member.filename).parts


def _member(outer: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, free_bytes: int) -> File:
    name = f"{outer}/{member.filename}"

    def open_member() -> IO[bytes]:
        with unpacking(name):
            return io.BufferedReader(_Unpacking(name, archive.open(member)))

    # A gzip file in here has only the growth that the archive has not used up.
    growth = MOST_GROWTH * min(1, member.compress_size / max(member.file_size, 1))
    return _without_gzip(File(name, open_member), free_bytes, growth)


def _without_gzip(file: File, free_bytes: int, growth: float) -> File:
    if not file.head.startswith(_GZIP):
        return file
    return File(file.name, partial(_open_gzip, file, free_bytes, growth))


def _open_gzip(file: File, free_bytes: int, growth: float) -> IO[bytes]:
    packed = file.open()
    stream = gzip.GzipFile(fileobj=packed)
    return io.BufferedReader(_Unpacking(file.name, stream, packed, lambda read: free_bytes + growth * read))


class _Unpacking(io.RawIOBase):
    """A stream that names its file when it turns out to be damaged, or outgrows its `packed` source."""

    def __init__(
        self,
        name: str,
        stream: IO[bytes] | gzip.GzipFile,
        packed: IO[bytes] | None = None,
        limit: Callable[[int], float] | None = None,
    ) -> None:
        self._name, self._stream, self._packed, self._limit = name, stream, packed, limit

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()

    def readinto(self, buffer: Any) -> int:
        block = self._next(min(len(buffer), _BLOCK_BYTES))
        buffer[: len(block)] = block
        return len(block)

    def readall(self) -> bytes:
        whole = io.BytesIO()
        while block := self._next(_BLOCK_BYTES):
            whole.write(block)
        return whole.getvalue()

    def close(self) -> None:
        self._stream.close()
        if self._packed is not None:
            self._packed.close()
        super().close()

    def _next(self, size: int) -> bytes:
        with unpacking(self._name):
            block = self._stream.read(size)
        if self._packed and self._limit and self.tell() > self._limit(self._packed.tell()):
            raise _too_large(self._name)
        return block


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Name the file whose damage is found in this block."""
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, OSError, EOFError, zlib.error, NotImplementedError, ValueError) as error:
        raise refusal(f"{name} is damaged or cut short ({error}). Fetch or pack it again.") from None


def _too_large(name: str) -> InputError:
    return refusal(
        f"{name} unpacks to more than {MOST_GROWTH} times its size, which is the limit. "
        "If you trust it, unpack it first."
    )
