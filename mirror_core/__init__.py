"""Response Mirror: how a language model's responses move as its settings change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mirror_core.distances import pairwise_distances
    from mirror_core.embedding import embed
    from mirror_core.runtime.errors import MirrorError
    from mirror_core.study.fitting import fit
    from mirror_core.study.loading import load
    from mirror_core.study.study import Study

__all__ = ["MirrorError", "Study", "embed", "fit", "load", "pairwise_distances"]

# Imported on first use, so that `mirror --help` does not wait for NumPy and pandas.
_MODULE_BY_NAME = {
    "MirrorError": "runtime.errors",
    "Study": "study.study",
    "embed": "embedding",
    "fit": "study.fitting",
    "load": "study.loading",
    "pairwise_distances": "distances",
}
_PUBLIC_MODULES = ("collect", "examples", "explore", "plots", "report", "sentences")


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PUBLIC_MODULES]
