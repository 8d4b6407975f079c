"""Walk nested JSON down to its responses, so that each key above one becomes a label.

One rule applies at every depth. An object is either a map from labels, or has fields and branches.
A branch holds responses, and the fields beside it apply to each of them.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mirror_core.io import column_names
from mirror_core.io.column_names import NameHint, rank_response_name
from mirror_core.io.formats.conversations import is_conversation
from mirror_core.io.formats.json_records import Row, holds_objects, is_list_name, is_row_list

_MIN_MAPPED_TEXTS = 3
_MIN_MAPPED_TEXT_LENGTH = 30
_MIN_SENTENCE_SPACES = 4
_SAMPLE_SIZE = 50
_CONTAINERS = frozenset({dict, list})
_NUMBER = re.compile(r"[-+]?\d*\.\d+$")


def has_labelled_branches(record: Any) -> bool:
    """Test whether `record` has branches that flattening it to columns would not reach."""
    if not isinstance(record, dict) or "role" in record:
        return False
    if _is_label_map(record):
        # One level of short labels reads as the columns of a wide table.
        return any(_holds_sentence(key) or _is_collection(value) for key, value in record.items())
    keys = _list_branches(record, [], is_document=False)
    if len(keys) != 1:
        return bool(keys)
    branch = record[keys[0]]
    if isinstance(branch, dict):
        return has_labelled_branches(branch)
    return not is_row_list(record, keys[0]) or has_labelled_branches(branch[0])


def unnest_branches(node: Any, unread: list[str]) -> Iterator[Row]:
    """Yield a record per response in `node`. Keys whose text is left out are added to `unread`."""
    return _iterate_records(node, 1, {}, unread, is_document=True)


def has_field_name(value: Row) -> bool:
    """Test whether a key of `value` names a column, as opposed to a setting or a prompt."""
    return any(
        rank_response_name(key) is not None
        or column_names.is_vectors(key)
        or column_names.classify_name(key) in (NameHint.PROMPT, NameHint.REQUEST)
        for key in value
        if len(key.split()) <= 2 and not any(map(str.isdigit, key))
    )


def _iterate_records(
    node: Any, depth: int, parallel: Row, unread: list[str], *, is_document: bool = False
) -> Iterator[Row]:
    """`depth` numbers the next label. Each list in `parallel` gives a field to a list's items."""
    if is_conversation(node):
        yield {"messages": node}
    elif isinstance(node, list):
        for index, item in enumerate(node):
            fields = {field: cells[index] for field, cells in parallel.items()}
            if not isinstance(item, dict):
                yield fields | {"response": item}
            elif _CONTAINERS.isdisjoint(map(type, item.values())):
                yield fields | item
            else:
                yield from (fields | row for row in _iterate_records(item, depth, {}, unread))
    elif not isinstance(node, dict):
        yield {"response": node}
    elif _is_label_map(node):
        yield from _iterate_labelled(node, depth, parallel, unread)
    elif keys := _list_branches(node, unread, is_document=is_document):
        branches = {key: node[key] for key in keys}
        fields = {k: v for k, v in node.items() if k not in branches and not _is_collection(v)}
        lists = {k: v for k, v in fields.items() if _is_parallel_list(k, v, branches)}
        fields = {key: value for key, value in fields.items() if key not in lists}
        if len(keys) > 1 or (depth > 1 and _is_label_map(node, min_size=1)):
            rows = _iterate_labelled(branches, depth, parallel | lists, unread)
        elif not (is_document or lists or has_labelled_branches(node)):
            # Flattening expands the list, and names its fields as it does in JSON Lines.
            rows = iter([branches])
        else:
            rows = _iterate_records(node[keys[0]], depth, parallel | lists, unread)
        for row in rows:
            # A setting in the record overrides the default above it. Other fields are distinct.
            yield {
                f"outer {key}"
                if key in row and isinstance(value, str) and " " in value
                else key: value
                for key, value in fields.items()
            } | row
    elif depth > 1 and _is_label_map(node, min_size=1):
        yield from _iterate_labelled(node, depth, parallel, unread)
    else:
        yield node


def _iterate_labelled(labels: Row, depth: int, parallel: Row, unread: list[str]) -> Iterator[Row]:
    column = "label" if depth == 1 else f"label_{depth}"
    for label, value in labels.items():
        for row in _iterate_records(value, depth + 1, parallel, unread):
            yield {f"outer_{column}" if column in row else column: label} | row


