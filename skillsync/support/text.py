"""Decoding text as people's editors save it."""

import codecs

# UTF-32 comes first, since one of its marks starts with a mark of UTF-16.
_BOMS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}


def marked_encoding(data: bytes) -> str | None:
    """Return the encoding that a byte-order mark announces."""
    for encoding, marks in _BOMS.items():
        if data.startswith(marks):
            return encoding
    return None


class NotUnicode(ValueError):
    def __init__(self, before: str) -> None:
        self.before = before
        self.line = unix_lines(before).count("\n") + 1
        super().__init__(f"line {self.line} is not UTF-8; save the file as UTF-8")


def decode(data: bytes) -> str:
    """Decode UTF-8, or what a byte-order mark names. A ValueError gives the line and the fix."""
    try:
        # A tool that keeps the mark as text, and then adds its own, leaves two.
        text = data.decode(marked_encoding(data) or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        raise NotUnicode(before.lstrip("\ufeff")) from None
    if "\0" in text[:8]:
        raise ValueError("it looks like UTF-16 or binary; save the file as UTF-8")
    return text


def readable(data: bytes, most: int) -> str | None:
    """Return a file's text, or None if it is not text or has over `most` bytes."""
    try:
        content = decode(data) if len(data) <= most else None
    except ValueError:
        return None
    return None if content is None or "\0" in content else content


def decode_leniently(data: bytes) -> str:
    """Decode text for showing or scanning. A byte that cannot be read becomes U+FFFD."""
    return data.decode(marked_encoding(data) or "utf-8", "replace").lstrip("\ufeff")


def without_mark(data: bytes) -> bytes:
    """Return text as UTF-8 with no byte-order mark. In UTF-8, even an invalid byte is kept."""
    if marked_encoding(data) in ("utf-16", "utf-32"):
        return decode_leniently(data).encode()
    return data.decode(errors="surrogateescape").lstrip("\ufeff").encode(errors="surrogateescape")


def lines(text: str) -> list[str]:
    """Split text at its line ends alone, unlike `str.splitlines`. The last end starts no line."""
    return unix_lines(text).removesuffix("\n").split("\n") if text else []


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
