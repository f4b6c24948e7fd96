"""Runs one check: fetches its rows, has them judged, and says what failed without quoting an event."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from countproof.checks.expectations import Judge
from countproof.checks.model import Check, CheckResult, Finding
from countproof.checks.suites import crash_line
from countproof.errors import CountproofError
from countproof.warehouse.database import Database
from countproof.warehouse.decisions import last_batch_id
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_SCOPE = ("source", "batch_id", "day")
_SUBJECT = ("producer", "event_type", "schema_version", "field", "reason", "entity", "metric", "test", "kind")
#: The product's measurements. Their subjects and values are safe to show; any other model's may come from events.
_MEASUREMENTS = ("_quality", "_drift", "daily_volume", "producer_presence", "source_progress", "dbt_test_results")
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B")


def finding_key(check: str, finding: Finding) -> tuple[Any, ...]:
    return check, finding.source, finding.batch_id, finding.day, json.dumps(finding.subject, sort_keys=True)


@dataclass
class Measurer:
    workspace: Workspace
    database: Database
    #: The product's own models.
    ours: Collection[str]
    #: Batches that are kept out. Only `hold` checks look at them.
    held: Collection[int | None] = ()
    #: Alerts look only at batches after this one, and skip what they have already reported.
    alerted_through: int = 0
    alerted: Collection[tuple[Any, ...]] = ()

    def __post_init__(self) -> None:
        self._judge = Judge()
        self._sources = {source.name for source in self.workspace.sources}
        self._last_batch_id = last_batch_id(self.database)
        self._columns: dict[str, list[str]] = {}

    def result(self, check: Check) -> CheckResult:
        result = CheckResult(
            check.name, check.dimension, check.action, "pass", check.owner, check.reason, check.threshold, check.runbook
        )
        try:
            self._call(check, result) if check.function else self._expect(check, result)
        except Exception as error:
            # Only our own messages are known to quote no row.
            problem = str(error).split("\n")[0] if isinstance(error, CountproofError) else type(error).__name__
            line = crash_line(error, self.workspace.root / check.place.file) if check.function else check.place.line
            result.status, result.error, result.findings = "error", f"{check.place.file}:{line}: {problem}", [Finding()]
            return result
        declared = map(self._declared, result.findings)
        result.findings = list(
            {(finding_key(check.name, item), item.lost_event_type): item for item in declared}.values()
        )
        if check.action == "alert":
            result.findings = [item for item in result.findings if finding_key(check.name, item) not in self.alerted]
        if observed := [finding.observed for finding in result.findings if finding.observed is not None]:
            result.observed = _worst(check, observed)
        result.status = "fail" if result.findings else "pass" if result.measured else "no_data"
        return result

    def _declared(self, finding: Finding) -> Finding:
        """A user's model may have a `source` or a `batch_id` of its own, whose values come from events."""
        return replace(
            finding,
            source=finding.source if finding.source in self._sources else None,
            batch_id=finding.batch_id if finding.batch_id and 0 < finding.batch_id <= self._last_batch_id else None,
        )

    def _call(self, check: Check, result: CheckResult) -> None:
        import numpy as np
        import pandas as pd

        def query(sql: str) -> pd.DataFrame:
            if not self.database.is_one_select(sql):
                raise CountproofError("a check may only read. Give `query` one select statement")
            return self.database.frame(sql)

        answer: object = check.function(query) if check.function else None
        result.measured = int(answer is not None)
        if isinstance(answer, pd.DataFrame):
            result.findings = _findings(answer, None, is_safe=False)
        elif isinstance(answer, bool | np.bool_):
            result.findings = [] if answer else [Finding()]
        elif answer is not None:
            raise CountproofError("the check must give a frame of offending rows, True, False or None")

    def _expect(self, check: Check, result: CheckResult) -> None:
        is_safe = check.model.endswith(_MEASUREMENTS) and check.model in self.ours
        frame = self._frame(check, is_safe)
        column = check.arguments.get("column")
        counts_nulls = column is None or "null" in check.expectation.lower()
        result.measured = len(frame) if counts_nulls else int(frame[column].notna().sum())
        is_about_the_table = "table" in check.expectation.lower() or check.expectation.lower().endswith("exist")
        if is_about_the_table:
            result.measured = 1
        if not result.measured:
            return
        number = column if is_safe and column and frame[column].dtype.kind in "iuf" else None
        judged = frame[~frame.pop("_is_tolerated")].reset_index(drop=True)
        if (len(judged) or is_about_the_table) and (positions := self._judge.failures(check, judged)) is not None:
            result.findings = _findings(judged.iloc[positions], number, is_safe) if positions else [Finding()]
        if number:
            # What is past the bound has been excused or reported before, or is a finding, which has its own value.
            bounds = check.arguments.get("min_value", -math.inf), check.arguments.get("max_value", math.inf)
            if len(within := frame[number][frame[number].between(*bounds)]):
                result.observed = _worst(check, within)

    def _frame(self, check: Check, is_safe: bool) -> pd.DataFrame:
        relation = ".".join(map(quoted, check.model.split(".")))
        if relation not in self._columns:
            if is_safe:  # Several checks read each measurement, so it is worked out once.
                self.database.execute(f"create or replace temp table {quoted(f'{check.model} now')} as from {relation}")
            self._columns[relation] = self.database.table(f"from {self._source(check, relation, is_safe)} limit 0")[0]
        present = self._columns[relation]
        named = [check.arguments[key] for key in _COLUMN_ARGUMENTS if key in check.arguments]
        named += check.arguments.get("column_list", ()) if "table" not in check.expectation else ()
        is_narrow = (
            named and "row_condition" not in check.arguments and not is_safe and not check.expectation.endswith("exist")
        )
        columns = dict.fromkeys([*named, *(name for name in _SCOPE if name in present)]) if is_narrow else present
        conditions = [f"({check.where})"] if check.where else []
        if "batch_id" in present and check.action != "hold" and self.held:
            conditions.append(f"coalesce(batch_id not in ({', '.join(map(str, self.held))}), true)")
        if "batch_id" in present and check.action == "alert" and is_safe:
            conditions.append(f"batch_id > {self.alerted_through}")
        if missing := [name for name in named if name not in present and not check.expectation.endswith("exist")]:
            raise CountproofError(f"{check.model} has no column '{missing[0]}'. Mend the check")
        return self.database.frame(
            f"select {', '.join(map(quoted, columns))}, coalesce(({check.unless or 'false'}), false) as _is_tolerated "
            f"from {self._source(check, relation, is_safe)} where {' and '.join(conditions) or 'true'}"
        )

    def _source(self, check: Check, relation: str, is_safe: bool) -> str:
        return f"{quoted(f'{check.model} now')} as {relation}" if is_safe else relation


