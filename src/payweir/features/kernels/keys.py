"""From ids to slots: fingerprints of text and numbers, and the index that numbers each key.

A fingerprint is two words, salted per engine, and (0, 0) for a missing value. The index compares 95 of
its bits: among a billion keys, the chance that any two share a slot is about one in 10^11.
"""

import numpy as np
from numpy.typing import NDArray

from payweir.features.kernels.arrays import LOOK_AHEAD, Floats, Integers, Words
from payweir.features.kernels.intrinsics import prefetch, wide_product, word_at
from payweir.jit import inline, kernel, routine

NO_KEY = -1
"""The slot of a payment that lacks the key."""
UNSEEN = 0
"""The slot of a key that has no payments. Nothing is ever written to it."""

SALT_WORDS = 4
_SLOT_BITS = np.uint64(2**32 - 1)
_ONE = np.uint64(1)


@inline
def _absorb(first: np.uint64, second: np.uint64, word: np.uint64, salt: Words) -> tuple[np.uint64, np.uint64]:
    high, low = wide_product(first ^ word, salt[2])
    other_high, other_low = wide_product(second ^ word, salt[3])
    return high ^ low, other_high ^ other_low


@inline
def _finish(first: np.uint64, second: np.uint64, word: np.uint64, salt: Words, out: Words, row: int) -> None:
    first, second = _absorb(first, second, word, salt)
    first, second = _absorb(first, second, salt[0], salt)
    out[2 * row], out[2 * row + 1] = first | _ONE, second


@inline
def _missing(out: Words, row: int) -> None:
    out[2 * row] = out[2 * row + 1] = 0


@routine
def fingerprint_text(
    offsets: Integers, octets: NDArray[np.uint8], salt: Words, out: Words, rows: int
) -> None:
    """Fingerprint text in Arrow's layout. Empty text is missing."""
    for row in range(rows):
        at, end = offsets[row], offsets[row + 1]
        if at == end:
            _missing(out, row)
            continue
        first, second = _absorb(salt[0], salt[1], np.uint64(end - at), salt)
        while at + 8 < end:
            first, second = _absorb(first, second, word_at(octets, at), salt)
            at += 8
        if end - offsets[row] >= 8:
            last = word_at(octets, end - 8)
        else:
            last = np.uint64(0)
            for index in range(at, end):
                last = last << np.uint64(8) | np.uint64(octets[index])
        _finish(first, second, last, salt, out, row)


@routine
def fingerprint_numbers(values: Floats, salt: Words, out: Words, rows: int) -> None:
    for row in range(rows):
        if np.isnan(values[row]):
            _missing(out, row)
        else:
            bits = np.float64(values[row] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
            _finish(salt[1], salt[0], bits, salt, out, row)


@routine
def join(left: Words, right: Words, right_needed: bool, salt: Words, out: Words, rows: int) -> None:
    """Fingerprint pairs. Unless `right_needed`, a missing right side is a value like any other."""
    for row in range(rows):
        if left[2 * row] == 0 or (right_needed and right[2 * row] == 0):
            _missing(out, row)
        else:
            first, second = _absorb(left[2 * row], left[2 * row + 1], salt[1], salt)
            first, second = _absorb(first, second, right[2 * row], salt)
            _finish(first, second, right[2 * row + 1], salt, out, row)


@routine
def same(left: Words, right: Words, out: Floats, rows: int) -> None:
    """1 where two texts are equal, 0 where they differ, NaN where either is missing."""
    for row in range(rows):
        equal = (left[2 * row] == right[2 * row]) & (left[2 * row + 1] == right[2 * row + 1])
        out[row] = np.nan if left[2 * row] == 0 or right[2 * row] == 0 else np.float64(equal)


# An index is a hash table with open addressing. An entry is two words: the fingerprint's first,
# then the upper half of its second beside the slot. A first word of 0 marks a free entry.


@inline
def _home(size: int, first: np.uint64) -> int:
    return 2 * np.int64(wide_product(first, np.uint64(size // 2))[0])  # type: ignore[return-value]


@inline
def _find(index: Words, size: int, first: np.uint64, second: np.uint64) -> int:
    """Where the fingerprint is, or the free entry where it belongs."""
    at = _home(size, first)
    while index[at] != 0 and (index[at] != first or index[at + 1] ^ second > _SLOT_BITS):
        at = at + 2 if at + 2 < size else 0
    return at


@inline
def slot_of(first: np.uint64, second: np.uint64, add: bool, index: Words, marks: Integers) -> int:
    """A key's slot. New keys are numbered from 1 if `add`, and are otherwise `UNSEEN`.

    `marks` holds the number of keys, and the index's length.
    """
    if first == 0:
        return NO_KEY
    at = _find(index, marks[1], first, second)
    if add and index[at] == 0:
        marks[0] += 1
        index[at], index[at + 1] = first, second & ~_SLOT_BITS | np.uint64(marks[0])
    return np.int64(index[at + 1] & _SLOT_BITS)  # type: ignore[return-value]


@routine
def find_slots(keys: Words, add: bool, index: Words, marks: Integers, slots: Integers, rows: int) -> None:
    size = marks[1]
    for row in range(rows):
        if row + LOOK_AHEAD < rows:
            prefetch(index, _home(size, keys[2 * (row + LOOK_AHEAD)]))
        slots[row] = slot_of(keys[2 * row], keys[2 * row + 1], add, index, marks)


@kernel
def rehash(old: Words, new: Words) -> None:
    """Copy an index into a larger, empty one."""
    for entry in range(0, len(old), 2):
        if old[entry] != 0:
            at = _find(new, len(new), old[entry], old[entry + 1])
            new[at], new[at + 1] = old[entry], old[entry + 1]
