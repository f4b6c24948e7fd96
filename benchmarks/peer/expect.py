"""Twenty expectations on one load's rows, as one suite over one pandas frame."""

import duckdb
import great_expectations as gx

from benchmarks.peer.load import DATABASE

_NEVER_NULL = ("event_id", "event_type", "schema_version", "occurred_at", "producer", "mission_id")
_TYPES = ("created", "started", "reopened", "completed", "failed", "cancelled")
_SETS = {
    "event_type": [f"mission.{name}" for name in _TYPES],
    "schema_version": [1, 2, 3],
    "producer": ["mission-api", "field-app"],
    "mission_type": ["delivery", "survey", "repair", "audit"],
    "result": ["success", "partial"],
    "error_code": ["timeout", "crash", "denied"],
}
_RANGES = {"priority": (1, 5), "attempt": (1, None), "duration_ms": (0, None)}


def meets_expectations(load_id: int) -> bool:
    columns = ", ".join(dict.fromkeys([*_NEVER_NULL, *_SETS, *_RANGES, "is_valid::double as is_valid"]))
    with duckdb.connect(DATABASE) as database:
        rows = database.sql(f"select {columns} from stg_events where load_id = {load_id}")
        # By way of Arrow no text becomes a Python object, and categories are quick to hash and compare.
        frame = rows.to_arrow_table().to_pandas(categories=[name for name in _SETS if name != "schema_version"])

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    expect = gx.expectations
    expectations = [
        *(expect.ExpectColumnValuesToNotBeNull(column=name, mostly=0.95) for name in _NEVER_NULL),
        *(expect.ExpectColumnValuesToBeInSet(column=name, value_set=each, mostly=0.95) for name, each in _SETS.items()),
        *(
            expect.ExpectColumnValuesToBeBetween(column=name, min_value=least, max_value=most, mostly=0.95)
            for name, (least, most) in _RANGES.items()
        ),
        expect.ExpectTableRowCountToBeBetween(min_value=1),
        expect.ExpectColumnValuesToBeUnique(column="event_id", mostly=0.9),
        expect.ExpectColumnMeanToBeBetween(column="is_valid", min_value=0.95),
        expect.ExpectColumnMeanToBeBetween(column="duration_ms", min_value=1_000, max_value=86_400_000),
        expect.ExpectColumnUniqueValueCountToBeBetween(column="producer", min_value=2),
    ]
    asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("new_rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch(batch_parameters={"dataframe": frame})
    suite = gx.ExpectationSuite(name="new_rows", expectations=expectations)
    return bool(batch.validate(suite, result_format="BOOLEAN_ONLY").success)
