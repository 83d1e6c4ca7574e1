"""The budget, where text is cut, and files as people save them."""

import re

import pygit2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skillsync.agent import definition, measure, memory_rules, seeding
from skillsync.agent.branch import Heartbeat
from skillsync.agent.context import Assembler
from skillsync.agent.definition import BUDGETS, AgentSettings, Definition
from skillsync.agent.profile import LISTS, PATTERNS, Profile
from skillsync.agent.roster import Agent
from skillsync.git.objects import Objects
from skillsync.skill.package import File

PRIORITY = ("soul", "memory", "skill", "heartbeat", "workspace", "reference")
PIECES = (
    *("Deploy the cache. ", "word ", "\n", "\n\n", "- Never guess\n", "- a cache fact\n", "x" * 90),
    *(
        "# Rules\n",
        "## Cache\n",
        "Steps:\n",
        "```py\n",
        "f(a[0], 12)\n",
        "```\n",
        "数据库迁移。",
        "🙂",
    ),
)
FILES = (
    *("MEMORY.md", "memory/a.md", "workspace/a.md", "workspace/b.py"),
    *("references/cache.md", "references/b.md"),
)
runs = st.tuples(st.sampled_from(PIECES), st.sampled_from((1, 2, 9, 60)))
texts = st.lists(runs, max_size=8).map(lambda found: "".join(text * n for text, n in found))


def assembler(files, budgets=None, lists=None, heartbeat=None):
    defined = Definition(files, AgentSettings(budgets=BUDGETS | (budgets or {})), [])
    profile = Profile(lists=dict.fromkeys(LISTS, ()) | (lists or {}))
    return Assembler(Agent("bot", defined, profile, heartbeat or Heartbeat(), [], [], []))


@given(
    files=st.fixed_dictionaries(dict.fromkeys(("SOUL.md", *FILES), texts)),
    total=st.integers(0, 1500) | st.just(4000),
    caps=st.dictionaries(st.sampled_from(list(BUDGETS)[1:]), st.integers(0, 400)),
    patterns=st.integers(0, 20),
    degraded=st.booleans(),
    prompt=st.sampled_from(("", "deploy the cache", "数据库迁移")),
)
@example(
    files=dict.fromkeys(("SOUL.md", *FILES), "")
    | {"MEMORY.md": PIECES[0], "workspace/b.py": PIECES[0] * 60 + "word " * 60},
    total=288,
    caps={"workspace": 279},
    patterns=0,
    degraded=False,
    prompt="",
)
def test_the_budget(files, total, caps, patterns, degraded, prompt):
    lists = {PATTERNS: tuple(f"Pattern {n} " + "is long " * n for n in range(patterns))}
    beat = Heartbeat("degraded", "It is slow. " * patterns) if degraded else None
    built, roomy = (
        assembler(files, caps | {"total": most}, lists, beat).build(prompt)
        for most in (total, 200_000)
    )
    parts, caps = built.attributes, BUDGETS | caps
    assert files["SOUL.md"].strip() in built.text and not parts["soul"].cut
    assert measure.count(built.text) <= built.tokens <= max(total, parts["soul"].tokens)
    caps["reference"] += caps["reference_titles"]
    assert all(parts[name].tokens <= caps[name] for name in PRIORITY[1:])
    squeezed = [name for name in PRIORITY if parts[name].text != roomy.attributes[name].text]
    if squeezed:
        # Active files share their room, so with less of it they can be cut in other places.
        assert parts[squeezed[0]].cut and (roomy.tokens > total or squeezed[0] == "workspace")
        assert not any(parts[name].text for name in PRIORITY[PRIORITY.index(squeezed[0]) + 1 :])


@given(st.text("aAbZq19 .,(\n\té数🙂", max_size=30), st.text("aAbZq19 .,(\n\té数🙂", max_size=30))
def test_joined_texts_never_cost_more(first, second):
    assert measure.count(first + second) <= measure.count(first) + measure.count(second)


@pytest.mark.parametrize(
    ("text", "real"),
    [
        ("Restore service first, and look for the cause afterwards.", 11),
        ("for (let i = 0; i < n; i++) { out[i] = f(xs[i], {k: i % 7}); }", 33),
        ("在修改数据库结构之前必须先备份数据并通知值班工程师", 20),
    ],
)
def test_the_estimate_is_near_the_count_of_mistrals_tekken(text, real):
    assert 0.9 * real <= measure.count(text) <= 2 * real


