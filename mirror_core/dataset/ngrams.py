"""The tokenizer and n-gram index behind phrase statistics and recovery's n-gram features."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

# In Thai, Lao, Burmese, Khmer, Japanese and Chinese, each character with its marks is a token.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# `\w` omits combining marks, such as Hindi's vowel signs, and the zero-width joiners.
_MARKS = "\u200c\u200d" + "".join(
    character for character in map(chr, range(0x10000)) if unicodedata.category(character)[0] == "M"
)
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD_PATTERN = re.compile(rf"[{_UNSPACED}][{_MARKS}]*|{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*")
_ASCII_TOKEN_PATTERN = re.compile(r"[0-9A-Za-z_]+|\S")
_ASCII_WORD_PATTERN = re.compile(r"\w+", re.ASCII)
TOKEN_PATTERN = re.compile(rf"{_WORD_PATTERN.pattern}|[^\w\s]")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class NgramIndex:
    """The T tokens (words and punctuation) of n texts, concatenated.

    Each text ends with the empty token.
    """

    vocabulary: list[str]
    """The distinct tokens, in order of first occurrence."""
    token_ids: NDArray[np.int64]
    """(T,) indices into `vocabulary`."""
    lengths: NDArray[np.int64]
    """(n,) the token count of each text."""

    @classmethod
    def from_texts(cls, texts: Sequence[str] | NDArray[np.object_]) -> Self:
        tokens = {text: [*_split_tokens(text), ""] for text in dict.fromkeys(texts)}
        vocabulary = list(dict.fromkeys(chain.from_iterable(tokens.values())))
        id_by_token = {token: index for index, token in enumerate(vocabulary)}
        lengths = np.array([len(tokens[text]) for text in texts], dtype=np.int64)
        stream = chain.from_iterable(map(tokens.__getitem__, texts))
        token_ids = np.fromiter(map(id_by_token.__getitem__, stream), np.int64, lengths.sum())
        return cls(vocabulary, token_ids, lengths)

    @cached_property
    def text_indices(self) -> NDArray[np.int64]:
        """(T,) the index of the text that holds each token."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @property
    def offsets(self) -> NDArray[np.int64]:
        """(n,) the index of each text's first token."""
        return np.cumsum(self.lengths) - self.lengths

    def compute_ngram_hashes(self, max_length: int) -> list[NDArray[np.uint64]]:
        """For each length from 1 to `max_length`, (T,) hashes of the n-gram ending at each token.

        An n-gram has the same hash in every index, and never spans two texts.
        """
        checksums = [zlib.crc32(token.encode(errors="surrogatepass")) for token in self.vocabulary]
        hashes = [(np.array(checksums, dtype=np.uint64) + np.uint64(1))[self.token_ids]]
        while len(hashes) < max_length:
            prefixes = np.roll(hashes[-1], 1)
            prefixes[self.offsets] = 0
            hashes.append(prefixes * _HASH_MULTIPLIER + hashes[0])
        return hashes


def compile_phrase_pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Match any of `phrases` as whole words, in any case and with any whitespace between them."""
    longest_first = sorted(filter(None, map(str.strip, phrases)), key=len, reverse=True)
    # The boundaries' character classes take milliseconds to compile, and several times as long
    # without case. So consecutive phrases share them, and only the phrases ignore case.
    alternatives = []
    for (start, end), group in groupby(longest_first, _get_boundaries):
        literals = (r"\s+".join(map(re.escape, phrase.split())) for phrase in group)
        alternatives.append(f"{start}(?i:{'|'.join(literals)}){end}")
    return re.compile("|".join(alternatives) or "(?!)")


def _get_boundaries(phrase: str) -> tuple[str, str]:
    """Return the lookbehind and lookahead that keep `phrase` from matching part of a word."""
    tokens = TOKEN_PATTERN.findall(phrase)
    start = rf"(?<!{_LETTER})(?<!\w[{_MARKS}])" if re.match(_LETTER, tokens[0]) else ""
    end = rf"(?!{_LETTER}|[{_MARKS}])" if re.match(_LETTER, tokens[-1]) else ""
    return start, end


def _split_tokens(text: str) -> list[str]:
    return (_ASCII_TOKEN_PATTERN if text.isascii() else TOKEN_PATTERN).findall(text)


def count_words(text: str) -> int:
    return len((_ASCII_WORD_PATTERN if text.isascii() else _WORD_PATTERN).findall(text))
