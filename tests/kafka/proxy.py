"""An HTTP CONNECT proxy to one test cluster, which can hold back or lose Kafka messages of one kind."""

import socket
from collections import Counter
from contextlib import contextmanager, suppress
from threading import Event, Thread

PRODUCE, FETCH, OFFSET_FETCH, JOIN_GROUP, HEARTBEAT, END_TXN, TXN_OFFSET_COMMIT = 0, 1, 9, 11, 12, 26, 28


class Hold:
    def __init__(self, api_key, responses, lose):
        self.kind, self.lose = (api_key, responses), lose
        self.caught, self.released = Event(), Event()


class Proxy:
    def __init__(self, servers):
        self.requests = Counter()
        self._servers = servers.split(",")
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._holds = []
        Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def holding(self, api_key, responses=False, lose=False):
        """What follows on the same connection waits too. It is delivered even if its sender has left."""
        hold = Hold(api_key, responses, lose)
        self._holds.append(hold)
        try:
            yield hold
        finally:
            self._holds.remove(hold)
            hold.released.set()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._connect, args=self._listener.accept()[:1], daemon=True).start()

    def _connect(self, client):
        with client, client.makefile("rb") as requests, suppress(OSError, IndexError):
            target = requests.readline().split()[1].decode()
            while requests.readline().strip():
                pass
            assert target in self._servers
            with socket.create_connection(target.split(":")) as broker, broker.makefile("rb") as responses:
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                api_keys = {}
                back = Thread(target=self._relay, args=(responses, client, api_keys, True), daemon=True)
                back.start()
                self._relay(requests, broker, api_keys, False)
                back.join()

    def _relay(self, source, sink, api_keys, responses):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while size := source.read(4):
                frame = source.read(int.from_bytes(size))
                if responses:
                    api_key = api_keys.pop(frame[:4])
                else:
                    api_key = api_keys[frame[4:8]] = int.from_bytes(frame[:2])
                    self.requests[api_key] += 1
                if not self._passes((api_key, responses)):
                    break
                sink.sendall(size + frame)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def _passes(self, kind):
        for hold in list(self._holds):
            if hold.kind == kind:
                hold.caught.set()
                if hold.lose:
                    return False
                hold.released.wait()
        return True
