"""Reads a file that has no contract yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from countproof.errors import CountproofError
from countproof.landing.formats import Block, Layout, Unreadable, WrongEncoding, csv, format_named, jsonl
from countproof.landing.formats.matching import unique_names
from countproof.landing.formats.reading import format_of, read_blocks
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.paths import Record


@dataclass
class UntypedRecords:
    """Each pass reads the file again, and yields a dict a record. CSV cells are text; empty ones are left out."""

    location: Path
    #: jsonl, json, csv, tsv or parquet.
    format: str
    encoding: str | None
    #: Known once the first record has been read. For CSV and Parquet it has `columns`.
    layout: Layout | None = None
    #: How many records the pass has left out so far, as malformed or too large.
    malformed: int = 0

    def __iter__(self) -> Iterator[Record]:
        self.malformed = 0
        try:
            with self.location.open("rb") as file:
                for block in read_blocks(file, self.location.name, self.format, None, self.encoding):
                    self.layout = block.layout
                    yield from self._records(block)
        except WrongEncoding:
            raise CountproofError(
                f"{self.location} is not in {self.encoding or 'UTF-8'}. "
                "Pass --encoding, such as cp1252 for a Windows export or utf-16 for Excel's Unicode text."
            ) from None
        except Unreadable as fault:
            raise CountproofError(f"{self.location}: {fault}") from None
        except OSError as error:
            raise CountproofError(f"{self.location} cannot be read: {error.strerror}. Check the path.") from None

    def _records(self, block: Block) -> list[Record]:
        every = format_named(block.layout["format"]).split(block)[0].to_pylist()
        texts = [text for text in every if len(text) <= MAX_RECORD_BYTES]
        if block.layout["format"] == "csv":
            names = unique_names(block.layout["columns"])
            rows = zip(*csv.cells_by_column(texts, block.layout)[0], strict=True)
            records = [{name: cell for name, cell in zip(names, row, strict=True) if cell} for row in rows]
        else:
            records = [record for record in jsonl.parse(texts) if isinstance(record, dict)]
        self.malformed += len(every) - len(records)
        return records


def untyped_records(location: Path, *, encoding: str | None = None, format: str | None = None) -> UntypedRecords:
    """The records of a file in the format that its name gives, or else in `format`."""
    if not (name := format_of(location.name) or format):
        raise CountproofError(
            f"{location}: its name gives no format. End it in .jsonl, .json, .csv, .tsv or .parquet, "
            "with .gz or .zst after that if it is compressed."
        )
    return UntypedRecords(location, name, encoding)
