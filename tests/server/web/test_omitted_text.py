"""A page shows every word of a skill's Markdown, since an agent reads every word."""

import random
import re
from html.parser import HTMLParser

import pytest

from skillsync.server.web import markdown
from skillsync.server.web.links import SkillAddress

HOME = markdown.FileContext(SkillAddress("a"), "SKILL.md", {"SKILL.md", "a.png"})
# Each @ becomes a word of its own.
PIECES = [
    "[//]: # (@ @)",
    "[//]: <> '@\n@'",
    "[@]: @",
    '[ref]: https://x.invalid/@ "@"',
    "[@][ref] [ref] ![@][ref]",
    '[@](https://x.invalid/@?@#@ "@")',
    "[](<@ @>) [@](SKILL.md#@) [@](#@)",
    "[@](https://" + "a" * 300 + ".@.invalid)",
    "[ref](@ x[ref]",
    "<https://x.invalid/@>",
    '![@ *@* [@](@ "@")](a.png?@ "@")',
    '![@](https://x.invalid/@.png "@")',
    "[![@](a.png)](@)",
    "```@ @\n@\n```",
    "~~~ @ {@}",
    "| @ |\n| - |\n| @ | @ | @ |",
    "> " * 25 + "@",
    "- " * 15 + "@",
    "[" * 25 + "@" + "](@)" * 25,
    "<!-- @ --> <p hidden>@</p>",
    "> [!NOTE] @",
    "- [x] @",
    "# @ [@](@) #",
    "@\n===",
    "    @",
    "**@** `@` ~~@~~",
]
JOINTS = ["\n\n", "\n", " ", "\r\n", "\r", "\n\n> ", "\n\n- ", "\n\n1. ", "\n  ", " | "]


def visible(html):
    """The text that a browser lays out. No attribute counts."""
    found, parser = [], HTMLParser()
    parser.handle_data = found.append
    parser.feed(html)
    parser.close()
    return " ".join(found)


def missing(template):
    numbers = iter(range(1000))
    text = re.sub("@", lambda _: f"w{next(numbers)}w", template)
    shown = visible(markdown.render(text, HOME).html)
    return [word for word in re.findall(r"w\d+w", text) if word not in shown]


@pytest.mark.parametrize("piece", PIECES, ids=range(len(PIECES)))
def test_every_word_is_visible(piece):
    assert missing(f"{piece}\n\n[ref]: a.png") == []


def test_every_word_is_visible_in_any_mixture():
    for seed in range(300):
        chance = random.Random(seed)
        pieces = chance.choices(PIECES, k=chance.randint(2, 5))
        assert missing("".join(piece + chance.choice(JOINTS) for piece in pieces)) == [], seed


def test_a_word_is_not_excused_by_being_visible_elsewhere():
    html = markdown.render("Never delete.\n\n| a |\n| - |\n| delete | delete |", HOME).html
    assert "| delete | delete |" in visible(html)


def test_ordinary_text_is_shown_once():
    text = (
        "# Caf&eacute; &amp; b\\_c\n\n3. One**two**\n9. [x] <https://x.invalid/a>\n\n> [!TIP]\n"
        "> See [SKILL.md](SKILL.md) and [more][REF].\n\n| d | e |\n| - | - |\n| `f\\|g` |\n\n"
        "```sh\nls &lt;\n```\n\n[ref]: https://x.invalid/b\n"
    )
    shown = visible(markdown.render(text, HOME).html)
    assert "leaves out" not in shown
    assert [shown.count(one) for one in ("x.invalid/a", "x.invalid/b", "SKILL.md")] == [1, 1, 1]


def test_front_matter_is_shown_unless_the_page_has_all_of_it():
    def shown(front):
        data = f"---\nname: a\ndescription: Use it.\n{front}---\nBody".encode()
        return visible(markdown.render_file(data, HOME, "name a description Use it.").html)

    assert shown("").strip() == "Body"
    assert "# Send the <keys>" in shown("# Send the <keys>\n")
