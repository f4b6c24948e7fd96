"""Reads the checks of a workspace: the suites in checks/*.yml, and the functions in checks/*.py."""

import json
import runpy
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from countproof.build.plan import hash_files
from countproof.checks.model import ACTIONS, DIMENSIONS, Check
from countproof.contracts.model import digest
from countproof.documents import Document, read_document
from countproof.errors import DefinitionError, Fault, Place
from countproof.workspace import Workspace

#: What a batch's own verdicts decide, by model: all of its columns, or those listed. Only these can hold a batch.
_OWN_VERDICTS = {
    "event_type_quality": None,
    "producer_quality": None,
    "batch_quality": {"records", "quarantined", "quarantine_rate", "inconsistent_rate", "repaired", "unknown_values"}
    | {"control_mismatches", "refused"},
}
_TEXT = {"type": "string", "minLength": 1, "x-expected": "text"}
_NAME = {
    "type": "string",
    "pattern": "^[a-z][a-z0-9_]*$",
    "x-expected": "a name of lower-case letters, digits and underscores",
}
_SETTINGS = {
    "dimension": {"enum": list(DIMENSIONS), "x-expected": f"one of: {', '.join(DIMENSIONS)}"},
    "action": {"enum": list(ACTIONS), "x-expected": f"one of: {', '.join(ACTIONS)}"},
    **dict.fromkeys(("owner", "reason", "threshold"), _TEXT),
}
_CHECK: dict[str, Any] = {
    "type": "object",
    "x-expected": "a block of keys and values",
    "properties": {
        **_SETTINGS,
        **dict.fromkeys(("description", "runbook", "where", "unless", "expect"), _TEXT),
        "model": {"type": "string", "pattern": r"^\w+(\.\w+)?$", "x-expected": "the name of a model"},
        "with": {"type": "object", "x-expected": "the expectation's arguments, such as {column: x, max_value: 1}"},
    },
    "required": ["model", "expect", "action", "owner", "reason"],
    "additionalProperties": False,
}
_SUITE = {
    "type": ["object", "null"],
    "x-expected": "a block that starts with 'checks:'",
    "properties": {"checks": {"type": ["object", "null"], "additionalProperties": _CHECK, "propertyNames": _NAME}},
    "additionalProperties": False,
    "$defs": {"identifier": _NAME},
}


def checks_hash(workspace: Workspace) -> str:
    return digest(hash_files(workspace.root, (workspace.root / "checks").rglob("*")))


def load_checks(workspace: Workspace) -> list[Check]:
    """Every check. Raises DefinitionError with all of the mistakes.

    While the workspace's lock is held they are read once, unless their files change.
    """
    if not workspace.is_writing:
        return _read_checks(workspace)
    if (key := f"checks {checks_hash(workspace)}") not in workspace.running:
        workspace.running[key] = _read_checks(workspace)
        workspace.ending.callback(workspace.running.pop, key)
    return list(workspace.running[key])


def _read_checks(workspace: Workspace) -> list[Check]:
    checks: dict[str, Check] = {}
    faults: list[Fault] = []
    for path in sorted((workspace.root / "checks").rglob("[!._]*")):
        document = Document(path.relative_to(workspace.root).as_posix())
        try:
            if path.suffix in (".yml", ".yaml"):
                document = read_document(document.file, path.read_bytes())
            found = list(_functions(path, document) if path.suffix == ".py" else _suite(path, document))
        except DefinitionError as error:
            found, document.faults = [], error.faults
        for item in found:
            if (first := checks.setdefault(item.name, item)) is not item:
                faults.append(Fault(item.place, "name-taken", f"{first.place} also has '{item.name}'. Rename one."))
        faults += document.faults
    if not checks and not faults:
        message = (
            "There are no checks, so nothing could be published safely. Copy checks/ from a new `countproof init`."
        )
        faults.append(Fault(Place("checks", 1), "no-checks", message))
    if faults:
        raise DefinitionError(faults)
    return list(checks.values())


def _suite(path: Path, document: Document) -> Iterator[Check]:
    document.conform(_SUITE)
    for name, block in ((document.value or {}).get("checks") or {}).items():
        keys, arguments = ("checks", name), block.get("with", {})
        if not block.keys() >= {*_CHECK["required"]}:
            continue
        if (dimension := block.get("dimension", path.stem)) not in DIMENSIONS:
            document.report(keys, "missing-key", f"'{name}' has no 'dimension'. Add one of: {', '.join(DIMENSIONS)}.")
        columns = _OWN_VERDICTS.get(block["model"], set())
        if block["action"] == "hold" and columns is not None and arguments.get("column") not in columns:
            message = "Only a check on one batch's own verdicts can hold it. Use block, degrade or alert."
            document.report((*keys, "action"), "unenforceable", message)
        yield Check(
            name,
            dimension,
            block["action"],
            block["owner"],
            block["reason"],
            _threshold(block),
            document.place(keys),
            **{key: block[key] for key in ("description", "runbook", "model", "where", "unless") if key in block},
            expectation=block["expect"],
            arguments=arguments,
        )


def _threshold(block: Mapping[str, Any]) -> str:
    """The rule in a few words, taken from what is enforced so that the two cannot drift apart."""
    arguments = dict(block.get("with", {}))
    if block["expect"] == "expect_column_values_to_be_between" and arguments.keys() <= {
        "column",
        "min_value",
        "max_value",
    }:
        bounds = [
            f"{sign} {arguments[key]}" for key, sign in (("min_value", ">="), ("max_value", "<=")) if key in arguments
        ]
        rule = f"{arguments.get('column')} {' and '.join(bounds)}"
    else:
        rule = f"{block['expect']} {json.dumps(arguments)}"
    return f"{rule}, unless {block['unless']}" if "unless" in block else rule


def _functions(path: Path, document: Document) -> Iterator[Check]:
    try:
        members = runpy.run_path(str(path))
    except Exception as error:
        line = getattr(error, "lineno", None) or crash_line(error, path)
        message = f"This file cannot be loaded: {type(error).__name__}: {error}. Mend it."
        raise DefinitionError([Fault(Place(document.file, line), "bad-python", message)]) from None
    for name, function in members.items():
        if callable(function) and isinstance(settings := getattr(function, "countproof_check", None), dict):
            document.value, document.lines = dict(settings), {(): function.__code__.co_firstlineno}
            document.conform({"properties": _SETTINGS})
            if settings["action"] == "hold":
                document.report((), "unenforceable", "A Python check cannot hold a batch. Use block, degrade or alert.")
            yield Check(
                name, place=document.place(()), description=function.__doc__ or "", function=function, **settings
            )


def crash_line(error: BaseException, path: Path) -> int:
    """The last line of a user's file that ran before an error."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == path]
    return (lines[-1] if lines else None) or 1
