"""What a person does on a page, through Playwright."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def heading(page):
    return expect(page.get_by_role("heading", level=1))


def alert(page):
    return expect(page.get_by_role("alert"))


def press(page, *labels):
    """Press each button in turn, and wait for the page that it leads to."""
    for label in labels:
        with page.expect_navigation():
            page.get_by_role("button", name=label, exact=True).click()


def retype(page, old, new):
    box = page.get_by_label("Text", exact=True)
    assert old in box.input_value()
    box.fill(box.input_value().replace(old, new))


def choose(page, name, content):
    """Choose one file in the upload form."""
    data = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_label("A SKILL.md or a zip").set_input_files(file)
