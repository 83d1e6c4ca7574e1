import gc
import os
import resource
import socket
import sys

import pytest
from hypothesis import settings

from tests.harness import ON_MAC, Machine, Repo, keep_scratch_in_memory
from tests.launcher import never_wait_for_the_disk

# They take up to half a minute each, so at the end they would leave the other workers idle.
RUN_FIRST = ("tests/simulation/", "tests/workspace/disk/test_crashes.py")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100
)
settings.load_profile("seeded")


def pytest_configure():
    keep_scratch_in_memory()
    never_wait_for_the_disk()  # for the commands that run in this process
    if ON_MAC:
        socket.getfqdn = lambda name="": name  # `http.server` asks, which can take half a minute
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most), most))  # from 256


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector away from imported modules, which it would scan over and over."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    items.sort(key=_turn)


def _turn(item):
    """Put a folder's own tests after its subfolders', during which its servers would poll idly."""
    folders = item.path.parent.parts
    return not item.nodeid.startswith(RUN_FIRST), [*((0, name) for name in folders), (1, "")]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Let `-n auto` start one worker more than there are cores, since many tests wait."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return cores + 1


@pytest.fixture
def machine(tmp_path):
    return lambda person: Machine(tmp_path.resolve() / person, person)


@pytest.fixture
def ann(machine):
    return machine("ann")


@pytest.fixture
def bob(machine):
    return machine("bob")


@pytest.fixture
def team(tmp_path, ann, bob):
    """An empty bare registry, which is both Ann's and Bob's default."""
    path = tmp_path.resolve() / "team.git"
    ann.git("init", "-q", "--bare", path)
    for person in (ann, bob):
        person.config.mkdir()
        (person.config / "config.toml").write_text(
            f'default = "team"\ntrusted = ["{path}"]\n\n[registries]\nteam = "{path}"\n'
        )
    return path


@pytest.fixture
def repo(tmp_path, ann):
    """An empty repository with a work tree, which nobody has added as a registry."""
    return Repo(tmp_path.resolve() / "repo", ann)
