"""Who the visitor is, and what a guest may do."""

import hashlib
import re
import secrets
from dataclasses import replace

import streamlit as st

from mirror_core.embedding import DEFAULT_MODEL, FAST_MODEL, PRESETS
from mirror_core.runtime.addresses import is_loopback
from mirror_core.runtime.notes import Note
from mirror_core.study.study import Study

_COOKIE_NAME = "mirror_guest"
_COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600
# The models that the app itself may choose for a guest's upload.
_GUEST_MODELS = DEFAULT_MODEL, FAST_MODEL, PRESETS["multilingual"]
_COMMIT_HASH = re.compile("[0-9a-f]{40}")


def is_guest() -> bool:
    """Whether other machines can reach this server, directly or by proxy. Then all are guests."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    return not all(map(is_loopback, [st.get_option("server.address"), *hosts]))


def get_visitor_id() -> str:
    """Return the ID that owns this session's studies and jobs; empty for the machine's owner."""
    return hashlib.sha256(_get_guest_token().encode()).hexdigest()[:32] if is_guest() else ""


def set_guest_cookie() -> None:
    """Store the guest's token in a cookie. The URL must not hold it, since URLs get shared."""
    attributes = f"max-age={_COOKIE_MAX_AGE_SECONDS}; path=/; samesite=lax"
    cookie = f"{_COOKIE_NAME}={_get_guest_token()}; {attributes}"
    st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)


def restrict_embedder(study: Study) -> Study:
    """Remove any model but `_GUEST_MODELS` from a guest's study, since recovery would load it."""
    embedder = study.embedder
    # A revision that is not a commit hash marks the model name as a local directory.
    if embedder is None or (
        embedder.model in _GUEST_MODELS and _COMMIT_HASH.fullmatch(str(embedder.revision))
    ):
        return study
    note = Note(
        "guest_model",
        t"This study names an embedding model that guests cannot use, so it recovers vectors only.",
    )
    sets = replace(study.responses, notes=(*study.responses.notes, note))
    return replace(study, embedder=None, responses=sets)


def _get_guest_token() -> str:
    if _COOKIE_NAME not in st.session_state:
        token = str(st.context.cookies.get(_COOKIE_NAME))
        is_valid = re.fullmatch("[0-9a-f]{64}", token)
        st.session_state[_COOKIE_NAME] = token if is_valid else secrets.token_hex(32)
    return st.session_state[_COOKIE_NAME]
