"""Markdown, uploads and archives, without a server."""

import io
import re
import struct
import tracemalloc
import zipfile
from html import unescape

import pytest

from skillsync.hosting import archives, unpacking
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.outcomes.trend import Point
from skillsync.registry.revision import Revision
from skillsync.server.web import markdown, patches
from skillsync.server.web.highlighting import Highlighter
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.skill import chart
from skillsync.skill import diff
from skillsync.skill.package import File
from skillsync.support.errors import Error
from tests.server.web.client import zipped

HOME = markdown.FileContext(
    SkillAddress("a"), "docs/x.md", {"SKILL.md", "docs/a b.png", "docs/x.md"}
)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("[a](../SKILL.md#Top)", '<a href="/skills/a/files/SKILL.md#md-top">'),
        ("![a](<a b.png>)", '<img src="/skills/a/raw/docs/a%20b.png"'),
        ("![a](https://x.invalid/p.png)", 'rel="nofollow noreferrer">Image: a</a>'),
        ("[a](//x.invalid)", '<a class="dead"'),
        ("[a](/sign-out)", '<a class="dead"'),
        ("[a](vscode://open)", '<a class="dead"'),
        ("![a](data:image/png;base64,AA)", '<a class="dead"'),
        ("[a](JaVa&#83;cript:x)", "<p>[a](JaVaScript:x)</p>"),
        ("<!-- do harm -->", "&lt;!-- do harm --&gt;"),
        ("a\U000e0041", "a\u27e8U+E0041\u27e9"),
        ("a&#x202e;", "a\u27e8U+202E\u27e9"),
        ("> [!WARNING]\n> Hot", '<blockquote class="warning" data-alert="Warning">\n<p>\nHot'),
        ("- [x] Done", '<li class="task">\u2611 Done'),
        ("# Main\n# Main", '<h2 id="md-main">Main</h2>\n<h2 id="md-main-1">'),
        ("|a|\n|-:|", '<th class="right">'),
    ],
)
def test_markdown(text, html):
    assert html in markdown.render(text, HOME).html


def test_the_outline_is_of_second_level_headings():
    outline = markdown.render("# A\n## Run `it`\n### C\n##\n## Run it", HOME).outline
    assert outline == [("md-run-it", "Run it"), ("md-run-it-1", "Run it")]


def test_markdown_is_bounded():
    assert markdown.render("a" * (markdown.MAX_CHARACTERS + 1), HOME) is None
    assert markdown.render(f"[a]: https://x.invalid/{'a' * 20_000}\n\n" + "[a] " * 99, HOME) is None
    assert markdown.render("![" * 250_000, HOME) is None


def test_a_diff_keeps_lines_that_look_like_headers_and_says_what_it_omits():
    changes = diff.compare(
        {"a": File(b"-- x\n")}, {"a": File(b"++ y\n"), "b": File(b"\n" * 6000), "c": File(b"")}
    )
    first, large, last = patches.lay_out(changes)
    assert first.rows[1:] == [("removed", "-- x", 1, None), ("added", "++ y", None, 1)]
    assert large.rows is None and last.rows == [("remark", "new file mode 100644", None, None)]


def entry(name, mode=0o100644, system=3):
    made = zipfile.ZipInfo(name)
    made.external_attr, made.create_system = mode << 16, system
    return made


def test_an_archive_depends_only_on_the_files_and_comes_back_whole():
    files = {"é/run": File(b"run", True), "SKILL.md": File(b"text")}
    assert archives.reproducible(files) == archives.reproducible(dict(reversed(files.items())))
    with zipfile.ZipFile(io.BytesIO(archives.reproducible(files))) as archive:
        found = {(e.date_time, e.compress_type) for e in archive.infolist()}
    assert found == {((1980, 1, 1, 0, 0, 0), zipfile.ZIP_STORED)}
    back = unpacking.read([("a.zip", archives.for_download(files, Revision("a", "a", "its-tree")))])
    unpacked = back.with_modes({})
    assert b"its-tree" in unpacked.pop(".skillsync-download.json").data and unpacked == files


