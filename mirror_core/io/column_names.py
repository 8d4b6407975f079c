"""Match column names, and read the hints in them that break ties between roles."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache


class NameHint(Enum):
    NONE = auto()
    REQUEST = auto()
    """A field of a model request, such as temperature."""
    INTERVENTION = auto()
    """Usually set by an experiment, such as layer."""
    PROMPT = auto()
    REPLICATE = auto()
    """Numbers the repeats of one request, such as seed."""
    METADATA = auto()
    """Identifies or annotates a row, such as id or created_at."""
    ENTITY_ID = auto()
    """Identifies something other than the row, such as article_id."""
    MEASUREMENT = auto()
    QUANTITY = auto()
    """Requested or measured, such as length."""


def _parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Names are compared without case or punctuation, so that top_p, "Top P" and topP are one name.
_NUMERIC_REQUEST_FIELDS = _parse_word_set(
    "temperature temp topp topk minp typicalp topa frequencypenalty presencepenalty "
    "repetitionpenalty repeatpenalty lengthpenalty logitbias maxtokens maxnewtokens maxgentoks "
    "maxoutputtokens maxcompletiontokens maxlength numbeams budgettokens reasoningtokensbudget"
)
_CATEGORY_REQUEST_FIELDS = _parse_word_set(
    "model modelname modelid engine system systemprompt systemmessage systempromptid sysprompt "
    "systeminstruction instructions persona reasoningeffort effort verbosity dosample"
)
_INTERVENTIONS = _parse_word_set(
    "max min limit budget requested penalty shot shots layer strength alpha beta coeff "
    "coefficient multiplier scale weight bits step checkpoint"
)
_PROMPT = re.compile(
    r"(user|full|input)?(prompt|question|problem|query|input|instruction|template|turn)s?"
    r"(id|idx|index|no|num|number|text|name|key|template|user)?"
    r"|(q|p|doc|task|item|example|scenario)(id|idx|index)|messagesuser|usermessage|task|item|q"
)
_ID_SUFFIXES = _parse_word_set("id ids idx index no num number")
_SETTINGS = _parse_word_set("config setting condition variant experiment exp")
_REPLICATES = _parse_word_set(
    "seed rep replicate repeat repetition trial sample draw attempt iteration iter rollout "
    "response completion generation choice i j k n"
)
_METADATA = _parse_word_set(
    "uuid guid hash sha key run row unnamed part shard chunk batch fold worker job request answer "
    "session conversation message trace user timestamp tstamp ts date datetime created updated "
    "started finished at fingerprint url path filename notes note comment comments"
)
_MEASUREMENTS = _parse_word_set(
    "latency duration elapsed ms sec secs seconds cost usage score scores rating grade reward "
    "correct accuracy acc f passed pass success error errors status finish reason explanation "
    "refusal refused flagged truncated cached logprob logprobs perplexity ppl entropy toxicity "
    "similarity bleu rouge loss metric metrics judge judgment verdict outcome result prediction "
    "predicted answered gold expected mb gb mean avg"
)
_QUANTITIES = _parse_word_set("len length tokens count counts chars characters words size time")
_RESPONSE_TIERS = (
    _parse_word_set("response completion output generation generated reply assistant resp"),
    _parse_word_set("text content continuation prediction pred"),
    _parse_word_set("answer message result sample"),
)
_TEXT_SUFFIXES = _parse_word_set("text content message body raw")
_REFERENCES = _parse_word_set("gold expected reference target correct true truth ideal")
_NOT_A_RESPONSE = _REFERENCES | _parse_word_set(
    "judge grader prompt input question system user error max num id usage token len length time "
    "score reasoning thinking"
)
_ANNOTATIONS = _REFERENCES | _parse_word_set(
    "judge judgment grader verdict reason reasoning thinking thought thoughts "
    "rationale observation observations "
    "explanation justification error errors exception traceback note notes comment comments"
)
_BASELINES = _parse_word_set("baseline base greedy unsteered control vanilla")
_VECTORS = _parse_word_set("embedding embeddings embed emb vector vectors vec")


def normalize_name(name: str) -> str:
    """Return the key under which two spellings of a column name are equal."""
    return name.strip().casefold()


def find_column(name: str, candidates: Iterable[str]) -> str | None:
    """Return the column called `name` in any case, or else the only field that ends in it."""
    key, columns = normalize_name(name), list(candidates)
    exact = [column for column in columns if normalize_name(column) == key]
    nested = [column for column in columns if normalize_name(column).endswith("." + key)]
    return exact[0] if exact else nested[0] if len(nested) == 1 else None


def split_words(name: str) -> list[str]:
    """Split `name` into lower-case words, at punctuation, digits and camel case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _list_suffixes(name: str) -> set[str]:
    """Return `name` and its last one or two nested fields, without punctuation."""
    fields = [
        "".join(split_words(field)) for field in re.sub(r"\(.*\)|\.\d+$", "", name).split(".")
    ]
    return {"".join(fields), "".join(fields[-2:]), fields[-1]}


