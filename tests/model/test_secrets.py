import json
import random
import string
from urllib.parse import quote

import pytest

from pageset.model.secrets import Secrets


def secrets_of(**named):
    secrets = Secrets()
    for name, value in named.items():
        secrets.add(name.replace("_", ".", 1), value)
    return secrets


NOTES = {
    "cookie_session_start": "1767225600",
    "cookie_city": "london",
    "cookie_cart_count": "3",
    "storage_lastViewed": "Red Mug 2000",
    "header_Authority": "shop.example:8443",
    "cookie_seen": "2026-01-01T10:00:00Z",
    "var_key": "kettle",
}


@pytest.mark.parametrize("seed", range(40))
def test_what_is_stored_is_valid_and_lacks_the_secrets_and_nothing_else(seed):
    chance = random.Random(seed)

    def token(letters, least, most):
        return "".join(chance.choices(letters, k=chance.randint(least, most)))

    given = {
        "header_X-Pin": str(chance.randint(10_000, 99_999)),
        "auth_password": "Q" + token(string.ascii_letters + '"\\/&<é ', 4, 9) + "Z",
        "cookie_sid": token(string.ascii_letters + string.digits + "+/=", 20, 40) + "7",
    }
    secrets, pin = secrets_of(**given, **NOTES), given["header_X-Pin"]
    own = [*NOTES.values(), 1767225600, int(pin + "0"), float(f"1.{pin}"), f"SKU{pin}", None, True]
    echoes = [*given.values(), int(pin), *(f"/a?b={quote(value, safe='')}&c" for value in given.values())]
    reply = {"own": chance.sample(own, len(own)), "echoes": [{"v": each} for each in echoes]}
    text = json.dumps(reply, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
    text = chance.choice([text, text.replace("/", r"\/"), text.replace("+", r"\u002B")])
    masked = secrets.mask_content(text.encode())
    stored = json.loads(masked)
    assert stored["own"] == reply["own"]
    assert all(
        each["v"].removeprefix("/a?b=").removesuffix("&c")[:8] == "~secret." for each in stored["echoes"]
    )
    assert not any(value in json.dumps(stored["echoes"], ensure_ascii=False) for value in given.values())
    assert json.loads(secrets.unmask(masked)) == reply
    assert secrets.mask_content(masked) == masked

    markup = f"<p>{' | '.join(NOTES.values())}</p><script>a = {json.dumps(reply)}</script>".encode()
    masked = secrets.mask_content(markup)
    assert json.loads(masked.partition(b"a = ")[2].removesuffix(b"</script>"))["own"] == reply["own"]
    assert masked.count(b"~secret.") == len(echoes)
    assert secrets.unmask(masked) == markup


def test_a_very_short_password_is_hidden_only_where_it_is_a_value():
    masked = secrets_of(auth_password="a").mask_data('<p>Buy a kettle</p><input value="a">')
    assert masked == '<p>Buy a kettle</p><input value="~secret.auth.password~">'


def test_a_password_that_is_a_word_stays_in_hosts_and_paths():
    text = "https://demo.shop.example/demo/demo-kettle?pw={} You sent {}."
    assert secrets_of(auth_password="demo").mask(text.format("demo", "demo")) == text.format(
        *["~secret.auth.password~"] * 2
    )
