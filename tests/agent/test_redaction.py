"""What is taken out of a conversation before the learning model sees it."""

import pytest

from skillsync.agent.redaction import redact

LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café AKIA" + "QZ7MW3KD5RT2NB6V, ghp_" + "x" * 36 + ".", "Café #, #."),
        (
            "My password is swordfish and DB_PASSWORD='$ecret!'",
            "My password is # and DB_PASSWORD='#'",
        ),
        ('{"api_key": "abcdefgh"} SECRET_KEY=abcdefgh', '{"api_key": "#"} SECRET_KEY=#'),
        ("Authorization: Basic YW5uOmh1bnRlcjI=", "Authorization: Basic #"),
        ("Use postgres://ann:otter@db/orders", "Use postgres#db/orders"),
        ("Send eyJhbGciOiJIUzI1.eyJzdWIiOiIx.signature now", "Send # now"),
        (f"Mine:\n{BEGIN}\n{LINE * 3}c2hvcnQ=\n{END}\nWhy?", "Mine:\n#\nWhy?"),
        (f"{LINE[40:]}c2hvcnQ=\n{END}\nWhy?", "#\nWhy?"),
        ("Is my-own-key-two like my-own-key?", "Is # like #?"),
        ("Rotate the token weekly; x is none of it", "Rotate the token weekly; x is none of it"),
    ],
    ids=range(10),
)
def test_credentials_go_and_the_rest_stays(text, expected):
    keys = ("my-own-key", "my-own-key-two", "x", "none", "")
    assert redact(text, keys) == expected.replace("#", "[redacted]")
