"""countproof turns raw event files into metrics that an analyst can trust.

import countproof

countproof.run("my-workspace")
countproof.metric("orders_placed_v1", "my-workspace", mature_only=True)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from countproof.version import __version__

if TYPE_CHECKING:
    from countproof.api import metric, run, status
    from countproof.checks.model import Query, check
    from countproof.errors import CountproofError, DefinitionError
    from countproof.publishing.run import Run
    from countproof.questions.status import Status

__all__ = [
    "CountproofError",
    "DefinitionError",
    "Query",
    "Run",
    "Status",
    "__version__",
    "check",
    "metric",
    "run",
    "status",
]

#: Each name is imported when it is first used, so that `import countproof` costs nothing.
_MODULES = {
    **dict.fromkeys(("metric", "run", "status"), "api"),
    **dict.fromkeys(("Query", "check"), "checks.model"),
    **dict.fromkeys(("CountproofError", "DefinitionError"), "errors"),
    "Run": "publishing.run",
    "Status": "questions.status",
}

if not TYPE_CHECKING:  # Type checkers would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'countproof' has no attribute '{name}'")
        return getattr(import_module(f"countproof.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
