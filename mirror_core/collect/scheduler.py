"""Send a sweep's requests: a few at a time, in shuffled rounds, until every cell is full."""

import queue
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mirror_core.collect.client import ChatClient
from mirror_core.collect.duplicate_detection import DuplicateDetector
from mirror_core.collect.failures import RateLimitError, RequestRejectedError, TransientError
from mirror_core.collect.keys import require_safe_transport
from mirror_core.collect.output import OutputStore, Response
from mirror_core.collect.summary import summarize_responses
from mirror_core.collect.sweep import Cell, Sweep
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.progress import Progress, ignore_progress

_INITIAL_BACKOFF_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 60
_MAX_RETRY_DELAY_SECONDS = 900
_POLL_INTERVAL_SECONDS = 0.1  # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.


@dataclass(frozen=True)
class Outcome:
    saved: int
    """All the responses in the output, earlier runs included."""
    notes: tuple[Note, ...]


class _Request(NamedTuple):
    cell: Cell
    size: int
    prior_failure_count: int


def collect(
    sweep: Sweep,
    output: str | Path,
    *,
    key: str | None = None,
    concurrency: int = 4,
    timeout: float = 300,
    allow_identical: bool = False,
    allow_http: bool = False,
    progress: Progress = ignore_progress,
    announce: Callable[[str], None] = lambda message: None,
) -> Outcome:
    """Collect what `output` still lacks. However this ends, the responses received are kept.

    `announce` receives a message for each wait and retry. `allow_http` lets `key` go to a public
    host over plain HTTP.
    """
    if not (concurrency >= 1 and timeout > 0):
        raise MirrorError(
            "invalid_request_limits",
            t"{Option('concurrency')} must be >= 1 and {Option('timeout')} > 0 seconds; "
            t"got {concurrency} and {timeout}.",
        )
    if key and not allow_http:
        require_safe_transport(sweep.base_url)
    with (
        closing(ChatClient(sweep, key, timeout)) as client,
        OutputStore.open_locked(sweep, output) as store,
    ):
        scheduler = _Scheduler(sweep, client, store, announce)
        try:
            try:
                scheduler.send_requests(concurrency, allow_identical, progress)
            finally:
                scheduler.wait_for_replies()
        except MirrorError as error:
            if not store.responses:
                raise
            raise MirrorError(
                error.code,
                t"{error.note} Responses kept in {output}: {len(store.responses):,}. "
                t"The same sweep continues from there.",
            ) from None
    duplicate_note = None if allow_identical else scheduler.detector.diagnosis
    return Outcome(
        len(store.responses),
        tuple(filter(None, [duplicate_note, *summarize_responses(sweep, store.responses)])),
    )


