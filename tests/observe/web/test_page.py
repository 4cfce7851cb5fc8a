import base64
import json

import numpy as np
import pytest

from streamart.model.journal import Example
from streamart.observe.web import history, search
from tests.observe.watched import get
from tests.worker.rig import Rig


@pytest.fixture
def shop(watched):
    watched.found("Disk <*> is full", "user <*> logged in", time=1000)
    watched.found("disk <*> was replaced", "Ünïcode 2 here", time=1500)
    watched.tally({0: 10, 1: 600}, time=9000)
    watched.wait(36)
    watched.tally({0: 60, 2: 30}, time=5000)
    watched.wait()
    watched.edit("name", 3, name="Zebra")
    watched.edit("name", 1, name="logins")
    return watched


@pytest.mark.parametrize(
    "sort, order, ids",
    [
        ("count", "descending", [1, 0, 2, 3]),
        ("count", "ascending", [3, 2, 0, 1]),
        ("id", "descending", [3, 2, 1, 0]),
        ("rate", "descending", [0, 2, 1, 3]),
        ("first_seen", "descending", [2, 3, 0, 1]),
        ("last_seen", "ascending", [3, 2, 0, 1]),
        ("name", "ascending", [1, 3, 0, 2]),
        ("name", "descending", [3, 1, 0, 2]),
    ],
)
def test_sorting(shop, sort, order, ids):
    assert shop.listed(sort=sort, order=order) == ids


@pytest.mark.parametrize(
    "words, ids",
    [
        ("DISK", [0, 2]),
        ("full disk", [0]),
        ("user <*> logged", [1]),
        ("zebra üNÏ", [3]),
        ("2", [2, 3]),
        ("#2", [2]),
        (".*", []),
        ("9" * 300, []),
        ("  ", [1, 0, 2, 3]),
    ],
)
def test_searching(shop, words, ids):
    assert shop.listed(search=words) == ids


def test_a_repeated_search_reads_only_new_examples(shop, monkeypatch):
    assert shop.listed(search="disk") == [0, 2]
    shop.edit("retire", 0, 3)
    shop.found("disk gone")
    shop.model.categories.sample(np.array([1]), [Example("user <*> logged in", "user DISK logged in")])
    assert shop.listed(search="disk") == [1, 2, 4]
    shop.edit("name", 1)
    monkeypatch.delattr(search, "_text")
    assert shop.listed(search="disk") == [1, 2, 4]


def test_filters_and_pages(shop):
    shop.edit("mute", 0)
    shop.edit("merge", 2, into=0)
    assert [shop.listed(only=state) for state in ("named", "muted", "pinned", "merged")] == [
        [1, 3],
        [0],
        [],
        [2],
    ]
    assert shop.listed(offset=1, limit=2) == [0, 2]
    past_the_end = shop.api("categories", offset=30, limit=3)
    assert (past_the_end["total"], past_the_end["offset"], len(past_the_end["rows"])) == (4, 3, 1)


def test_one_category(shop):
    shop.edit("merge", 0, into=2)
    found = shop.api("category", id=2)
    assert found["pattern"] == "disk <*> was replaced"
    assert (found["count"], found["first_seen"], found["last_seen"]) == (30, 1500, 5000)
    assert (found["merged_from"], found["rate"], found["trend"]) == ([0], 1, [0] * 6 + [5])
    template = np.unpackbits(np.frombuffer(base64.b64decode(found["template"]), np.uint8))
    assert np.flatnonzero(template).tolist() == [6, 7, 8]
    shop.edit("retire", 2)
    assert get(shop.url, "/api/category?id=2").status == 404


@pytest.mark.parametrize(
    "query", ["categories?limit=9999", "categories?sort=x", "category?id=-1", "category"]
)
def test_a_bad_query_is_named(watched, query):
    response = get(watched.url, f"/api/{query}")
    assert response.status == 400
    assert response.text.split(":")[0] in ("limit", "sort", "id")


def test_the_overview(watched):
    assert watched.api("overview")["model"]["newest"] == watched.listed() == []
    watched.found(*"abcde")
    watched.commit({0: 2000})
    watched.wait(1)
    overview = watched.api("overview")
    assert overview["charts"]["throughput"][-2:] == [0, 2000]
    assert [category["id"] for category in overview["model"]["newest"]] == [4, 3, 2, 1]
    assert "--vigilance" in overview["model"]["findings"][0]["advice"]


def test_history_is_bounded(watched, monkeypatch):
    watched.found(*"abcd")
    watched.wait(400)
    assert len(watched.api("overview")["charts"]["lag"]) == history.MAX_PULSES
    assert len(watched.api("category", id=0)["trend"]) == history.MAX_INTERVALS
    monkeypatch.setattr(history, "MAX_CELLS", 8)
    for _ in range(5):
        watched.tally(dict.fromkeys(range(4), 6))
        watched.wait()
    assert watched.api("category", id=0)["trend"] == [1, 1]


def test_a_reply_stays_small_at_100000_categories(watched):
    ids = np.arange(100_000)
    categories = watched.model.categories
    categories.add(ids, ids)
    categories.sample(ids, [Example(f"event kind{category}x", None) for category in ids.tolist()])
    categories.events[:] = ids % 50_000
    assert watched.listed(limit=3) == [49_999, 99_999, 49_998]
    assert watched.listed(search="kind77777x") == [77_777]
    assert len(get(watched.url, "/api/categories?search=event").text) < 10_000


@pytest.mark.parametrize(
    "format, value",
    [
        ("vector", b'{"indices": [1, 5, 9]}'),
        ("packed", bytes(range(32))),
        ("text", b"disk 7 is full"),
        ("json", b'{"level": "warn", "message": "disk 7 is full"}'),
    ],
)
def test_a_real_workers_categories_are_shown_in_every_format(serve, format, value):
    rig = Rig(format=format)
    rig.send([value] * 20, time=1000)
    monitor = serve(spec=rig.spec)
    model = rig.run(observer=monitor.observer)
    found = json.loads(get(monitor.url, "/api/category?id=0").text)
    assert (found["count"], found["first_seen"]) == (20, 1000)
    assert found["pattern"] and found["examples"]
    assert base64.b64decode(found["template"]) == model.rule.templates(np.array([0])).tobytes()
