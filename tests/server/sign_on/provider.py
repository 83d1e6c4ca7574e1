"""The identity provider of `provider_app.py`, in a process of its own on loopback."""

import json
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from tests.harness import ROOT
from tests.serving import send


class Provider:
    """It starts at once, and `with` waits until it listens."""

    def __init__(self, redirect_uri):
        self.client = ("skillsync", "the-clients-secret")
        command = [sys.executable, "-m", "tests.server.sign_on.provider_app"]
        self.process = subprocess.Popen(
            [*command, *self.client, redirect_uri], cwd=ROOT, stdout=subprocess.PIPE
        )

    def __enter__(self):
        self.port = int(self.process.stdout.readline())
        self.issuer = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def authorize(self, url, claims):
        """Sign in at `url` as a person with these claims, and return the way back."""
        form = urlencode({"claims": json.dumps(claims)})
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        assert url.startswith(f"{self.issuer}/")
        answer = send(self.port, "POST", url.removeprefix(self.issuer), form, kind)
        assert answer.status in (302, 303), answer.text
        back = urlsplit(answer.headers["Location"])
        return f"{back.path}?{back.query}"

    @contextmanager
    def faulty(self, **faults):
        """Misbehave for a while.

        `metadata`, `tokens`, `id_token` and `userinfo` replace keys there, and None removes one.
        `signature` is "forged" or "none". `down` answers every request with 503.
        """
        self._set_faults(faults)
        try:
            yield
        finally:
            self._set_faults({})

    def _set_faults(self, faults):
        kind = {"Content-Type": "application/json"}
        assert send(self.port, "PUT", "/faults", json.dumps(faults), kind).status == 200
