"""Read files, directories, archives and exports into response sets."""

from mirror_core.io.column_roles.inference import propose_columns
from mirror_core.io.column_roles.proposal import Proposal
from mirror_core.io.column_roles.roles import Alternative, ColumnRole, Role
from mirror_core.io.formats.plain_text import TextSplit
from mirror_core.io.formats.text_layout import SPLIT_RULES
from mirror_core.io.loading import read_table
from mirror_core.io.reading import build_sets, read_new_sets, read_sets
from mirror_core.io.sources import Source, Upload
from mirror_core.io.table import Table

__all__ = [
    "SPLIT_RULES",
    "Alternative",
    "ColumnRole",
    "Proposal",
    "Role",
    "Source",
    "Table",
    "TextSplit",
    "Upload",
    "build_sets",
    "propose_columns",
    "read_new_sets",
    "read_sets",
    "read_table",
]
