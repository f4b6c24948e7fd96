"""Sets the guesses out as a contract, each with its comment, and lists those to review first."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from countproof.contracts.columns import slug
from countproof.contracts.model import Path, Role
from countproof.drafting import names
from countproof.drafting.fields import Fields
from countproof.drafting.guesses import Guesses
from countproof.drafting.lifecycle import Lifecycle
from countproof.drafting.schemas import Typist
from countproof.drafting.trial import blocks
from countproof.drafting.writing import Block, Commented, as_text, quoted
from countproof.times import EPOCH_UNITS
from countproof.words import counted, first_items

_LISTED = 6


def listed(items: Iterable[str]) -> str:
    return first_items(list(map(quoted, items)), _LISTED)


def _dotted(paths: Iterable[Path]) -> list[str]:
    return [".".join(path) for path in paths]


class Contract:
    def __init__(self, source: str, guesses: Guesses, typist: Typist, settings: dict[str, Any]) -> None:
        self._source, self._guesses, self._typist = source, guesses, typist
        self._zone = typist.clock.timezone or "UTC"
        self._fields = Fields(guesses, typist)
        self.notes: list[str] = []
        heading = (
            f"Drafted from {counted(guesses.root.count, 'record')}. Review each guess before the first run: "
            "an accepted event is never judged again. A field is required where every record had it, and "
            "'pii: false' says only that nothing personal was recognised."
        )
        sections = [self._top(settings), {"envelope": self._envelope()}, self._fields.of_source(), self._events()]
        self.text = as_text(heading, [*sections, *self._derived()])
        self.notes += self._field_notes()

    def _guess(self, value: Any, guess: str) -> Commented:
        self.notes.append(guess[0].upper() + guess[1:])
        return Commented(value, f"Guess: {guess}")

    def _top(self, settings: dict[str, Any]) -> dict[str, Any]:
        top: dict[str, Any] = {"source": self._source, **settings}
        cells = self._typist.cells
        csv = {"decimal": cells.decimal, "nulls": cells.nulls}
        meant = [f"the decimal mark is {quoted(cells.decimal)}"] if cells.decimal else []
        meant += [f"{listed(cells.nulls)} in a cell means no value"] if cells.nulls else []
        if meant:
            top["csv"] = self._guess({key: value for key, value in csv.items() if value}, f"{', and '.join(meant)}.")
        if self._fields.has_undeclared and not self._guesses.preset:
            guess = (
                "some names look like data, are repeated or are too many to declare, so unknown fields are retained."
            )
            top["unknown_fields"] = self._guess("retain", guess)
        return top

    def _envelope(self) -> Any:
        envelope, preset = self._guesses.envelope, self._guesses.preset
        if preset:
            name = preset.document["envelope"]["preset"]
            own: dict[str, Any] = dict.fromkeys(
                role for role in preset.envelope.roles() if role not in envelope.roles()
            )
            guess = f"the envelope is the {name} preset{f', less {listed(own)}, which the file lacks' if own else ''}."
            if pattern := envelope.occurred_at.time.pattern:
                own["occurred_at"] = {"first_of": _dotted(envelope.occurred_at.paths), "format": pattern}
            return self._guess(Block(preset=name, **own) if own else name, guess)
        block = Block(event_id=self._id(), event_type=self._type(), occurred_at=self._time(envelope.occurred_at))
        for name in ("schema_version", "producer"):
            if role := getattr(envelope, name):
                block[name] = Commented(_dotted(role.paths)[0], "Guess: by its name.")
        if envelope.properties:
            block["properties"] = Commented(".".join(envelope.properties), "Guess: by its name.")
        return block

    def _id(self) -> Commented:
        parts = _dotted(self._guesses.envelope.event_id.paths)
        if len(parts) == 1:
            return self._guess(parts[0], f"the id is {listed(parts)}.")
        guess = f"no one field is an id, so records that agree in {listed(parts)} count as one event."
        return self._guess(parts, guess)

    def _type(self) -> Commented:
        role = self._guesses.envelope.event_type
        if role.constant:
            return self._guess({"const": role.constant}, "no field names a kind of event, so all are of one kind.")
        kinds = counted(len({name for name, _ in self._guesses.groups}), "kind")
        return self._guess(_dotted(role.paths)[0], f"the event type is {listed(_dotted(role.paths))} ({kinds}).")

    def _time(self, role: Role) -> Commented:
        (path,), pattern = _dotted(role.paths), role.time.pattern
        guess = f"the time is {quoted(path)}"
        if pattern:
            guess += f", read as {pattern}{' from the size of its values' if pattern in EPOCH_UNITS else ''}"
            guess += "" if pattern in EPOCH_UNITS or "%M" in pattern else ", so each event is at midnight"
        others = self._guesses.other_times
        guess += f". Other times: {listed(_dotted(others))}." if others else "."
        return self._guess({"from": path, "format": pattern} if pattern else path, guess)

    def _events(self) -> dict[str, Any]:
        guesses = self._guesses
        order = list(guesses.lifecycle.states) if guesses.lifecycle else []
        events = Block()
        for name in dict.fromkeys([*order, *sorted(name for name, _ in guesses.groups)]):
            groups = [group for (other, _), group in sorted(guesses.groups.items()) if other == name]
            versions = [{"version": group.version} if guesses.envelope.schema_version else {} for group in groups]
            written = [
                Block(**version, **self._fields.of_event(group))
                for version, group in zip(versions, groups, strict=True)
            ]
            count = sum(group.count for group in groups)
            doubt = " Remove it if that was a mistake." if count == 1 < guesses.usable // 100 else ""
            events[name] = Commented(written if written[1:] else written[0], f"{counted(count, 'record')}.{doubt}")
        return {"events": events}

    def _derived(self) -> Iterator[dict[str, Any]]:
        lifecycle = self._guesses.lifecycle
        metrics = Block()
        first = Block(version=1, description="Events on each day, each counted once.", kind="count")
        if not self._guesses.envelope.event_type.constant:
            first["dimensions"] = ["event_type"]
        first["timezone"] = self._zone
        name = f"{self._source}_per_day"
        metrics[name] = self._guess(first, f"the first metric is {name}, whose days begin at midnight {self._zone}.")
        if lifecycle and lifecycle.key in self._fields.names:
            key = self._fields.names[lifecycle.key]
            entity = re.sub(r"_?(concept_name|u?u?id|guid|key|no|nr|num|number|ref|reference)$", "", slug(key))[:40]
            entity = entity if entity and names.IDENTIFIER.search(key) else slug(key)[:40]
            entity = entity if re.match("(?!field_)[a-z]", entity) and entity != "id" else f"{self._source}_item"
            yield {"entities": Block({entity: self._entity(entity, key, lifecycle)})}
            if lifecycle.successes:
                metrics[f"{entity}_success_rate"] = self._ratio(entity, lifecycle)
        yield {"metrics": metrics}

    def _entity(self, entity: str, key: str, lifecycle: Lifecycle) -> Commented:
        order = "Guess: the usual order. The first entry creates the entity, and a later entry wins a tie in time."
        block = Block(key=key, states=Commented(Block(lifecycle.states), order))
        if lifecycle.terminal:
            block["terminal"] = Commented(lifecycle.terminal, "Guess: little or nothing follows these.")
        end = f" and ends as {listed(lifecycle.terminal)}" if lifecycle.terminal else ""
        start = quoted(next(iter(lifecycle.states)))
        return self._guess(block, f"the entity is {entity}, by {quoted(key)}. It begins with {start}{end}.")

    def _ratio(self, entity: str, lifecycle: Lifecycle) -> Commented:
        block = Block(
            version=1,
            description="Of those that finished on a day, the share that ended well. The latest outcome counts.",
            draft=True,
            kind="ratio",
            entity=entity,
            outcome="last",
            numerator=lifecycle.successes,
            timezone=self._zone,
        )
        guess = f"success is {listed(lifecycle.successes)}. To publish {entity}_success_rate, remove its 'draft'."
        return self._guess(block, guess)

    def _field_notes(self) -> Iterator[str]:
        repeats = self._guesses.repeats
        if self._fields.personal:
            yield f"Marked personal: {listed(self._fields.personal)}. Look for any that were missed."
        if self._fields.enums:
            yield f"A new value will be quarantined in: {listed(self._fields.enums)}. Add those that the file lacks."
        if repeated := repeats.duplicates + repeats.conflicts:
            differing = f" With other content: {repeats.conflicts:,}." if repeats.conflicts else ""
            yield f"{counted(repeated, 'record')} will not be counted, for repeating an id.{differing}"
        if blocks(repeats.conflicts, self._guesses.root.count):
            yield "That many conflicts will block the run. If they are different events, map a finer event_id."
