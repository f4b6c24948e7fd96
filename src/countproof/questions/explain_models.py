"""Compiles the product's own models without dbt, so that `explain` runs the SQL that a build runs, on other inputs."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2

from countproof.warehouse.sql import quoted
from countproof.workspace import BUNDLE

_MACRO = re.compile(r"\{%-?\s*macro (\w+)\(.*?endmacro\s*-?%\}", re.DOTALL)
_JINJA = jinja2.Environment(extensions=["jinja2.ext.do"])
#: Every model is made whole, as one layer that is past every batch.
_WHOLE = {"since": lambda: 0, "layer": lambda: 2**62}


class _Returned(Exception):
    """Carries a macro's value out of it, as dbt's `return` does."""


def _return(value: Any) -> None:
    raise _Returned(value)


@cache
def _template(text: str) -> jinja2.Template:
    return _JINJA.from_string(text)


@cache
def _macros() -> dict[str, str]:
    files = (path.read_text(encoding="utf-8") for path in (BUNDLE / "macros" / "core").rglob("*.sql"))
    return {match[1]: match[0] for text in files for match in _MACRO.finditer(text)}


class _Package:
    """The `countproof` namespace. A macro is compiled when it is first used."""

    def __init__(self, context: dict[str, Any]) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _WHOLE:
            return _WHOLE[name]
        if name not in _macros():
            raise AttributeError(name)
        macro = getattr(_template(_macros()[name]).make_module(self._context), name)

        def call(*arguments: Any, **named: Any) -> Any:
            try:
                return macro(*arguments, **named)
            except _Returned as returned:
                return returned.args[0]

        return call


def compiled(model: str, relations: Mapping[str, str], **values: Any) -> str:
    """A model's SQL for DuckDB. `relations` stand in for models, and for sources as `facts.<table>`."""

    def ref(name: str, v: int | None = None) -> str:
        name = f"{name}_v{v}" if v else name
        return relations.get(name, f"main.{quoted(name)}")

    context: dict[str, Any] = {
        "ref": ref,
        "source": lambda schema, table: relations.get(f"{schema}.{table}", f"{schema}.{table}"),
        "config": lambda **settings: "",
        "target": {"type": "duckdb"},
        "execute": True,
        "return": _return,
        "tojson": json.dumps,
    }
    package = context["countproof"] = _Package(context)
    context["adapter"] = SimpleNamespace(quote=quoted, dispatch=lambda name, _: getattr(package, f"default__{name}"))
    return _template(model).render(context | values)


def core_model(name: str) -> str:
    return next((BUNDLE / "models" / "core").rglob(f"{name}.sql")).read_text(encoding="utf-8")