def is_numeric_request_field(name: str) -> bool:
    return not _NUMERIC_REQUEST_FIELDS.isdisjoint(_list_suffixes(name))


def is_reference_name(name: str) -> bool:
    return not _REFERENCES.isdisjoint(split_words(name))


def is_annotation_name(name: str) -> bool:
    """Test for text about a response, such as a judge's reason, an error or the right answer."""
    return not _ANNOTATIONS.isdisjoint(split_words(name))


def is_baseline_name(name: str) -> bool:
    return not _BASELINES.isdisjoint(split_words(name))


def is_vectors(name: str) -> bool:
    return not _VECTORS.isdisjoint(split_words(name))


@lru_cache(maxsize=4096)
def classify_name(name: str) -> NameHint:
    suffixes, words = _list_suffixes(name), split_words(name)
    if is_numeric_request_field(name) or not _CATEGORY_REQUEST_FIELDS.isdisjoint(suffixes):
        return NameHint.REQUEST
    is_measurement = not _MEASUREMENTS.isdisjoint(words)
    if any(map(_PROMPT.fullmatch, suffixes)) and "usage" not in words:
        return NameHint.PROMPT
    field = split_words(name.rpartition(".")[2])
    has_id_suffix = bool(field) and field[-1] in _ID_SUFFIXES
    noun = (field[-2:-1] if has_id_suffix else field[-1:]) or [""]
    if not _INTERVENTIONS.isdisjoint(field) and not is_measurement:
        return NameHint.INTERVENTION
    if noun[0] in _REPLICATES and (len(noun[0]) > 1 or len(field) == 1) and not is_measurement:
        return NameHint.REPLICATE
    if noun[0] in _METADATA - {"answer", "user", "message", "request"} or "unnamed" in field:
        return NameHint.METADATA
    if has_id_suffix and noun[0] not in _SETTINGS:
        return NameHint.METADATA if noun[0] in _METADATA | {""} else NameHint.ENTITY_ID
    if is_measurement:
        return NameHint.MEASUREMENT
    return NameHint.NONE if _QUANTITIES.isdisjoint(words) else NameHint.QUANTITY


def rank_response_name(name: str) -> int | None:
    """Return 0 if `name` means the response, 1 or 2 if it may, and otherwise None."""
    words = [word.removesuffix("s") for word in split_words(name)]
    if not words or not _NOT_A_RESPONSE.isdisjoint(words):
        return None
    if len(words) > 1 and len(words[-1]) == 1:  # response_a
        words.pop()
    ending = {words.pop()}
    while words and ending <= _TEXT_SUFFIXES:
        ending.add(words.pop())
    for suffix in _TEXT_SUFFIXES:
        ending |= {word.removesuffix(suffix) for word in ending}
    return next((rank for rank, tier in enumerate(_RESPONSE_TIERS) if tier & ending), None)
