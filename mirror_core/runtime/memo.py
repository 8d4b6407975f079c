"""An in-memory cache keyed by function and arguments, which computes each result once."""

import inspect
import threading
from annotationlib import Format
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import update_wrapper
from operator import attrgetter
from typing import Any

_MISSING: Any = object()


@dataclass(frozen=True)
class CacheKey:
    function: str
    arguments: tuple[Hashable, ...]
    persistent: bool = False
    """Whether the result is saved with its owner."""


class Memo:
    """Results by key. Threads that ask for the same key wait for one computation."""

    def __init__(self, entries: dict[Any, Any] | None = None, max_size: int | None = None) -> None:
        """With `max_size`, a new entry evicts the oldest ones."""
        self.entries = entries or {}
        self._max_size = max_size
        self._locks: dict[Any, threading.Lock] = {}

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if (result := self.entries.get(key, _MISSING)) is _MISSING:
            with self._locks.setdefault(key, threading.Lock()):
                if (result := self.entries.get(key, _MISSING)) is _MISSING:
                    result = self.entries[key] = compute()
            if self._max_size:
                for evicted in list(self.entries)[: -self._max_size]:
                    self.entries.pop(evicted, None)
        return result


class MemoizedFunction[**P, R]:
    """A function whose results are kept in the `cache` (a `Memo`) of its first argument."""

    def __init__(
        self, function: Callable[P, R], dependencies: tuple[str, ...], persistent: bool
    ) -> None:
        update_wrapper(self, function)
        self._function = function
        self._signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        self._getters = [attrgetter(path) for path in dependencies]
        self._persistent = persistent

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        cache, key = self._bind_arguments(args, kwargs)
        return cache.get_or_compute(key, lambda: self._function(*args, **kwargs))

    def get_key(self, *args: P.args, **kwargs: P.kwargs) -> CacheKey:
        return self._bind_arguments(args, kwargs)[1]

    def is_cached(self, *args: P.args, **kwargs: P.kwargs) -> bool:
        cache, key = self._bind_arguments(args, kwargs)
        return key in cache.entries

    def _bind_arguments(self, args: Any, kwargs: Any) -> tuple[Memo, CacheKey]:
        # Binding takes most of the time of a cache hit, and a hit may be in a per-setting loop.
        if kwargs or len(args) != len(self._signature.parameters):
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args = bound.arguments.values()
        named = zip(self._signature.parameters, args, strict=True)
        owner, *values = [value for name, value in named if name != "progress"]
        arguments = (*values, *[getter(owner) for getter in self._getters])
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        return owner.cache, CacheKey(name, arguments, self._persistent)


def memoize[**P, R](
    *dependencies: str, persistent: bool = False
) -> Callable[[Callable[P, R]], MemoizedFunction[P, R]]:
    """Cache a module-level function of a study in `study.cache`.

    Copies of a study under other options share one cache, so `dependencies` must list the
    attributes of those options that the result depends on, such as "choices.log". The other
    arguments must be hashable; one named `progress` is not part of the key.
    """
    return lambda function: MemoizedFunction(function, dependencies, persistent)
