"""The scree plot's clicks, the camera under a filter, and the layout on a phone."""

import numpy as np
import pytest

from mirror_core.ui.page_layout import PAGES

pytestmark = pytest.mark.browser

PHONE = {"width": 390, "height": 844}


def get_camera(tab):
    return tab.get_chart("mirror").evaluate("(root) => root.viewer.panels[0].camera")


@pytest.mark.parametrize("offset", [-150, 0, 12])
def test_a_click_in_the_column_of_a_scree_bar_sets_the_dimension(tab, offset):
    tab.open_page("Dimension", study="steering")
    # The first target of a dimension is its signal, which is 0 for these three.
    for dimension in (9, 12, 10):
        x, y = tab.locate_point("scree", dimension)
        tab.page.mouse.move(x, y + offset, steps=4)
        tab.page.mouse.down()
        tab.page.mouse.up()
        tab.wait_until_idle()
        assert tab.page.get_by_role("spinbutton").input_value() == str(dimension)


def test_a_filter_keeps_an_unrotated_camera_until_it_is_reset(tab):
    tab.open_page("Mirror", study="steering")
    initial = get_camera(tab)
    tab.open_page("Mirror", study="steering", where="layer>=10")
    assert get_camera(tab) == initial
    tab.get_chart("mirror").locator(".stage").last.dblclick(position={"x": 3, "y": 40})
    assert not np.isclose(get_camera(tab)["azimuth"], initial["azimuth"])


def test_a_phone_shows_the_link_to_every_page(new_tab, server):
    tab = new_tab(server, viewport=PHONE)
    tab.open_page("Data")
    navigation = tab.page.locator(".st-key-navigation")
    for name in PAGES:
        box = navigation.get_by_role("link", name=name, exact=True).bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"], name
