"""Read the cell positions and string sizes of an .xls workbook, without expanding them.

The container is specified in [MS-CFB], and the records in [MS-XLS].
"""

import struct
from collections.abc import Iterator, Sequence

_HEADER_SIZE = 512
_ENTRY_SIZE = 128
_MINI_SECTOR_SIZE = 64
_MINI_STREAM_CUTOFF = 4096
_STREAM_NAMES = ("Workbook", "Book")
_BOF, _SST, _CONTINUE, _LABEL_SST, _DIMENSIONS = 0x809, 0xFC, 0x3C, 0xFD, 0x200
_MULTIPLE_RK = 0xBD
_CELLS = frozenset({0x06, 0xD6, _MULTIPLE_RK, _LABEL_SST, 0x203, 0x204, 0x205, 0x27E})

type Cell = tuple[int, int, int | None]
"""A row and a column, counted from 1, and the index of the shared string if it has one."""


def read_streams(data: bytes) -> list[bytes]:
    """Return the workbook streams of the compound file `data`."""
    (shift,) = struct.unpack_from("<H", data, 30)
    size = 4096 if shift == 12 else _HEADER_SIZE
    directory_start, _, _, mini_table_start, _, index_sector = struct.unpack_from("<6I", data, 48)
    body = data[size:]
    table_sectors = list(_unpack_integers(data[76:_HEADER_SIZE]))
    sector_count = len(body) // size
    while index_sector < sector_count and len(table_sectors) < sector_count:
        *sectors, index_sector = _unpack_integers(_get_sector(body, index_sector, size))
        table_sectors += sectors
    table = _unpack_integers(b"".join(_get_sector(body, s, size) for s in table_sectors))
    directory = _read_chain(body, table, directory_start, size)
    streams: list[bytes] = []
    for offset in range(0, len(directory), _ENTRY_SIZE):
        name = directory[offset : offset + 64].decode("utf-16-le", "replace").partition("\0")[0]
        start, length = struct.unpack_from("<II", directory, offset + 116)
        if name not in _STREAM_NAMES:
            continue
        if len(streams) == len(_STREAM_NAMES):
            raise ValueError("it has too many workbook streams")
        if length >= _MINI_STREAM_CUTOFF:
            streams.append(_read_chain(body, table, start, size)[:length])
        else:
            container = _read_chain(body, table, struct.unpack_from("<I", directory, 116)[0], size)
            mini_table = _unpack_integers(_read_chain(body, table, mini_table_start, size))
            streams.append(_read_chain(container, mini_table, start, _MINI_SECTOR_SIZE)[:length])
    return streams


def list_sheets(stream: bytes) -> list[list[Cell]]:
    """List the cells of each sheet."""
    sheets: list[list[Cell]] = [[]]
    for kind, record in _iterate_records(stream):
        if kind == _BOF:
            sheets.append([])
        elif kind == _DIMENSIONS and len(record) == 14:
            # The parser reserves memory for the extent that a sheet declares.
            first_row, end_row, first_column, end_column = struct.unpack_from("<IIHH", record)
            if not (first_row <= end_row <= 65_536 and first_column <= end_column <= 256):
                raise ValueError("a sheet declares an impossible extent")
        elif kind in _CELLS:
            row, column = struct.unpack_from("<HH", record)
            count = (len(record) - 6) // 6 if kind == _MULTIPLE_RK else 1
            index = struct.unpack_from("<I", record, 6)[0] if kind == _LABEL_SST else None
            sheets[-1] += [(row + 1, column + 1 + step, index) for step in range(count)]
    return sheets


def list_string_sizes(stream: bytes) -> list[int]:
    """List the number of characters in each shared string."""
    blocks: list[bytes] = []
    for kind, record in _iterate_records(stream):
        if kind == _SST or (blocks and kind == _CONTINUE):
            blocks.append(record)
        elif blocks:
            break
    remaining = iter(blocks)
    block, offset = next(remaining, b""), 8
    sizes: list[int] = []
    while True:
        while offset >= len(block):
            offset -= len(block)
            if not (block := next(remaining, b"")):
                return sizes
        count, flags = struct.unpack_from("<HB", block, offset)
        sizes.append(count)
        # The formatting runs and the phonetic data are counted here, and follow the characters.
        layout = "<" + "H" * bool(flags & 8) + "I" * bool(flags & 4)
        extras = struct.unpack_from(layout, block, offset + 3)
        extra_size = sum(extras) + (3 * extras[0] if flags & 8 else 0)
        offset += 3 + struct.calcsize(layout)
        while count > (available := (len(block) - offset) // (1 + (flags & 1))):
            # Characters that continue in the next record have their width stated again.
            if not (block := next(remaining, b"")):
                return sizes
            count, flags, offset = count - available, block[0], 1
        offset += count * (1 + (flags & 1)) + extra_size


def _iterate_records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, offset)
        yield kind, stream[offset + 4 : offset + 4 + length]
        offset += 4 + length


def _unpack_integers(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)


def _get_sector(body: bytes, sector: int, size: int) -> bytes:
    return body[sector * size : (sector + 1) * size]


def _read_chain(body: bytes, table: Sequence[int], sector: int, size: int) -> bytes:
    """Join the sectors of `body` that `table` links, from `sector` on."""
    sectors: dict[int, bytes] = {}
    while sector < len(table):
        if sector in sectors:
            raise ValueError("a chain of sectors is circular")
        sectors[sector] = _get_sector(body, sector, size)
        sector = table[sector]
    return b"".join(sectors.values())
