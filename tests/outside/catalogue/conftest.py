import re

import pytest

from tests.server.web.chromium import DESKTOP, chromium
from tests.server.web.site import served_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with served_site(tmp_path_factory.mktemp("site").resolve()) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(site, browser):
    """Pages that must raise no error, break no policy and ask no other server for anything."""
    complaints, contexts = [], []

    def on_console(message):
        # Chromium logs the status of a page that refuses, which is no fault of the page.
        refusal = re.search("responded with a status of (4|502)", message.text)
        if not refusal or re.search("/static/|/raw/|favicon|file=", message.location["url"]):
            complaints.append(message.text)

    def open_page(person=None, viewport=DESKTOP, url=site.server.url, **options):
        """`person` is a name, or a token."""
        contexts.append(context := browser.new_context(base_url=url, viewport=viewport, **options))
        if person:
            token = site.token.get(person, person)
            context.add_cookies([{"name": "skillsync_token", "value": token, "url": url}])
        context.on("console", on_console)
        context.on("weberror", lambda raised: complaints.append(raised.error))
        context.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        own = (url, "data:")
        context.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent.url))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
