"""What a model may be called."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

_JOINERS = "\u200c\u200d"  # Persian and the scripts of India need them to spell words.


def is_name(text: str) -> bool:
    """A regular expression's letters leave out marks, such as the vowels of Hindi and Thai."""
    bare = "".join(c for c in text if unicodedata.category(c)[0] != "M" and c not in _JOINERS)
    return bool(re.match(r"\w", text) and re.fullmatch(r"[\w .-]*[\w.-]", bare))


def _usable_as_reference(name: str) -> str:
    if not is_name(name):
        raise ValueError("use letters, digits, spaces, '_', '-' and '.', with a letter first")
    if re.fullmatch(r"[0-9a-f]{32}", name):
        raise ValueError("it would be taken for a model's id")
    return name


ModelName = Annotated[str, Field(max_length=100), AfterValidator(_usable_as_reference)]
