"""Decoding text as people's editors save it."""

import codecs

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark announces."""
    return next((name for mark, name in _MARKS if data.startswith(mark)), None)


class NotUnicode(ValueError):
    def __init__(self, before: str) -> None:
        self.before = before
        self.line = unix_lines(before).count("\n") + 1
        super().__init__(f"line {self.line} is not UTF-8; save the file as UTF-8")


def decode(data: bytes) -> str:
    """Raises ValueError, naming the line and the fix, for anything but UTF-8 or marked Unicode."""
    try:
        # A tool that keeps the mark as text, and then adds its own, leaves two.
        text = data.decode(marked_encoding(data) or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        raise NotUnicode(before.lstrip("\ufeff")) from None
    if "\0" in text[:8]:
        raise ValueError("it looks like UTF-16 or binary; save the file as UTF-8")
    return text


def decode_leniently(data: bytes) -> str:
    """Decode text for showing or scanning. A byte that cannot be read becomes U+FFFD."""
    return data.decode(marked_encoding(data) or "utf-8", "replace").lstrip("\ufeff")


def without_mark(data: bytes) -> bytes:
    """Text that has a byte-order mark, as plain UTF-8."""
    encoding = marked_encoding(data) or "utf-8"
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return data.decode(encoding, errors).lstrip("\ufeff").encode(errors=errors)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
