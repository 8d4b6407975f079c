"""The Plotly chart component, judged by its pixels."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_erosion

from benchmarks.driver import launch_browser, serve_app
from mirror_core.runtime.paths import get_studies_directory
from tests import sweeps

pytestmark = pytest.mark.browser


def decode_pixels(image):
    return np.asarray(Image.open(io.BytesIO(image)).convert("RGB"), int)


def count_surface_pixels(chart):
    """Pixels in the colour of a surface's ends, less the thin fringes that text has."""
    red, _, blue = decode_pixels(chart.locator(".plot").screenshot()).T
    return int(binary_erosion(abs(red - blue) > 80, np.ones((3, 3))).sum())


@pytest.fixture(scope="module")
def study_id():
    study = sweeps.fit_sweep(sweeps.build_square_grid(4), sweeps.make_shift_model(a=4, b=3), dim=2)
    study.save(get_studies_directory() / "charts.mirror")
    return "charts"


@pytest.fixture(scope="module")
def chart_server(browser, mirror_home):
    script = Path(__file__).with_name("chart_app.py")
    options = "--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=0"
    command = sys.executable, "-m", "streamlit", "run", str(script), *options
    with serve_app(command=command, port_flag="--server.port") as address:
        yield address


def rotate_scene(tab, key):
    x, y = tab.locate_point(key, 5)
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x + 120, y + 20, steps=4)
    # Held still, so that how far the scene glides does not depend on the machine's load.
    tab.page.wait_for_timeout(300)
    tab.page.mouse.up()
    tab.wait_until_idle()


def download_figure(tab, key, kind, **size):
    chart = tab.get_chart(key)
    chart.get_by_text("Download").click()
    for name, value in size.items():
        chart.locator(f"[name={name}]").fill(str(value))
    with tab.page.expect_download() as started:
        chart.get_by_role("button", name=kind).click()
    return started.value.path().read_bytes()


def test_the_camera_stays_and_clicks_follow_it(new_tab, chart_server, study_id):
    tab = new_tab(chart_server)
    tab.open_page(study=study_id)
    assert count_surface_pixels(tab.get_chart("surface")) > 2000
    first = tab.locate_point("surface", 0)
    rotate_scene(tab, "surface")
    rotated = tab.locate_point("surface", 0)
    assert np.linalg.norm(np.subtract(rotated, first)) > 30
    assert "setting" not in tab.query

    tab.page.get_by_role("radio", name="spline").click()
    tab.wait_until_idle()
    assert "B-spline surface" in tab.get_chart("surface").inner_text()
    assert tab.locate_point("surface", 0) == pytest.approx(rotated, abs=3)

    x, y = map(round, tab.locate_point("surface", 0))
    tab.click_point("surface", 0)
    assert tab.query["setting"] == "0"
    tab.page.mouse.move(0, 0)
    tab.wait_until_idle()
    # Setting 0 lies at the blue end, so orange there is the selection's own marker.
    red, _, blue = decode_pixels(tab.page.screenshot())[y - 6 : y + 6, x - 6 : x + 6].T
    assert (red - blue > 120).sum() > 20


def test_downloads_have_the_chosen_size_and_the_current_camera(new_tab, chart_server, study_id):
    tab = new_tab(chart_server, color_scheme="dark")
    tab.open_page(study=study_id)
    assert decode_pixels(tab.get_chart("surface").locator(".plot").screenshot())[-2, 2].max() < 60
    before = download_figure(tab, "surface", "PNG", width=3.3, height=2.5, dpi=300)
    image = Image.open(io.BytesIO(before))
    assert image.size == (990, 750)
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert decode_pixels(before)[-2, 2].min() == 255
    rotate_scene(tab, "surface")
    assert (
        decode_pixels(download_figure(tab, "surface", "PNG")) != decode_pixels(before)
    ).mean() > 0.05
    tab.press_button("2D")
    svg = download_figure(tab, "surface", "SVG")
    assert b"Mirror axis 1</text>" in svg
    assert b"Embedding: supplied vectors" in svg
    assert b"Source Sans" not in svg


def test_contour_map_replaces_the_scene_without_webgl(browser, new_tab, chart_server, study_id):
    with launch_browser(browser.browser_type, "--disable-3d-apis") as no_webgl_browser:
        tab = new_tab(chart_server, through=no_webgl_browser)
        tab.open_page(study=study_id)
        chart = tab.get_chart("surface")
        assert chart.get_attribute("data-drawn") == "2D"
        assert chart.get_by_role("button", name="3D").is_disabled()
        tab.click_point("surface", 6)
        assert tab.query["setting"] == "6"

        # The control for `count_surface_pixels`: a 3D scene that this browser cannot draw has none.
        chart.evaluate("""({ chart }) => Plotly.newPlot(chart.canvas, [{
            type: "mesh3d", x: [0, 1, 0], y: [0, 0, 1], z: [0, 1, 1], color: "#d4572f"
        }], { width: 700, height: 400 })""")
        assert count_surface_pixels(chart) < 200


def test_back_returns_to_the_last_page_however_much_was_clicked(tab, study_id):
    tab.open_page("Data", study=study_id)
    tab.go_to_page("Dimension")
    tab.click_point("scree", 1)
    tab.click_point("heatmap", 3)
    assert (tab.query["dimension"], tab.query["setting"]) == ("1", "3")
    tab.page.go_back()
    tab.get_chart("counts")


def test_the_navigation_bar_keeps_the_view_and_loads_nothing_again(tab, study_id):
    tab.open_page("Mirror", study=study_id, setting=3)
    tab.page.evaluate("window.sameDocument = true")
    for name in ("Dimension", "Home", "Mirror"):
        tab.go_to_page(name)
        assert tab.page.title().startswith(name)
        assert tab.query["setting"] == "3"
    assert tab.page.evaluate("window.sameDocument")

    # The same link, as it opens in a new tab.
    link = tab.page.locator(".st-key-navigation").get_by_role("link", name="Dimension")
    tab.page.goto(link.evaluate("link => link.href"))
    tab.get_chart("scree")
    assert (tab.query["study"], tab.query["setting"]) == (study_id, "3")


def test_a_3d_figure_reuses_a_scene_prepared_while_the_user_was_inactive(tab, study_id):
    tab.open_page("Share", study=study_id)
    spare = tab.page.wait_for_function("window.mirrorSpareCanvases.get('perspective')")
    assert not spare.as_element().is_visible()
    tab.page.get_by_role("combobox", name="Figure").click()
    tab.page.get_by_role("option", name="Mirror axis 1", exact=True).click()
    tab.wait_until_idle()
    chart = tab.get_chart("figure")
    assert chart.evaluate("(root, spare) => root.contains(spare)", spare)
    assert count_surface_pixels(chart) > 2000
