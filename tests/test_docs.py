"""Every name that a user can meet is in the docs, and what the docs name exists."""

import ast
import re

import click
import yaml
from harness import ROOT

from countproof.cli.command import group
from countproof.landing.shape import REASONS

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
DOCS = "\n".join(PAGES.values())
#: Written like a code, in a module that reports faults, and something else.
NOT_CODES = {"x-expected", "idn-email", "metric-version", "system-out"}


def commands(holder=group, prefix=""):
    for name, command in holder.commands.items():
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [(prefix + name, command)]


def spellings(option):
    return [name for name in (*option.opts, *option.secondary_opts) if name.startswith("--")]


def codes():
    """Each hyphenated word that stands alone in a module that reports faults or changes."""
    yield "unenforceable"
    for path in (ROOT / "src/countproof").rglob("*.py"):
        if re.search(r"\b(Fault|Difference|Case|document\.report|self\.report)\(", source := path.read_text()):
            texts = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
            yield from (text for text in texts if isinstance(text, str) and re.fullmatch(r"[a-z]+(-[a-z]+)+", text))


def undocumented(names):
    assert names
    return sorted(name for name in names if f"`{name}`" not in DOCS)


def test_every_command_is_documented():
    assert [name for name, _ in commands() if not re.search(rf"(`|countproof ){name}\b", DOCS)] == []


def test_every_option_is_on_a_page_that_names_its_command():
    shared, missing = {"--project-dir", "--target", "--json", "--now"}, []
    for name, command in commands():
        own = "\n".join(text for text in PAGES.values() if re.search(rf"(`|countproof ){name}\b", text))
        for spelt in filter(None, map(spellings, command.params)):
            if not re.search(rf"({'|'.join(spelt)})(?![\w-])", DOCS if shared & {*spelt} else own):
                missing.append(f"{name} {spelt[0]}")
    assert missing == []


def test_every_reason_for_quarantine_is_documented():
    assert undocumented(REASONS) == []


def test_every_code_of_a_fault_or_a_change_is_documented():
    found = set(codes()) - NOT_CODES
    assert {"bad-yaml", "field-unit", "unit-changed", "use-missing", "metric-frozen"} <= found
    assert undocumented(found) == []


def test_every_default_check_is_documented():
    suites = (yaml.safe_load(path.read_text())["checks"] for path in (ROOT / "checks").glob("*.yml"))
    assert undocumented([name for suite in suites for name in suite]) == []


def test_the_examples_use_only_real_options():
    known = {name: {text for item in command.params for text in spellings(item)} for name, command in commands()}
    examples = re.findall(rf"countproof ({'|'.join(known)})\b([^`\n#&|]*)", DOCS)
    assert len(examples) > 50
    used = {(name, option) for name, rest in examples for option in re.findall(r" (--[\w-]+)", rest)}
    assert {(name, option) for name, option in used if option not in {*known[name], "--help"}} == set()


def test_links_lead_to_files_that_exist():
    links = [(path, to) for path, text in PAGES.items() for to in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert links and [f"{path.name}: {to}" for path, to in links if not (path.parent / to).exists()] == []
