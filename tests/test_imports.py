"""Imports run one way, in the order that docs/architecture.md gives. Those in functions and for types count too."""

import ast
import re
from graphlib import TopologicalSorter

from harness import ROOT

PACKAGE = ROOT / "src/countproof"
#: The entry points, which are above all else.
ENTRIES = {"__init__", "__main__"}


def rows():
    """The row of each part in the table, from 0 at the top."""
    table = (ROOT / "docs/architecture.md").read_text().partition("| `src/countproof/` |")[2].partition("\n\n")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return {name: row for row, cell in enumerate(cells) for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)}


def imports():
    """Each import of one part by another: the importer, the imported and the place."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path}:{node.lineno} is a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, other, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                    if top == "countproof" and other != part:
                        yield part, other or "__init__", f"{path.relative_to(ROOT)}:{node.lineno}"


def test_the_table_names_every_package_and_nothing_that_is_gone():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} - rows().keys() == set()
    assert rows().keys() - {path.stem for path in PACKAGE.iterdir()} == set()


def test_no_import_runs_up_the_table():
    """A module that the table does not name, such as workspace.py, shares the row of contracts/."""
    row = rows() | dict.fromkeys(ENTRIES, -1)
    leaf = row["contracts"]
    assert [place for part, other, place in imports() if row.get(other, leaf) < row.get(part, leaf)] == []


def test_no_parts_import_each_other():
    sorter = TopologicalSorter()
    for part, other, _ in imports():
        sorter.add(part, other)
    order = list(sorter.static_order())  # It raises on a cycle, and names it.
    assert order.index("contracts") < order.index("cli")
