"""What a run did on its way to a release. The steps fill it in, and alerts, lineage and the command line tell of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from countproof.build.build import Built
    from countproof.checks.model import Checked
    from countproof.landing.register import Landed
    from countproof.publishing.publish import Published


@dataclass
class Run:
    """What each step did. A step that was not asked for is None."""

    landed: Landed | None = None
    built: Built | None = None
    #: What became of the records that this run landed, by outcome.
    outcomes: dict[str, int] | None = None
    checked: Checked | None = None
    published: Published | None = None
    #: What else the operator should know, such as an alert that could not be sent.
    notes: list[str] = field(default_factory=list)

    @property
    def is_blocked(self) -> bool:
        return bool(self.checked and self.checked.is_blocked) or bool(
            self.published and self.published.status == "blocked"
        )
