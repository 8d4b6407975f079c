"""The figures show the numbers that they claim to."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mirror_core import MirrorError, examples, plots
from mirror_core.dataset.settings import format_value
from mirror_core.plots import exploring, style
from mirror_core.plots.decisions import plot_change
from mirror_core.sentences.decisions import describe_onset
from mirror_core.study.statistics import compute_spectrum
from tests import sweeps
from tests.plots.designs import DESIGNS, fit_settings, get_study


@pytest.fixture(scope="module")
def study():
    return sweeps.fit_sweep(sweeps.build_square_grid(4), sweeps.make_shift_model(a=4, b=3), dim=3)


def get_traces(figure, kind):
    return [trace for trace in figure.data if trace.type == kind]


def get_setting_traces(figure):
    return [trace for trace in figure.data if trace.meta == "settings"]


def list_drawn_settings(figure):
    """Return the indices of the settings whose markers have finite coordinates."""
    return {
        index
        for trace in get_setting_traces(figure)
        for index, x, y in zip(trace.customdata, trace.x, trace.y, strict=True)
        if np.isfinite([x, y]).all()
    }


def test_a_delaunay_surface_passes_through_its_settings(study):
    figure = plots.surface(study, 1)
    (mesh,), (points,) = get_traces(figure, "mesh3d"), get_setting_traces(figure)
    assert points.z == pytest.approx(study.mirror.coordinates[:, 1])
    vertices = [sorted(zip(each.x, each.y, each.z, strict=True)) for each in (mesh, points)]
    assert np.array(vertices[0]) == pytest.approx(np.array(vertices[1]))


def test_the_contour_map_is_not_transposed(study):
    (contour,) = get_traces(plots.surface(study, flat=True), "contour")
    corner = study.get_setting_index({"a": 1, "b": 0})
    assert (contour.x[-1], contour.y[0]) == (1, 0)
    assert contour.z[0, -1] == pytest.approx(study.mirror.coordinates[corner, 0])


@pytest.mark.parametrize("design", DESIGNS)
def test_is_flattened_marks_2d_alternatives_to_3d_figures(design):
    for plot in (plots.overview, plots.surface, partial(plots.space, axes=range(3))):
        flat, full = (plot(get_study(design), flat=is_flat) for is_flat in (True, False))
        assert style.is_flattened(flat) == style.is_3d(full)
        assert not style.is_3d(flat)
        assert not style.is_flattened(full)


@pytest.mark.parametrize("design", DESIGNS)
def test_every_setting_has_a_marker(design):
    study = get_study(design)
    figures = [
        plots.space(study, study.design.parameters[0]),
        exploring.plot_setting_map(study),
        plots.plot_setting_counts(study),
    ]
    for figure in figures:
        assert list_drawn_settings(figure) == set(range(len(study.responses)))


def test_colour_series_sets_intensity_and_preserves_height(study):
    measure = pd.Series(10 * study.responses.settings["b"], name="Measure")
    figure = plots.surface(study, colour=measure)
    (mesh,), (points,) = get_traces(figure, "mesh3d"), get_setting_traces(figure)
    assert mesh.intensity == pytest.approx(mesh.y)
    assert points.marker.colorbar.ticktext[-1] == "10"
    assert mesh.z == pytest.approx(get_traces(plots.surface(study), "mesh3d")[0].z)


def test_the_mirrors_own_space_has_one_scale_on_every_axis(study):
    scene = plots.space(study).layout.scene
    scales = [np.ptp(scene[f"{side}axis"].range) / scene.aspectratio[side] for side in "xyz"]
    assert scales == pytest.approx([scales[0]] * 3)
    assert [note.text for note in plots.space(study).layout.annotations] == ["Axis 3: noise"]


def test_uncertainty_bars_are_95_percent_intervals(study):
    (points,) = get_setting_traces(plots.surface(study, overlay=plots.Overlay(uncertainty=True)))
    assert points.error_z.array == pytest.approx(1.96 * study.noise.errors[:, 0])


def test_scree_bars_add_signal_and_noise_up_to_the_eigenvalue(study):
    traces = {trace.name: trace for trace in plots.scree(study).data}
    signal, noise = traces["Signal"].y, traces["Noise"].y
    assert signal + noise == pytest.approx(study.scaling.eigenvalues[: len(signal)].clip(min=0))
    assert np.flatnonzero(signal).tolist() == [0, 1]
    assert traces["Signal kept"].y[1] == pytest.approx(1)
    assert "Negative" not in traces


def test_a_faithful_mirror_lies_on_the_diagonal_of_the_distance_check(study):
    def compute_slope(dimension):
        pairs = plots.fidelity(study.with_choices(dimension=dimension)).data[0]
        return pairs.x @ pairs.y / (pairs.x @ pairs.x)

    assert compute_spectrum(study) is not None
    assert compute_slope(2) == pytest.approx(1, abs=0.05)
    assert compute_slope(1) < 0.9


def test_recovery_errors_are_left_out_for_categories():
    assert plots.recovery_errors(get_study("categories")) is None


def test_each_category_gets_a_surface_and_each_lone_parameter_a_curve():
    figure = plots.surface(get_study("mixed"))
    assert [mesh.name for mesh in get_traces(figure, "mesh3d")] == ["p", "q"]
    assert "kind" in figure.layout.legend.title.text
    figure = plots.surface(get_study("one at a time"))
    assert not get_traces(figure, "mesh3d")
    assert [len(trace.x) for trace in get_setting_traces(figure)] == [3, 3, 2]


def test_legends_name_their_parameter_and_keep_what_differs():
    for plot in (plots.surface, partial(plots.space, colour="model")):
        figure = plot(get_study("long labels"))
        names = {trace.name.strip("…") for trace in get_setting_traces(figure)}
        assert names == {"8", "70", "405"}
        assert "model" in figure.layout.legend.title.text


def test_the_slice_moves_to_the_selected_setting():
    study = get_study("cube")
    index = study.get_setting_index({"a": 0, "b": 1, "c": 2})
    assert index not in list_drawn_settings(plots.surface(study))
    figure = plots.surface(study, overlay=plots.Overlay(selected=(index,)))
    assert index in list_drawn_settings(figure)
    assert "c = 2" in plots.reading_of(figure)


def test_an_unset_level_has_a_tick_before_the_lowest_value():
    axis = plots.surface(get_study("unset on a line")).layout.xaxis
    ticks = dict(zip(axis.ticktext, axis.tickvals, strict=True))
    assert ticks[format_value(None)] < ticks["1"]


def test_display_names_and_units_are_used_and_escaped(study):
    named = study.with_presentation(display_names={"a": "<b>Heat</b>"}, units={"a": "K"})
    figure = plots.surface(named, flat=True)
    assert figure.layout.xaxis.title.text == "&lt;b&gt;Heat&lt;/b&gt; (K)"
    assert "&lt;b&gt;Heat&lt;/b&gt; = 0 K" in get_setting_traces(figure)[0].hovertext[0]
    assert plots.name_of(plots.space(named, "a")) == "The mirror, coloured by <b>Heat</b> (K)"


def test_an_unknown_name_is_an_error_that_lists_the_choices(study):
    for plot in (partial(plots.space, colour="typo"), partial(plots.surface, at={"typo": 1})):
        with pytest.raises(MirrorError) as error:
            plot(study)
        assert (error.value.code, error.value.fields["choices"]) == (
            "unknown_parameter",
            "'a', 'b'",
        )


def test_a_category_has_one_colour_and_one_order_in_every_legend():
    study = fit_settings(sweeps.build_grid(model=["m-4", "m-35", "m-100"], a=[0.0, 1, 2]))
    lines = [
        trace for trace in plot_change(study, study.compare({"a": 0})).data if trace.showlegend
    ]
    markers = get_setting_traces(plots.space(study, "model", flat=True))
    assert [(line.name, line.line.color) for line in lines] == [
        (trace.name, trace.marker.color) for trace in markers
    ]


def test_each_tile_shows_the_count_of_the_setting_on_it():
    settings = sweeps.build_grid(a=[0.0, 1, 5], model=["p", "q"]).iloc[1:]
    study = fit_settings(settings, count=[12, 13, 14, 15, 16])
    figure = plots.plot_setting_counts(study)
    (tiles,), (markers,) = get_traces(figure, "heatmap"), get_setting_traces(figure)
    columns, rows = figure.layout.xaxis.ticktext, figure.layout.yaxis.ticktext
    assert tiles.text[rows.index("p")][columns.index("0")] == ""
    assert tiles.text[rows.index("q")][columns.index("5")] == "16"
    counts = tiles.z[markers.y.astype(int), markers.x.astype(int)]
    assert counts.tolist() == study.responses.counts.tolist()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_surface_is_seen_from_its_low_side(sign):
    study = sweeps.fit_sweep(sweeps.build_square_grid(3), sweeps.make_shift_model(a=6))
    truth = sign * study.design.settings[["a"]].to_numpy()
    figure = plots.plot_true_surface(study, 0, overlay=plots.Overlay(truth=truth))
    assert np.sign(figure.layout.scene.camera.eye.x) == -sign


def test_the_half_change_is_rounded_by_the_step_that_holds_it():
    study = fit_settings(pd.DataFrame({"a": [8.0, 16, 32, 64, 512, 4096]}))
    (onset,) = study.compare({"a": 8}).onsets
    assert describe_onset(study, replace(onset, half_change=23.97)).endswith("near 24.")


def test_a_column_width_export_keeps_its_size_and_a_legible_font(study):
    figure, size = plots.prepare_export(plots.scree(study), 3.3, 2.5, dpi=300)
    assert size["width"] * size["scale"] == pytest.approx(990)
    assert size["height"] * size["scale"] == pytest.approx(750, abs=2)
    assert figure.layout.template.layout.font.size * size["scale"] / 300 * 72 >= 7


def test_the_true_bowl_is_the_formula():
    bowl = examples.SIMULATIONS["bowl"]
    study = bowl.fit_study(30)
    overlay = plots.Overlay(truth=bowl.compute_true_mirror(study))
    (mesh,) = get_traces(plots.plot_true_surface(study, 0, overlay=overlay), "mesh3d")
    formula = 0.1 * ((mesh.x - 5.5) ** 2 + (mesh.y - 5.5) ** 2)
    assert abs(mesh.z - mesh.z.mean()) == pytest.approx(abs(formula - formula.mean()))
