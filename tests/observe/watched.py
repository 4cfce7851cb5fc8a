"""A monitor on a model that a test builds by hand."""

import json
from collections import Counter
from http.client import HTTPConnection
from threading import Lock
from urllib.parse import urlencode, urlsplit

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from streamart.engine.bits import pack
from streamart.log.topics import Topics
from streamart.model.answers import Answers
from streamart.model.fold import Model, genesis_of
from streamart.model.journal import Edit, Example, Tally, pack_ints
from streamart.model.spec import Spec
from streamart.worker.observer import Report
from streamart.worker.steps.summary import summarize

SPEC = Spec(format="text", width=1024)
TOPICS = Topics("group", ("in",), "out")
BITS_EACH = 3


def report(categories, match=10_000, novel=False, times=1, labels=(), predictions=()):
    categories = np.array(categories, np.int64)
    match, novel, times = (np.broadcast_to(each, categories.shape).copy() for each in (match, novel, times))
    answers = Answers(categories, novel, match, np.ones(len(categories), bool), match)
    summary = summarize(categories, times, match)
    labels, predictions = np.array(labels, np.int8), np.array(predictions, bool)
    return Report(answers, times, summary, labels, predictions, 0, Counter(), 0)


def get(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=20)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


class Scrape:
    def __init__(self, url):
        self.text = get(url, "/metrics").text
        self.families = list(text_string_to_metric_families(self.text))

    def samples(self, name, **labels):
        return [
            sample
            for family in self.families
            for sample in family.samples
            if sample.name == f"streamart_{name}" and labels.items() <= sample.labels.items()
        ]

    def __call__(self, name, /, **labels):
        """The sum of the matching series, of which there must be one."""
        samples = self.samples(name, **labels)
        assert samples, f"no series {name} {labels}"
        return sum(sample.value for sample in samples)

    def by(self, name, label):
        return {sample.labels[label]: sample.value for sample in self.samples(name)}


class Watched:
    """Stands where a worker would. Category n's template is bits 3n to 3n + 2."""

    def __init__(self, monitor, spec=SPEC):
        self.monitor, self.url = monitor, monitor.url
        self.model, self.lock = Model.begin("model", genesis_of(spec)), Lock()
        self.now = 0
        monitor.observer.ready(self)
        self.wait()

    def found(self, *examples, time=1000):
        ids = self.model.rule.next_id + np.arange(len(examples))
        bits = np.arange(self.model.spec.width) // BITS_EACH == ids[:, None]
        with self.lock:
            assert self.model.rule.learn(pack(bits).words).novel.all()
            self.model.categories.add(ids, np.full(len(ids), time))
            self.model.categories.sample(ids, [Example(text, None) for text in examples])

    def apply(self, record):
        with self.lock:
            assert self.model.apply(self.model.position, record) is None

    def edit(self, action, *categories, **details):
        self.apply(Edit(action, list(categories), 0, **details))

    def tally(self, counts, time=2000):
        """Events that any worker has counted."""
        columns = (list(counts), list(counts.values()), [time] * len(counts))
        self.apply(Tally(*(pack_ints(np.array(each)) for each in columns), accepted=sum(counts.values())))

    def commit(self, counts):
        """Events of this worker's own."""
        self.monitor.observer.committed(report(np.repeat(list(counts), list(counts.values()))), 0.01)
        self.tally(counts)

    def wait(self, seconds=6):
        for _ in range(seconds):
            self.now += 1
            self.monitor.tick(self.now)

    def scrape(self):
        return Scrape(self.url)

    def api(self, path, **query):
        response = get(self.url, f"/api/{path}?{urlencode(query)}")
        assert response.status == 200, response.text
        return json.loads(response.text)

    def listed(self, **query):
        return [row["id"] for row in self.api("categories", **query)["rows"]]
