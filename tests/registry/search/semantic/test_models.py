"""Getting the model, with the real commands and a hub on loopback."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import skillsync
from skillsync.embedding import models
from skillsync.registry.search.searcher import Query
from skillsync.support import events
from skillsync.workspace.browse import browse, searching
from tests.harness import eventually, write
from tests.servers import ServingInThread
from tests.serving import Server

SQL = "my SQL takes forever"
NETWORK = models.NETWORKS[0]


class Hub(ServingInThread):
    """Serves one folder as any model. While `is_open` is clear, it keeps every request waiting."""

    def __init__(self, folder):
        self.heard, self.is_open = [], threading.Event()
        self.is_open.set()
        files = self.files = {path: folder / path for path in (models.TOKENIZER, NETWORK)}
        about = {"id": "a/b", "sha": "1" * 40, "siblings": [{"rfilename": one} for one in files]}
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                hub.heard.append(f"{self.command} {self.path} {self.headers}")
                hub.is_open.wait()
                file = files.get(self.path.partition(about["sha"] + "/")[2])
                body = file.read_bytes() if file else json.dumps(about).encode()
                self.send_response(200)
                self.send_header("Content-Length", len(body))
                self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
                self.send_header("X-Repo-Commit", about["sha"])
                self.end_headers()
                return body

            def do_GET(self):
                self.wfile.write(self.do_HEAD())

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"


@pytest.fixture
def hub(ann, office, model):
    with Hub(model) as running:
        del ann.env["SKILLSYNC_SEARCH_MODEL"]
        ann.env["HF_ENDPOINT"] = running.url
        yield running
        running.is_open.set()


def test_the_first_search_downloads_and_a_damaged_model_is_fetched_again(ann, hub):
    ann.publish("other")
    offline = ann.run("search", "queries", "--offline")
    assert "not been downloaded" in offline.err and "slow-queries" in offline.out and not hub.heard

    first = ann.run("search", SQL, "--json")
    assert first.json[0]["name"] == "slow-queries"
    assert first.err.startswith(f"Downloading {models.DEFAULT}") and first.err.count("\n") == 1
    assert models.DEFAULT_COMMIT in hub.heard[0]
    assert not [one for one in hub.heard if "forever" in one or "queries" in one]
    assert not list(ann.home.rglob(".onnxruntime"))  # where its telemetry keeps a device's id
    hub.heard.clear()
    assert ann.run("search", SQL, "--json").err == "" and not hub.heard

    (network,) = ann.cache.glob(f"models/*/{NETWORK}")
    with network.open("r+b") as file:
        file.seek(9_000_000)
        file.write(b"flipped")
    again = ann.run("search", SQL, "--json")
    assert "is damaged" in again.err and again.json == first.json and hub.heard


def test_with_no_hub_search_says_why_and_goes_by_words(ann, hub):
    hub.close()
    ran = ann.run("search", "queries")
    assert "slow-queries" in ran.out and "cannot be downloaded" in ran.err
    assert "Retrying" not in ran.err and "search_model" in ran.err


def test_a_download_that_arrives_damaged_is_not_kept(ann, hub):
    hub.files[NETWORK] = write(ann.home, {"page": "<html>Blocked</html>"}) / "page"
    assert "other files arrived" in ann.run("search", "queries").err
    other = {"SKILLSYNC_SEARCH_MODEL": "acme/model"}
    assert "cannot be read" in ann.run("search", "queries", env=other).err
    assert not list(ann.cache.glob("models/*/checksum"))
    hub.heard.clear()
    paused = ann.run("search", "queries", env=other)
    assert "tried again in 15 minutes" in paused.err and "slow-queries" in paused.out
    assert not hub.heard


def test_a_server_answers_by_words_until_it_has_the_model(ann, hub):
    def first(text):
        return [one["name"] for one in server.call(None, "search_skills", query=text)["skills"]][:1]

    hub.is_open.clear()
    with Server(ann) as server:
        assert (first("queries"), first(SQL)) == (["slow-queries"], [])
        assert "by words alone" in server.request("/?q=queries").text
        hub.is_open.set()
        eventually(lambda: first(SQL) == ["slow-queries"])
        assert "slow-queries" in server.request("/?q=" + SQL.replace(" ", "+")).text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({NETWORK: None}, "the folder needs"),
        ({NETWORK: "version https://git-lfs.github.com/spec/v1\n"}, "cannot be read"),
        ({models.TOKENIZER: b"\xff{"}, "cannot be read"),
    ],
)
def test_a_damaged_folder_is_named_and_left_alone(ann, office, model, as_ann, changes, cause):
    folder = write(shutil.copytree(model, ann.home / "model"), changes)
    with pytest.MonkeyPatch.context() as patch, events.listening(heard := events.Collector()):
        patch.setenv("SKILLSYNC_SEARCH_MODEL", "~/model")
        hits = searching.search(browse.Scope(), Query("queries"))
    assert [hit.revision.name for hit in hits] == ["slow-queries"]
    assert str(folder) in heard.warnings[0] and cause in heard.warnings[0]
    assert (folder / models.TOKENIZER).exists()


def test_the_users_config_comes_before_the_systems(ann, office, model, as_ann, monkeypatch):
    monkeypatch.delenv("SKILLSYNC_SEARCH_MODEL")
    write(ann.home / "system", {"config.toml": 'search_model = "./model"', "model": model})
    assert skillsync.search(SQL)[0].name == "slow-queries"
    config = ann.config / "config.toml"
    rest = config.read_text()
    config.write_text(f'search_model = "none"\n{rest}')
    assert skillsync.search(SQL) == []
    config.write_text(f'search_model = "minilm"\n{rest}')
    with events.listening(heard := events.Collector()):
        assert searching.search(browse.Scope(), Query("queries"))
    assert "does not name a model" in heard.warnings[0]
    config.write_text(f'{rest}search_model = "none"\n')
    assert "belongs at the top of the file" in ann.run("search", "queries", code=1).err


def python(machine, code):
    options = {"env": machine.env, "cwd": machine.project, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", code], **options)
    assert done.returncode == 0, done.stderr
    return done


def test_installing_and_the_daemon_load_none_of_it(ann, office):
    done = python(
        ann,
        "import pkgutil, sys, importlib, skillsync.daemon as daemon\n"
        "from skillsync.cli.main import run\n"
        "assert run(['install', 'minutes']) == run(['sync']) == 0\n"
        "for one in pkgutil.iter_modules(daemon.__path__, 'skillsync.daemon.'):\n"
        "    importlib.import_module(one.name)\n"
        "print(*sys.modules)",
    )
    loaded = set(done.stdout.split())
    assert "skillsync.workspace.disk.plan" in loaded
    assert not loaded & {"skillsync.embedding", "numpy", "onnxruntime", "huggingface_hub"}


def test_without_the_extra_search_is_silent_about_it(ann, office):
    del ann.env["SKILLSYNC_SEARCH_MODEL"]
    done = python(
        ann,
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'onnxruntime', 'tokenizers']))\n"
        "from skillsync.cli.main import run\n"
        "sys.exit(run(['search', 'queries']))",
    )
    assert "slow-queries" in done.stdout and not done.stderr
