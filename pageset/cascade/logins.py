"""Tells a login page that a site sent in place of what was asked for."""

import re

from pageset.model.received import Received

_LOGIN_URL = re.compile(
    r"[/._=-](?:log[-_]?(?:in|on)|sign[-_]?(?:in|on)|sso|authorize|authenticate|sessions?/new|passport\.)"
    r"(?:[/?#&;.]|$|(?<=\.))",
    re.IGNORECASE,
)
_LOGIN_WORDS = re.compile(
    r"\b(?:log ?(?:in|on)|sign[ -]?in|anmeld|connexion|iniciar sesi|accedi)|登录|登入|ログイン|로그인",
    re.IGNORECASE,
)
# Many ordinary pages carry a login form in a corner; a page that is little else is a login page.
_LITTLE_TEXT = 150


def is_login_page(asked_url: str, response: Received) -> bool:
    redirected = response.url != asked_url
    if response.parent and _LOGIN_URL.search((response.sent_on() or "").partition("?")[0]):
        return True
    if not redirected and b"password" not in response.body:
        return False
    if _LOGIN_URL.search(asked_url):
        return False
    if redirected and _LOGIN_URL.search(response.url.partition("?")[0]):
        return True
    if not response.text.lstrip().startswith("<") or not response.tree.css_first("input[type=password]"):
        return False
    headings = [node.text() for node in response.tree.css("title, h1")[:2]]
    if any(_LOGIN_WORDS.search(heading) for heading in headings):
        return True
    body = response.tree.body
    bare = redirected or not response.tree.css_first("h1")
    return bare and body is not None and len(body.text(strip=True)) < _LITTLE_TEXT
