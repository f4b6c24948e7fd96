"""How long work says how far it is. The default says nothing; the CLI draws bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Is told how much more of a task is done.
Advance = Callable[[int], None]


class Progress:
    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Advance]:
        """Announce a piece of work, and give the function that moves it on by some amount of its total."""
        yield lambda amount: None
