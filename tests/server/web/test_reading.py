"""The pages that only read, and the discovery index."""

import hashlib
import json
import re

from skillsync.hosting import tokens
from skillsync.skill.paths import STAMP
from tests.server.company import CANARY, Company
from tests.server.web.client import Visitor, links, listed, unzipped, words
from tests.server.web.library import HOSTILE, PICTURE, SCRIPT, TOOL
from tests.servers import GitServer
from tests.serving import Server

WELL_KNOWN = "/.well-known/agent-skills/"
NOT_SHOWN = ("ledger", "lodger")
"""One that is hidden, and one that does not exist."""


def test_folders_tags_search_and_pages(visit):
    root = visit("root")
    first = root.get("/?folder=many")
    assert listed(first) == ["café", *(f"f{n:02}" for n in range(29))]
    assert "/?folder=many&page=2" in links(first) and "Page 1 of 2" in words(first)
    assert "ops 1" in words(first) and "Delivery 1" in words(root.get("/?folder=team"))
    assert listed(root.get("/?folder=many&page=2")) == ["f29", "f30", "twin"]
    assert listed(root.get("/?order=updated&page=x")).index("tool") < 4
    for query in ("tag=ops&tag=K8s", "category=delivery", "q=deploying", "folder=team/ops"):
        assert listed(root.get(f"/?{query}")) == ["tool"]
    assert len(listed(root.get("/?q=thing&folder=many&page=2"))) == 2
    assert "No skill fits" in words(root.get("/?q=deploy&folder=many"))
    assert "Choose from name, updated" in words(root.get("/?order=odd", 400))
    assert "None has been shared with you" in words(visit("nobody").get("/"))
    assert "Did you mean review?" in words(root.get("/skills/reveiw", 404))
    assert "no page at this address" in words(root.get("/nowhere", 404))
    for odd in ("/skills/%00", "/skills/a%40", "/?q=%22%00%FF(", "/skills/tool?in=..&rev=%00"):
        assert root.get(odd, None).status in (200, 400, 404)


def test_a_skill_with_its_files(visit):
    root = visit("root")
    page = root.get("/skills/tool")
    for said in ("skillsync install tool", "4 files can run code", "Needs review", "region"):
        assert said in words(page)
    assert 'href="/skills/tool/files/docs/guide.md#md-first-step"' in page.text
    assert '<img src="/skills/tool/raw/logo.png" alt="Palette"' in page.text
    guide = root.get("/skills/tool/files/docs/guide.md?rev=r1")
    assert 'id="md-first-step"' in guide.text and "/skills/tool/files/run.sh?rev=r1" in links(guide)
    assert "## First step" in words(root.get("/skills/tool/files/docs/guide.md?source=1"))
    assert root.get("/skills/tool/raw/logo.png").body == PICTURE
    assert "has no file" in words(root.get("/skills/tool/raw/../../registry.toml", 404))
    files = unzipped(root.get("/skills/tool/download").body)
    assert {path: mode for path, (_, mode) in files.items()} == {
        f"tool/{path}": 0o755 if path == "run.sh" else 0o644 for path in (*TOOL, STAMP)
    }
    assert listed(root.get("/skills/twin", 300)) == ["many/twin", "team/twin"]
    assert "install team/twin/twin" in words(root.get("/skills/twin?in=team/twin"))


def test_history_diffs_and_yanks(visit):
    root = visit("root")
    history = words(root.get("/skills/review/history"))
    assert "r3 Say harmful yanked: Wrong" in history
    assert "r1 Say first Ann <ann@example.com>" in history
    assert "6 \u2212 First. 6 + Second." in words(root.get("/skills/review/changes?rev=r2"))
    assert "\n-First.\n+Second.\n" in root.get("/skills/review/changes?rev=r2&patch=1").text
    assert "Second." in words(root.get("/skills/review"))
    assert "/publish?skill=review&base=r2&folder=team" in links(root.get("/skills/review"))
    assert "Download zip" not in words(root.get("/skills/review?rev=r3"))
    assert "was yanked" in words(root.get("/skills/review/download?rev=r3", 400))
    assert "unpublished Tidy up" in words(root.get("/skills/gone/history"))


def test_the_chart_and_its_table(library, visit):
    root = visit("root")
    assert "No uses recorded" in words(root.get("/skills/review/outcomes"))
    for rev, results in (("r1", [True] * 5), ("r2", [True] + [False] * 4)):
        for success in results:
            name = f"review@{rev}"
            root.server.call(library.token["root"], "record_outcome", name=name, success=success)
    page = root.get("/skills/review/outcomes")
    assert re.findall(r'<circle cx="[^"]*" cy="([^"]*)"', page.text) == ["28.0", "172.0"]
    assert "r2 20% 5 4% to 62% Bob worse than r1 r1 100% 5 57% to 100% Ann" in words(page)
    front = root.get("/?order=uses")
    assert listed(front)[0] == "review" and "r2 20% of 5 uses worse since r2" in words(front)
    assert "20% of 5 uses All revisions 60% of 10 uses" in words(root.get("/skills/review"))
    got = root.server.call(library.token["root"], "get_skill", name="review")
    assert (got["uses"], got["this_revision"]["uses"]) == (10, 5)