def _worst(check: Check, values: Iterable[float]) -> float:
    return float(max(values) if "max_value" in check.arguments else min(values))


def _findings(rows: pd.DataFrame, number: str | None, is_safe: bool) -> list[Finding]:
    """One finding for each source, batch, day and subject among the rows at fault."""
    import pandas as pd

    names = [name for name in (*_SCOPE, *(*_SUBJECT, "lost_event_type") * is_safe) if name in rows]
    kinds = {"batch_id": "iuf", "day": "M"}
    names = [name for name in names if name not in kinds or rows[name].dtype.kind in kinds[name]]
    if not len(rows) or not names:
        return [Finding(observed=float(rows[number].iloc[0]) if number else None)] if len(rows) else []
    distinct = rows.drop_duplicates(names).sort_values(names)
    observed: Iterable[Any] = distinct[number] if number else [None] * len(distinct)
    findings = []
    for row, value in zip(distinct[names].to_dict("records"), observed, strict=True):
        known: dict[Any, Any] = {name: item for name, item in row.items() if not pd.isna(item)}
        if "schema_version" in known:
            known["schema_version"] = int(known["schema_version"])
        findings.append(
            Finding(
                source=known.get("source"),
                batch_id=int(known["batch_id"]) if "batch_id" in known else None,
                day=pd.Timestamp(known["day"]).date() if "day" in known else None,
                subject={name: known[name] for name in _SUBJECT if name in known},
                observed=None if value is None else float(value),
                lost_event_type=known.get("lost_event_type"),
            )
        )
    return findings
