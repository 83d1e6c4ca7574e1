"""The catalogue in real Chromium, and the npm `skills` installer against its index.

Needs Chromium on PATH, `pip install playwright` and `npm install --prefix tests/outside`.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import eventually, read, skill_md, write
from tests.outside.catalogue.pages import heading, press
from tests.server.web.chromium import DESKTOP, PHONE
from tests.server.web.client import Visitor, links, words, zipped
from tests.server.web.library import HOSTILE, PICTURE, SCRIPT, TOOL
from tests.serving import Server

SKILLS = Path(__file__).parents[1] / "node_modules/.bin/skills"
# Even with its telemetry off, `skills` asks GitHub whether the source is a repository there.
LOOPBACK_ONLY = """
const real = fetch;
globalThis.fetch = async (url, options) => {
  if (new URL(url).hostname !== "127.0.0.1") throw new Error("no network");
  return real(url, options);
};
"""


@pytest.fixture(scope="module")
def servers(site):
    """Two replicas that need tokens, and an open server."""
    with site.serve("replica") as replica, Server(site.machine("open"), interval=1) as anyones:
        yield {"closed": site.server, "replica": replica, "open": anyones}


def tab_to(page, text):
    """Move the focus to `text` with the Tab key alone. Every stop must be visible."""
    page.wait_for_load_state()
    for _ in range(80):
        page.keyboard.press("Tab")
        label, outline = page.evaluate(
            """() => {
              const it = document.activeElement;
              return [(it.labels?.[0] ?? it).innerText, getComputedStyle(it).outlineStyle];
            }"""
        )
        assert outline != "none", label
        if label.strip() == text:
            return
    pytest.fail(f"Tab never reached {text}")


def follow(page, text):
    tab_to(page, text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_from_signing_in_to_signing_out_with_the_keyboard_alone(site, visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    keys = page.keyboard
    page.goto("/?folder=team")
    for token in ("wrong", site.token["root"]):
        expect(page.get_by_label("Your token")).to_be_focused()
        keys.type(token)
        with page.expect_navigation():
            keys.press("Enter")
    heading(page).to_contain_text("team")
    assert page.evaluate("document.cookie") == ""

    keys.press("/")
    keys.type("deploying")
    with page.expect_navigation():
        keys.press("Enter")
    expect(page.locator(".rows h2")).to_have_text(["tool"])
    keys.press("/")
    keys.press("ArrowDown")
    with page.expect_navigation():
        keys.press("Enter")
    heading(page).to_have_text("tool")

    tab_to(page, "Skip to content")
    keys.press("Enter")
    expect(page.locator("main")).to_be_focused()
    tab_to(page, "Download zip (r1)")
    with page.expect_download() as download:
        keys.press("Enter")
    assert download.value.suggested_filename == "tool-r1.zip"
    tab_to(page, "Copy")
    keys.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").endswith(f"add team {site.server.url}")

    page.reload()
    for text in ("review", "History", "Say second"):
        follow(page, text)
    expect(page.locator("tr.added")).to_contain_text("Second.")
    page.reload()
    follow(page, "Sign out")
    heading(page).to_have_text("Sign in")


def test_uploading_a_folder_and_then_a_zip(site, visit, tmp_path):
    files = {"SKILL.md": skill_md("sent", "![Logo](assets/é.png)"), "assets/é.png": PICTURE}
    page = visit("ann")
    page.goto("/publish")
    page.get_by_label("Or a folder").set_input_files(write(tmp_path / "sent", files))
    page.get_by_label("What changed").fill("Add it")
    press(page, "Preview")
    expect(page.get_by_alt_text("assets/é.png, after")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="Publish").dblclick()
    heading(page).to_have_text("Published sent r1")
    page.get_by_role("link", name="See the skill").click()
    expect(page.get_by_alt_text("Logo")).not_to_have_js_property("naturalWidth", 0)

    page.get_by_role("link", name="Upload a revision").click()
    files["SKILL.md"] += "More.\n"
    (tmp_path / "sent.zip").write_bytes(zipped({f"sent/{p}": data for p, data in files.items()}))
    page.get_by_label("A SKILL.md or a zip").set_input_files(tmp_path / "sent.zip")
    press(page, "Preview")
    expect(page.locator("tr.added")).to_have_text([re.compile("More.")])
    press(page, "Publish")
    heading(page).to_have_text("Published sent r2")
    assert site.git("log", "-2", "--format=%ae").split() == ["ann@example.com"] * 2
    site.root.run("install", "sent", "--from", site.bare)
    assert read(site.root.installed("sent")) == read(write(tmp_path / "wanted", files))


@pytest.mark.parametrize("scripts", [True, False])
def test_a_reader_proposes_and_an_owner_accepts(site, visit, tmp_path, scripts):
    name = f"idea-{scripts}".lower()
    reader, owner = (visit(who, PHONE, java_script_enabled=scripts) for who in ("reader", "root"))
    reader.goto("/publish")
    write(tmp_path, {"SKILL.md": skill_md(name, SCRIPT)})
    reader.get_by_label("A SKILL.md or a zip").set_input_files(tmp_path / "SKILL.md")
    reader.get_by_label("What changed").fill(f"Try {name}")
    press(reader, "Preview", "Send for review")
    heading(reader).to_have_text(f"{name} is sent for review")

    owner.goto("/proposals")
    owner.get_by_role("link", name=f"Try {name}").click()
    expect(owner.locator("tr.added").last).to_contain_text(SCRIPT)
    owner.get_by_role("button", name="Accept").click()
    expect(owner.get_by_role("status")).to_have_text("The proposal is accepted.")
    reader.goto(f"/skills/{name}")
    expect(reader.locator(".facts")).to_contain_text("r1 by Reader")


def test_markup_in_a_skill_stays_text(visit):
    page = visit("root")
    page.goto("/skills/hostile/files")
    files = page.locator("a.path").evaluate_all("links => links.map(link => link.href)")
    assert len(files) == len(HOSTILE)
    tabs = [f"/skills/hostile{tab}" for tab in ("", "/history", "/changes", "/blame/SKILL.md")]
    for path in (*tabs, *files, "/?folder=team", f"/?q={SCRIPT}"):
        page.goto(path)
        assert SCRIPT in page.inner_text("main") and page.title() != "ran", path
        assert page.locator("main :is(script, img, [href^=javascript])").count() == 0, path
    for name in ("a.html", "a.svg"):
        page.goto(f"/skills/hostile/files/{name}")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.path().read_text() == HOSTILE[name]


def test_the_policy_would_stop_a_script_that_got_through(servers, browser):
    with browser.new_page() as page:
        page.goto(servers["open"].url)
        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate(
                """() => {
                  const script = document.createElement("script");
                  script.text = "document.title = 'ran'";
                  document.body.append(script);
                }"""
            )
        assert page.title() != "ran"


@pytest.mark.parametrize("width", [320, PHONE["width"], 840, DESKTOP["width"]])
def test_no_page_scrolls_sideways(site, servers, visit, width):
    server, long = servers["closed"], "W" * 200
    server.call(site.token["root"], "record_outcome", name="hostile", success=True)
    files = {"SKILL.md": skill_md("w" * 64, long)}
    sent = Visitor(server, site.token["reader"]).submit(
        "/publish", files=files, folder="team", message=long
    )
    proposal = next(link for link in links(sent) if link.startswith("/proposals/"))
    tabs = ("", "/files", "/files/SKILL.md?source=1", "/history", "/changes", "/outcomes")
    tabs += ("/blame/SKILL.md", "/edit/SKILL.md")
    paths = [f"/skills/{name}{tab}" for name in ("hostile", "review") for tab in tabs]
    paths += ["/", "/?folder=team", f"/?q={long}&tag={long}", "/skills/tool", "/skills/twin"]
    paths += ["/skills/gone", "/skills/tool/files/run.sh"]
    paths += ["/publish", "/proposals", proposal, f"/skills/{long}"]
    for page, wanted in ((visit("root"), paths), (visit(), ["/"])):
        page.set_viewport_size({"width": width, "height": 700})
        for path in wanted:
            page.goto(path)
            page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_a_phone_reaches_the_folders(visit):
    page = visit("root", PHONE, has_touch=True, is_mobile=True, java_script_enabled=False)
    page.goto("/")
    expect(page.get_by_role("navigation", name="Filters")).to_be_hidden()
    page.get_by_role("button", name="Folders").tap()
    page.get_by_title("team/ops").tap()
    expect(page.locator(".rows h2")).to_have_text(["tool"])


def test_forms_from_one_replica_work_at_the_other(site, servers):
    first, second = Visitor(servers["closed"]), Visitor(servers["replica"])
    second.cookies = first.cookies
    second.post("/sign-in", 303, **first.hidden("/"), token=site.token["ann"])
    files = {"SKILL.md": skill_md("across")}
    second.post("/publish", files=files, folder="team", **first.hidden("/publish"))
    eventually(lambda: "r1 by Ann" in words(first.get("/skills/across", None)))


def skills_add(home, url, *args):
    """Return whether it succeeded, and the bytes that it installed."""
    assert SKILLS.exists(), "skills is missing: run `npm install --prefix tests/outside`"
    write(home, {"fence.cjs": LOOPBACK_ONLY, "project/README": ""})
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CI": "1"}
    env |= {"DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1"}
    command = ["node", "--require", home / "fence.cjs", SKILLS, "add", url, *args]
    ran = subprocess.run(
        [*command, "-a", "claude-code", "-y"],
        cwd=home / "project",
        env=env,
        stdin=subprocess.DEVNULL,
        timeout=120,
    )
    installed = sorted((home / "project/.claude/skills").glob("*"))
    return ran.returncode == 0, {folder.name: contents(folder) for folder in installed}


def contents(folder):
    """Return each file's bytes alone, since `skills` drops executable bits."""
    return {path: data for path, (data, _) in read(folder).items()}


def offered(visitor, name):
    return re.search(r"npx skills add (\S+?)Copy", words(visitor.get(f"/skills/{name}")))[1]


def test_skills_add_from_an_open_server(servers, tmp_path):
    server, tool = servers["open"], contents(write(tmp_path / "tool", TOOL))
    assert skills_add(tmp_path / "one", offered(Visitor(server), "tool")) == (True, {"tool": tool})
    succeeded, every = skills_add(tmp_path / "all", server.url, "--skill", "*")
    assert succeeded and every["tool"] == tool
    assert every["review"] == {"SKILL.md": skill_md("review", "Second.").encode()}
    assert every["hostile"] == contents(write(tmp_path / "hostile", HOSTILE))
    for name in (f"f{n:02}" for n in range(31)):
        assert every[name] == {"SKILL.md": skill_md(name).encode()}


def test_skills_add_gets_nothing_from_a_server_with_tokens(servers, tmp_path):
    assert skills_add(tmp_path, servers["closed"].url, "--skill", "*") == (False, {})
