"""Writes one part of a table in a storage folder."""

import os
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from countproof.warehouse.storage import Storage, part_name

#: Columns whose values seldom repeat.
_UNIQUE = ("raw", "event_id", "id_hash", "line", "occurred_at")


class Part:
    """A new part of a table of the facts. It has a folder once it has rows."""

    def __init__(self, storage: Storage, relation: str, schema: pa.Schema, batch_id: int = 0) -> None:
        self._storage, self._relation, self._schema, self._batch_id = storage, relation, schema, batch_id
        self._open: tuple[str, Any, pq.ParquetWriter] | None = None

    def append(self, rows: pa.Table | pa.RecordBatch) -> None:
        """Columns are matched by name."""
        if not len(rows):
            return
        if not self._open:
            folder = f"{self._relation.replace('.', '/')}/_part={part_name(self._batch_id)}"
            self._storage.files.makedirs(self._storage.at(folder), exist_ok=True)
            file = self._storage.files.open(self._file(folder), "wb")
            repeating = [name for name in self._schema.names if name not in _UNIQUE]
            options = {"compression": "zstd", "compression_level": 1, "use_dictionary": repeating}
            # Statistics would copy values into the file's footer. Only batches and times are skipped by.
            ranged = [name for name in self._schema.names if name in ("batch_id", "line", "replay_id", "occurred_at")]
            self._open = folder, file, pq.ParquetWriter(file, self._schema, write_statistics=ranged, **options)
        given = set(rows.column_names)
        columns = [rows[item.name] if item.name in given else pa.nulls(len(rows), item.type) for item in self._schema]
        self._open[2].write_table(pa.table(columns, self._schema.names).cast(self._schema))

    def extend(self, pieces: Iterable[pa.Table | pa.RecordBatch]) -> list[str]:
        for piece in pieces:
            self.append(piece)
        return self.close()

    def remove_batch(self, batch_id: int) -> None:
        """Go on in a new folder, without one batch's rows."""
        for folder in self.close():
            with self._storage.files.open(self._file(folder)) as file:
                for rows in pq.ParquetFile(file).iter_batches():
                    self.append(rows.filter(pc.not_equal(rows["batch_id"], batch_id)))

    def close(self) -> list[str]:
        """Finish the file, so that it outlasts a power cut. Gives the folder, if there is one."""
        if not self._open:
            return []
        (folder, file, writer), self._open = self._open, None
        with file:
            writer.close()
            if self._storage.is_local:
                file.flush()
                os.fsync(file.fileno())
        return [folder]

    def _file(self, folder: str) -> str:
        return self._storage.at(f"{folder}/rows.parquet")