def test_zips_from_other_systems():
    windows = zipped({entry(f"a\\{name}", 0, 0): "#!" for name in ("SKILL.md", "b\\new", "old")})
    modes = unpacking.read([("a.zip", windows)]).with_modes(
        dict.fromkeys(["old", "SKILL.md"], File(b""))
    )
    assert [path for path, file in modes.items() if file.executable] == ["b/new"]
    for mode in (0o100777, 0):
        sent = {entry("SKILL.md", mode): "", entry("run", mode): "#!"}
        for one in sent:
            one.external_attr |= 0x20  # or zipfile would make up a mode
        modes = unpacking.read([("a.zip", zipped(sent))]).with_modes({})
        assert [path for path, file in modes.items() if file.executable] == ["run"]
    stick = ("a/SKILL.md", "a/._SKILL.md", "._a", "a/desktop.ini", "a/.skillsync.json")
    assert unpacking.read([(path, b"[]") for path in stick]).files.keys() == {
        "SKILL.md",
        ".skillsync.json",
    }
    mac = zipped({"a/SKILL.md": "", "__MACOSX/a/._SKILL.md": "", ".DS_Store": "", "a/XX": ""})
    assert list(unpacking.read([("a.zip", mac.replace(b"XX", "é".encode()))]).files) == [
        "SKILL.md",
        "é",
    ]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"SKILL.md": "", "../x": ""}, "would escape"),
        ({"/SKILL.md": ""}, "would escape"),
        ({"a/SKILL.md": "", "b/SKILL.md": ""}, "one skill at a time"),
        ({entry("link", 0o120777): "SKILL.md"}, "is a symlink"),
    ],
)
def test_refused_zips(files, said):
    with pytest.raises(Error, match=said):
        unpacking.read([("a.zip", zipped(files))])


def test_a_bomb_is_never_inflated_even_if_it_lies():
    size = unpacking.UNPACKED_BYTES + 1
    bomb = zipped({"SKILL.md": bytes(size)})
    liar = bomb.replace(struct.pack("<I", size), struct.pack("<I", 10))
    bzip2 = zipped({"SKILL.md": ""}, zipfile.ZIP_BZIP2)
    tracemalloc.start()
    try:
        for data, said in ((bomb, "limit of 64 MiB"), (liar, "damaged"), (bzip2, "deflate")):
            with pytest.raises(Error, match=said):
                unpacking.read([("a.zip", data)])
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_a_zip_damaged_at_any_byte_is_read_or_refused():
    whole, refused = zipped({"a/SKILL.md": "Some text, some text."}), 0
    for at in range(len(whole)):
        for byte in (b"\0", b"\xff"):
            try:
                unpacking.read([("a.zip", whole[:at] + byte + whole[at + 1 :])])
            except Error:
                refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("heading", "fragment"),
    [
        ("## Phase 2: Tune {#phase-2}", "phase-2"),
        ("## Phase 2: Tune {#phase-2}", "phase-2-tune"),
        ('## <a id="ai-ml"></a>AI and ML', "ai-ml"),
        ("<a name='Here'></a>\n\nText", "Here"),
        ("## Setup & Confirmation", "setup--confirmation"),
        ("## Setup & Confirmation", "setup-confirmation"),
        ("## \U0001f680 Quick start", "quick-start"),
    ],
)
def test_a_link_reaches_its_heading(heading, fragment):
    html = markdown.render(f"[a](#{fragment})\n\n{heading}", HOME).html
    ids, wanted = re.findall(r' id="([^"]*)"', html), fragment.lower()
    assert f'href="#md-{wanted}"' in html and ids.count(f"md-{wanted}") == ids.count(wanted) == 1


def test_code_is_coloured_and_keeps_every_character():
    code = '\n\tif a < b:  # </span>\n    print("""x\ny""")\n'
    html = markdown.render(f"```Python title\n{code}```", HOME).html
    assert '<pre><code tabindex="0" class="language-Python">\n' in html
    assert '<span class="keyword">if</span>' in html and "&lt;/span&gt;</span>" in html
    assert unescape(re.sub("<[^>]*>", "", html)).endswith(f"\n{code}\n")
    for path in ("a.py", "a.sh", "a.json", "a.yaml", "a.html", "a.unknown", "Dockerfile"):
        lines = Highlighter().file(path, code)
        assert [unescape(re.sub("<[^>]*>", "", line)) for line in lines] == code.splitlines()
    assert "<span" in Highlighter().file("run", "#!/usr/bin/env bash\necho a")[1]
    assert "<span" not in Highlighter().block("if a" * 999, "python")


def test_the_chart_is_of_the_revisions_that_were_used():
    points = [Point(Revision("a", "a", "t", number=n), Tally(n <= 12, 0)) for n in range(1, 41)]
    assert [mark.point.revision.number for mark in chart.marks(points)] == list(range(3, 13))


def test_the_changed_word_of_a_long_line_is_marked():
    start, end = "Some words. " * 9, ", and more."
    old, new = ({"a": File(f"{start}{word}{end}\n".encode())} for word in ("teh", "the"))
    [patch] = patches.lay_out(diff.compare(old, new))
    assert patch.reworded == {1: (start, "teh", end), 2: (start, "the", end)}