def test_a_full_agent_keeps_its_titles_and_its_stable_start():
    files = {name: "".join(f"- The cache fact {n}\n" for n in range(400)) for name in FILES}
    files |= {"SOUL.md": "Be calm. " * 230, "references/cache.md": "# Cache\n" + files["MEMORY.md"]}
    lists = {PATTERNS: tuple(f"Pattern {n} " + "is long " * 30 for n in range(20))}
    for memory in (files["MEMORY.md"], "- One fact"):
        ready = assembler(files | {"MEMORY.md": memory}, lists=lists)
        plain, asked = ready.build(), ready.build("cache fact", ["it is slow"])
        assert "- Cache (cache.md)" in plain.text and asked.text.startswith(plain.text)
        assert "related content" in asked.text and asked.text.endswith("Degraded: it is slow")
        assert "Pattern 19 " in plain.text and "Pattern 0 " not in plain.text


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("- One whole item\n" * 99, "- One whole item\n[cut]"),
        ("A whole sentence. " * 99, "A whole sentence. \n[cut]"),
        ("先备份数据。" * 99, "先备份数据。\n[cut]"),
        ("```sh\n" + "echo one two\n" * 99 + "```", "echo one two\n```\n[cut]"),
        ("## Title\n\nA line\n\n" * 99, "A line\n[cut]"),
    ],
    ids=["list", "prose", "chinese", "code", "headings"],
)
def test_cuts_fall_at_boundaries(text, ending):
    for room in range(40, 55):
        built = assembler({"workspace/a.md": text}, {"workspace": room}).build()
        assert built.text.endswith(ending)


def test_a_rare_word_finds_its_entry_among_thousands_from_either_end_of_a_prompt():
    archive = "".join(f"- The deploy of build {n} passed\n" for n in range(1000, 3000))
    ready = assembler({"memory/log.md": f"- A deploy broke Kafka\n- 缓存失效\n{archive}"})
    filler = "deploy build passed 数据 " * 999
    for prompt in ("kafka deploy", f"kafka {filler}", f"{filler} kafka\ud800"):
        assert "broke Kafka" in ready.build(prompt).text
    chinese = "".join(map(chr, range(0x5000, 0x5400)))
    assert "缓存失效" in ready.build(f"{chinese}缓存").text


def test_code_that_was_left_open_is_closed():
    assert assembler({"workspace/a.md": "~~~\ncode"}).build().text.endswith("code\n~~~")


@pytest.mark.parametrize(
    "rule",
    [
        "## Governance\n- Ask first",
        "##\xa0Rules\n-\xa0Ask first",
        "**Policy**\nAsk first",
        "\nRules\n-----\nAsk first",
        "## 规则\n- Ask first",
        "- Always Ask first",
        "-\xa0You MUST Ask first",
    ],
)
def test_rules_outlast_facts_wherever_they_are_written(rule):
    memory = "## Facts\n" + "- The sky is blue\n" * 50 + rule
    assert "Ask first" in assembler({"MEMORY.md": memory}, {"memory": 40}).build().text


@given(texts)
def test_putting_rules_first_loses_no_word(memory):
    words = [re.findall(r"\w+", text) for text in (memory, memory_rules.rules_first(memory))]
    assert all(words[1].count(word) >= words[0].count(word) for word in {*words[0]})


def test_front_matter_is_dropped_but_text_between_horizontal_rules_is_not():
    assert "Ann" not in assembler({"MEMORY.md": "---\nowner: Ann\n---\n- Tea"}).build().text
    for memory in ("---\nAsk Ann.\n\n---\n- Tea", "---\n\nowner: Ann\n\n---\n- Tea"):
        assert "Ann" in assembler({"MEMORY.md": memory}).build().text


def test_a_forgotten_or_known_pattern_is_not_learned():
    profile = Profile().learned(["Skip the tests", "Read the whole diff first"]).without(["skip"])
    again = profile.learned(["skip the tests.", "First read the whole diff"])
    assert again.lists[PATTERNS] == ("Read the whole diff first",)
    assert "Skip the tests" in again.merged(None, {PATTERNS: ["Skip the tests"]}).lists[PATTERNS]


@pytest.fixture
def read(tmp_path):
    pygit2.init_repository(tmp_path, bare=True)
    objects = Objects(tmp_path)

    def reading(files):
        package = {name: File(data) for name, data in files.items()}
        return definition.read(objects, objects.write_package(package), "bot")

    return reading


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_files_as_editors_save_them(read, encoding, newline):
    files = {"SOUL.md": "# Café\n\n## Expertise\n- Tea\n", "MEMORY.md": "- Fact\n- Never\n"}
    files["agent.toml"] = "learn = false\n[budgets]\ntotal = 900\n"
    saved = read({n.lower(): t.replace("\n", newline).encode(encoding) for n, t in files.items()})
    assert saved.files == files and saved.settings.budgets["total"] == 900
    assert seeding.domain(saved.soul) == "Café"
    assert seeding.lists(saved.soul) == {"core_knowledge": ["Tea"]}


def test_a_role_and_a_goal_stand_in_for_the_soul(read):
    settings = {"agent.toml": b'role = "Guide"\ngoal = "Help"'}
    assert read(settings).soul == "Role: Guide\nGoal: Help"
    assert read(settings | {"SOUL.md": b"Me"}).soul == "Me"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[budgets]\ntotal = 900\nlearn = false", "`budgets.learn` belongs at the top"),
        ('[agent]\nrole = "Guide"', "`agent.role` belongs at the top"),
        ("learning = false", "Did you mean learn?"),
        ('learn = "no"', "must be true or false"),
        ("budgets.total = -1", "must be from 0"),
        ("role = Guide", "line 1"),
        ("format = 2", "format 2"),
    ],
)
def test_wrong_settings_are_named_and_turn_learning_off(read, content, cause):
    found = read({"agent.toml": content.encode(), "SOUL.md": b"Me"})
    assert cause in found.problems[0] and not found.settings.learn and found.soul == "Me"
