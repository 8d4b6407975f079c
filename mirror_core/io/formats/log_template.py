"""Tell the lines that a script printed from the headings and fields that a model wrote.

A script's lines recur, and either have known names or come before the first response.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mirror_core.io.column_names import NameHint, classify_name, is_annotation_name
from mirror_core.io.formats.log_lines import (
    RULE,
    Marker,
    is_prompt_name,
    is_setting_name,
)

type Form = tuple[str, str]
type Markers = dict[int, Marker]
"""The markers of a file, by the index of the line."""

_MAX_LABEL_WORDS = 5
_NUMBER = re.compile(r"[-+]?[\d.]+(e-?\d+)?")
_MEASURED_HINTS = (NameHint.MEASUREMENT, NameHint.QUANTITY)


def group_by_form(files: Sequence[Markers]) -> dict[Form, list[Marker]]:
    series = defaultdict(list)
    for markers in files:
        for marker in markers.values():
            series[marker.form].append(marker)
    return series


def is_known_series(markers: Sequence[Marker]) -> bool:
    """Test whether `markers`, which have one form, state settings or prompts or start responses."""
    first = markers[0]
    if first.text is not None and not first.fields:
        return True
    for name in first.fields:
        values = [marker.fields.get(name, "") for marker in markers]
        # "Step 1" and "Question 1" number the parts of a response.
        is_counter = set(values) == {str(number + 1) for number in range(len(set(values)))}
        is_number = all(map(_NUMBER.fullmatch, values))
        if classify_name(name) is NameHint.REQUEST or (
            ((is_setting_name(name) and is_number) or is_prompt_name(name)) and not is_counter
        ):
            return True
    return False


def select_template(texts: Sequence[list[str]], files: Sequence[Markers]) -> list[Markers]:
    """Return the markers among `files` that the script printed. `texts` are the files' lines."""
    series = group_by_form(files)
    known = {form for form, markers in series.items() if is_known_series(markers)}
    accepted = {form for form in known if len(series[form]) > 1 or form[0]}
    leading = {
        marker.form
        for lines, markers in zip(texts, files, strict=True)
        for marker in _list_leading_markers(lines, markers, accepted)
    }
    counts = {len(series[form]) for form in accepted}
    styles = {style for style, name in accepted | leading if style and name != ":"}
    for form, markers in series.items():
        style, name = form
        if style:
            # A model also writes bold lines and Markdown headings, so those must be regular.
            is_plain = style[0] not in "*#" or len(markers) in counts
            is_template = form in leading or (style in styles and (is_plain or style != "**"))
        elif form in leading:
            is_regular = len(markers) in counts or _are_labels(markers) or not accepted
            is_template = is_regular or markers[0].text is not None or len(markers) == 1
        else:
            is_template = len(markers) > 1 and all(map(_is_measurement, markers))
            is_template &= classify_name(name) in _MEASURED_HINTS or len(markers) in counts
        if is_template:
            accepted.add(form)
    # Beside "Output:", a line such as "Topic: ..." is a field and not a response.
    has_response_field = any(name == ":" for _, name in accepted)
    labels = set() if has_response_field else _find_label_forms(series, accepted, known)
    accepted |= labels
    labels = {form for form in labels if not is_annotation_name(form[1])}
    return [
        {
            index: _convert_to_label(marker) if marker.form in labels else marker
            for index, marker in markers.items()
            if marker.form in accepted
        }
        for markers in files
    ]


def _list_leading_markers(lines: list[str], markers: Markers, known: set[Form]) -> list[Marker]:
    """List the markers above the first response, which is the first text below a `known` form."""
    start = next((index for index, marker in markers.items() if marker.form in known), None)
    leading: list[Marker] = []
    awaits_prompt = False
    for index, line in enumerate(lines):
        if marker := markers.get(index):
            depth = len(marker.style) if marker.style[:1] == "#" else 7
            is_below = start is not None and index > start
            if is_below and any(m.style[:1] == "#" and len(m.style) > depth for m in leading):
                break  # A title that the model wrote.
            leading.append(marker)
            last = next(reversed(marker.fields), "")
            awaits_prompt = is_prompt_name(last) and not marker.fields[last]
            if marker.text or (marker.text == "" and not marker.fields):
                break
        elif line.strip() and not RULE.fullmatch(line) and not awaits_prompt:
            is_title = len(line.split()) <= 2 * _MAX_LABEL_WORDS and len(leading) < 2
            if index > start if start is not None else (leading and not is_title):
                break
            if start is None and leading and leading[-1].style != "#":
                break
        elif not line.strip() and index - 1 not in markers:
            awaits_prompt = False
    return leading


def _are_labels(markers: Sequence[Marker]) -> bool:
    return all(
        0 < len(value.split()) <= _MAX_LABEL_WORDS
        for marker in markers
        for value in marker.fields.values()
    )


def _is_measurement(marker: Marker) -> bool:
    values = marker.fields.values()
    return marker.text is None and all(
        value.lstrip("-+")[:1].isdigit() and len(value.split()) < 3 for value in values
    )


def _holds_responses(markers: Sequence[Marker]) -> bool:
    """Test for lines such as "Tuned: ...", whose name is a label and whose value is a response."""
    if any(len(marker.fields) != 1 or marker.text is not None for marker in markers):
        return False
    values = [value for marker in markers for value in marker.fields.values()]
    is_long = 2 * sum(len(value.split()) > _MAX_LABEL_WORDS for value in values) > len(values)
    return not any(values) or (
        is_long and not markers[0].style and len(set(values)) > len(values) / 2
    )


def _find_label_forms(
    series: Mapping[Form, list[Marker]], accepted: set[Form], known: set[Form]
) -> set[Form]:
    """Find lines such as "Tuned: ...", if they alternate with others that hold responses."""
    candidates = {form for form in series.keys() - known if _holds_responses(series[form])}
    shapes = {
        (form[0], len(series[form]))
        for form in accepted
        if form in candidates or (form in known and series[form][0].text is not None)
    }
    forms = {form for form in candidates if (form[0], len(series[form])) in shapes}
    return forms if sum(len(series[form]) for form in forms) > 1 else set()


def _convert_to_label(marker: Marker) -> Marker:
    [(name, value)] = marker.fields.items()
    return replace(marker, style=f"{marker.style}:", fields={}, title=name, text=value)
