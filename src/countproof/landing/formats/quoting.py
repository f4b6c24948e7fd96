"""Tells which lines of a CSV file go on a row that an earlier line began, so that a bad row takes no other with it."""

import re
from collections.abc import Callable

import numpy as np

from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.texts import positions


class Quoting:
    """A row runs over several lines only if its quotes close where cells end and it has as many cells as the header.

    Any other line stands alone, to be judged alone.
    """

    def __init__(
        self, delimiter: bytes, newline: bytes, width: int, is_padded: bool, is_row: Callable[[bytes], bool]
    ) -> None:
        self._delimiter, self._newline, self._width, self._is_row = delimiter, newline, width, is_row
        between, pad = re.escape(delimiter), b" *+" if is_padded else b""
        opened = pad + rb'"[^"]*+(?:""[^"]*+)*+'
        cell = rb'(?:%b"|(?!%b")[^%b\r\n]*+)' % (opened, pad, between)
        self._row = re.compile(rb"(?:%b%b){%d}+%b\r*%b" % (cell, between, width - 1, cell, newline))
        self._unfinished = re.compile(rb"(?:%b%b){0,%d}+%b\Z" % (cell, between, width - 1, opened))

    def spans(self, data: bytes, is_last: bool) -> tuple[list[tuple[int, int]], int]:
        """The first and last line of each row that has several, and how much of `data` is whole rows."""
        if b'"' not in data:
            return [], len(data)
        ends = positions(data, self._newline) + 1
        quotes = np.diff(np.searchsorted(positions(data, b'"'), ends), prepend=0)
        lines = np.flatnonzero(quotes & 1)
        starts = np.concatenate(([0], ends))[lines]
        found, reached = [], 0
        for line, start in zip(lines.tolist(), starts.tolist(), strict=True):
            if start < reached:
                continue
            if match := self._row.match(data, start):
                row = match[0]
                if (more := row.count(self._newline) - 1) and not self._joins_rows(row):
                    found.append((line, line + more))
                    reached = match.end()
            elif not is_last and len(data) - start <= 2 * MAX_RECORD_BYTES and self._unfinished.match(data, start):
                return found, start
        return found, len(data)

    def _joins_rows(self, text: bytes) -> bool:
        """Whether one row's unclosed quote only seems to be closed, by a stray quote in a later row."""
        if text.count(self._delimiter) < 2 * (self._width - 1):
            return False
        *earlier, last, _ = text.split(self._newline)
        return self._is_row(last) and any(map(self._is_row, earlier))
