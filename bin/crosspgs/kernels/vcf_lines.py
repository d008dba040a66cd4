"""Finds where each line of a VCF lies in the genome, so that most need never be parsed."""

import numpy as np

from crosspgs.kernels.jit import Byte1, Long1, borrowing_part, kernel

TAB = 9
SEMICOLON = 59
ZERO = 48
END_KEY = (69, 78, 68, 61)  # END=
MOST_DIGITS = 10


@borrowing_part
def _after_cell(text: Byte1, at: int, stop: int) -> int:
    """Where the next cell starts. That is beyond `stop` if the line has no more."""
    while at < stop and text[at] != TAB:
        at += 1
    return at + 1


@borrowing_part
def _number(text: Byte1, at: int, stop: int) -> int:
    """The whole number that starts at `at`, or -1 if none does."""
    start = at
    number = np.int64(0)
    while at < stop and ZERO <= text[at] <= ZERO + 9:
        number = 10 * number + (np.int64(text[at]) - ZERO)
        at += 1
    return int(number) if 0 < at - start <= MOST_DIGITS else -1


@borrowing_part
def _stated_end(text: Byte1, at: int, stop: int) -> int:
    """The END in the INFO that starts at `at`, or -1."""
    starts_key = True
    while at + len(END_KEY) < stop and text[at] != TAB:
        if starts_key and (text[at], text[at + 1], text[at + 2], text[at + 3]) == END_KEY:
            return _number(text, at + len(END_KEY), stop)
        starts_key = text[at] == SEMICOLON
        at += 1
    return -1


@kernel
def place_lines(
    text: Byte1, starts: Long1, pos_at: Long1, id_at: Long1, ref_at: Long1, pos: Long1, end: Long1
) -> None:
    """For each line, find where POS, ID and REF start in `text`, and its first and last base.

    `starts` has the start of each line, and then the end of the last. A line that lacks a position
    or some of the first eight columns gets the `pos` -1.
    """
    for line in range(len(starts) - 1):
        stop = starts[line + 1]
        pos_at[line] = _after_cell(text, starts[line], stop)
        id_at[line] = _after_cell(text, pos_at[line], stop)
        ref_at[line] = _after_cell(text, id_at[line], stop)
        alt_at = _after_cell(text, ref_at[line], stop)
        qual_at = _after_cell(text, alt_at, stop)
        filter_at = _after_cell(text, qual_at, stop)
        info_at = _after_cell(text, filter_at, stop)
        pos[line] = _number(text, pos_at[line], stop) if info_at < stop else -1
        ref_length = alt_at - 1 - ref_at[line]
        end[line] = max(pos[line] + ref_length - 1, _stated_end(text, info_at, stop))
