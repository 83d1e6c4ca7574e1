import gzip
import struct
import tarfile
import tracemalloc

import pytest

from skillsync.git.downloads import unpack
from skillsync.support.errors import BadSkill
from tests.git.downloads.hosts import tarred, zipped


def read(data):
    return unpack.read(data, unpack.is_litter)


def declaring(size, kind=tarfile.REGTYPE):
    """Return a .tar.gz that is only a header."""
    info = tarfile.TarInfo("big")
    info.size, info.type = size, kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT))


SMALL = {"a/SKILL.md": "Some text.", "a/b": "More."}
FOUR = zipped({"a": "four"})
REFUSED = {
    "climbing": (zipped({"a/../../b": ""}), "would escape"),
    "backslashes": (zipped({"..\\b": ""}), "would escape"),
    "drive": (zipped({"C:\\b": ""}), "would escape"),
    "absolute": (tarred({"/etc/b": ""}), "would escape"),
    "git": (tarred({".GIT/config": ""}), ".git component"),
    "latin-1": (tarred({"é": ""}, format=tarfile.GNU_FORMAT, encoding="latin-1"), "invalid UTF-8"),
    "through a link": (
        tarred({"a": {"type": tarfile.SYMTYPE, "linkname": "/tmp"}, "a/b": ""}),
        "both a folder and",
    ),
    "twice": (tarred({"a": "", "./a": ""}), "appears twice"),
    "hard link": (tarred({"a": {"type": tarfile.LNKTYPE, "linkname": "b"}}), "hard link"),
    "device": (tarred({"a": {"type": tarfile.CHRTYPE}}), "not a regular file"),
    "pipe": (zipped({"a": ""}, {"a": 0o10644}), "not a regular file"),
    "password": (FOUR.replace(b"\x14\0\0\0\x08", b"\x14\0\x01\0\x08"), "has a password"),
    "deep": (tarred({"a/" * 40 + "b": ""}), "32 levels"),
    "many": (b"PK\x03\x04" + b"PK\x01\x02" * 30_001, "10,000 files"),
    "large zip": (FOUR.replace(struct.pack("<I", 4), struct.pack("<I", 1 << 30)), "200 MiB"),
    "short file": (FOUR.replace(struct.pack("<I", 4), struct.pack("<I", 9)), "damaged"),
    "large tar": (declaring(1 << 40), "200 MiB"),
    "large header": (declaring(100 << 20, tarfile.XHDTYPE), "damaged"),
    "cut zip": (zipped(SMALL)[:-30], "cut short"),
    "cut gzip": (tarred(SMALL)[:-4], "cut short"),
    "cut tar": (gzip.compress(gzip.decompress(tarred(SMALL))[:1024]), "cut short"),
    "page": (b"\n<!DOCTYPE html><p>Sign in", "a web page"),
    "empty": (b"", "not a zip"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused_takes_little_memory(case):
    data, said = REFUSED[case]
    tracemalloc.start()
    try:
        with pytest.raises(BadSkill, match=said):
            read(data)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_tar_damaged_at_any_byte_is_refused_or_is_read_the_same():
    whole = tarred(SMALL)
    expected, refused = read(whole), 0
    for at in range(len(whole)):
        try:
            assert read(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]) == expected
        except BadSkill:
            refused += 1
    assert refused > len(whole) / 2


def test_the_zips_of_finder_windows_and_git():
    finder = {"a/eXX": "x", "__MACOSX/a/._e": "", "a/.DS_Store": "", "a/Icon\r": ""}
    data = zipped(finder, dict.fromkeys(finder, 0o100644)).replace(b"XX", "\u0301".encode())
    assert read(data) == ([unpack.Entry("a/é", b"x")], True)
    assert read(zipped({"a\\": "", "a\\b": "x"})) == ([unpack.Entry("a/b", b"x")], False)
    assert read(zipped({"a": "#!"}, comment=b"c0" * 20)).has_modes
