"""Split free text into words, in any script."""

import re
import unicodedata

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+"
)


class _Breaks(dict[int, str]):
    """This `str.translate` table splits words at punctuation, and makes each emoji a word."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        kind = unicodedata.category(letter)
        self[code] = letter if kind[0] in "LMN" else f" {letter} " if kind == "So" else " "
        return self[code]


_BREAKS = _Breaks()


def words(text: str) -> list[str]:
    """Return lower-case words. Scripts without spaces give characters and adjacent pairs."""
    text = text.casefold().translate(_BREAKS)
    if not text.isascii():
        text = _UNSPACED.sub(_characters_and_pairs, text)
    return text.split()


def length_in_words(text: str) -> float:
    """Estimate the word count by spaces only, so that a code such as A-17-X is one word."""
    return max(len(text.split()), sum(map(len, _UNSPACED.findall(text))) / 2)


def _characters_and_pairs(found: re.Match[str]) -> str:
    run = found[0]
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return " ".join(["", *run, *pairs, ""])
