"""Goes through many texts, to join, search or hash them, at the least cost for each."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest


def _offsets(texts: pa.Array) -> Any:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)


def bytes_of(texts: pa.Array) -> Any:
    """The values of a string or binary array, end to end, where they lie."""
    offsets = _offsets(texts)
    return np.frombuffer(texts.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]


def each_text(texts: pa.Array) -> Iterator[bytes]:
    """The values one by one. Each is made when it is asked for, in the memory of the last."""
    return map(BytesIO(bytes_of(texts)).read, np.diff(_offsets(texts)).tolist())


def joined(texts: pa.BinaryArray, separator: bytes, size: int) -> pa.BinaryArray:
    """One text for each `size` of them."""
    starts = np.append(np.arange(0, len(texts), size), len(texts)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, texts), separator)


def occurrences(texts: pa.Array, wanted: bytes) -> Any:
    """How many of each value's bytes are among some."""
    offsets, data = _offsets(texts), bytes_of(texts)
    places = np.flatnonzero(np.logical_or.reduce([data == byte for byte in wanted]))
    return np.diff(np.searchsorted(places, offsets - offsets[0]))


def count_byte(data: Any, byte: bytes) -> int:
    """As `data.count(byte)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0]))


def positions(data: Any, byte: bytes) -> Any:
    """Where a byte occurs, as an array."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte[0])


def text_hashes(texts: pa.Array, seed: int = 0) -> Any:
    """The xxh3 of each value, as unsigned 64-bit numbers. That of a null means nothing."""
    hashed = partial(xxh3_64_intdigest, seed=seed) if seed else xxh3_64_intdigest
    return np.fromiter(map(hashed, each_text(texts)), np.uint64, len(texts))
