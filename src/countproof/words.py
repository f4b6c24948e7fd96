"""Small pieces of the sentences that commands, drafts and the report write."""

from collections.abc import Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 file`, `2,000 files`."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def first_items(items: Sequence[object], limit: int) -> str:
    """`1, 2, 3 and 4 more`."""
    return ", ".join(map(str, items[:limit])) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def first_lines(lines: Sequence[str], limit: int = 6, indent: str = "") -> list[str]:
    """The first lines, and one that counts the rest where that is shorter."""
    return [*lines[:limit], f"{indent}and {len(lines) - limit:,} more"] if len(lines) > limit + 1 else list(lines)
