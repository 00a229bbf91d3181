import random

import pytest

from rx.host.masking import MaskedStream, Masker
from rx.host.secrets import is_secret_variable, secret_values

BODY = "Zq7" * 16
# Put together here, so that no scanner takes this file for a leak.
TOKENS = [
    f"sk-proj-{BODY}",
    f"sk-ant-api03-{BODY}",
    f"ghp_{BODY[:36]}",
    f"github_pat_{BODY}",
    f"glpat-{BODY[:20]}",
    "AKIA" + "Z7" * 8,
    f"AIza{BODY[:35]}",
    f"xoxb-1-{BODY}",
    f"hf_{BODY[:34]}",
    f"npm_{BODY[:36]}",
    f"sk_live_{BODY}",
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]
KEY = "-----BEGIN {0} KEY-----\n{1}\n{1}x\n-----END {0} KEY-----\n".format("RSA PRIVATE", BODY)
PASSWORD = "hunter 2 & co!"
MASKER = Masker(secret_values({"DB_PASSWORD": PASSWORD, "OTHER_TOKEN": "co!-and-more"}))


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["{}", 'key="{}";', r"a\n{}\n", "k%3D{}&", "\x1b[1m{}\x1b[0m"])
def test_a_token_is_masked_and_can_be_put_back(token, around):
    text = around.format(token)
    masked = MASKER.mask(text)
    assert masked == around.format(*MASKER.masks_in(masked))
    assert MASKER.restore(masked, text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        "task-runner-configuration-for-2024-builds risk-assessment0123456789abcdef",
        "sk-learn-compatible-estimator-v2",
        "hf_hub_download_with_a_very_long_function_name npm_config_user_agent_string",
        "commit 3f2a9c0d4e5b6a7f8091a2b3c4d5e6f708192a3b",
        "-----BEGIN CERTIFICATE-----\n" + BODY + "\n-----END CERTIFICATE-----",
        "größer 🙂 [secret:SOME_NAME]",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert (MASKER.mask(text), MASKER.masks_in(text)) == (text, [])


def test_a_private_key_is_masked_line_by_line_even_when_cut_short():
    assert MASKER.mask(KEY).count("\n") == KEY.count("\n")
    assert MASKER.restore(MASKER.mask(KEY), KEY) == (KEY, [])
    for text in (KEY, KEY[:90], KEY.replace("\n", "\\n")):
        assert "Zq7" not in MASKER.mask(text)


def test_secrets_that_overlap_leave_nothing_showing():
    masked = MASKER.mask(f"<{PASSWORD}-and-more>")
    assert masked == f"<{MASKER.masks_in(masked)[0]}>"


def test_a_mask_whose_secret_is_elsewhere_is_not_restored():
    assert MASKER.restore("x=[secret:DB_PASSWORD]", "nothing")[1] == ["[secret:DB_PASSWORD]"]


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("GITHUB_TOKEN", "x", True),
        ("AWS_SECRET_ACCESS_KEY", "/no/such/path", True),
        ("PGPASSWORD", "postgres", True),
        ("npm_config__authToken", "abc", True),
        ("MYSQL_PWD", "abc", True),
        ("DATABASE_URL", "postgres://me:s3cret-pw@db/x", True),
        ("HARMLESS_NAME", TOKENS[2], True),
        ("HTTPS_PROXY", "http://me:s3cret-pw@proxy", False),
        ("PWD", "/gone", False),
        ("TOKEN_FILE", "/", False),
        ("GIT_CONFIG_KEY_0", "user.name", False),
        ("GIT_AUTHOR_NAME", "Someone", False),
        ("MAX_TOKENS", "100000000", False),
        ("TOKENIZERS_PARALLELISM", "maybe", False),
        ("USE_AUTH", "true", False),
        ("SSL_KEY_FILE", "/no/such/key.pem", False),
        ("OAUTH_TOKEN_URL", "https://login.example.com/token", False),
        ("OAUTH_TOKEN_URL", "https://login.example.com/token?key=1", True),
        ("SLACK_WEBHOOK_URL", "https://hooks.example.com/T1/B2/c3", True),
    ],
)
def test_which_variables_are_secret(name, value, secret):
    assert is_secret_variable(name, value) == secret


def test_which_values_are_masked():
    environment = {"A_KEY": "short1", "B_PASSWORD": "postgres", "HTTPS_PROXY": "x://u:s3cret-pw@h"}
    environment |= {"C_SECRET": "line-one-1\nline-two-2\n", "ODD": "named-by-rx"}
    assert set(secret_values(environment, ["ODD"])) == {
        b"s3cret-pw",
        b"line-one-1",
        b"line-two-2",
        b"named-by-rx",
    }


def test_no_way_of_cutting_a_stream_lets_a_secret_through():
    filler = ["\n", " ", "é", "ask", "sk", "-", "gh", "hunter", "-----BEGIN ", "\r", "=", "...."]
    for seed in range(600):
        chance = random.Random(seed)
        pieces = chance.choices(filler, k=8)
        pieces += [f" {s} " for s in chance.choices([*TOKENS, KEY], k=2)] + [PASSWORD]
        chance.shuffle(pieces)
        data, stream, masked = "".join(pieces).encode(), MaskedStream(MASKER), b""
        cuts = sorted(chance.choices(range(len(data)), k=chance.choice((1, 5, 200))))
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            masked += stream.feed(data[start:end])
        assert masked + stream.flush() == MASKER.mask_bytes(data), seed
        assert b"Zq7" not in masked, seed


def test_a_stream_holds_back_little_and_never_without_bound():
    stream = MaskedStream(MASKER)
    assert stream.feed(b"test_a.py ....") == b"test_a.py ...."
    for piece in (b"sk-" * 5000, b"-----BEGIN PRIVATE KEY-----" + b" " * 9000, b"eyJ" * 9000):
        passed = sum(len(stream.feed(piece)) for _ in range(20))
        assert passed > 17 * len(piece)
