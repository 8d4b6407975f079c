"""Task execution on a Dask cluster, with one client per scheduler for the life of the process."""

import atexit
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from mirror_core.runtime.errors import MirrorError, summarize_error

_CONNECT_TIMEOUT_SECONDS = 4
_NO_WORKERS_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 1.0

_clients_lock = threading.Lock()
_clients: dict[str, Any] = {}


class ClusterExecutor:
    """A `TaskExecutor` for one job. The scheduler drops a task when its future is released."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._broadcasts: list[Any] = []
        self._pinning_tasks: list[Any] = []
        self._pinned_counts = (0, 0)
        self._thread_count = 0
        self._polled_at = -_POLL_INTERVAL_SECONDS
        self._workers_seen_at = time.monotonic()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        return self._executor.submit(function, *arguments)

    def broadcast_value(self, value: Any) -> Any:
        # Scattered data is lost with its worker, whereas a task's result is recomputed.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._broadcasts.append(self._client.submit(ConstantTask(value), pure=False))
        return self._broadcasts[-1]

    def get_queue_limit(self) -> int:
        """Scale with the cluster's current thread count. Raise if it has no workers for long."""
        if self._client.status != "running":
            raise _create_connection_error(self._address)
        now = time.monotonic()
        if now - self._polled_at >= _POLL_INTERVAL_SECONDS:
            threads_by_worker = self._client.nthreads()
            self._thread_count, self._polled_at = sum(threads_by_worker.values()), now
            self._pin_broadcasts(len(threads_by_worker))
        if self._thread_count:
            self._workers_seen_at = now
        elif now - self._workers_seen_at > _NO_WORKERS_TIMEOUT_SECONDS:
            address = self._address
            raise MirrorError(
                "no_workers",
                t"The Dask scheduler at {address} has no workers. "
                t"Start one with `dask worker {address}`.",
            )
        return 4 * self._thread_count + 1

    def shutdown(self) -> None:
        with suppress(Exception):  # The connection to the scheduler may be closed.
            self._executor.shutdown(wait=False)
        self._pinning_tasks, self._broadcasts = [], []

    def _pin_broadcasts(self, worker_count: int) -> None:
        """Stop Dask from dropping, and later resending, replicas that no pending task needs.

        One task per worker depends on every broadcast value and on a resource that no worker has.
        """
        counts = (len(self._broadcasts), worker_count)
        if self._broadcasts and self._pinned_counts != counts:
            self._pinned_counts = counts
            self._pinning_tasks = [
                self._client.submit(len, self._broadcasts, resources={"mirror-pin": 1}, pure=False)
                for _ in range(worker_count)
            ]


class ConstantTask:
    """A task that returns `value`. Dask does not traverse a callable, as it does an argument."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


@contextmanager
def open_cluster_executor(address: str) -> Iterator[ClusterExecutor]:
    executor = ClusterExecutor(_get_client(address), address)
    from distributed import KilledWorker

    try:
        yield executor
    except KilledWorker as error:
        raise MirrorError(
            "workers_killed",
            t"Workers at {address} exit repeatedly on one task. Give them more memory, and the "
            t"same version of response-mirror as here, then run this again.",
        ) from error
    except (CancelledError, OSError) as error:
        raise _create_connection_error(address) from error
    except (ImportError, RuntimeError) as error:
        cause = summarize_error(error)
        raise MirrorError(
            "cluster_task_failed",
            t"The cluster at {address} could not run a task ({cause}). Install the same version "
            t"of response-mirror on its scheduler and on every worker.",
        ) from error
    finally:
        executor.shutdown()


def _get_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise MirrorError(
            "dask_not_installed",
            t"A scheduler needs Dask. Install it with: pip install 'response-mirror[dask]'",
        ) from error
    with _clients_lock:
        if address not in _clients or _clients[address].status != "running":
            try:
                client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise MirrorError(
                    "scheduler_unreachable",
                    t"Could not reach a Dask scheduler at '{address}'. Check the address "
                    t"(tcp://HOST:8786) and that `dask scheduler` is running there.",
                ) from error
            atexit.register(client.close)
            _clients[address] = client
        return _clients[address]


def _create_connection_error(address: str) -> MirrorError:
    return MirrorError(
        "scheduler_disconnected",
        t"Lost the connection to the Dask scheduler at {address}. "
        t"Restart it, then run this again to resume.",
    )
