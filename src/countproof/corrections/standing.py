"""How batches and records stand, read from the facts: a correction cannot wait for a build."""

from countproof.errors import CountproofError
from countproof.warehouse.database import Database, Row
from countproof.warehouse.decisions import Decision, batches_under, in_force
from countproof.warehouse.schema import records_table, statement


def find_batch(database: Database, batch_id: int) -> Row:
    if rows := database.rows(f"select * from facts.batches where batch_id = {batch_id:d}"):
        return rows[0]
    raise CountproofError(
        f"There is no batch {batch_id}. List them with `countproof query --warehouse 'from facts.batches'`."
    )


def withdrawals(database: Database) -> dict[int | None, Decision]:
    """The decision that keeps each withdrawn batch out."""
    return batches_under(in_force(database), "withdraw", "reinstate")


def standing_rejects() -> str:
    """SQL for the rows of `facts.rejects` that are the last word on their records."""
    return statement(__file__, "standing_rejects")


def standing_records(source: str) -> str:
    """SQL for a source's valid records, without those of a replay that was undone."""
    undone = "select undoes from facts.decisions where undoes is not null"
    return f"select * from {records_table(source)} where replay_id not in ({undone})"
