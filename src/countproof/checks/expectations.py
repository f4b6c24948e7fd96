"""The one module that imports Great Expectations. It judges small frames of measurements."""

from __future__ import annotations

import gc
import importlib.util
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from countproof.checks.model import Check
from countproof.documents import suggestion
from countproof.errors import CountproofError, DefinitionError, Fault

if TYPE_CHECKING:
    import pandas as pd


class Crashed(CountproofError):
    """An expectation raised an error, which Great Expectations reports as if it had failed."""


@cache
def _library() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    # Its log lines can quote rows.
    logging.getLogger("great_expectations").addHandler(logging.NullHandler())
    logging.getLogger("great_expectations").propagate = False
    # Half of its import goes on two libraries that few expectations use. They load when one does.
    for name in ("scipy.stats", "altair"):
        _import_lazily(name)
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module("great_expectations")
    finally:
        if was_collecting:
            gc.enable()


def _import_lazily(name: str) -> None:
    """Put an empty module in a library's place, which loads it when one of its names is first asked for."""
    if name in sys.modules or not (spec := importlib.util.find_spec(name)):
        return
    sys.modules[name] = module = importlib.util.module_from_spec(spec)

    def load(attribute: str) -> Any:
        if attribute.startswith("__") or not spec.loader:
            raise AttributeError(attribute)
        del module.__getattr__
        spec.loader.exec_module(module)
        return getattr(module, attribute)

    vars(module)["__getattr__"] = load
    if "." in name:
        setattr(sys.modules[name.rpartition(".")[0]], name.rpartition(".")[2], module)


def preload() -> None:
    """Begin the slow import in the background, while this process only waits for dbt."""

    def load() -> None:
        with suppress(Exception):  # It will be raised again where it matters.
            _library()

    threading.Thread(target=load).start()


def _expectation(name: str, arguments: Mapping[str, Any]) -> Any:
    kind = getattr(_library().expectations, name if name[:1].isupper() else name.title().replace("_", ""))
    return kind(**arguments)


def require_valid(checks: Iterable[Check]) -> None:
    """Report each expectation that does not exist or has the wrong arguments."""
    faults = []
    for check in (check for check in checks if not check.function):
        try:
            _expectation(check.expectation, check.arguments)
        except AttributeError:
            registry = importlib.import_module("great_expectations.expectations.registry")
            hint = suggestion(check.expectation, registry.list_registered_expectation_implementations())
            faults.append(Fault(check.place, "unknown-name", f"'{check.expectation}' is not an expectation. {hint}"))
        except Exception as error:
            problem = " ".join(str(error).split())[:300]
            faults.append(
                Fault(check.place, "bad-value", f"The arguments under 'with' do not fit: {problem}. Mend them.")
            )
    if faults:
        raise DefinitionError(faults)


class Judge:
    def __init__(self) -> None:
        library = _library()
        context = library.get_context(mode="ephemeral")
        context.variables.progress_bars = {"globally": False}
        asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("measurements")
        self._batches = asset.add_batch_definition_whole_dataframe("all")

    def failures(self, check: Check, frame: pd.DataFrame) -> list[int] | None:
        """None if a frame meets a check. Otherwise the positions of the rows at fault, if it is about rows."""
        batch = self._batches.get_batch(batch_parameters={"dataframe": frame})
        expectation = _expectation(check.expectation, check.arguments)
        with warnings.catch_warnings(action="ignore"):
            result = batch.validate(expectation, result_format="BOOLEAN_ONLY")
            notes = result.exception_info or {}
            if any(note.get("raised_exception") for note in (notes, *notes.values()) if hasattr(note, "get")):
                raise Crashed("the expectation raised an error. Check that it suits the column's type")
            if result.success:
                return None
            detail = {"result_format": "COMPLETE", "partial_unexpected_count": 0, "return_unexpected_index_query": True}
            return _positions(batch.validate(expectation, result_format=detail).result)


def _positions(result: Mapping[str, Any]) -> list[int]:
    # The list of indices is cut at 200; the query names every one.
    query = result.get("unexpected_index_query") or ""
    return [int(position) for position in query.partition("[")[2].partition("]")[0].split(",") if position.strip()]
