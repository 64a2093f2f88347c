"""The client against a stand-in that can stall and fail. `tests/service` runs it against the real service."""

import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from payweir.client import Client, RefusedError

PAYMENT = {"id": "p1", "time": datetime(2026, 3, 2, tzinfo=UTC), "amount": Decimal("12.50")}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.awake.wait()
        status = server.status
        if status == 200:
            server.accepted.append((self.path, body))
        text = json.dumps({"id": body["id"], "decision": "hold", "hold_means": "release"}).encode()
        self.wfile.write(b"HTTP/1.1 %d x\r\nContent-Length: %d\r\n\r\n%s" % (status, len(text), text))
        self.close_connection = server.hangs_up

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.accepted, server.awake, server.hangs_up = 200, [], threading.Event(), False
        server.url, server.handle_error = f"http://127.0.0.1:{server.server_port}", lambda *_: None
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()


@pytest.mark.parametrize("hangs_up", [False, True])
def test_answers_come_from_the_service_even_if_it_closes_idle_connections(server, hangs_up):
    server.hangs_up = hangs_up
    with Client(server.url, "key", fallback="block", deadline_s=30) as client:
        answers = [client.decide(PAYMENT) for _ in range(3)]
    assert {(answer.decision, answer.fallback, answer.may_proceed) for answer in answers} == {
        ("hold", False, True)
    }
    assert server.accepted[0][1] == {"id": "p1", "time": "2026-03-02 00:00:00+00:00", "amount": "12.50"}


def test_a_stalled_service_gets_the_fallback_and_hears_of_it_later(server):
    server.awake.clear()
    client = Client(server.url, "key", fallback="hold", deadline_s=0.02)
    answer = client.decide(PAYMENT)
    assert (answer.decision, answer.fallback, answer.may_proceed) == ("hold", True, False)
    server.awake.set()
    assert client.close(30) == []
    assert ("/v1/fallbacks", {"id": "p1", "decision": "hold"}) in server.accepted


@pytest.mark.parametrize("status", [429, 503])
def test_fallbacks_are_reported_in_order_once_the_service_recovers(server, status):
    server.status = status
    client = Client(server.url, "key", fallback="release", deadline_s=30)
    assert all(client.decide(PAYMENT | {"id": name}).fallback for name in "ab")
    server.status = 200
    assert client.close(30) == []
    routes = "/v1/payments", "/v1/fallbacks"
    assert [(path, body["id"]) for path, body in server.accepted] == [
        (path, name) for name in "ab" for path in routes
    ]


def test_what_could_not_be_reported_is_handed_back_and_the_backlog_is_bounded(server, caplog):
    server.status = 503
    client = Client(server.url, "key", fallback="release", deadline_s=30, backlog=2)
    for name in "abc":
        client.decide(PAYMENT | {"id": name})
    server.status = 401
    assert [payment["id"] for payment in client.close(0.5)] == ["a", "b"]
    assert "payment c will not be reported" in caplog.text


def test_a_refusal_is_an_error_and_no_fallback(server):
    server.status = 401
    with Client(server.url, "key", fallback="release", deadline_s=30) as client:
        with pytest.raises(RefusedError, match="401"):
            client.decide(PAYMENT)
        with pytest.raises(ValueError, match="needs an id"):
            client.decide({"amount": 1})
