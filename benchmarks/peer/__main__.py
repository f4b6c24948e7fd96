"""One night of the hand-built stack: `python -m benchmarks.peer {duckdb,dlt} INBOX`, in a copy of project/."""

import os
import sys
from pathlib import Path

from benchmarks.peer.load import load

os.environ.update(
    DO_NOT_TRACK="1",
    GX_ANALYTICS_ENABLED="false",
    RUNTIME__DLTHUB_TELEMETRY="false",
    LOAD__DELETE_COMPLETED_JOBS="true",
    DLT_DATA_DIR=str(Path(".dlt").resolve()),
)
# A hand-built stack has no Spark installed, which Great Expectations would spend time loading.
sys.modules["pyspark"] = None  # type: ignore[assignment]


def main(loader: str, inbox: str) -> None:
    load_id = load(Path(inbox), loader)

    from dbt.cli.main import dbtRunner

    if not dbtRunner().invoke(["build", "--quiet", "--no-write-json", "--no-version-check"]).success:
        sys.exit("dbt failed.")
    if load_id:
        from benchmarks.peer.expect import meets_expectations

        if not meets_expectations(load_id):
            sys.exit("An expectation failed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
