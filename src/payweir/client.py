"""A client for the payment path: it answers by its deadline, whatever the service or the network does.

It uses the standard library alone, so this file can be copied into a project that does not install payweir.
"""

import http.client
import json
import logging
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from ssl import SSLContext
from typing import Any, Literal, Self
from urllib.parse import urlsplit

log = logging.getLogger(__name__)

Fallback = Literal["release", "hold", "block"]

_REPORT_TIMEOUT_S, _FIRST_PAUSE_S, _LONGEST_PAUSE_S = 5.0, 0.1, 5.0
_NOT_NOW, _BAD_KEY = (408, 429), (401, 403)


@dataclass(frozen=True)
class Answer:
    decision: str
    """release, hold or block."""
    fallback: bool = False
    """The service did not answer in time, so the decision is the client's own."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The service's whole answer, with `score`."""

    @property
    def may_proceed(self) -> bool:
        """It is released, or held in a channel where review comes afterwards."""
        return self.decision == "release" or self.details.get("hold_means") == "release"


class RefusedError(Exception):
    """The service refused the payment or the key, so sending it again would not help."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"{status}: {detail}")
        self.status = status


class Client:
    """Decides payments through `payweir serve`. Threads may share one.

    With no answer within `deadline_s`, the decision is `fallback`. Once the service answers again, such payments
    are sent to it, oldest first, with what was decided. Up to `backlog` of them wait in memory meanwhile.
    """

    def __init__(
        self,
        url: str,
        key: str,
        *,
        fallback: Fallback,
        deadline_s: float = 0.1,
        connections: int = 32,
        backlog: int = 100_000,
        tls: SSLContext | None = None,
    ) -> None:
        self._address, self._tls = urlsplit(url), tls
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ValueError(f"{url!r} is not the service's address. Write it like http://127.0.0.1:8000.")
        if fallback not in ("release", "hold", "block"):
            raise ValueError(f"The fallback is release, hold or block, not {fallback!r}.")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._fallback, self._deadline_s, self._backlog = fallback, deadline_s, backlog
        # A socket's timeout covers neither looking up a name nor an answer that trickles in; a future's does.
        self._callers = ThreadPoolExecutor(connections, "payweir-client")
        self._idle: deque[http.client.HTTPConnection] = deque()
        self._unreported: deque[bytes] = deque()
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._reporter = threading.Thread(target=self._report_all, name="payweir-reporter", daemon=True)
        self._reporter.start()

    def decide(self, payment: Mapping[str, object]) -> Answer:
        """Decide a payment that has an `id`. Times may be datetimes, and amounts decimals."""
        if payment.get("id") is None:
            raise ValueError("The payment needs an id, so that sending it twice counts it once.")
        body = json.dumps(dict(payment), default=str).encode()
        call = self._callers.submit(self._post, "/v1/payments", body, self._deadline_s)
        try:
            details = call.result(self._deadline_s)
            return Answer(details["decision"], details=details)
        except OSError as error:  # TimeoutError is one
            call.cancel()
            log.warning(f"payweir did not answer, so the decision is {self._fallback}: {error!r}")
        with self._changed:
            if len(self._unreported) < self._backlog:
                self._unreported.append(body)
                self._changed.notify_all()
            else:
                log.error(f"The backlog is full, so payment {payment['id']} will not be reported.")
        return Answer(self._fallback, fallback=True)

    def close(self, timeout_s: float = 5.0) -> list[dict[str, Any]]:
        """Wait that long for the fallbacks to be reported, and return the payments of those that were not."""
        with self._changed:
            self._changed.wait_for(lambda: not self._unreported, timeout_s)
            self._closed.set()
            self._changed.notify_all()
        self._reporter.join()
        self._callers.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().close()
        if self._unreported:
            log.error(f"{len(self._unreported):,} fallback decisions were not reported to payweir.")
        return [json.loads(body) for body in self._unreported]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _report_all(self) -> None:
        pause_s = _FIRST_PAUSE_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unreported or self._closed.is_set())
            if self._closed.is_set():
                return
            try:
                answer = self._post("/v1/payments", self._unreported[0], _REPORT_TIMEOUT_S)
                report = json.dumps({"id": answer["id"], "decision": self._fallback}).encode()
                self._post("/v1/fallbacks", report, _REPORT_TIMEOUT_S)
            except (OSError, RefusedError) as error:
                # With a revoked key every report would be refused, so they are kept for `close` to give back.
                if isinstance(error, OSError) or error.status in _BAD_KEY:
                    self._closed.wait(pause_s)
                    pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
                    continue
                log.error(f"payweir refused the report of a fallback decision: {error}")
            pause_s = _FIRST_PAUSE_S
            with self._changed:
                self._unreported.popleft()
                self._changed.notify_all()

    def _post(self, path: str, body: bytes, timeout_s: float) -> dict[str, Any]:
        """Raise `OSError` where a later try may succeed. Both routes take a repeat as the same request."""
        try:
            status, text = self._exchange(self._idle.pop(), path, body, timeout_s)
        except (IndexError, ConnectionError):  # none was idle, or the service had closed it
            status, text = self._exchange(self._connect(), path, body, timeout_s)
        if status >= 500 or status in _NOT_NOW:
            raise OSError(f"status {status}")
        if status >= 300:
            raise RefusedError(status, text.decode(errors="replace"))
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError) as error:
            raise OSError("the answer is not a JSON object") from error

    def _connect(self) -> http.client.HTTPConnection:
        if self._address.scheme == "https":
            return http.client.HTTPSConnection(self._address.netloc, context=self._tls)
        return http.client.HTTPConnection(self._address.netloc)

    def _exchange(
        self, link: http.client.HTTPConnection, path: str, body: bytes, timeout_s: float
    ) -> tuple[int, bytes]:
        link.timeout = timeout_s
        try:
            if link.sock is not None:
                link.sock.settimeout(timeout_s)
            link.request("POST", self._address.path.rstrip("/") + path, body, self._headers)
            reply = link.getresponse()
            text = reply.read()
        except (OSError, http.client.HTTPException) as error:
            link.close()
            raise error if isinstance(error, TimeoutError) else ConnectionError(repr(error)) from None
        self._idle.append(link)
        return reply.status, text
