"""Plans from recorded loads, with no browser."""

import json

from pageset.learn.plans import PlanLearner
from pageset.model.received import Received
from pageset.model.traffic import Load, Seen

SHOP = "https://shop.example"


def load(name, html, call, **headers):
    url, reply = f"{SHOP}/p/{name}", Received(SHOP + call, body=json.dumps({"of": name}).encode())
    document = Seen("page", "GET", url, {}, "", Received(url, body=html.encode()))
    return Load(url, document, [Seen("call", "GET", reply.url, headers, "", reply)], is_vetted=True)


def holds(load_of):
    learner = PlanLearner()
    *samples, further = (load_of(name, 7000 + n) for n, name in enumerate(["kettle", "lamp", "stool", "mug"]))
    lesson = learner.study(samples)
    assert lesson.plan, lesson.why
    checked = learner.check(learner.compile(lesson.plan), further)
    return not (checked.gap or checked.omissions)


def test_a_value_under_a_key_of_its_own_in_a_nuxt_payload_gives_a_plan():
    def nuxt(name, number):
        payload = [{"data": 1}, {f"page-{name}": 2}, {"product": 3}, {"id": 4}, number]
        script = f'<script type="application/json" id="__NUXT_DATA__">{json.dumps(payload)}</script>'
        return load(name, script, f"/api/offer?id={number}")

    assert holds(nuxt)


def test_a_token_that_the_page_copies_from_a_cookie_gives_a_plan():
    def guarded(name, number):
        token = f"a{number * 31}b7c{number}d9e"
        return load(
            name, "<h1>Kettle</h1>", f"/api/offer/{name}", cookie=f"XSRF={token}", **{"x-xsrf": token}
        )

    assert holds(guarded)
