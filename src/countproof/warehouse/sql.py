"""Puts names and text into DuckDB's SQL."""


def quoted(name: str) -> str:
    """A name as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Text as a SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"
