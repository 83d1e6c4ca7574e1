"""The catalogue as companies run it: behind TLS, with review for all, read-only, and in Firefox.

Needs `nginx`, `firefox` and `geckodriver` on PATH, and `pip install selenium`.
"""

import shlex
import shutil

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.harness import Machine, read, skill_md, write
from tests.outside.catalogue.pages import alert, heading, press, retype
from tests.outside.nginx import nginx
from tests.server.web.client import zipped
from tests.server.web.library import PICTURE


@pytest.fixture(scope="module")
def proxy(site):
    with nginx(site.folder / "nginx", [str(site.server.port)]) as started:
        yield started


def test_behind_a_tls_proxy(site, visit, proxy, tmp_path):
    url, certificate = proxy
    site.add("proxied")
    page, newcomer = visit(url=url, ignore_https_errors=True), Machine(tmp_path, "new")
    page.goto("/skills/proxied/edit/SKILL.md")
    page.get_by_label("Your token").fill(site.token["ann"])
    press(page, "Sign in")
    assert all(cookie["secure"] for cookie in page.context.cookies())
    retype(page, "One.", "Two.")
    press(page, "Preview", "Publish")
    page.get_by_role("link", name="See the skill").click()
    connect, install = map(shlex.split, page.locator(".command code").all_text_contents())
    assert connect[-1] == url
    newcomer.git("config", "--global", "http.sslCAInfo", certificate)
    newcomer.on_terminal(*connect[1:], secret=site.token["ann"])
    newcomer.run(*install[1:])
    assert newcomer.body("proxied") == "Two."


def test_with_review_even_an_owner_proposes(site, visit):
    policy = site.read("registry.toml")
    site.add("reviewed")
    site.commit({"registry.toml": b"review = true\n" + policy})
    try:
        root, ann = visit("root"), visit("ann")
        root.goto("/skills/reviewed/edit/SKILL.md")
        expect(root.get_by_role("link", name="Publish")).to_have_count(0)
        retype(root, "One.", "Two.")
        press(root, "Preview", "Send for review")
        assert site.read("team/reviewed/SKILL.md").endswith(b"One.\n")
        root.get_by_role("link", name="See the proposal").click()
        ann.goto(root.url)
        press(ann, "Accept")
        root.reload()
        expect(root.locator(".notice")).to_contain_text("It is published as reviewed r2")
    finally:
        site.commit({"registry.toml": policy})


def test_a_read_only_server_offers_no_change_and_keeps_what_it_refuses(site, visit):
    site.add("frozen")
    with site.serve("read-only", "--read-only") as server:
        page = visit("root", url=server.url)
        for path in ("/skills/frozen", "/skills/frozen/files/SKILL.md"):
            page.goto(path)
            expect(page.get_by_role("link", name="Blame")).to_be_visible()
            assert page.locator("[href*='/edit/'], [href^='/publish']").count() == 0
        page.goto("/skills/frozen/edit/SKILL.md")
        expect(page.locator("main")).to_contain_text("This server is read-only")

        # A load balancer can send a form from one replica to another.
        form = site.visit("root").get("/skills/frozen/edit/SKILL.md").text
        page.route(
            "**/edit/*", lambda route: route.fulfill(body=form, content_type="text/html"), times=1
        )
        page.reload()
        retype(page, "One.", "Two.")
        press(page, "Preview")
        alert(page).to_contain_text("read-only")
        assert "Two." in page.get_by_label("Text", exact=True).input_value()
        heading(page).to_contain_text("SKILL.md")


@pytest.fixture
def firefox(scripts):
    """Firefox, which sends whatever is not for loopback to a proxy that is not there."""
    program, driver = shutil.which("firefox"), shutil.which("geckodriver")
    assert program and driver, "put firefox and geckodriver on PATH"
    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program, True
    options.add_argument("-headless")
    settings = {"javascript.enabled": scripts, "network.proxy.type": 1}
    settings |= {"network.proxy.socks": "file:///nonexistent", "network.proxy.socks_port": 1}
    for name, value in settings.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(30)
        yield browser


@pytest.mark.parametrize("scripts", [True, False])
def test_firefox_uploads_edits_and_outlives_its_token(site, proxy, firefox, scripts, tmp_path):
    name, (secret, revoke) = f"fox-{scripts}".lower(), site.new_token("ann")

    def fill(selector, text):
        firefox.find_element(By.CSS_SELECTOR, selector).send_keys(text)

    def click(*labels):
        for label in labels:
            before = firefox.find_element(By.TAG_NAME, "main")
            firefox.find_element(
                By.XPATH, f"//main//*[self::a or self::button][.='{label}']"
            ).click()
            WebDriverWait(firefox, 30).until(
                lambda _, old=before: firefox.find_element(By.TAG_NAME, "main") != old
            )

    firefox.get(f"{proxy[0]}/publish")
    fill("[name=token]", secret)
    click("Sign in")
    files = {"SKILL.md": skill_md(name).replace("\n", "\r\n"), "assets/é.png": PICTURE}
    write(tmp_path, {"a.zip": zipped(files)})  # WebDriver cannot choose a folder
    fill("[accept]", str(tmp_path / "a.zip"))
    click("Preview")
    assert firefox.find_element(By.CSS_SELECTOR, ".sides img").get_property("naturalWidth")
    click("Publish", "See the skill")
    assert firefox.find_element(By.CSS_SELECTOR, "[data-copy]").is_displayed() == scripts
    click("Edit")
    fill("[name=text]", "More.\n")
    revoke()
    click("Preview")
    fill("[name=token]", site.token["ann"])
    click("Sign in", "Send it again", "Publish")
    assert firefox.find_element(By.TAG_NAME, "h1").text == f"Published {name} r2"
    site.read("registry.toml")
    wanted = write(tmp_path / "wanted", files | {"SKILL.md": files["SKILL.md"] + "More.\r\n"})
    assert read(site.work.path / "team" / name) == read(wanted)
