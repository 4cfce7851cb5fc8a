"""Stands in front of a one-node test cluster, and can hold back or lose Kafka messages of one kind."""

import socket
import time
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
        host, port = servers.split(":")
        self._broker, self._listener = (host, int(port)), socket.create_server((host, 0))
        own_port = self._listener.getsockname()[1]
        self.servers = f"{host}:{own_port}"
        # Responses name the broker's address. Ours takes its place, so that clients come back here.
        self._addresses = [host.encode() + each.to_bytes(4) for each in (int(port), own_port)]
        self._holds, self._clients = [], []
        self.bytes_a_second = None  # on each connection, in each direction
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

    def advertise(self, other):
        """Send clients on to another proxy."""
        self._addresses[1] = other._addresses[1]

    def close(self):
        for each in (self._listener, *self._clients):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._connect, args=self._listener.accept()[:1], daemon=True).start()

    def _connect(self, client):
        with client, suppress(OSError), socket.create_connection(self._broker) as broker:
            api_keys = {}
            self._clients.append(client)
            back = Thread(target=self._relay, args=(broker, client, api_keys, True), daemon=True)
            back.start()
            self._relay(client, broker, api_keys, False)
            back.join()

    def _relay(self, source, sink, api_keys, responses):
        with suppress(OSError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while size := stream.read(4):
                frame = stream.read(int.from_bytes(size))
                if responses:
                    api_key = api_keys.pop(frame[:4])
                else:
                    api_key = api_keys[frame[4:8]] = int.from_bytes(frame[:2])
                    self.requests[api_key] += 1
                if not self._passes((api_key, responses)):
                    break
                self._send(sink, size + frame.replace(*self._addresses))
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def _send(self, sink, data):
        step = self.bytes_a_second // 20 if self.bytes_a_second else len(data)
        for start in range(0, len(data), step):
            sink.sendall(part := data[start : start + step])
            if self.bytes_a_second:
                time.sleep(len(part) / self.bytes_a_second)

    def _passes(self, kind):
        for hold in list(self._holds):
            if hold.kind == kind:
                hold.caught.set()
                if hold.lose:
                    return False
                hold.released.wait()
        return True
