"""The installed Chromium, through Playwright, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1200, "height": 800}
PHONE = {"width": 360, "height": 740}
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = os.environ.get("CHROMIUM") or next(found, None)
    assert path, "Chromium is missing: put it on PATH, or its path in CHROMIUM"
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0  # it cannot start as root with one
        yield playwright.chromium.launch(
            executable_path=path, args=_FLAGS, chromium_sandbox=sandbox
        )
