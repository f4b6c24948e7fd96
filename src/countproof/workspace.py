"""A workspace on disk: where things are, its settings, its contracts, its clock and its one writer."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from countproof.errors import CountproofError, DefinitionError
from countproof.progress import Progress

if TYPE_CHECKING:
    from countproof.contracts.model import Source

_PACKAGE = Path(__file__).parent
#: The product's own dbt files, default checks and example: inside the wheel, or the checkout's root when editable.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent.parent

SETTINGS_FILE = "countproof.yml"
_SECTIONS = ("memory", "wrappers", "alerts", "lineage", "lint")


@dataclass
class Workspace:
    """One call's view of a workspace. Contracts and settings are read once."""

    root: Path
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    #: The output in the dbt profile. None means the profile's default.
    target: str | None = field(default_factory=lambda: os.environ.get("COUNTPROOF_TARGET") or None)
    progress: Progress = field(default_factory=Progress)
    is_writing: bool = field(default=False, init=False, repr=False)
    #: What has been started under the lock, such as Spark, by name; and what ends it.
    running: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    ending: ExitStack = field(default_factory=ExitStack, init=False, repr=False)

    def __post_init__(self) -> None:
        self.root = Path(self.root).resolve()
        if not (self.root / "dbt_project.yml").is_file():
            raise CountproofError(
                f"{self.root} is not a workspace: it has no dbt_project.yml. "
                "Pass --project-dir, or make one with `countproof init DIR`."
            )

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def warehouse_file(self) -> Path:
        return self.data / "warehouse.duckdb"

    @property
    def published(self) -> Path:
        return self.root / "published"

    @property
    def published_file(self) -> Path:
        return self.published / "metrics.duckdb"

    @cached_property
    def sources(self) -> list[Source]:
        from countproof.contracts.load import load_sources

        return load_sources(self.root)

    def setting(self, section: str, schema: Mapping[str, Any]) -> Any:
        """One section of countproof.yml, checked against its JSON Schema. None where it is not set."""
        path = self.root / SETTINGS_FILE
        if not path.is_file():
            return None
        from countproof.documents import read_document

        document = read_document(SETTINGS_FILE, path.read_bytes())
        document.value = document.value or {}
        sections = dict.fromkeys(_SECTIONS, True) | {section: dict(schema)}
        expected = "a block of keys and values"
        document.conform(
            {"type": "object", "properties": sections, "additionalProperties": False, "x-expected": expected}
        )
        if document.faults:
            raise DefinitionError(document.faults)
        return document.value.get(section)

    def clear_scratch(self) -> None:
        """Remove the copies that a killed command left. Hold the lock."""
        if (folder := self.data / "scratch").exists():
            shutil.rmtree(folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the workspace's only writer. The lock ends with the process, however that ends."""
        if self.is_writing:
            yield
            return
        from filelock import FileLock, Timeout

        private_folder(self.data)
        lock = FileLock(self.data / "writer.lock")
        try:
            lock.acquire(timeout=1)  # `status` takes it for an instant.
        except Timeout:
            raise CountproofError(
                f"Another countproof command is changing {self.root}. Nothing was done. Try again when it ends."
            ) from None
        self.is_writing = True
        try:
            with self.ending:
                yield
        finally:
            self.is_writing = False
            lock.release()


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


def replace_file(draft: Path, path: Path) -> None:
    """Put a finished file in place in one step that survives a power cut."""
    _flush(draft)
    draft.replace(path)
    _flush(path.parent)


def write_file(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Write a file so that a reader sees the old one or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    replace_file(draft, path) if durable else draft.replace(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
