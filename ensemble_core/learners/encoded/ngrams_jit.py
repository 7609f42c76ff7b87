"""Compiled loops that find the n-grams in packed letters. The hashing is a stored format.

A text gives words and pairs of words, and runs of characters. A run is limited in bytes as well as
in characters, so it is shorter in scripts such as Chinese, where each character says more.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.embedding_jit import Singles

Integers: TypeAlias = NDArray[np.int32]

BUCKET_BITS = 21
BYTES = 6  # `features.letters` packs this many bytes into each feature.
_SHORTEST_RUN, _LONGEST_RUN = 3, 9  # These are in bytes.
_MOST_CHARACTERS = 5
NGRAMS_A_FEATURE = (BYTES + 2) * (_MOST_CHARACTERS + 2)  # This is an upper bound.
_SPACE = 32
_ODD = uint64(0x9E3779B97F4A7C15)


@compiled(inline="always")
def _mix(state: uint64, value: uint64) -> uint64:
    state = (state ^ uint64(value)) * _ODD
    return state ^ (state >> uint64(32))


@compiled(inline="always")
def _bucket(state: uint64) -> uint64:
    return (state * _ODD) >> uint64(64 - BUCKET_BITS)


@compiled
def _unpack(values: Floats, characters: Integers, sizes: Integers) -> int:
    """Write each character's code point and bytes, with a space at each end. Return how many."""
    characters[0], sizes[0], count = _SPACE, 1, 1
    for value in values:
        packed = np.int64(value) if 0 < value < 2.0 ** (8 * BYTES) else 0
        while packed:
            byte, packed = packed & 255, packed >> 8
            if byte >> 6 == 2:  # It continues a character.
                characters[count - 1] = (characters[count - 1] & 0xFFFFFF) << 6 | byte & 63
                sizes[count - 1] += 1
            else:
                bits = 127 if byte < 128 else 31 if byte < 224 else 15 if byte < 240 else 7
                characters[count], sizes[count] = byte & bits, 1
                count += 1
    characters[count], sizes[count] = _SPACE, 1
    return count + 1


@compiled(inline="always")
def _is_letter(code: int) -> bool:
    if code < 128:
        return 97 <= code <= 122 or 48 <= code <= 57
    return not (code < 0xC0 or 0x2000 <= code < 0x3040 or 0x1F000 <= code < 0x20000)


@compiled
def _words(characters: Integers, salt: uint64, out: Integers) -> int:
    """Each mark, such as an exclamation mark or an emoji, is a word of its own."""
    count, word, previous = 0, salt, salt
    for i in range(1, len(characters) - 1):
        if characters[i] == _SPACE:
            continue
        word = _mix(word, characters[i])
        if not (_is_letter(characters[i]) and _is_letter(characters[i + 1])):
            out[count], out[count + 1] = _bucket(word), _bucket(_mix(previous * _ODD, word))
            count, word, previous = count + 2, salt, word
    return count


@compiled
def _runs(characters: Integers, sizes: Integers, salt: uint64, out: Integers) -> int:
    count = 0
    for first in range(len(characters)):
        run, size = salt, 0
        for i in range(first, min(first + _MOST_CHARACTERS, len(characters))):
            run, size = _mix(run, characters[i]), size + sizes[i]
            if size > _LONGEST_RUN:
                break
            if size >= _SHORTEST_RUN:
                out[count] = _bucket(run)
                count += 1
            if i > first and characters[i] == _SPACE:  # Pairs of words cover what crosses a space.
                break
    return count


@compiled(error_model="numpy")
def find_terms(
    x: Floats, spans: Indices, terms: Integers, rarity: Singles
) -> tuple[Indices, Integers, Singles]:
    """Return a sparse matrix of rows by terms, as each row's start, the terms and their values.

    `spans` has each text's first and last feature, and `terms` each bucket's term or -1. A term
    that is present has its `rarity`, scaled so that a text's words, and its runs, have length 1.
    """
    width = 1 + (spans[:, 1] - spans[:, 0]).sum()
    characters = np.empty(width * BYTES + 2, np.int32)
    sizes, buckets = np.empty_like(characters), np.empty(width * NGRAMS_A_FEATURE, np.int32)
    starts, seen = np.zeros(len(x) + 1, np.int64), np.zeros(len(rarity), np.bool_)
    found = np.empty(len(x) * len(buckets), np.int32)
    values, end = np.empty(len(found), np.float32), 0
    for row in range(len(x)):
        for part in range(2 * len(spans)):
            first, salt = end, _mix(_ODD, part)
            if part % 2 == 0:
                length = _unpack(
                    x[row, spans[part // 2, 0] : spans[part // 2, 1]], characters, sizes
                )
                count = _words(characters[:length], salt, buckets)
            else:
                count = _runs(characters[:length], sizes, salt, buckets)
            for i in range(count):  # In a loop of their own, these slow reads overlap.
                buckets[i] = terms[uint64(buckets[i])]
            squares = 0.0
            for term in buckets[:count]:
                if term >= 0 and not seen[term]:
                    seen[term], found[end] = True, term
                    squares += rarity[term] ** 2
                    end += 1
            scale = 1 / math.sqrt(squares)
            for i in range(first, end):
                seen[found[i]], values[i] = False, rarity[found[i]] * scale
        starts[row + 1] = end
    return starts, found[:end], values[:end]


@compiled(error_model="numpy")
def add_scores(
    starts: Indices, found: Integers, values: Singles, weights: Singles, out: Singles
) -> None:
    """Add the product of the sparse matrix and `weights` to `out`."""
    for row in range(len(out)):
        for i in range(uint64(starts[row]), uint64(starts[row + 1])):
            term, value = uint64(found[i]), values[i]
            for k in range(uint64(out.shape[1])):
                out[row, k] += value * weights[term, k]
