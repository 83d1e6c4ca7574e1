"""A real OpenSSH server on loopback."""

import getpass
import os
import shutil
import socket
import subprocess

import pytest

from tests.harness import write


@pytest.fixture
def port(ann):
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert sshd, "install OpenSSH's server"
    for key in ("host", "key", "stranger"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", ann.home / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        number = probe.getsockname()[1]
    settings = (
        f"ListenAddress 127.0.0.1:{number}\nHostKey {ann.home}/host\nPidFile none\n"
        f"AuthorizedKeysFile {ann.home}/key.pub\nStrictModes no\n"
    )
    write(ann.home, {"sshd_config": settings})
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # as root, sshd needs it and its service makes it
    command = [sshd, "-D", "-e", "-f", ann.home / "sshd_config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "listening" in server.stderr.readline()
            yield number
        finally:
            server.terminate()


def test_publishing_over_ssh_with_the_users_own_ssh_config(ann, team, port):
    def use(key):
        settings = (
            f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
            f"IdentityFile {ann.home / key}\nIdentitiesOnly yes\nHostKeyAlias forge\n"
            f"UserKnownHostsFile {ann.home}/known_hosts\n"
        )
        write(ann.home, {"ssh_config": settings})

    url = f"forge:{team}"
    ann.git("config", "--global", "core.sshCommand", f"ssh -F {ann.home}/ssh_config")
    use("stranger")
    assert "host key" in ann.run("list", "--from", url, code=1).err
    write(ann.home, {"known_hosts": f"forge {(ann.home / 'host.pub').read_text()}"})
    assert "needs credentials" in ann.run("list", "--from", url, code=1).err
    use("key")
    ann.publish("a", "One", None, None, "--to", url)
    ann.run("install", "a", "--from", url)
    assert ann.locked()["a"]["revision"] == 1
