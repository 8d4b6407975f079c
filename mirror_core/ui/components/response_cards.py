"""Responses as HTML cards. All of the user's text is escaped here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise

import pandas as pd
import streamlit as st

from mirror_core.dataset.ngrams import compile_phrase_pattern
from mirror_core.explore.findings import Quote
from mirror_core.runtime.labels import shorten_labels
from mirror_core.runtime.text import truncate_label
from mirror_core.ui.components.text import escape_html
from mirror_core.ui.state import session

_MAX_TEXT_LENGTH = 4_000


def render_responses(
    table: pd.DataFrame, *, about: Sequence[str] = (), marked: str = "", wide: bool = False
) -> None:
    """Render rows from `explore`, each with its count, its prompt and its caption in `about`."""
    pattern, prompts = compile_phrase_pattern([marked]), _get_prompt_captions()
    cards = [
        _format_card(
            _get_display_text(row.text, row.row),
            pattern,
            count=row.count,
            about=(line, prompts[row.prompt]),
        )
        for row, line in zip(table.itertuples(), about or [""] * len(table), strict=True)
    ]
    _render_cards(cards, "wide" if wide else "")


def render_texts(items: Iterable[str]) -> None:
    _render_cards([_format_card(text) for text in items], "wide")


def render_pairs(table: pd.DataFrame, names: Mapping[str, str], phrases: pd.DataFrame) -> None:
    """Render `explore.paired_responses` under the sides' `names`, highlighting `phrases`."""
    patterns = {
        side: compile_phrase_pattern(phrases["phrase"][phrases["side"] == side]) for side in "ab"
    }
    prompts = _get_prompt_captions()
    parts = [_format_column_header(side, names[side], phrases) for side in "ab"]
    for row in table.to_dict("records"):
        about = _format_caption(f"{row['distance']:.2f} apart", prompts[row["prompt"]])
        parts.append(f'<div class="about">{about}</div>')
        parts += [
            _format_card(
                _get_display_text(row[f"text_{side}"], row[f"row_{side}"]),
                patterns[side],
                side=side,
            )
            for side in "ab"
        ]
    _render_cards(parts, "paired")


def format_quotes(quotes: Sequence[Quote]) -> str:
    """Return the HTML of a finding's two quotes, with their phrases highlighted."""
    cards = "".join(
        _format_card(
            quote.text, compile_phrase_pattern(quote.phrases), about=[quote.label], side=side
        )
        for quote, side in zip(quotes, "ab", strict=False)
    )
    return f'<div class="quotes paired ends">{cards}</div>' if cards else ""


def _get_prompt_captions() -> dict[str, str]:
    """Map each prompt to its caption, which is empty in a study of one prompt."""
    prompts = session.get_entry().study.responses.prompts
    labels = [f"Prompt: {label}" for label in shorten_labels(prompts, 90)]
    return dict(zip(prompts, labels if len(prompts) > 1 else [""], strict=True))


def _format_column_header(side: str, name: str, phrases: pd.DataFrame) -> str:
    chips = "".join(
        f"<span>{escape_html(row['phrase'])} <small>{row[f'share_{side}']:.0%}</small></span>"
        for row in phrases[phrases["side"] == side].to_dict("records")
    )
    return f'<div class="head {side}"><b>{escape_html(name)}</b><div>{chips}</div></div>'


def _render_cards(parts: list[str], layout: str) -> None:
    st.html(f'<div class="quotes {layout}">{"".join(parts)}</div>')


def _get_display_text(text: str | None, row: int) -> str:
    """Return `text`, or in a study without text the first entries of the row's vector."""
    if text is not None:
        return text
    vector = session.get_entry().study.responses.embedded[row]
    return f"Vector [{truncate_label(', '.join(f'{value:.3g}' for value in vector[:12]), 60)}]"


def _format_card(
    text: str,
    pattern: re.Pattern[str] | None = None,
    *,
    count: int = 1,
    about: Sequence[str] = (),
    side: str = "",
) -> str:
    suffix = (
        f"… ({len(text) - _MAX_TEXT_LENGTH:,} more characters)"
        if len(text) > _MAX_TEXT_LENGTH
        else ""
    )
    text = text[:_MAX_TEXT_LENGTH].strip()
    spans = [match.span() for match in pattern.finditer(text)] if pattern else []
    pieces = [text[start:end] for start, end in pairwise([0, *chain(*spans), len(text)])]
    body = "".join(
        f"<mark>{escape_html(piece)}</mark>" if index % 2 else escape_html(piece)
        for index, piece in enumerate(pieces)
    )
    badge = f'<span class="count">× {count:,}</span>' if count > 1 else ""
    return (
        f'<div class="quote {side}">{badge}<div class="about">{_format_caption(*about)}</div>'
        f'<div class="text" dir="auto">{body}{suffix}</div></div>'
    )


def _format_caption(*parts: str) -> str:
    return escape_html(" · ".join(truncate_label(part, 110) for part in parts if part))
