"""Goes through a column of texts, and hashes them, at the least cost for each."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest


def _offsets(texts: pa.Array) -> Any:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)


def bytes_of(texts: pa.Array) -> pa.Buffer:
    """The values of a string or binary array, end to end, where they lie."""
    offsets = _offsets(texts)
    return texts.buffers()[2][offsets[0] : offsets[-1]]


def each_text(texts: pa.Array) -> Iterator[bytes]:
    """The values one by one. Each is made when it is asked for, in the memory of the last."""
    return map(BytesIO(bytes_of(texts)).read, np.diff(_offsets(texts)).tolist())


def text_hashes(texts: pa.Array) -> Any:
    """The xxh3 of each value, as unsigned 64-bit numbers. That of a null means nothing."""
    return np.fromiter(map(xxh3_64_intdigest, each_text(texts)), np.uint64, len(texts))
