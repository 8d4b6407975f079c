"""What a run would send, for the user to approve."""

import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from mirror_core.collect.fields import KNOWN_FIELDS, LENGTH_FIELDS
from mirror_core.collect.known_servers import identify_server, list_server_warnings
from mirror_core.collect.output import OutputStore
from mirror_core.collect.sweep import Cell, Sweep
from mirror_core.runtime.addresses import is_loopback
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names


@dataclass(frozen=True)
class Plan:
    sweep: Sweep
    saved: int
    missing: int
    """Responses still to collect, which is also the number of requests if `n` is ignored."""
    requests: int
    input_tokens: int
    """A bound, at one token per byte and one request per response."""
    output_tokens: int | None
    """A bound, or None when the sweep sets no length limit that the server obeys."""

    def describe(self, key_variable: str | None = None) -> str:
        sweep = self.sweep
        parameters = [
            f"{name} ({'in ' + ' and '.join(targets) if targets else 'request field'})"
            for name, targets in sweep.parameter_targets.items()
        ]
        setting_indices = range(len(sweep.settings))
        models = dict.fromkeys(map(sweep.get_model, setting_indices))
        limit_fields = {identify_server(sweep, i).token_limit_field for i in setting_indices}
        requests = f"{self.requests:,}"
        if self.missing > self.requests:
            requests += f", or up to {self.missing:,} if the server gives one response to each"
        lines = {
            "Server": sweep.base_url,
            "Key": f"from {key_variable}" if key_variable else "none",
            "Model": format_names(models),
            "Parameters": ", ".join(parameters) or "none",
            "Extra fields": textwrap.shorten(json.dumps(sweep.extra), 300),
            "First prompt": repr(sweep.render_prompt(Cell(0, 0))[:300]),
            "Sweep": f"settings {len(sweep.settings):,}, prompts {len(sweep.prompts):,}, "
            f"responses to each {sweep.responses:,}",
            "Responses": f"{self.missing:,} to collect, {self.saved:,} already saved",
            "Requests": requests,
            "Input tokens": f"at most {self.input_tokens:,}, plus the server's chat template",
            "Output tokens": f"no bound: set {min(limit_fields)} under [extra] to have one"
            if self.output_tokens is None
            else f"at most {self.output_tokens:,}, plus any lost replies that are asked for again",
        }
        rows = [*lines.items(), *(("Warning", note) for note in list_server_warnings(sweep))]
        return "\n".join(f"{label + ':':<15}{text}" for label, text in rows)

    def list_notes(self, with_key: bool) -> Iterator[Note]:
        sweep = self.sweep
        url = urlsplit(sweep.base_url)
        if with_key and url.scheme == "http" and not is_loopback(url.hostname):
            yield Note(
                "unencrypted_key",
                t"base_url is plain HTTP, so the key crosses the network unencrypted.",
            )
        for name in sweep.parameters:
            if name not in sweep.field_parameters:
                is_prompt_only = sweep.parameter_targets[name] == ["the prompt"]
                if is_prompt_only and not all(name in names for names in sweep.placeholders):
                    yield Note(
                        "unused_placeholder",
                        t"Some prompts have no {{{name}}}, so {name} does not affect them.",
                    )
            elif name == "logit_bias":
                yield Note(
                    "scalar_logit_bias",
                    t"Servers take logit_bias as a table of token ids. Under [extra], write "
                    t'logit_bias = {{ "1234" = "{{logit_bias}}" }}.',
                )
            elif name not in KNOWN_FIELDS:
                yield Note(
                    "nonstandard_field",
                    t"No prompt holds {{{name}}}, so {name} is sent as a request field. "
                    t"It is not a standard one, and the server may ignore it.",
                )


def make_plan(sweep: Sweep, output: str | Path) -> Plan:
    """What is left to collect into `output`. Nothing is sent or written."""
    saved = OutputStore(sweep, output)
    missing = saved.count_missing()
    lengths = [_get_token_limit(sweep, index) for index in range(len(sweep.settings))]
    return Plan(
        sweep,
        saved=len(saved.responses),
        missing=sum(missing.values()),
        requests=sum(math.ceil(n / sweep.choices_per_request) for n in missing.values()),
        input_tokens=sum(
            n * (sweep.prompt_bytes[cell.prompt] + sweep.extra_bytes) for cell, n in missing.items()
        ),
        output_tokens=sum(n * lengths[cell.setting] for cell, n in missing.items())
        if all(lengths)
        else None,
    )


def _get_token_limit(sweep: Sweep, setting_index: int) -> int:
    """Return the length limit that the server will apply, or 0 if there is none."""
    fields, profile = sweep.get_request_fields(setting_index), identify_server(sweep, setting_index)
    unusable_names = (*profile.ignored_fields, *profile.rejected_fields)
    return max(fields.get(name, 0) for name in LENGTH_FIELDS if name not in unusable_names)
