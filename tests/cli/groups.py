"""A group of worker processes on a real broker."""

import json

from tests.clients import admin, produce, read_committed, wait_until
from tests.processes import WorkerProcess, streamart

A, B, C = (json.dumps({"indices": [bit]}).encode() for bit in (1, 2, 3))


class Group:
    def __init__(self, servers, name, folder, stack):
        self.servers, self.name, self._folder, self._stack = servers, name, folder, stack
        self.input, self._started = f"{name}-in", 0

    def worker(self, *args, servers=None, **how):
        """Each on an empty disk."""
        self._started += 1
        folder = self._folder / str(self._started)
        return self._stack.enter_context(
            WorkerProcess(servers or self.servers, self.name, folder, *args, **how)
        )

    def send(self, records):
        produce(self.servers, self.input, records)

    def assignments(self, at_least):
        return [
            json.loads(each.value()) for each in read_committed(self.servers, f"{self.name}-out", at_least)
        ]

    def ids(self, at_least):
        return [each["category"] for each in self.assignments(at_least)]

    def work_through(self, records, total, *args):
        self.send(records)
        worker = self.worker(*args).ready()
        ids = self.ids(total)
        assert worker.terminate() == 0
        return ids

    def refusal(self, *args, status=1):
        worker = self.worker(*args)
        assert worker.wait() == status, worker.text()
        assert "Traceback" not in worker.text()
        return worker.log[-1]

    def command(self, *args, **how):
        return streamart(*args, "--bootstrap-servers", self.servers, "--group-id", self.name, **how)

    def delete(self, topic):
        client = admin(self.servers)
        client.delete_topics([topic])[topic].result(30)
        wait_until(lambda: topic not in client.list_topics(timeout=30).topics)

    def category_events(self, at_least=0):
        found = read_committed(self.servers, f"{self.name}-categories", at_least)
        return [(event["event"], event["category"]) for event in (json.loads(each.value()) for each in found)]
