"""Reads JSON objects that have passed their schema as typed columns, with DuckDB's reader."""

import os
import sys
import tempfile
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from countproof.landing.texts import bytes_of, joined
from countproof.warehouse.database import in_memory
from countproof.warehouse.sql import literal, quoted

#: Asks for a value of any shape, as JSON text.
JSON = pa.binary()
_TYPES = {pa.string(): "varchar", pa.int64(): "bigint", pa.float64(): "double", pa.bool_(): "boolean", JSON: "json"}


class JsonColumns:
    """Make it in the process that uses it."""

    def __init__(self) -> None:
        self._database = in_memory(threads=1, enable_external_file_cache=False)
        # Only the reader of files refuses a repeated key, so it is given a file that has no name.
        self._file = _nameless_file()

    def read(self, texts: pa.BinaryArray, schema: pa.Schema) -> pa.Table:
        """Raises QueryError for all if one text is not one value, repeats a key or has an integer past 64 bits."""
        if (bytes_of(texts) == ord("\n")).any():
            texts = pc.replace_substring(texts, "\n", " ")
        self._file.seek(0)
        self._file.write(joined(texts, b"\n", len(texts)).buffers()[2])
        self._file.truncate()
        self._file.flush()
        columns = ", ".join(f"{literal(item.name)}: {literal(_spelt(item.type))}" for item in schema)
        # Its buffers are twice this size, and are quickest where they fit in the processor's cache.
        longest = max(pc.max(pc.binary_length(texts)).as_py() + 1, 131_072)
        options = f"format = 'newline_delimited', compression = 'uncompressed', maximum_object_size = {longest}"
        rows = self._database.arrow(
            f"from read_json('/dev/fd/{self._file.fileno()}', {options}, columns = {{{columns}}})"
        )
        return rows.rename_columns(schema.names)


def _nameless_file() -> BinaryIO:
    return os.fdopen(os.memfd_create("records"), "wb") if sys.platform == "linux" else tempfile.TemporaryFile()


def _spelt(kind: pa.DataType) -> str:
    if not pa.types.is_struct(kind):
        return _TYPES[kind]
    return (
        f"struct({', '.join(f'{quoted(item.name)} {_spelt(item.type)}' for item in kind)})" if len(kind) else "varchar"
    )
