"""Reads one file while taking its checksum, and makes sure that nobody is still writing it."""

import errno
import hashlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

from countproof.contracts.model import Source
from countproof.landing.formats import Block, Unreadable
from countproof.landing.formats.reading import read_blocks
from countproof.landing.formats.streams import pieces_of, stream_of
from countproof.progress import Advance

#: Where the system cannot tell whether a file is open for writing, it must have been left alone for this long.
QUIET_S = 2


class LeftUnread(Exception):
    """A file cannot be taken now, and is tried again by the next run. The message says why."""


class StillBeingWritten(LeftUnread):
    def __init__(self) -> None:
        super().__init__("it is still being written; the next run will take it")


class File(Protocol):
    """A file as it was when it was found, on a disk or in an object store."""

    @property
    def size(self) -> int: ...

    @property
    def signature(self) -> str:
        """Changes whenever the file does, whatever its modification time is set to."""

    def opened(self) -> AbstractContextManager[Iterator[bytes]]:
        """Its bytes. Raises LeftUnread, at the latest on leaving, unless they are the whole file as it was found."""


@dataclass(frozen=True)
class LocalFile:
    location: Path
    size: int
    signature: str

    @classmethod
    def of(cls, location: Path, status: os.stat_result) -> "LocalFile":
        return cls(location, status.st_size, _signature(status))

    @contextmanager
    def opened(self) -> Iterator[Iterator[bytes]]:
        with _reading():
            file = self.location.open("rb", buffering=0)
        with file:
            self._check_at_rest(file)
            yield _pieces(file)
            self._check_at_rest(file)

    def _check_at_rest(self, file: BinaryIO) -> None:
        with _reading():
            has_writer = _has_writer(file.fileno())
            if has_writer is None:
                age = time.time() - os.fstat(file.fileno()).st_ctime
                time.sleep(QUIET_S - age if -QUIET_S < age < QUIET_S else 0)
            if has_writer or _signature(os.fstat(file.fileno())) != self.signature:
                raise StillBeingWritten


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _has_writer(descriptor: int) -> bool | None:
    """Whether any process has a file open for writing, or None. Linux refuses a read lease on such a file."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        # A writer that opens the file while the lease is held signals us, and the default signal would be fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN and not _is_on_network(descriptor) else None
    return False


def _is_on_network(descriptor: int) -> bool:
    """NFS and SMB refuse a lease, in the same words, whenever their server has not delegated the file."""
    device = os.fstat(descriptor).st_dev
    mounts = map(str.split, Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    kinds = [mount[mount.index("-") + 1] for mount in mounts if mount[2] == f"{os.major(device)}:{os.minor(device)}"]
    return any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with _reading():
        yield from pieces_of(file)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LeftUnread(why_unread(error)) from None


def why_unread(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "it has gone, or is a link to nothing"
    return f"it cannot be read ({error.strerror or type(error).__name__}); the next run will try again"


@dataclass
class Delivery:
    """One file that is waiting to land."""

    source: Source
    file: File
    #: As recorded: from the workspace's root where it is inside it.
    path: str
    format: str
    #: Of the bytes that `blocks` read, once it has ended or raised Unreadable.
    sha256: str = ""
    #: The real path, where `path` hides an erased subject.
    read_as: str | None = None

    @property
    def size(self) -> int:
        return self.file.size

    @property
    def signature(self) -> str:
        return self.file.signature

    def checksum(self) -> str:
        digest = hashlib.sha256()
        with self.file.opened() as pieces:
            for piece in pieces:
                digest.update(piece)
        return digest.hexdigest()

    def blocks(self, advance: Advance = lambda size: None) -> Iterator[Block]:
        """Raises Unreadable or LeftUnread, perhaps after some blocks."""
        digest, refusal = hashlib.sha256(), None

        def hashed(piece: bytes) -> bytes:
            digest.update(piece)
            advance(len(piece))
            return piece

        with self.file.opened() as pieces:
            stream, encoding = stream_of(map(hashed, pieces)), self.source.document.get("encoding")
            try:
                yield from read_blocks(stream, self.read_as or self.path, self.format, self.source, encoding)
            except Unreadable as fault:
                refusal = fault
            for piece in pieces:
                hashed(piece)
        self.sha256 = digest.hexdigest()
        if refusal:
            raise refusal