def _list_branches(node: Row, unread: list[str], *, is_document: bool) -> list[str]:
    """List the keys of `node` that hold responses. Its other collections are left out."""
    collections = [key for key, value in node.items() if _is_collection(value)]
    if not collections:
        return []
    baselines = [
        key
        for key, value in node.items()
        if column_names.is_baseline_name(key) and _holds_sentence(value)
        if _may_hold_responses(key)
    ]
    if any(
        rank_response_name(key) in ((0,) if is_document else (0, 1, 2)) and key not in baselines
        for key, value in node.items()
        if isinstance(value, str) and value
    ):
        return []  # It is a record, and its collections are details.
    texts = [
        key
        for key in collections
        if _holds_text(node[key])
        and (_may_hold_responses(key) or _names_responses("", node[key], max_rank=0))
    ]
    candidates = (
        [key for key in texts if _names_responses(key, node[key])]
        + [key for key in texts if _holds_sentence(node[key])]
    ) or (collections if is_document else [])
    if not candidates:
        return []
    named = [key for key in candidates if _names_responses(key, node[key])]
    if len(set(candidates)) == 1:
        main = candidates[0]
    else:
        main = max(named or candidates, key=lambda key: len(repr(node[key])))
    others = [key for key in dict.fromkeys(candidates) if key != main]
    others = [key for key in others if not _is_excerpt(node[key], node[main])]
    # Beside a key such as "results", only a baseline or a like key is a setting.
    siblings = [
        key
        for key in others
        if is_list_name(key) == is_list_name(main) and (key in named) == (main in named)
    ]
    unread += [k for k in others if k not in (*siblings, *baselines) and _holds_sentence(node[k])]
    return [key for key in node if key in (main, *siblings, *baselines)]


def _may_hold_responses(key: str) -> bool:
    is_prompt = column_names.classify_name(key) is NameHint.PROMPT
    return not is_prompt and not column_names.is_annotation_name(key)


def _is_collection(value: Any) -> bool:
    """Test for a list of records or a map from labels, or an object that wraps one."""
    if holds_objects(value):
        return not is_conversation(value)
    if not isinstance(value, dict) or not _holds_text(value):
        return False
    return _is_label_map(value) or any(map(_is_collection, value.values()))


def _is_label_map(value: Any, min_size: int = 2) -> bool:
    """Test for an object whose keys are labels, such as {"0.2": [...], "0.7": [...]}."""
    if not isinstance(value, dict) or len(value) < min_size or has_field_name(value):
        return False
    items = list(value.values())
    if all(isinstance(item, dict) for item in items):
        return (
            (len(items) > 1 and all(item.keys() == items[0].keys() for item in items))
            or all(_names_responses("", item) for item in items)
            or (all(map(_is_label_map, items)) and all(map(_holds_text, items)))
        )
    if all(isinstance(item, str) for item in items):
        if all(_NUMBER.search(key) or _holds_sentence(key) for key in value):
            return True
        is_prose = sum(map(len, items)) >= _MIN_MAPPED_TEXT_LENGTH * len(items)
        return is_prose and len(items) >= _MIN_MAPPED_TEXTS
    if len(items) < 2 or not all(isinstance(item, list) for item in items):
        return False
    # A list of summaries beside a list of responses is not another setting.
    records = [item[0] for item in items if holds_objects(item)]
    return len({any(rank_response_name(key) is not None for key in r) for r in records}) < 2


def _names_responses(key: str, value: Any, max_rank: int = 2) -> bool:
    """Test whether `key`, or a key in the first records below it, names text as a response."""
    if rank_response_name(key) in range(max_rank + 1) and _holds_text(value):
        return True
    if holds_objects(value) and not is_conversation(value):
        return _names_responses("", value[0], max_rank)
    return isinstance(value, dict) and any(
        _names_responses(*item, max_rank)
        for item in islice(value.items(), _SAMPLE_SIZE)
        if _may_hold_responses(item[0])
    )


def _is_excerpt(part: Any, whole: Any) -> bool:
    """Test whether the list `part` only repeats some records of `whole`, such as the failures."""
    if not isinstance(part, list) or not isinstance(whole, list) or len(part) >= len(whole):
        return False
    return set(map(repr, part)) <= set(map(repr, whole))


def _holds_text(value: Any, min_spaces: int = 1) -> bool:
    if isinstance(value, dict | list):
        items = islice(value.values() if isinstance(value, dict) else value, _SAMPLE_SIZE)
        return any(_holds_text(item, min_spaces) for item in items)
    if not isinstance(value, str):
        return False
    # Some scripts have no spaces, and take three bytes per character.
    return value.count(" ") + (len(value.encode(errors="replace")) - len(value)) // 8 >= min_spaces


def _holds_sentence(value: Any) -> bool:
    return _holds_text(value, _MIN_SENTENCE_SPACES)


def _is_parallel_list(field: str, value: Any, branches: Row) -> bool:
    """Test whether `value` lists the prompts or settings of each list in `branches`, by index."""
    if not isinstance(value, list) or not value or is_conversation(value):
        return False
    hint = column_names.classify_name(field.removesuffix("s"))
    if hint not in (NameHint.PROMPT, NameHint.REQUEST) and not all(map(_holds_text, value)):
        return False

    def is_aligned(node: Any) -> bool:
        if _is_label_map(node):
            # A list of the map's own keys may have the same length by coincidence.
            lists_keys = all(any(str(item) in key for key in node) for item in value)
            return not lists_keys and all(map(is_aligned, node.values()))
        if not isinstance(node, list) or len(node) != len(value) or is_conversation(node):
            return False
        # If each record has a list of that length, `value` belongs to those lists.
        fields = node[0].values() if holds_objects(node) else ()
        return not any(isinstance(cell, list) and len(cell) == len(value) for cell in fields)

    return all(map(is_aligned, branches.values()))
