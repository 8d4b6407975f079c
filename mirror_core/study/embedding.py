"""The vectors of a fit: those that are supplied, reused from a study, or embedded."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mirror_core import embedding
from mirror_core.dataset.responses import ResponseSets
from mirror_core.embedding import EmbedderIdentity
from mirror_core.embedding.presets import find_preset
from mirror_core.embedding.supplied_vectors import is_source_model
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.progress import Progress
from mirror_core.study.inputs import FitInput

type Model = str | EmbedderIdentity | None

_MODEL_NOTE_CODES = (
    "multilingual_model_selected",
    "english_model_for_other_language",
    "gpu_fallback",
)


def apply_model(inputs: FitInput, model: Model, prefix: str | None) -> FitInput:
    """Return `inputs` without their vectors if `model` did not make them.

    A study can change its model only on its own.
    """
    sets, embedder = inputs.sets, inputs.studies[0].embedder if inputs.studies else None
    if embedder:
        is_same_model = _names_embedder(model, embedder) and prefix in (None, embedder.prefix)
    elif model is None or inputs.has_named_vectors:
        is_same_model = True
    else:
        is_same_model = is_source_model(sets, embedding.resolve_model(model, prefix))
    if is_same_model:
        return inputs
    if inputs.studies and (inputs.has_new_rows or sets.texts is None):
        origin = (
            f"{embedder.model} and the prefix {embedder.prefix!r}" if embedder else "another model"
        )
        raise MirrorError(
            "other_embedder",
            t"The study was embedded with {origin}, so new responses must be too. Leave out "
            t"{Option('model')} and {Option('prefix')}, or first fit the study on its own with "
            t"them.",
        )
    notes = sets.notes
    if column := sets.columns.vectors:
        template = t"The vectors in {column!r} are not this model's, so it embedded the text."
        notes += (Note("vectors_replaced", template),)
    sets = replace(sets, vectors=None, columns=replace(sets.columns, vectors=None), notes=notes)
    return replace(inputs, sets=sets, reuses_vectors=False)


def embed_sets(
    inputs: FitInput, model: Model, prefix: str | None, scheduler: str | None, progress: Progress
) -> tuple[EmbedderIdentity | None, ResponseSets]:
    """Return the embedder and the embedded sets. Texts that a study holds keep its vectors."""
    sets = inputs.sets
    inherited = inputs.studies[0].embedder if inputs.studies else None
    model = inherited if inputs.reuses_vectors and inherited else model or inherited
    if sets.vectors is not None or sets.texts is None:
        dtype = np.promote_types(sets.embedded.dtype, np.float32)
        identity = None if model is None else embedding.resolve_model(model, prefix)
        return identity, replace(sets, vectors=sets.embedded.astype(dtype, copy=False))

    texts, known = sets.texts.tolist(), _index_known_vectors(inputs)
    new_texts = [text for text in texts if text not in known]
    embedder, model_notes = embedding.select_model(new_texts or texts, model, prefix)
    for study in inputs.studies if known else ():
        embedding.require_source_model(study.responses, embedder)
    # Notes on an earlier model do not apply once every text is embedded again.
    notes = [note for note in sets.notes if known or note.code not in _MODEL_NOTE_CODES]
    notes += [note for note in model_notes if note not in notes]
    vectors = embedding.embed(
        new_texts, embedder, progress=progress, scheduler=scheduler, report_note=notes.append
    )
    if known:
        known |= dict(zip(new_texts, vectors, strict=True))
        vectors = np.array([known[text] for text in texts])
    return embedder, replace(sets, vectors=vectors, notes=tuple(notes))


def _names_embedder(model: Model, embedder: EmbedderIdentity) -> bool:
    """Whether `model` is None or refers to `embedder`."""
    if not isinstance(model, str):
        return model in (None, embedder)
    preset = find_preset(model)
    return embedder.model in (preset.model if preset else model, str(Path(model).resolve()))


def _index_known_vectors(inputs: FitInput) -> dict[str, np.ndarray]:
    """Map each text of the input studies to its (q,) vector."""
    return {
        text: vector
        for study in inputs.studies
        if inputs.reuses_vectors and study.responses.texts is not None
        for text, vector in zip(study.responses.texts, study.responses.embedded, strict=True)
    }
