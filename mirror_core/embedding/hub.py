"""Model files from the Hugging Face hub. Only data files are downloaded, never code.

Complete snapshots are recognised without the hub's client, whose import takes 0.3 seconds.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mirror_core.runtime.errors import MirrorError, summarize_error

_TIMEOUT_SECONDS = 8
_DENIED_CODES = (401, 403, 404)
_CONFIG_PATTERNS = ["*.json", "*.txt", "*.model", "*.jinja", "*.codes"]
_OTHER_RUNTIME_PATTERNS = ["onnx/*", "openvino/*", "coreml/*"]
_PIPELINE_FILES = (
    "modules.json",
    "config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


def get_revision(model: str) -> str:
    """Return the commit of the downloaded copy of `model`, or else of its main branch."""
    with _wrap_hub_errors(model):
        reference = _get_repository_directory(model) / "refs" / "main"
        if reference.is_file():
            return reference.read_text().strip()
        from huggingface_hub import HfApi

        _require_connection(model)
        return HfApi().resolve_revision(model).resolved


def has_any_weights(model: str, revision: str) -> bool:
    """Whether weights of `model`, in any format, have been downloaded."""
    with _wrap_hub_errors(model):
        paths = _get_snapshot_directory(model, revision).rglob("*")
        return any(path.suffix in (".safetensors", ".bin", ".onnx") for path in paths)


def download_files(model: str, revision: str, names: Sequence[str]) -> Path:
    """Return the directory of `model` at the commit `revision`, with at least these files."""
    with _wrap_hub_errors(model):
        directory = _get_snapshot_directory(model, revision)
        if not all((directory / name).is_file() for name in names):
            _require_connection(model)
            _download_snapshot(model, revision, list(names))
        return directory


def download_model(model: str, revision: str, *, weights: bool = True) -> Path:
    """Return the complete directory of `model` at the commit `revision`.

    An incomplete one is never returned: sentence-transformers would replace a missing module by a
    default without an error, and so compute other vectors.
    """
    with _wrap_hub_errors(model):
        directory = _get_snapshot_directory(model, revision)
        has_config = _has_pipeline_files(directory) or _has_listed_config(model, revision)
        if has_config and (not weights or _has_weights(directory)):
            return directory
        _require_connection(model, is_incomplete=directory.is_dir())
        _download_snapshot(model, revision, _CONFIG_PATTERNS, _OTHER_RUNTIME_PATTERNS)
        if weights:
            _download_snapshot(model, revision, ["*.safetensors"], _OTHER_RUNTIME_PATTERNS)
            if not _has_weights(directory):
                _download_snapshot(model, revision, ["*pytorch_model*.bin"])
        return directory


def _has_pipeline_files(directory: Path) -> bool:
    """Whether every file of a standard sentence-transformers pipeline is present."""
    if not all((directory / name).is_file() for name in _PIPELINE_FILES):
        return False
    return all(
        (directory / module["path"] / "config.json").is_file()
        for module in json.loads((directory / "modules.json").read_bytes())
        if not module["type"].endswith("Normalize")
    )


def _has_listed_config(model: str, revision: str) -> bool:
    """Whether the commit's file listing is cached, with every configuration file in it."""
    from huggingface_hub import errors, get_cached_repo_tree, snapshot_download

    try:
        get_cached_repo_tree(model, revision=revision)
        snapshot_download(
            model,
            revision=revision,
            allow_patterns=_CONFIG_PATTERNS,
            ignore_patterns=_OTHER_RUNTIME_PATTERNS,
            local_files_only=True,
        )
    except errors.CachedRepoTreeNotFoundError, errors.LocalEntryNotFoundError:
        return False
    return True


def _has_weights(directory: Path) -> bool:
    """Whether every shard, such as model-00001-of-00003, and every dense layer is present."""
    for module in [directory, *directory.glob("*_Dense")]:
        files = list(module.glob("*.safetensors")) or list(module.glob("pytorch_model*.bin"))
        shards = [re.search(r"-of-(\d+)$", path.stem) for path in files]
        if not files or any(int(shard[1]) > len(files) for shard in shards if shard):
            return False
    return True


def _get_repository_directory(model: str) -> Path:
    from huggingface_hub import constants

    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise ValueError("it is neither a directory nor a name such as owner/model")
    return Path(constants.HF_HUB_CACHE) / f"models--{model.replace('/', '--')}"


def _get_snapshot_directory(model: str, revision: str) -> Path:
    if not re.fullmatch("[0-9a-f]{40}", revision):
        raise ValueError("its revision is not a commit")
    return _get_repository_directory(model) / "snapshots" / revision


def _require_connection(model: str, is_incomplete: bool = False) -> None:
    """Raise at once if the hub is unreachable. A download would retry with a backoff."""
    from huggingface_hub import HfApi, errors

    try:
        HfApi().model_info(model, revision="main", timeout=_TIMEOUT_SECONDS)
    except Exception as error:
        if not is_incomplete or isinstance(error, errors.RepositoryNotFoundError):
            raise
        raise MirrorError(
            "model_incomplete",
            t"The download of the model '{model}' is incomplete, and the hub is out of reach "
            t"({summarize_error(error)}). Run this once with a network connection.",
        ) from error


def _download_snapshot(
    model: str, revision: str, patterns: list[str], ignore_patterns: list[str] | None = None
) -> None:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with disable_progress_bars():
        snapshot_download(
            model, revision=revision, allow_patterns=patterns, ignore_patterns=ignore_patterns
        )


@contextmanager
def _wrap_hub_errors(model: str) -> Iterator[None]:
    try:
        yield
    except MirrorError:
        raise
    except Exception as error:  # The client propagates the exceptions of its HTTP library.
        from huggingface_hub import errors

        login = t"log in with `hf auth login`, or set HF_TOKEN"
        if isinstance(error, errors.GatedRepoError):
            raise MirrorError(
                "model_gated",
                t"The model '{model}' is gated. Accept its terms at "
                t"https://huggingface.co/{model}, then {login}.",
            ) from error
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _DENIED_CODES:
            raise MirrorError(
                "model_not_found",
                t"Could not fetch the model '{model}': the hub does not have it, or denies access. "
                t"Check the name. If the model is private or gated, {login}.",
            ) from error
        raise MirrorError(
            "model_download_failed",
            t"Could not fetch the model '{model}': {summarize_error(error)}. Check the name and "
            t"the network, or name a directory that holds the model.",
        ) from error
