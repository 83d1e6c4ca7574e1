"""From `{"test_a": [true, false]}` to `{"tests": {"test_a": "PF"}}`."""

import skillsync


def migrate(old):
    letters = {name: "".join("P" if ok else "F" for ok in runs) for name, runs in old.items()}
    return {"tests": letters}


if __name__ == "__main__":
    skillsync.entry(migrate)
