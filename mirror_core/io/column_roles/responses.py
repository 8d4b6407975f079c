"""Rule 1: the response is the text that varies within a setting and prompt."""

from collections.abc import Sequence

from mirror_core.io import partitions
from mirror_core.io.column_names import NameHint, is_reference_name, rank_response_name, split_words
from mirror_core.io.column_roles.profiles import ColumnProfile

_RESPONSE_HINTS = (NameHint.NONE, NameHint.INTERVENTION)


def find_response_columns(
    texts: Sequence[ColumnProfile], labels: Sequence[ColumnProfile], *, has_vectors: bool
) -> list[ColumnProfile]:
    """Return those of `texts` that are equally likely to hold the responses, the best first.

    `labels` are the columns among which a prompt may be.
    """
    candidates = [column for column in texts if _may_be_response(column, has_vectors)]
    if len(candidates) < 2:
        return candidates
    candidates = [
        column for column in candidates if column.level_count > 1 or _get_rank(column) == 0
    ] or candidates
    prompts = [column for column in labels if _is_repeated_input(column)]
    varying = [
        column
        for column in candidates
        if not any(_is_fixed_by(prompt, column) for prompt in prompts)
    ]
    if likely := [column for column in varying if column.is_prose or _get_rank(column) is not None]:
        return _break_tie_by_name(_drop_copies(likely))
    # Either the responses are the same at every setting, or short answers have an unknown name.
    short_answers = [
        column
        for column in varying
        if not any(
            partitions.measure_balance(column.codes, p.codes)[1].ratio < 0.5 for p in prompts
        )
    ]
    named = _break_tie_by_name(_drop_copies(candidates))
    return (
        [*short_answers, *(column for column in named if column not in short_answers)]
        if prompts
        else named
    )


def _get_rank(column: ColumnProfile) -> int | None:
    return rank_response_name(column.name)


def _may_be_response(column: ColumnProfile, has_vectors: bool) -> bool:
    rank = _get_rank(column)
    if rank is not None:
        return rank < 2 or not column.is_numeric
    if is_reference_name(column.name):
        return False
    if column.hint not in _RESPONSE_HINTS and not (column.is_prose and _is_model_named(column)):
        return False
    if column.is_measurable or column.is_time or not column.sample:
        return False
    # Text is optional beside vectors, so a long label must not be taken for it.
    return not has_vectors or (column.is_prose and not column.is_repeated)


def _is_model_named(column: ColumnProfile) -> bool:
    """Test for a wide table's header that is a parameter with its value, such as temp_0.7."""
    return column.hint is NameHint.REQUEST and any(map(str.isdigit, column.name))


def _is_repeated_input(column: ColumnProfile) -> bool:
    """Test whether `column` looks like a prompt that every setting was given."""
    is_named = column.hint in (NameHint.PROMPT, NameHint.METADATA, NameHint.ENTITY_ID)
    if not is_named and not column.is_prose:
        return False
    if column.level_count < 2 or not column.is_repeated:
        return False
    is_even = partitions.has_equal_counts(column.codes) or column.is_outer_loop
    return column.hint is NameHint.PROMPT or is_even


def _is_fixed_by(prompt: ColumnProfile, column: ColumnProfile) -> bool:
    """Test whether `column` is the prompt itself, or a text that belongs to it."""
    if prompt is column:
        return _get_rank(column) != 0
    return _get_rank(prompt) != 0 and prompt.determines(column)


def _drop_copies(candidates: list[ColumnProfile]) -> list[ColumnProfile]:
    """Among columns with the same texts, keep the one with the shortest name."""
    kept: list[ColumnProfile] = []
    for column in sorted(candidates, key=lambda column: (_get_rank(column) != 0, len(column.name))):
        # Two columns of a wide table may agree, so only nested fields count as copies.
        is_nested = "." in column.name and column.is_prose
        if not is_nested or all(column.sample != other.sample for other in kept):
            kept.append(column)
    return [column for column in candidates if column in kept]


def _break_tie_by_name(candidates: list[ColumnProfile]) -> list[ColumnProfile]:
    ranks = {
        column: (rank, column.is_numeric)
        for column in candidates
        if (rank := _get_rank(column)) is not None
    }
    prose = [column for column in candidates if column.is_prose]
    if not ranks:
        likely = prose or candidates
        max_level_count = max(column.level_count for column in likely)
        return [column for column in likely if column.level_count > max_level_count / 4]
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    first = best[0]
    others = [column for column in prose if column not in best]
    if ranks[first][0] > 0:
        # A weak name may be the source text or the right answer.
        rivals = [
            column
            for column in others
            if column.level_count > (2 if column in ranks else 0.8) * first.level_count
        ]
    elif _is_repeated_input(first):
        rivals = [column for column in others if column.level_count > 1.5 * first.level_count]
    else:
        rivals = []
    return best + rivals


def find_plain_name(candidates: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """Return the column such as `response`, where the others are such as `raw_response`."""
    if any(_get_rank(column) != 0 for column in candidates):
        return None
    words = {column: set(split_words(column.name)) for column in candidates}
    plain = min(candidates, key=lambda column: len(words[column]))
    return plain if all(words[plain] < words[c] for c in candidates if c is not plain) else None
