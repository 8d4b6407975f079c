import pytest

from mirror_core.examples import EXAMPLES_DIRECTORY
from tests.study.scored_sweeps import build_table, fit_table
from tests.ui.support import (
    assert_page_rendered,
    find_widget,
    get_elements,
    load_open_study,
    save_study,
)


def test_controls_change_the_decision_and_save_it(run_page):
    app = run_page("Decide", study=save_study(fit_table(build_table()), "decide"))
    assert_page_rendered(app)
    comparison, recommendation = get_elements(app, "lead")
    assert comparison.startswith("Of 6 settings compared with dose = 0,")
    assert "correct is highest" in recommendation

    goal = find_widget(app.selectbox, "Goal")
    goal.set_value(goal.options.index("Lowest cost"))
    find_widget(run_page(app=app).text_input, "Conditions").set_value("corect>=0.5")
    assert "'correct'" in get_elements(run_page(app=app), "error")[0]
    assert find_widget(app.text_input, "Conditions").value == "corect>=0.5"
    find_widget(app.text_input, "Conditions").set_value("correct>=0.5")
    run_page(app=app).selectbox(key="view-baseline model").set_value(0)
    comparison, recommendation = get_elements(run_page(app=app), "lead")
    assert comparison.startswith("Of 7 settings compared with dose = 0, model = large")
    assert recommendation.startswith("The recommended setting is dose = 1, model = small.")
    assert load_open_study(app).decision.require == ("correct>=0.5",)


@pytest.mark.browser
@pytest.mark.model
def test_from_an_upload_to_a_recommended_setting(tab):
    tab.open_page("Data")
    tab.upload_files(EXAMPLES_DIRECTORY / "quantization.parquet")
    tab.page.get_by_role("button", name="Build the mirror").click()
    tab.page.wait_for_url("**study=*")
    tab.wait_until_idle()
    tab.go_to_page("Decide")
    assert "The recommended setting is weight_bits = 16, temperature = 0.3." in tab.text

    tab.page.get_by_role("combobox", name="Goal").click()
    tab.page.get_by_role("option", name="Lowest size_mb").click()
    tab.wait_until_idle()
    tab.page.get_by_role("textbox", name="Conditions").fill("correct >= 0.75")
    tab.page.keyboard.press("Enter")
    tab.page.get_by_text("recommended setting is weight_bits = 6, temperature = 0.3").wait_for()
    tab.page.reload()
    tab.wait_until_idle()
    assert "The recommended setting is weight_bits = 6" in tab.text
    assert "Recommended" in tab.get_chart("recommendation").inner_text()
    assert tab.page.get_by_test_id("stDataFrame").count() == 0
    tab.page.get_by_text("Qualifying settings", exact=True).click()
    tab.page.get_by_test_id("stDataFrame").filter(has_text="best").wait_for(timeout=30_000)
