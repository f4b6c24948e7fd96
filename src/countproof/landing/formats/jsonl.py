"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa

from countproof.contracts.model import Source
from countproof.landing.formats import MALFORMED, Block, Layout
from countproof.landing.formats.streams import whole_lines
from countproof.landing.judge import Parser
from countproof.landing.paths import Record
from countproof.landing.shape import Verdict
from countproof.landing.texts import count_byte, positions

_decode = msgspec.json.Decoder(dict).decode
_encode = msgspec.json.Encoder().encode


def blocks(stream: BinaryIO, source: Source | None) -> Iterator[Block]:
    line = 1
    for data in whole_lines(stream):
        first, line = line, line + count_byte(data, b"\n")
        yield Block({"format": "jsonl"}, data, first, line - 1)


def split(block: Block) -> tuple[pa.BinaryArray, pa.Int64Array]:
    data = block.data.replace(b"\r\n", b"\n") if b"\r" in block.data else block.data
    ends = positions(data, b"\n")
    starts, order = np.insert(ends[:-1] + 1, 0, 0), np.arange(len(ends))
    offsets = np.insert(ends - order, 0, 0).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.replace(b"\n", b""))]
    texts, lines = pa.Array.from_buffers(pa.binary(), len(ends), buffers), pa.array(order + block.first_line)
    is_record = np.frombuffer(data, np.uint8)[starts] > ord(" ")
    if is_record.all():
        return texts, lines
    is_record[~is_record] = [bool(text.strip()) for text in texts.filter(~is_record).to_pylist()]
    return texts.filter(is_record), lines.filter(is_record)


def parser(source: Source, layout: Layout) -> Parser:
    return parse


def parse(texts: list[bytes]) -> list[Record | Verdict]:
    """Each text as a JSON object. Integers keep every digit, and a repeated key is malformed."""
    records: list[Any] = []
    remaining = iter(texts)
    while len(records) < len(texts):
        try:
            records.extend(map(_decode, remaining))
        except (msgspec.DecodeError, UnicodeDecodeError):
            records.append(MALFORMED)
        except RecursionError:
            records.append(("record_too_large", None))
    parsed = [index for index, record in enumerate(records) if type(record) is dict]
    if _may_repeat_keys([texts[index] for index in parsed], [records[index] for index in parsed]):
        for index in parsed:
            if _may_repeat_keys([texts[index]], [records[index]]):
                records[index] = _without_repeats(texts[index], records[index])
    return records


def _may_repeat_keys(texts: list[bytes], records: list[Record]) -> bool:
    """A repeated key is dropped in parsing, and takes its quotes with it."""
    sent = b"".join(texts)
    try:
        return count_byte(sent, b'"') != count_byte(_encode(records), b'"') or (b"\\" in sent and b"\\u0022" in sent)
    except RecursionError:
        return True


def _without_repeats(text: bytes, record: Record) -> Record | Verdict:
    repeats: list[bool] = []
    try:
        json.loads(text, object_pairs_hook=lambda pairs: repeats.append(len(dict(pairs)) < len(pairs)))
    except RecursionError:
        return "record_too_large", None
    return MALFORMED if any(repeats) else record
