"""The model, the vectors and the choices that a fit ends up with."""

import numpy as np
import pandas as pd
import pytest

import mirror_core as mc
from mirror_core.dataset.responses import ResponseSets
from mirror_core.runtime.notes import Note
from mirror_core.study.duration import estimate_fit_seconds


def build_text_table(model=None, levels=(0.0, 1.0, 2.0)):
    """Responses with the vectors of `model`, or else with random ones of the fast model's size."""
    doses = np.repeat(levels, 8)
    texts = [f"A walk of {dose + row} miles by the sea." for row, dose in enumerate(doses)]
    shape = len(texts), 256
    vectors = mc.embed(texts, model) if model else np.random.default_rng(0).normal(size=shape)
    return pd.DataFrame({"dose": doses, "response": texts, "embedding": list(vectors)})


@pytest.mark.model
@pytest.mark.parametrize("is_study", [False, True])
def test_a_model_replaces_inferred_vectors_that_it_did_not_make(is_study):
    source = mc.fit(build_text_table()) if is_study else build_text_table()
    study = mc.fit(source, model="fast")
    sets = study.responses
    assert sets.embedded == pytest.approx(mc.embed(sets.texts, "fast"), abs=1e-6)
    assert "vectors_replaced" in [note.code for note in study.notes]


@pytest.mark.model
def test_a_model_keeps_the_vectors_that_it_made():
    study = mc.fit(build_text_table("fast"), model="fast")
    assert study.responses.columns.vectors == "embedding"
    added = build_text_table(levels=[3.0]).drop(columns="embedding")
    assert len(mc.fit([study, added]).responses) == 4


@pytest.mark.model
def test_new_text_is_not_embedded_beside_the_vectors_of_another_model():
    study = mc.fit(build_text_table(), vectors="embedding", model="fast")
    with pytest.raises(mc.MirrorError, match="does not reproduce"):
        mc.fit([study, build_text_table(levels=[3.0]).drop(columns="embedding")])


@pytest.mark.model
def test_notes_on_an_earlier_model_are_dropped():
    table = build_text_table()
    note = Note("multilingual_model_selected", t"Embedded with the multilingual model.")
    sets = ResponseSets.build(table[["dose"]], texts=table["response"].tolist(), notes=[note])
    assert note not in mc.fit(sets, model="fast").notes


def test_the_size_limit_applies_after_subsampling():
    doses = np.repeat([0.0, 1, 2, 3], [10_001, 20, 20, 20])
    vectors = np.random.default_rng(0).normal(size=(len(doses), 2))
    sets = ResponseSets.build(pd.DataFrame({"dose": doses}), vectors=vectors)
    assert estimate_fit_seconds(sets) < 10
    assert mc.fit(sets, cache=False).setting_distances.prompts[0].size == 20


@pytest.mark.parametrize("names", ["dose", ["dose"]])
def test_choices_take_one_name_or_a_list(names):
    table = build_text_table(levels=[1.0, 10.0, 100.0])
    study = mc.fit(table).with_choices(log=names, surface_parameters=names)
    assert study.mirror.design.log == ("dose",)
    assert mc.fit(table, log=names, surface_params=names).choices == study.choices


def test_an_objective_replaces_the_previous_one(scored):
    study = scored.with_decision(minimize="cost").with_decision(
        maximize="correct", require="cost<9"
    )
    assert (study.decision.minimize, study.decision.require) == (None, ("cost<9",))


def test_public_modules_are_attributes_of_the_package(start_python):
    process = start_python("import mirror_core as mc; print(mc.examples.demo.__name__)")
    assert process.communicate()[0].strip() == "demo"
