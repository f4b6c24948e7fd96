"""Proves from the facts alone that each landed record has one verdict."""

from countproof.corrections.standing import standing_records, standing_rejects
from countproof.lifecycle.sweep import stored_sources
from countproof.warehouse.database import Database, Row
from countproof.warehouse.schema import statement


def unaccounted(database: Database) -> list[Row]:
    """Each batch whose records do not add up: `batch_id`, and how many `landed` and are `accounted` for."""
    parts = [standing_rejects(), *map(standing_records, stored_sources(database))]
    judged = " union all ".join(f"select batch_id from ({part})" for part in parts)
    return database.rows(f"with judged as ({judged}) {statement(__file__, 'unaccounted')}")
