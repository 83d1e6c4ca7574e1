"""Reading an untrusted record, renaming a skill, and telling a licence by its file's name."""

import json

import pytest

from skillsync.registry.forks import licences, record
from skillsync.skill.metadata import relabel
from skillsync.skill.package import File
from skillsync.support.errors import Error


def parsed(**changed):
    upstream = {"source": "https://example.test/kit#v2", "name": "a", "path": "", **changed}
    upstream = {"commit": "0" * 40, "tree": "0" * 40} | upstream
    content = {"format": 1, "name": "a", "upstream": upstream, "sha256": "0" * 64}
    return record.parse(File(json.dumps(content).encode()), "a")


def test_a_record_holds_only_a_full_address_without_a_credential():
    assert parsed().source.branch == "v2"
    sources = ("oss", "../kit", "~/kit", "-u", "ext::x", "https://a:s3cret@example.test/k", "/\0")
    others = [{"tree": "HEAD"}, {"commit": 1}, {"name": "../a"}, {"path": "\ud800"}]
    for wrong in [{"source": source} for source in sources] + others:
        with pytest.raises(Error) as raised:
            parsed(**wrong)
        assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name: tool\r\n", "name: ours\r\n"),
        ("'name' : \"Some Tool\"\n", "name: ours\n"),
        ("name: >-\n  tool\n", "name: ours\n"),
        ("metadata:\n  name: x\nname: tool\n", "metadata:\n  name: x\nname: ours\n"),
        ("", ""),
    ],
)
def test_renaming_changes_only_the_name(before, after):
    whole = "---\n{}description: Use it.\n---\nname: tool\n".format
    assert relabel.with_name(whole(before).encode(), "ours", "") == whole(after).encode()


def test_a_licence_is_told_by_its_name():
    names = ["LICENCE.txt", "license.md", "COPYING.LESSER", "LICENSE-APACHE-2.0", "UNLICENSE"]
    assert all(licences.has_licence([name]) for name in names)
    assert not licences.has_licence(["license.py", "NOTICE", "docs/LICENSE", "licensing.md"])
