"""Which category labels an export shows, and which it replaces with numbers."""

import re
from collections.abc import Collection

from mirror_core.dataset.conditions import resolve_name
from mirror_core.dataset.ngrams import count_words
from mirror_core.dataset.settings import UNSET_LABEL, Setting, sort_naturally
from mirror_core.runtime.text import format_names
from mirror_core.sentences.naming import get_display_name
from mirror_core.study.study import Study

type LabelMaps = dict[str, dict[str, str]]
"""For each category parameter, the exported form of each label."""

PROMPT_COLUMN = re.compile("prompt|system|instruct|template|message|question|persona", re.I)
_PATH_ROOT = r"(?:[A-Za-z]:[\\/]|~?/(?=[^\s/<>]+/)|\\\\)"
_DIRECTORIES = re.compile(rf"""(?<![^\s'"(=]){_PATH_ROOT}(?:[^\\/'"<>,;\n]*[\\/]+)*""")
_SHORT_IDENTIFIER = re.compile(r"[\w.()-]{1,24}", re.ASCII)
_MAX_LABEL_LENGTH = 60
_MAX_LISTED_LABEL_COUNT = 100
_MAX_NON_ASCII_WORD_COUNT = 4


def strip_directories(text: str) -> str:
    """Reduce each absolute path in `text` to its last component."""
    return _DIRECTORIES.sub("", text)


def is_free_text(name: str, label: str) -> bool:
    """Whether `label`, in the column `name`, may be prose and not an identifier.

    Prose has two or more words without digits, so "Llama 3 8B" is not prose.
    """
    if PROMPT_COLUMN.search(name):
        return not _SHORT_IDENTIFIER.fullmatch(label)
    words = [word for word in label.split() if count_words(word) and not re.search(r"\d", word)]
    is_unspaced_prose = not label.isascii() and count_words(label) > _MAX_NON_ASCII_WORD_COUNT
    return len(words) > 1 or len(label) > _MAX_LABEL_LENGTH or is_unspaced_prose


def list_free_text_parameters(study: Study) -> list[str]:
    """Return the parameters whose labels are numbered by default."""
    return [
        name
        for name in study.design.categories
        if any(is_free_text(name, strip_directories(label)) for label in _list_labels(study, name))
    ]


def map_labels(study: Study, include_text: bool, show_labels: Collection[str]) -> LabelMaps:
    """Number free text, unless it is included or its parameter is in `show_labels`."""
    shown = {resolve_name(name, study.design.parameters, "parameter") for name in show_labels}
    hidden = set() if include_text else set(list_free_text_parameters(study)) - shown
    label_maps = {}
    for name in study.design.categories:
        originals = _list_labels(study, name)
        labels = [strip_directories(label) for label in originals]
        if name in hidden or len(set(labels)) < len(labels):
            labels = number_labels(name, len(originals))
        label_maps[name] = dict(zip(originals, labels, strict=True))
    return label_maps


def relabel_constants(constants: Setting, include_text: bool) -> Setting:
    """Treat the one label of each constant parameter as `map_labels` treats a category's."""
    relabelled = dict(constants)
    for name, value in constants.items():
        if isinstance(value, str):
            label = strip_directories(value)
            is_hidden = not include_text and is_free_text(name, label)
            relabelled[name] = number_labels(name, 1)[0] if is_hidden else label
    return relabelled


def number_labels(noun: str, count: int) -> list[str]:
    return [f"{noun} {number:0{len(str(count))}}" for number in range(1, count + 1)]


def describe_disclosure(
    study: Study, include_text: bool = False, show_labels: Collection[str] = ()
) -> list[str]:
    """State what an export holds of the user's text."""
    sentences = [
        "It quotes responses, phrases and prompts."
        if include_text and study.responses.texts is not None
        else "It shows the prompts."
        if include_text
        else "It holds no response or phrase, and numbers the prompts.",
        "It shows the title, any conclusion, and the names and numeric values of parameters and "
        "outcomes.",
    ]
    for name, labels in map_labels(study, include_text, show_labels).items():
        display_name, exported = get_display_name(study, name), list(labels.values())
        if exported == number_labels(name, len(labels)) != list(labels):
            sentences.append(f"It numbers the labels of {display_name}.")
        else:
            names = format_names(exported, _MAX_LISTED_LABEL_COUNT)
            sentences.append(f"It shows the labels of {display_name}: {names}.")
    return sentences


def _list_labels(study: Study, name: str) -> list[str]:
    return sort_naturally(set(study.responses.all_settings[name]) - {UNSET_LABEL})
