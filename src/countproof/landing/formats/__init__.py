"""File formats. Each is a module with the three functions of `Format`."""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol, cast

import pyarrow as pa

from countproof.contracts.model import Source
from countproof.landing.judge import Parser
from countproof.landing.shape import Verdict

#: What it takes to parse a batch's records again, as JSON. `format` names the module.
Layout = Mapping[str, Any]

#: About how much of a file one worker takes at a time.
BLOCK_BYTES = 4 * 1024 * 1024

MALFORMED: Verdict = ("malformed_record", None)


class Unreadable(Exception):
    """A file cannot be read to its end, so it is refused whole. The message gives the fault and the next step."""


class WrongEncoding(Unreadable):
    """A text file is not in the encoding that it was read in."""


@dataclass
class Block:
    """Whole records of one file, on their way to a worker."""

    layout: Layout
    data: Any
    first_line: int
    last_line: int

    @property
    def size(self) -> int:
        """About how many bytes it has. Its data is text, a tuple that starts with text, or an Arrow table."""
        content = self.data[0] if isinstance(self.data, tuple) else self.data
        return len(content) if isinstance(content, bytes) else int(content.nbytes)


class Format(Protocol):
    def blocks(self, stream: BinaryIO, source: Source | None) -> Iterator[Block]:
        """Cut a file into blocks, doing as little as will do: this runs on one core. Text arrives as UTF-8."""

    def split(self, block: Block) -> tuple[pa.BinaryArray, pa.Int64Array]:
        """The verbatim text of each record, and its line number."""

    def parser(self, source: Source, layout: Layout) -> Parser:
        """What turns those texts into records, at landing and again in a replay. Only UTF-8 ever parses."""


def format_named(name: str) -> Format:
    return cast(Format, importlib.import_module(f"{__name__}.{'csv' if name == 'tsv' else name}"))


def is_utf8(text: bytes) -> bool:
    """Whether a stored text is UTF-8. In every format it is, unless it was cut at the size limit or is malformed."""
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
