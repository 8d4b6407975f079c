import struct

import pytest
import xlsxwriter

from mirror_core.io import Upload, read_sets, read_table
from mirror_core.runtime.errors import MirrorError
from tests.io.samples import write_upload, write_zip

HEADER = [(0, 0, "temperature"), (0, 1, "response")]


def write_xlsx(cells):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            for row, column, value in HEADER + cells:
                sheet.write(row, column, value)

    return write_upload("a.xlsx", write)


def pack_record(kind, payload=b""):
    def pack_varint(value):
        return (
            bytes([value]) if value < 128 else bytes([value & 127 | 128]) + pack_varint(value >> 7)
        )

    return pack_varint(kind) + pack_varint(len(payload)) + payload


def pack_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def write_xlsb(cells):
    cells = HEADER + cells
    strings = list(dict.fromkeys(value for _, _, value in cells))
    sheet = [pack_record(129), pack_record(148, bytes(16)), pack_record(145)]
    for row, column, value in cells:
        sheet.append(pack_record(0, struct.pack("<I13x", row)))
        sheet.append(pack_record(7, struct.pack("<III", column, 0, strings.index(value))))
    shared = [pack_record(159, struct.pack("<II", len(cells), len(strings)))]
    shared += [pack_record(19, b"\0" + pack_string(text)) for text in strings]
    sheet_entry = pack_record(156, bytes(8) + pack_string("rId1") + pack_string("Sheet1"))
    members = {
        "xl/workbook.bin": sheet_entry + pack_record(144) + pack_record(132),
        "xl/_rels/workbook.bin.rels": (
            '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
            "</Relationships>"
        ),
        "xl/sharedStrings.bin": b"".join(shared),
        "xl/worksheets/sheet1.bin": b"".join(sheet) + pack_record(146),
    }
    return write_zip("a.xlsb", members)


def pack_xls_record(kind, payload=b""):
    return struct.pack("<HH", kind, len(payload)) + payload


def write_xls(cells):
    """Write a compound file whose one stream has a sheet of shared strings."""
    cells = HEADER + cells
    strings = list(dict.fromkeys(value for _, _, value in cells))
    table = pack_xls_record(0xFC, struct.pack("<II", len(cells), len(strings)))
    for text in strings:
        chunks = [
            b"\0" + text[start : start + 8000].encode() for start in range(0, len(text), 8000)
        ]
        chunks[0] = struct.pack("<H", len(text)) + chunks[0]
        table += b"".join(pack_xls_record(0x3C, chunk) for chunk in chunks)
    start, end = pack_xls_record(0x809, struct.pack("<HH12x", 0x600, 5)), pack_xls_record(0x0A)
    sheet_offset = len(start + table + end) + 13
    stream = start + pack_xls_record(0x85, struct.pack("<IHBB", sheet_offset, 0, 1, 0) + b"a")
    stream += table + end + start
    for row, column, value in cells:
        stream += pack_xls_record(0xFD, struct.pack("<HHHI", row, column, 0, strings.index(value)))
    stream += end
    sector_count = len(stream) // 4096 + 1
    end_of_chain = 0xFFFFFFFE
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10I", 62, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, end_of_chain, 0, end_of_chain, 0, 0
    )
    links = [0xFFFFFFFD, end_of_chain, *range(3, sector_count + 2), end_of_chain]
    entries = [("Root Entry", 5, 1, end_of_chain, 0), ("Workbook", 2, -1, 2, sector_count * 4096)]
    directory = b"".join(
        struct.pack(
            "<64sHBx3i36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, -1, -1, *fields
        )
        for name, kind, *fields in entries
    )
    sectors = [
        header.ljust(512, b"\xff").ljust(4096, b"\0"),
        struct.pack(f"<{len(links)}I", *links).ljust(4096, b"\xff"),
        directory.ljust(4096, b"\0"),
        stream.ljust(sector_count * 4096, b"\0"),
    ]
    return Upload("a.xls", b"".join(sectors))


def format_ods_cell(text, repeat_count=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeat_count}"'
    if not text:
        return f"{start}/>"
    return f'{start} office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


def format_ods_row(cells, repeat_count=1):
    return f'<table:table-row table:number-rows-repeated="{repeat_count}">{cells}</table:table-row>'


def write_ods(rows):
    header = format_ods_row(format_ods_cell("temperature") + format_ods_cell("response"))
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": (
            '<office:document-content><table:table table:name="Sheet1">'
            f"{header}{''.join(rows)}</table:table></office:document-content>"
        ),
    }
    return write_zip("a.ods", members)


def get_error_code(file):
    with pytest.raises(MirrorError) as error:
        read_table(file)
    return error.value.code


@pytest.mark.parametrize("write", [write_xlsx, write_xlsb, write_xls])
def test_an_ordinary_workbook_is_read(write):
    sets = read_sets(write([(1, 0, "0.2"), (1, 1, "Soup."), (2, 0, "0.9"), (2, 1, "Rice.")]))
    assert sets.texts.tolist() == ["Soup.", "Rice."]


@pytest.mark.parametrize("write", [write_xlsx, write_xlsb, write_xls])
@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ([(1, 1, "a"), (65_535, 255, "b")], "sparse_sheet"),
        ([(row, 1, "a" * 30_000) for row in range(1, 4000)], "repeated_text"),
    ],
)
def test_a_workbook_that_would_expand_is_refused_before_loading(write, cells, code):
    assert get_error_code(write(cells)) == code


def test_an_opendocument_sheet_padded_with_empty_cells_is_read():
    padding = format_ods_cell("", 16_000)
    rows = [
        format_ods_row(format_ods_cell(label) + format_ods_cell("Soup.") + padding, 2)
        for label in ("0.2", "0.9")
    ]
    sets = read_sets(write_ods([*rows, format_ods_row(padding, 1_000_000)]))
    assert sets.counts.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (
            [
                format_ods_row(format_ods_cell(""), 1_000_000),
                format_ods_row(format_ods_cell("", 7) + format_ods_cell("a")),
            ],
            "sparse_sheet",
        ),
        ([format_ods_row(format_ods_cell("a" * 30_000, 2), 2000)], "repeated_text"),
        ([format_ods_row(format_ods_cell('a<text:s text:c="120000000"/>'))], "repeated_text"),
    ],
)
def test_an_opendocument_sheet_that_would_expand_is_refused_before_loading(rows, code):
    assert get_error_code(write_ods(rows)) == code


def test_a_truncated_xls_workbook_is_reported_as_damaged():
    assert get_error_code(Upload("a.xls", write_xls([]).data[:40])) == "damaged_file"