class _Scheduler:
    def __init__(
        self, sweep: Sweep, client: ChatClient, output: OutputStore, announce: Callable[[str], None]
    ) -> None:
        self._client, self._output, self._announce = client, output, announce
        self.detector = DuplicateDetector(sweep)
        self.detector.observe_responses(output.responses)
        self._unrequested_counts = Counter(output.count_missing())
        self._round: list[Cell] = []
        self._random = random.Random(f"{sweep.fingerprint} {len(output.responses)}")
        self._choices_per_request = sweep.choices_per_request
        self._results: queue.Queue[tuple[_Request, list[Response] | Exception]] = queue.Queue()
        self._threads: list[threading.Thread] = []
        # Concurrency is 1 at the start and after a failure, so a bad key costs one request.
        self._last_request_succeeded = False
        self._failure_count = 0
        self._resume_time = 0.0

    def send_requests(self, concurrency: int, allow_identical: bool, progress: Progress) -> None:
        total = len(self._output.responses) + self._unrequested_counts.total()
        in_flight_count = 0
        while self._unrequested_counts or in_flight_count:
            progress("Collecting", len(self._output.responses), total)
            if self._unrequested_counts and not allow_identical and self.detector.diagnosis:
                raise MirrorError(
                    "identical_responses",
                    t"{self.detector.diagnosis} If this is expected, go on with "
                    t"{Option('allow_identical')}.",
                )
            has_capacity = in_flight_count < (concurrency if self._last_request_succeeded else 1)
            is_due = self._results.empty() and time.monotonic() >= self._resume_time
            if self._unrequested_counts and has_capacity and is_due:
                self._start_request()
                in_flight_count += 1
                continue
            with suppress(queue.Empty):
                self._handle_result(*self._results.get(timeout=_POLL_INTERVAL_SECONDS))
                in_flight_count -= 1
        progress("Collecting", total, total)

    def wait_for_replies(self) -> None:
        """Join the request threads: in-flight requests are billed, so their replies are kept."""
        for thread in self._threads:
            thread.join(_POLL_INTERVAL_SECONDS)
        if any(thread.is_alive() for thread in self._threads):
            self._announce("Stopping. Waiting for the replies in flight; Ctrl-C drops them.")
        for thread in self._threads:
            while thread.is_alive():
                thread.join(_POLL_INTERVAL_SECONDS)

    def _start_request(self) -> None:
        if not self._round:
            # Each round visits every unfinished cell once, so drift touches all of them alike.
            self._round = self._random.sample(
                list(self._unrequested_counts), len(self._unrequested_counts)
            )
        cell = self._round.pop()
        request = _Request(
            cell,
            min(self._choices_per_request, self._unrequested_counts[cell]),
            self._failure_count,
        )
        self._unrequested_counts[cell] -= request.size
        if not self._unrequested_counts[cell]:
            del self._unrequested_counts[cell]
        # Daemon threads, not a pool, which would hold up the exit after a second Ctrl-C.
        thread = threading.Thread(target=self._execute_request, args=[request], daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _execute_request(self, request: _Request) -> None:
        try:
            reply = self._client.request_responses(request.cell, request.size)
            # On this thread, Ctrl-C cannot come between the reply's arrival and its write.
            self._output.append_reply(reply)
            self._results.put((request, reply))
        except Exception as error:
            self._results.put((request, error))

    def _handle_result(self, request: _Request, result: list[Response] | Exception) -> None:
        received = len(result) if isinstance(result, list) else 0
        if received < request.size:
            self._unrequested_counts[request.cell] += request.size - received
        self._last_request_succeeded = received > 0
        if isinstance(result, list):
            self._failure_count = 0
            self.detector.observe_responses(result)
        elif isinstance(result, RequestRejectedError) and request.size > 1:
            self._choices_per_request = 1  # Some servers refuse `n` instead of ignoring it.
        elif isinstance(result, TransientError):
            self._schedule_retry(request, result)
        else:
            raise result

    def _schedule_retry(self, request: _Request, error: TransientError) -> None:
        # Requests that were sent together and failed together count once.
        self._failure_count = max(self._failure_count, request.prior_failure_count + 1)
        if self._failure_count >= error.max_attempts:
            raise MirrorError(
                "retries_exhausted",
                t"Stopped after {self._failure_count} failures in a row. {error.note}",
            )
        if self._failure_count >= 3 and not isinstance(error, RateLimitError):
            self._choices_per_request = 1  # The server may fail only when `n` > 1.
        delay_seconds = min(
            _INITIAL_BACKOFF_SECONDS * 2 ** (self._failure_count - 1), _MAX_BACKOFF_SECONDS
        )
        delay_seconds = max(delay_seconds, error.delay_seconds or 0)
        if delay_seconds > _MAX_RETRY_DELAY_SECONDS:
            raise MirrorError(
                "retry_delay_too_long",
                t"{error.note} It asks for a wait of {delay_seconds / 60:,.0f} minutes.",
            )
        self._resume_time = max(self._resume_time, time.monotonic() + delay_seconds)
        if delay_seconds >= 4 * _INITIAL_BACKOFF_SECONDS:
            self._announce(Note("retrying", t"Retrying in {delay_seconds:.0f} s. {error.note}"))
