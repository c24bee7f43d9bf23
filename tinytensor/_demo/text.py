"""The text that the demo learns from: Python's own help, or a file in a Unicode encoding."""

from __future__ import annotations

import codecs
import re
import unicodedata
from pathlib import Path

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile("[\x00-\x06\x0e-\x19]")  # those that no text file holds


class UnusableText(Exception):
    """The message says what is wrong with the file."""


def python_help() -> str:
    """The help topics that ship with Python.

    Many topics quote others whole. Each paragraph is kept once, or the held-out part would not be.
    """
    from pydoc_data.topics import topics

    paragraphs: dict[str, str] = {}
    for paragraph in "\n\n".join(topics.values()).split("\n\n"):
        paragraphs.setdefault("".join(paragraph.split()), paragraph)
    return "\n\n".join(paragraphs.values())


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows in the zero half of each space and line break.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > 4 * min(even, odd) + len(data) / 200:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def read(path: Path, shortest: int) -> str:
    """The text of a file, with `\\n` for every line break and no byte-order mark."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UnusableText(f"cannot read {path}: {error.strerror}") from None
    encoding = _encoding_of(data)
    if _CONTROLS.search(data.decode(encoding, "replace")):
        raise UnusableText(f"{path} holds binary data; the demo needs plain text")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UnusableText(
            f"{path} is not valid {encoding.upper()} at line {line}; save it as UTF-8"
        ) from None
    text = re.sub("\r+\n|\r", "\n", text.replace("\ufeff", ""))
    text = unicodedata.normalize("NFC", text)  # an accent and its letter are one character
    if not text.strip():
        raise UnusableText(f"{path} is empty")
    if len(text) < shortest:
        raise UnusableText(
            f"{path} is too short: {len(text)} characters, and {shortest} are needed"
        )
    return text
