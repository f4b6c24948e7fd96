"""The least that any loader must do: `python -m benchmarks.floor {bare,tuned} INBOX` reads JSON into a table.

`bare` leaves DuckDB to find the columns. `tuned` is the peer's reader, which states them and keeps the payload as text.
"""

import sys
from pathlib import Path

import duckdb

if __name__ == "__main__":
    kind, inbox = sys.argv[1:]
    read, parameters = (
        "from read_json($paths, ignore_errors = true)",
        {"paths": sorted(map(str, Path(inbox).iterdir()))},
    )
    if kind == "tuned":
        read, parameters = (Path(__file__).parent / "peer" / "read.sql").read_text(), parameters | {"load_id": 1}
    with duckdb.connect("floor.duckdb") as database:
        database.execute(f"create table events as {read}", parameters)
