"""The Spark driver. It is a dbt process with a Spark session in it, which also runs the functions that it is sent."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from countproof.build.dbt_process import Session, serve
from countproof.errors import CountproofError
from countproof.process import Message
from countproof.spark import packed, unpacked

#: What a profile may change.
_DEFAULTS = {
    "spark.app.name": "countproof",
    "spark.ui.enabled": "false",
    "spark.sql.parquet.compression.codec": "zstd",
    # Spark's logs can quote rows.
    "spark.log.level": "OFF",
    "spark.executor.syncLogLevel.enabled": "true",
}
#: What the figures depend on.
_FIXED = {
    "spark.sql.session.timeZone": "UTC",
    # An overflow or a bad cast is an error, as it is in DuckDB, and not a wrong number.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.sources.default": "parquet",
    "spark.sql.legacy.createHiveTableByDefault": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.ui.showConsoleProgress": "false",
}


class _SparkSession(Session):
    def __init__(self, send: Callable[[Message], None]) -> None:
        self.send, self.manifest = send, None
        self._spark: Future[Any] = Future()

    def answer(self, request: Message) -> Message | None:
        if "master" in request:
            self._spark = ThreadPoolExecutor(1).submit(_start, **request)
            super().__init__(self.send)
            return None
        try:
            session = self._spark.result()
            if "stop" in request:
                session.stop()
                return {}
            if "call" in request:
                function, arguments = unpacked(request["call"])
                return {"value": packed(function(session, lambda done: self.send({"progress": done}), *arguments))}
        except Exception as error:
            return {"error": _told(error)}
        _keep_our_settings()
        return super().answer(request)


def _start(master: str, settings: dict[str, Any], scratch: str) -> Any:
    if not (find_spec("pyspark") and find_spec("fsspec")):
        raise CountproofError("It is not installed. Install the extra `countproof[spark]`.")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise CountproofError("It needs Java 17 or 21. Install one, or set JAVA_HOME.")
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.sql import SparkSession

    options = _DEFAULTS | {"spark.sql.warehouse.dir": f"{scratch}/tables"}
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        options |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        options |= {"spark.local.dir": scratch, "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1))}
    if master.startswith("local["):
        options["spark.driver.memory"] = "4g"  # The executors are inside it.
    if master.startswith("local-cluster"):
        # Its executors write under Spark's home, which must not be the installed package.
        shutil.rmtree(home := Path(scratch, "home"), ignore_errors=True)
        home.mkdir()
        for entry in Path(_find_spark_home()).iterdir():
            (home / entry.name).symlink_to(entry)
        os.environ |= {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    options |= {key: str(value).lower() if type(value) is bool else str(value) for key, value in settings.items()}
    with warnings.catch_warnings(action="ignore"):
        return SparkSession.builder.master(master).config(map=options | _FIXED).getOrCreate()


def _keep_our_settings() -> None:
    """dbt-spark would turn ANSI mode off before each statement."""
    from dbt.adapters.spark.session import Cursor

    Cursor.server_side_parameters = property(lambda _: {}, lambda *_: None)


def _told(error: Exception) -> str:
    """What went wrong, without a stack, which can quote a record."""
    if isinstance(error, CountproofError):
        return str(error)
    text = str(error)
    if "No module named 'countproof'" in text:
        return "Its executors do not have countproof. Install the same version on each, or set spark.pyspark.python."
    if "No space left" in text:
        return "A disk is full. Free some space and run again."
    kinds = re.findall(r"\[[A-Z_.]{8,}\]|\b[A-Z]\w+(?:Exception|Error|Failure)\b", f"{type(error).__name__} {text}")
    return f"{', '.join(dict.fromkeys(kinds[:6]))}. Check the master and the storage in profiles.yml, and run again."


if __name__ == "__main__":
    if not os.environ.get("COUNTPROOF_SPARK_LOG"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    serve(_SparkSession)
