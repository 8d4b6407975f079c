"""How long the app takes to answer, measured in Chromium.

    python -m benchmarks.browser [STUDY] [--page NAME]... [--pages-only]

Each time runs from the user's event to the last thing drawn in reply, by the browser's clock. A
page is timed until no progress bar is left, a control that starts a job until its progress bar
shows, and a control of the mirror viewer until the viewer's next frame is painted.
`--page Mirror` takes about a minute.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from playwright.sync_api import Locator

from benchmarks.driver import Tab, serve_app, start_chromium

PAGES = ("Home", "Data", "Dimension", "Mirror", "Effects", "Decide", "Explore", "Recover", "Share")
DEMO_LIMIT, PAGE_LIMIT, CONTROL_LIMIT, VIEWER_MEDIAN_LIMIT = 5.0, 1.0, 0.5, 0.1
_REPEAT_COUNT = 6
_OPEN_PAGE = "open the page"

_TIMER_SCRIPT = """
window.watch = {};
for (const kind of ["pointerup", "keydown", "change", "pointermove"]) {
  addEventListener(kind, (event) => {
    if (kind === "pointermove" && !window.isTimingHover) return;
    if (kind !== "change" || event.target.matches("select")) watch = { started: event.timeStamp };
  }, true);
}
// Twice, so that the frame with the change has been painted.
const afterPaint = (record) => requestAnimationFrame(() => requestAnimationFrame(record));
new MutationObserver((mutations) => {
  const current = watch;
  const isBusy = document.querySelector("[data-testid=stProgress]");
  const isFrame = mutations.some(({ target }) => target.matches(".mirror-viewer[data-drawn]"));
  afterPaint(() => {
    current.answered = performance.now();
    if (isBusy) current.busy ??= current.answered;
  });
  // The viewer draws inside an animation frame, which is painted before the next one starts.
  if (isFrame) requestAnimationFrame(() => (current.frame ??= performance.now()));
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state", "data-drawn"] });
"""
# These leave the page or the study, save a file, or need files or text to work on.
_SKIPPED_BUTTONS = (
    *("Open", "Edit", "Explore the", "Save and", "Recover", "Try again"),
    *("Present", "Take the", "Back", "Finish", "Add ", "Build", "Delete"),
)
_SKIPPED_INPUTS = ("Or a file",)


@dataclass
class ControlSurvey:
    """Finds each control of a page, uses it, and then uses those that it brought up."""

    tab: Tab
    page: str = ""
    times: dict[str, float | None] = field(default_factory=dict)

    def measure(self, name: str, action: Callable[[], object], is_local: bool = False) -> None:
        """Time `action`. If `is_local`, the viewer answers it without the server."""
        action()
        self.tab.wait_until_idle()
        watch = self.tab.page.evaluate("watch")
        is_job = "busy" in watch and not is_local and name != _OPEN_PAGE
        end = watch.get("frame" if is_local else "busy" if is_job else "answered")
        seconds = None if end is None else (end - watch["started"]) / 1000
        self.times[f"{self.page}: {name}"] = seconds
        label = "no reply" if seconds is None else f"{seconds:6.3f} s"
        remark = "  (to the progress bar)" if is_job else ""
        print(f"{label}  {self.page}: {name}{remark}", flush=True)

    def open_page(self, label: str, study: str, page: str) -> None:
        """Opening the study again puts the controls back as they were."""
        tab, self.page = self.tab, label
        tab.go_to_page("Home")
        tab.page.locator(f".st-key-open-{study} button").click()
        tab.wait_until_idle()
        if page == "Home":
            tab.go_to_page("Data")
        self.measure(_OPEN_PAGE, lambda: tab.go_to_page(page))

    def measure_button(self, name: str) -> None:
        self.measure(name, lambda: self.tab.press_button(name))

    def measure_controls(self) -> None:
        while control := next((c for c in self._find_controls() if self._is_new(c[0])), None):
            self.measure(*control)

    def _is_new(self, name: str) -> bool:
        return f"{self.page}: {name}" not in self.times

    def _find_controls(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Those that replace part of the page come last, and the topmost of them last of all."""
        tab = self.tab
        while closed := self._find_visible(
            "[data-testid=stExpander] > details:not([open]) > summary"
        ):
            self.measure(f"expand {closed[0].locator('p').inner_text()}", closed[0].click)
        for chart in self._find_visible(".mirror-chart[data-drawn]"):
            key = chart.get_attribute("data-chart") or ""
            if targets := chart.locator(".plot").evaluate("plot => plot.targets()"):
                index = targets[len(targets) // 4]["index"]
                yield f"click on {key}", lambda k=key, i=index: tab.click_point(k, i)
            if chart.locator(".views").is_visible():
                for view in ("2D", "3D"):
                    yield f"{key} in {view}", chart.get_by_role("button", name=view).click
        for kind, use in (
            ("stTextInput", self._type_text),
            ("stSlider", lambda box: box.get_by_role("slider").first.press("ArrowRight")),
            ("stNumberInput", lambda box: box.locator("button:enabled").last.click()),
            ("stCheckbox", lambda box: box.locator("label").first.click()),
            ("stRadio", lambda box: box.locator("label").last.click()),
            ("stSelectbox", self._select_option),
            ("stMultiSelect", self._select_option),
        ):
            for box in self._find_visible(f"[data-testid={kind}]:has(input:enabled)"):
                label = box.get_by_test_id("stWidgetLabel").first.text_content() or ""
                if not label.startswith(_SKIPPED_INPUTS):
                    yield label, lambda box=box, use=use: use(box)
        for button in self._find_visible("[data-testid=stButton] button:enabled"):
            if not button.inner_text().startswith(_SKIPPED_BUTTONS):
                yield button.inner_text(), button.click
        for group in self._find_visible("[data-testid=stButtonGroup]")[::-1]:
            for option in group.locator("button[aria-checked=false]").all():
                yield f"switch to {option.inner_text()}", option.click

    def _find_visible(self, selector: str) -> list[Locator]:
        return self.tab.page.locator(selector).filter(visible=True).all()

    def _type_text(self, box: Locator) -> None:
        box.locator("input").fill("beach")
        box.locator("input").press("Enter")

    def _select_option(self, box: Locator) -> None:
        page = self.tab.page
        # A list closes if the page is still scrolling when it opens.
        box.scroll_into_view_if_needed()
        page.wait_for_timeout(300)
        box.get_by_role("button", name="Open").click()
        page.wait_for_timeout(500)
        others = page.get_by_role("option", selected=False)
        if count := others.count():
            # Any embedding model but the first would have to be downloaded.
            others.nth(0 if "model" in box.inner_text().lower() else min(count - 1, 5)).click()
        if page.get_by_role("listbox").count():
            box.locator("input").blur()


def measure_viewer(survey: ControlSurvey) -> dict[str, float]:
    """Use each control of the Mirror page's viewer; return the medians of the four commonest."""
    tab = survey.tab
    viewer, page = tab.get_chart("mirror"), tab.page
    setting_count = len(viewer.locator(".plot").evaluate("plot => plot.targets()"))
    indices = [setting_count * step // _REPEAT_COUNT for step in range(_REPEAT_COUNT)]
    medians = {}

    def measure_repeats(name: str, actions: list[Callable[[], object]]) -> None:
        for number, action in enumerate(actions, start=1):
            survey.measure(f"{name} {number}", action, is_local=True)
        times = list(filter(None, list(survey.times.values())[-len(actions) :]))
        medians[name] = statistics.median(times)

    def cycle_options(name: str) -> list[Callable[[], object]]:
        """Alternate between the first option, which is the default, and each of the others."""
        select = viewer.locator(f"select[name={name}]")
        values = select.evaluate("select => [...select.options].map((option) => option.value)")
        others = [value for value in values[1:] if value != "word"][: _REPEAT_COUNT // 2]
        cycle = [value for other in others for value in (other, values[0])]
        return [partial(select.select_option, value) for value in cycle]

    def point_at(index: int, use: Callable[[float, float], None]) -> None:
        use(*tab.locate_point("mirror", index))

    def press(name: str) -> None:
        button = viewer.get_by_role("button", name=name, exact=True)
        if button.is_visible():
            survey.measure(name, button.click, is_local=True)

    page.evaluate("window.isTimingHover = true")
    measure_repeats("hover", [partial(point_at, index, page.mouse.move) for index in indices])
    page.evaluate("window.isTimingHover = false")
    measure_repeats("colour", cycle_options("colour"))
    measure_repeats("selection", [partial(point_at, index, page.mouse.click) for index in indices])
    for name in ("2D", "3D", "Uncertainty", "Play", "Pause", "Responses", "Over parameters"):
        press(name)
    measure_repeats("axis", cycle_options("height"))
    if viewer.locator("select[name=surface]").is_visible():
        for number, action in enumerate(cycle_options("surface"), start=1):
            survey.measure(f"surface {number}", action, is_local=True)
    if viewer.locator("option[value=word]").count():
        viewer.locator("select[name=colour]").select_option("word")
        tab.wait_until_idle()
        viewer.locator("[name=word]").fill("beach")
        survey.measure("word", partial(viewer.locator("[name=word]").press, "Enter"))
    press("Own space")
    return medians


def measure_pasted_recovery(survey: ControlSurvey, study: str) -> None:
    tab = survey.tab
    survey.open_page("Recover, pasted", study, "Recover")
    tab.page.get_by_role("radio", name="Paste").click()
    tab.page.get_by_role("textbox", name="Responses").fill("Go to the beach.\nHike in the hills.")
    tab.page.get_by_role("textbox", name="Responses").blur()
    tab.wait_until_idle()
    survey.measure_button("Recover")


def measure_presentation(survey: ControlSurvey) -> None:
    """Go from Home through every step, and use the controls of the last."""
    page = survey.tab.page
    survey.measure_button("Present")
    survey.page = "Present"
    for number in itertools.count(2):
        if page.get_by_role("button", name="Next", exact=True).is_disabled():
            break
        survey.measure(f"step {number}", partial(page.keyboard.press, "ArrowRight"))
    survey.measure_controls()
    survey.measure_button("Finish")


def open_demo(tab: Tab) -> float:
    """Click as soon as the button is there, and return the seconds until a mirror is drawn."""
    tab.page.add_init_script(_TIMER_SCRIPT)
    tab.page.goto(tab.address)
    tab.page.get_by_role("button", name="Open the demo").click()
    tab.page.wait_for_url(lambda url: "study=" in url)
    tab.page.locator(".mirror-viewer[data-drawn]").first.wait_for()
    return tab.page.evaluate("performance.now() - watch.started") / 1000


def wait_for_statistics(tab: Tab) -> None:
    """These pages show a progress bar until the background work that they need is done."""
    started = time.perf_counter()
    for name in ("Effects", "Recover"):
        tab.go_to_page(name)
    print(f"{time.perf_counter() - started:6.3f} s  until Effects and Recover are ready")


def summarize_times(name: str, times: list[float], limit: float) -> bool:
    """Print one line, and return whether every time is within `limit`."""
    slow_count = sum(seconds > limit for seconds in times)
    if times:
        median, slowest = statistics.median(times), max(times)
        print(f"{len(times)} {name}: median {median:.2f} s, slowest {slowest:.2f} s, ", end="")
        print(f"{slow_count} over {limit} s.")
    return not slow_count


def main(studies: list[str], pages: list[str] | None, pages_only: bool) -> int:
    demo_seconds, medians = 0.0, {}
    with (
        tempfile.TemporaryDirectory() as home,
        start_chromium() as browser,
        serve_app(*studies, env=os.environ | {"MIRROR_HOME": home}) as address,
    ):
        tab = Tab(browser, address)
        if studies:
            tab.page.add_init_script(_TIMER_SCRIPT)
            tab.open_page()
        else:
            demo_seconds = open_demo(tab)
            print(f"{demo_seconds:6.3f} s  from the click to the demo's mirror, on a new server")
        wait_for_statistics(tab)
        survey, study = ControlSurvey(tab), tab.query["study"]
        for name in pages or PAGES:
            survey.open_page(name, study, name)
            if pages_only:
                continue
            if name == "Mirror":
                medians = measure_viewer(survey)
            survey.measure_controls()
            if name == "Home":
                measure_presentation(survey)
            if name == "Recover" and not studies:
                measure_pasted_recovery(survey, study)
    times = {name: seconds for name, seconds in survey.times.items() if seconds is not None}
    page_times = [times.pop(name) for name in list(times) if name.endswith(_OPEN_PAGE)]
    print()
    for name, median in medians.items():
        print(f"Mirror, {name}: median {median:.3f} s (limit {VIEWER_MEDIAN_LIMIT} s).")
    results = [
        summarize_times("pages", page_times, PAGE_LIMIT),
        summarize_times("controls", list(times.values()), CONTROL_LIMIT),
        max(medians.values(), default=0) <= VIEWER_MEDIAN_LIMIT,
        demo_seconds <= DEMO_LIMIT,
    ]
    return int(not all(results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="default: the demo")
    parser.add_argument("--page", dest="pages", action="append", choices=PAGES, help="default: all")
    parser.add_argument("--pages-only", action="store_true", help="open each page, and no more")
    sys.exit(main(**vars(parser.parse_args())))
