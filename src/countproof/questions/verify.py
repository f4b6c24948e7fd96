"""Proves a workspace, from the stored records to the published figures, and stops at the first difference."""

from collections.abc import Callable
from dataclasses import dataclass, field

from countproof.publishing.publish import finish_release
from countproof.questions import verify_rebuild, verify_records, verify_releases
from countproof.questions.verify_proof import Differs, Unprovable
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

#: Each says what it found to hold, or raises Differs or Unprovable.
_PROOFS: dict[str, Callable[[Workspace], str]] = {
    "records": verify_records.digests_hold,
    "files": verify_records.files_agree,
    "counts": verify_records.records_add_up,
    "manifests": verify_releases.manifests_hold,
    "published": verify_releases.outputs_hold,
    "rebuild": verify_rebuild.rebuild_agrees,
}


@dataclass(frozen=True)
class Proof:
    name: str
    #: holds, differs or unproved (it could not be tried, and `detail` says why).
    status: str
    detail: str


@dataclass
class Verified:
    #: In order, up to the first that differs.
    proofs: list[Proof] = field(default_factory=list)
    #: The first difference. It quotes no value from an event.
    difference: str | None = None


def verify(workspace: Workspace, *, rebuild: bool = True) -> Verified:
    """It holds the workspace's lock, so that it sees one moment, and records nothing."""
    result = Verified()
    with workspace.writing():
        workspace.clear_scratch()
        with open_warehouse(workspace, write=True) as database:
            finish_release(workspace, database)
        for name, prove in _PROOFS.items():
            try:
                if name == "rebuild" and not rebuild:
                    raise Unprovable("It was not asked for.")
                result.proofs.append(Proof(name, "holds", prove(workspace)))
            except Unprovable as why:
                result.proofs.append(Proof(name, "unproved", str(why)))
            except Differs as difference:
                result.difference = str(difference)
                result.proofs.append(Proof(name, "differs", result.difference))
                break
    return result
