import base64
import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from threading import Event
from urllib.parse import urlsplit

import pytest

from streamart.errors import StreamartError
from streamart.observe.monitor import STUCK_SECONDS, STUCK_SECONDS_AT_START, Monitor
from streamart.observe.web.server import MAX_CONNECTIONS, MAX_REQUEST_BYTES, MAX_WAITING, RateLimiter
from tests.observe.watched import SPEC, TOPICS, Watched, get

PAGE = ("/", "/page.js", "/api/overview", "/api/categories")
OPEN = ("/metrics", "/healthz", "/readyz")


def statuses(url, paths, **headers):
    return {get(url, path, **headers).status for path in paths}


def connect(monitor):
    return socket.create_connection(("127.0.0.1", urlsplit(monitor.url).port), timeout=5)


def test_health_allows_for_a_slow_start_and_then_for_less(serve):
    monitor = serve()

    def health(idle):
        monitor.observer.last_step = time.monotonic() - idle
        return get(monitor.url, "/healthz").status, get(monitor.url, "/readyz").status

    assert statuses(monitor.url, ["/healthz", "/metrics", "/api/overview"]) == {200}
    assert health(STUCK_SECONDS + 1) == (200, 503)
    assert health(STUCK_SECONDS_AT_START + 1) == (503, 503)
    Watched(monitor)
    assert health(0) == (200, 200)
    assert health(STUCK_SECONDS + 1) == (503, 503)
    monitor.observer.alive()
    assert statuses(monitor.url, OPEN) == {200}


def test_a_port_in_use_is_one_sentence_and_a_closed_monitor_frees_it():
    with Monitor(SPEC, TOPICS, "127.0.0.1", 0, None) as first:
        port = urlsplit(first.url).port
        assert get(first.url, "/healthz", method="HEAD").status == 200
        with pytest.raises(StreamartError, match=f"Port {port} on 127.0.0.1 is in use: .*--metrics-port"):
            Monitor(SPEC, TOPICS, "127.0.0.1", port, None)
    with Monitor(SPEC, TOPICS, "127.0.0.1", port, None) as second:
        assert second.url == first.url


@pytest.mark.parametrize("host", ["192.0.2.1", "a..b"])
def test_a_host_that_is_not_ours_is_one_sentence(serve, host):
    with pytest.raises(StreamartError, match=r"Cannot listen .*--metrics-host"):
        serve(host)


def test_ipv6(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    url = Watched(serve("::1")).url
    assert url.startswith("http://[::1]:")
    assert statuses(url, PAGE + OPEN) == {200}


def test_idle_clients_make_room_for_a_probe(serve):
    monitor = serve()
    with ExitStack() as stack:
        idle = [stack.enter_context(connect(monitor)) for _ in range(MAX_CONNECTIONS + 8)]
        assert get(monitor.url, "/healthz").status == 200
        assert [each.recv(1) for each in idle[:9]] == [b""] * 9


def test_a_slow_request_is_cut_off(serve, monkeypatch):
    monkeypatch.setattr("streamart.observe.web.server.MAX_CONNECTION_SECONDS", 0.1)
    with connect(serve()) as slow:
        slow.sendall(b"GET /healthz HTTP/1.1\r\nHost: loc")
        assert slow.recv(1) == b""


def test_a_huge_request_is_refused(serve):
    with connect(serve()) as client:
        client.sendall(b"GET /".ljust(MAX_REQUEST_BYTES + 1, b"a"))
        assert client.recv(12) == b"HTTP/1.0 431"


def test_costly_requests_run_one_at_a_time_and_do_not_pile_up():
    limiter, go, running = RateLimiter(), Event(), []

    def work():
        running.append(1)
        go.wait()

    with ThreadPoolExecutor(MAX_WAITING + 1) as pool:
        replies = [pool.submit(limiter.admit, work) for _ in range(MAX_WAITING + 1)]
        refused, at_once = next(as_completed(replies)).result(), len(running)
        go.set()
    assert (refused.status, len(running)) == (503, MAX_WAITING)
    assert at_once <= 1


def test_beyond_loopback_the_page_is_refused_without_a_token(serve):
    url = Watched(serve("0.0.0.0", token="")).url
    assert statuses(url, PAGE, Authorization="Bearer ") == {403}
    assert "STREAMART_PAGE_TOKEN" in get(url, "/").text
    assert statuses(url, OPEN) == {200}


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_a_token_opens_the_page_and_reaches_no_log(serve, host, caplog, capfd):
    caplog.set_level(logging.DEBUG, "streamart")
    token = "sésame:42"
    url = Watched(serve(host, token)).url
    for wrong in ("", "Bearer", "Bearer sésame", "Basic !", "Basic é", f"Other {token}"):
        assert statuses(url, [*PAGE, "/?token=s%C3%A9same:42"], Authorization=wrong.encode()) == {401}
    for right in (f"Bearer {token}".encode(), b"Basic " + base64.b64encode(f"anyone:{token}".encode())):
        assert statuses(url, PAGE, Authorization=right, Host="worker.example") == {200}
    assert statuses(url, OPEN) == {200}
    assert url in caplog.text
    assert "same:42" not in caplog.text + capfd.readouterr().err


def test_on_loopback_the_page_answers_only_to_local_names(watched):
    for host in ("localhost:1234", "LOCALHOST", "127.0.0.1", "[::1]:80"):
        assert statuses(watched.url, PAGE, Host=host) == {200}
    for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", "", "[::1"):
        assert statuses(watched.url, PAGE, Host=host) == {403}
        assert statuses(watched.url, OPEN, Host=host) == {200}


def test_only_the_pages_own_files_are_served_and_nothing_is_written(watched):
    assert statuses(watched.url, ["/../page.py", "/static/page.js", "/api/none"]) == {404}
    assert statuses(watched.url, ["/api/categories"], method="POST") == {501}
    assert "default-src 'none'" in get(watched.url, "/").headers["Content-Security-Policy"]
