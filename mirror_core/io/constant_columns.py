"""The prompt and request fields that have one value, and so no role in a study."""

import zlib

from mirror_core.io.column_names import NameHint, classify_name, normalize_name
from mirror_core.io.column_roles.proposal import Proposal
from mirror_core.io.column_roles.roles import Role


def compute_constant_checksums(proposal: Proposal) -> dict[str, int]:
    """Return a checksum of the value of each such column, by its normalised name."""
    checksums = {}
    for column in proposal.roles:
        is_request = classify_name(column.name) in (NameHint.PROMPT, NameHint.REQUEST)
        has_label = column.role is Role.PROMPT or (column.role is Role.UNUSED and is_request)
        if has_label and Role.PARAMETER in column.choices:
            labels = proposal.table.get_labels(column.name)
            if len(labels.levels) == 1 and not labels.is_unset.all():
                checksums[normalize_name(column.name)] = zlib.crc32(repr(labels.levels).encode())
    return checksums
