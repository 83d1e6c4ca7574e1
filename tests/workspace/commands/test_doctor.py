import shutil

from tests.harness import snapshot, write


def failures(machine, code):
    return {check["name"] for check in machine.json("doctor", code=code) if check["status"] != "ok"}


def test_doctor_names_each_fault_and_changes_nothing(ann, team):
    ann.publish("a")
    ann.run("install", "a")
    before = snapshot(ann.home)
    assert failures(ann, 0) == set()
    assert snapshot(ann.home) == before

    ann.git("config", "--global", "--unset", "user.email")
    ann.git("config", "--global", "commit.gpgsign", "true")
    ann.git("config", "--global", "gpg.program", "false")
    shutil.rmtree(team)
    shutil.rmtree(ann.project / ".agents")
    write(ann.project, {".agents": "a file"})
    assert failures(ann, 1) == {"identity", "signing", "registry team", "target agents", "skills"}
