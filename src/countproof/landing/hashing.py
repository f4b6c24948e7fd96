"""Goes through a column of texts, and hashes them, at the least cost for each."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest


def each_text(texts: pa.Array) -> Iterator[bytes]:
    """The values of a string or binary array. Each is made when it is asked for, in the memory of the last."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, texts.offset * 4)
    return map(BytesIO(texts.buffers()[2][offsets[0] : offsets[-1]]).read, np.diff(offsets).tolist())


def text_hashes(texts: pa.Array) -> Any:
    """The xxh3 of each value, as unsigned 64-bit numbers. That of a null means nothing."""
    return np.fromiter(map(xxh3_64_intdigest, each_text(texts)), np.uint64, len(texts))
