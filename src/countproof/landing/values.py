"""Turns the values of valid records into typed columns, and finds those that no column can hold exactly."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from countproof.contracts.model import Kind
from countproof.contracts.schemas import INT64, kind_of, subschemas
from countproof.landing.limits import MAX_NESTING, is_too_deep
from countproof.landing.texts import bytes_of, count_byte, each_text, occurrences
from countproof.times import EPOCH, EPOCH_UNITS, LATEST, MICROSECOND, TimeFormat

INSTANT = pa.timestamp("us", "UTC")
ARROW_TYPES: dict[Kind, pa.DataType] = {
    "string": pa.string(),
    "integer": pa.int64(),
    "big_integer": pa.decimal128(38, 0),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "timestamp": INSTANT,
    "date": pa.date32(),
    "json": pa.string(),
}

_EXACT_FLOAT = 2**53
#: Fewer times than this are read sooner than a pattern for them is compiled.
_FEW = 32
# Only real dates match, since one that Arrow refuses would cost the whole column. They are in the years for which
# Arrow and Python are sure to agree on every zone's rules.
_DATE = (
    r"(197[1-9]|19[89]\d|20[0-2]\d|203[0-6])"
    r"-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_LEAP_DAY = r"20(00|04|08|12|16|20|24|28|32|36)-02-29"
_PLAIN_TIME = rf"^({_DATE}|{_LEAP_DAY})[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{{1,9}})?"
_ZONE = r"(Z| UTC| ?[+-]([01]\d|2[0-3])(:?[0-5]\d)?)$"
_MAY_NOT_BE_CANONICAL = re.compile(rb":null|\d(?:\.0|e[+-]?\d+|\d{18})(?:[,}\]]|$)")
_decode = msgspec.json.Decoder().decode
_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Unstorable(Exception):
    """A value that its schema allows, but that cannot be stored as what it says. The argument is the reason."""


class Converter:
    """The column for one field or role."""

    def __init__(self, kind: Kind, schema: Mapping[str, Any] | None = None, time: TimeFormat | None = None) -> None:
        self.kind = kind
        self.schema = schema or {}
        self.time = time or TimeFormat()
        self.has_instants = any(part.get("format") == "date-time" for _, part in subschemas(dict(self.schema)))
        #: Converts one value that is not null. It is the definition; `_whole_column` is only quicker.
        self.one: Callable[[Any], Any] = getattr(self, f"_{kind}")

    def column(self, values: list[Any]) -> tuple[pa.Array, dict[int, str]]:
        """The typed column, and the reason for each position whose value it cannot hold."""
        faults: dict[int, str] = {}
        with suppress(pa.ArrowException, OverflowError):
            if (whole := self._whole_column(values, faults)) is not None:
                return whole, faults
        converted, one = [], self.one
        for position, value in enumerate(values):
            try:
                converted.append(None if value is None else one(value))
            except Unstorable as fault:
                converted.append(None)
                faults[position] = str(fault)
        if self.kind == "date":
            return pa.array(converted, pa.string()).cast(pa.date32()), faults
        return pa.array(converted, ARROW_TYPES[self.kind]), faults

    def _whole_column(self, values: list[Any], faults: dict[int, str]) -> pa.Array | None:
        if self.kind in ("string", "boolean", "number"):
            return pa.array(values, ARROW_TYPES[self.kind])
        if self.kind == "integer":
            return None if float in set(map(type, values)) else pa.array(values, pa.int64())
        if self.kind == "json":
            with suppress(RecursionError):
                texts = [None if value is None else _sorted_json(value) for value in values]
                return self._canonical_texts(pa.array(texts, pa.binary()), faults)
        if self.kind != "timestamp" or len(values) < _FEW or float in (types := set(map(type, values))):
            return None
        written = pa.array(values, pa.int64() if int in types else pa.string())
        instants = self.plain_instants(written)
        if instants.null_count == written.null_count:
            return instants
        # Only the odd ones are read one at a time.
        odd = np.flatnonzero(pc.xor(instants.is_valid(), written.is_valid())).tolist()
        read = [self.time.read(values[position]) for position in odd]
        faults |= {position: "invalid_timestamp" for position, at in zip(odd, read, strict=True) if at is None}
        return pc.replace_with_mask(instants, pc.xor(instants.is_valid(), written.is_valid()), pa.array(read, INSTANT))

    def from_json(self, sent: pa.StringArray) -> tuple[pa.Array, list[int]]:
        """The column for JSON texts, and the positions of those that repeat a key or that it cannot hold."""
        texts = pa.array([_sorted_json(_decode(text)) if text else None for text in each_text(sent)], pa.binary())
        faults: dict[int, str] = {}
        column = self._canonical_texts(texts, faults)
        # A repeated key is dropped in parsing, and takes its quotes with it.
        if count_byte(bytes_of(sent), b'"') == count_byte(bytes_of(texts), b'"'):
            return column, [*faults]
        return column, [*faults, *np.flatnonzero(occurrences(sent, b'"') != occurrences(texts, b'"'))]

    def _canonical_texts(self, texts: pa.BinaryArray, faults: dict[int, str]) -> pa.Array:
        """Most values are canonical once their keys are sorted. Only the others are converted one at a time."""
        may_change = pc.match_substring_regex(texts, b"" if self.has_instants else _MAY_NOT_BE_CANONICAL.pattern)
        is_odd = np.asarray(may_change.fill_null(False)) | (occurrences(texts, b"[{") >= MAX_NESTING)
        converted: list[str | None] = []
        for position, text in zip(np.flatnonzero(is_odd).tolist(), each_text(texts.filter(is_odd)), strict=True):
            try:
                converted.append(self._json(_decode(text)))
            except Unstorable as fault:
                converted.append(None)
                faults[position] = str(fault)
        column = texts.view(pa.string())
        return pc.replace_with_mask(column, pa.array(is_odd), pa.array(converted, pa.string())) if converted else column

    def plain_instants(self, values: pa.Array) -> pa.Array:
        """The times that Arrow reads exactly as TimeFormat does. The others are null."""
        if values.type == pa.int64() and self.time.pattern in EPOCH_UNITS:
            unit = EPOCH_UNITS[self.time.pattern]
            is_plain = pc.and_(pc.greater_equal(values, 0), pc.less_equal(values, LATEST // unit))
            return pc.multiply(pc.if_else(is_plain, values, None), unit).cast(INSTANT)
        if values.type != pa.string() or self.time.pattern:
            return pa.nulls(len(values), INSTANT)
        instants = _cast(_unspaced(_matching(values, _PLAIN_TIME + _ZONE)), "UTC")
        if self.time.timezone and instants.null_count > values.null_count:
            local = _cast(_matching(values, _PLAIN_TIME + "$"), None)
            early, late = (
                pc.assume_timezone(local, self.time.timezone, ambiguous=side, nonexistent=side)
                for side in ("earliest", "latest")
            )
            instants = pc.coalesce(instants, pc.if_else(pc.equal(early, late), early, None).cast(INSTANT))
        return instants

    def _string(self, value: Any) -> str:
        return value if isinstance(value, str) else str(_whole(value))

    def _boolean(self, value: Any) -> Any:
        return value

    _date = _boolean

    def _integer(self, value: Any) -> int:
        return _whole(value, INT64)

    def _big_integer(self, value: Any) -> Decimal:
        return Decimal(_whole(value, 10**38 - 1))

    def _number(self, value: Any) -> float:
        with suppress(OverflowError):
            if float(value) == value:
                return float(value)
        raise Unstorable("invalid_value")

    def _timestamp(self, value: Any) -> int:
        if (instant := self.time.read(value)) is None:
            raise Unstorable("invalid_timestamp")
        return instant

    def _json(self, value: Any) -> str:
        """One text for one content: keys sorted, nulls left out, and one spelling of each number and instant."""
        try:
            text = _sorted_json(value)
        except RecursionError:
            raise Unstorable("record_too_large") from None
        if text.count(b"{") + text.count(b"[") >= MAX_NESTING and is_too_deep([value]):
            raise Unstorable("record_too_large")
        if self.has_instants or _MAY_NOT_BE_CANONICAL.search(text):
            text = _sorted_json(_canonical(value, self.schema))
        return text.decode()


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    matches = pc.match_substring_regex(texts, pattern)
    return texts if matches.true_count == len(texts) else pc.if_else(matches, texts, None)


def _unspaced(times: pa.Array) -> pa.Array:
    """Arrow takes no space before a zone."""
    for spelt, plain in ((" UTC", "Z"), (" +", "+"), (" -", "-")) if count_byte(bytes_of(times), b" ") else ():
        times = pc.replace_substring(times, spelt, plain)
    return times


def _cast(times: pa.Array, zone: str | None) -> pa.Array:
    """Digits past the microsecond are cut off."""
    return times.cast(pa.timestamp("ns", zone)).cast(pa.timestamp("us", zone), safe=False)


def _whole(value: Any, bound: int | None = None) -> int:
    """An integer, unless it was written as a fraction too long to have kept its digits, or is past a bound."""
    if (isinstance(value, float) and abs(value) >= _EXACT_FLOAT) or (bound and not -bound <= value < bound):
        raise Unstorable("invalid_value")
    return int(value)


def _canonical(value: Any, schema: Any) -> Any:
    schema = schema if isinstance(schema, Mapping) else {}
    if type(value) is dict:
        declared = schema.get("properties", {})
        return {key: _canonical(item, declared.get(key)) for key, item in value.items() if item is not None}
    if type(value) is list:
        return [_canonical(item, schema.get("items")) for item in value]
    if type(value) is float and value.is_integer():
        value = int(Decimal(repr(value)))
    if type(value) is int and not -INT64 <= value < INT64 and kind_of(schema) == "integer":
        raise Unstorable("invalid_value")
    if schema.get("format") == "date-time" and (instant := TimeFormat().read(value)) is not None:
        return (EPOCH + instant * MICROSECOND).isoformat()
    return value
