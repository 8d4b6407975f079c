"""Read the API key, and keep it out of messages, saved text and plain HTTP."""

import os
import re
import textwrap
from urllib.parse import urlsplit

from mirror_core.runtime.addresses import is_public
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.text import replace_surrogates

_REDACTED = "[key]"
_MIN_SECRET_LENGTH = 8


def read_key(variable: str) -> str:
    """Return the key in the environment variable named `variable`."""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        # The name is not repeated, since people pass the key itself by mistake.
        raise MirrorError(
            "invalid_key_variable",
            t"The environment variable that {Option('key_env')} names is unset, empty or holds "
            t"characters that no key has. Set it to the key, and pass its name, without a $.",
        )
    return key


def require_safe_transport(base_url: str) -> None:
    """Reject a `base_url` to which a key would cross the internet unencrypted."""
    url = urlsplit(base_url)
    if url.scheme == "http" and is_public(host := url.hostname or ""):
        raise MirrorError(
            "unencrypted_key",
            t"base_url is plain HTTP, so anyone between here and {host} could read the key. "
            t"Nothing was sent. Use https://, or if the network is yours, add "
            t"{Option('allow_http')}.",
        )


class Redactor:
    """Removes `key` from what the server sent."""

    def __init__(self, key: str | None) -> None:
        self.key = key or ""

    def sanitize_text(self, text: str) -> str:
        """Redact the key, unless it is a short placeholder such as "EMPTY"."""
        if len(self.key) >= _MIN_SECRET_LENGTH:
            text = text.replace(self.key, _REDACTED)
        return replace_surrogates(text)

    def quote_text(self, text: str) -> str:
        """Shorten `text`, and redact each word that holds a fragment of the key."""
        key, size = self.key, min(len(self.key), _MIN_SECRET_LENGTH)
        fragments = [key[start : start + size] for start in range(len(key) - size + 1) if key]
        words = self.sanitize_text(text).split(maxsplit=100)[:100]
        safe_words = (
            _REDACTED if any(fragment in word for fragment in fragments) else word for word in words
        )
        return textwrap.shorten(" ".join(safe_words), 300) or "no details"
