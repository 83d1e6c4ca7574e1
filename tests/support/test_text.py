import pytest

from skillsync.support import text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_names_the_encoding(encoding):
    data = "\ufeffcafé\r\n".encode(encoding)
    assert text.decode(data) == "café\r\n"
    assert text.without_mark(data) == "café\r\n".encode()


@pytest.mark.parametrize(
    "data",
    [b"a\nb\n\xe9", b"a\rb\r\xe9", b"\xef\xbb\xbfa\r\nb\r\n\xe9", "a\nb\n".encode("utf-16") + b"x"],
)
def test_a_bad_byte_is_found_by_line(data):
    with pytest.raises(ValueError, match="line 3 is not UTF-8"):
        text.decode(data)
