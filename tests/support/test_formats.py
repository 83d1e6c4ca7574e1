import threading

import pytest

from skillsync.support import formats
from skillsync.support.errors import Error


def test_a_file_that_is_removed_while_it_is_read_is_whole_or_absent(tmp_path):
    path, draft, done = tmp_path / "status.json", tmp_path / "draft", threading.Event()

    def come_and_go():
        while not done.is_set():
            draft.write_text("whole")
            draft.replace(path)
            path.unlink()

    writer = threading.Thread(target=come_and_go)
    writer.start()
    try:
        answers = {formats.read_text(path, "A hint.") for _ in range(20_000)}
    finally:
        done.set()
        writer.join()
    assert answers <= {"whole", None}


@pytest.mark.parametrize(
    ("target", "cause"),
    [("nowhere", "not there"), ("status.json", "not there"), (".", "not a regular")],
)
def test_a_link_to_no_file_is_not_taken_for_an_absent_file(tmp_path, target, cause):
    (tmp_path / "status.json").symlink_to(target)
    with pytest.raises(Error, match=cause):
        formats.read_text(tmp_path / "status.json", "A hint.")