def test_hostile_text_stays_text(visit):
    root = visit("root")
    odd = links(root.get("/skills/hostile/files"))
    tabs = [f"/skills/hostile{tab}" for tab in ("", "/history", "/changes")]
    files = [link for link in odd if "/files/" in link]
    assert len(files) == len(HOSTILE)
    for path in (*tabs, *files, "/?folder=team", "/?q=%22><script>&tag=%22><script>"):
        page = root.get(path)
        assert page.text.count("<script") == 1 and "&lt;script&gt;" in page.text, path
        assert 'href="javascript' not in page.text and ' style="' not in page.text
        assert 'src="http' not in page.text and "\u202e" not in page.text
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; ")
    for name in ("a.html", "a.svg"):
        raw = root.get(f"/skills/hostile/raw/{name}")
        assert SCRIPT in raw.text and raw.headers["Content-Type"] == "application/octet-stream"
        assert raw.headers["Content-Disposition"].startswith("attachment;")
        assert raw.headers["Content-Security-Policy"].endswith("sandbox")


def test_the_index_holds_on_another_replica(library, visit, anyone):
    entries = {
        one["name"]: one for one in visit("reader").get(WELL_KNOWN + "index.json").json["skills"]
    }
    assert {"hostile", "review", "tool", "twin"} <= set(entries) and "f00" not in entries
    assert len(entries["hostile"]["description"]) == 1024
    for name in ("hostile", "review", "tool"):
        data = anyone.get(WELL_KNOWN + entries[name]["url"]).body
        assert entries[name]["digest"] == f"sha256:{hashlib.sha256(data).hexdigest()}"
    assert unzipped(data)["run.sh"] == (TOOL["run.sh"].encode(), 0o755)
    assert b"Second." in anyone.get(WELL_KNOWN + entries["review"]["url"]).body
    anyone.get(f"{WELL_KNOWN}review/{library.yanked}.zip", 404)
    everything = {one["name"] for one in anyone.get(WELL_KNOWN + "index.json").json["skills"]}
    assert "f00" in everything and not everything & {"twin", "café", "gone"}
    for name in ("tool", "review"):
        assert anyone.get(f"/skills/{name}{WELL_KNOWN}index.json").json["skills"] == [entries[name]]


def test_no_address_stands_in_for_a_token(library, visit, anyone):
    """A file in format 1 holds the hash of a key that `/link/KEY` used to accept."""
    stranger, before = visit(), library.tokens.read_text()
    _, secret = tokens.create(library.tokens, "reader@example.com")
    key = hashlib.sha256(f"link {secret}".encode()).hexdigest()[:40]
    link = {"link_sha256": hashlib.sha256(key.encode()).hexdigest()}
    entries = [entry | link for entry in json.loads(library.tokens.read_text())["tokens"]]
    library.tokens.write_text(json.dumps({"format": 1, "tokens": entries}))
    try:
        index = WELL_KNOWN + "index.json"
        archive = stranger.server.request(index, token=secret).json["skills"][0]["url"]
        for path in (index, f"/skills/tool{index}", WELL_KNOWN + archive):
            stranger.get(f"/link/{key}{path}", 404)
            stranger.get(path, 401)
            Visitor(stranger.server, key).get(path, 401)
        page = Visitor(stranger.server, secret).get("/skills/tool").text
        assert "npx" not in page and key not in page and secret not in page
    finally:
        library.tokens.write_text(before)
    assert f"npx skills add {anyone.server.url}/skills/tool" in words(anyone.get("/skills/tool"))


def test_no_link_leads_a_reader_to_a_hidden_skill(tmp_path):
    with GitServer(tmp_path / "host", users={"server": "secret"}) as host:
        company = Company(tmp_path.resolve(), host)
        flags = ("--tokens", company.tokens, "--read-only")
        with Server(company.replica("one"), *flags, interval=5) as server:
            assert CANARY in Visitor(server, company.token["root"]).get("/").text
            reader = Visitor(server, company.token["reader"])
            seen, waiting = set(), {"/", "/?q=common", WELL_KNOWN + "index.json"}
            while waiting:
                seen.add(path := waiting.pop())
                answer = reader.get(path)
                assert CANARY.encode() not in answer.body, path
                if "html" in answer.headers["Content-Type"]:
                    waiting |= set(links(answer)) - seen
            index = reader.get(WELL_KNOWN + "index.json").json["skills"]
            assert [one["name"] for one in index] == ["freed", "needy", "plain", "stayed", "twin"]
            assert all(CANARY.encode() not in reader.get(WELL_KNOWN + e["url"]).body for e in index)
            for tab in ("", "/files", "/raw/SKILL.md", "/download", "/history", "/outcomes"):
                hidden, absent = (words(reader.get(f"/skills/{n}{tab}", 404)) for n in NOT_SHOWN)
                assert hidden == absent.replace(*NOT_SHOWN[::-1])
            assert "/skills/freed/changes?rev=r2&patch=1" in seen and "/publish" not in seen
            assert "read-only" in words(reader.get("/publish", 403))
