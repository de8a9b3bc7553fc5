import pytest

from edge_ocr.errors import EdgeOcrError
from edge_ocr.language.lexicon import Lexicon, load_lexicon

ENTRIES = ["0012345", "2017-0932150", "威胜集团", "DDS 102"]
TABLE = '编号,厂家\r\n="0012345",威胜集团\r\n\r\n"2017-0932150\t","DDS 102"\r\n'


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("No.2017-0932150", 11),
        ("出厂编号20170932150 dds102", 17),
        ("长沙威胜集团有限公司", 4),
        ("No.00123456", 0),
        ("10012345", 0),
        ("", 0),
    ],
)
def test_an_entry_counts_anywhere_in_a_line_but_not_inside_a_longer_number(text, listed):
    assert Lexicon.of(ENTRIES).listed_characters(text) == listed


def test_the_start_of_an_entry_counts_until_the_line_ends():
    lexicon = Lexicon.of(ENTRIES)
    assert [lexicon.listed_characters("No.2017-09", finished) for finished in (False, True)] == [6, 0]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(ENTRIES).encode(),
        "\r\n\r\n".join(ENTRIES).encode("utf-8-sig"),
        "\r".join(ENTRIES).encode("utf-16"),
        "\ufeff００１２３４５，2017-0932150；威胜集团   DDS 102".encode("utf-16-be"),
        TABLE.encode("gbk"),
        TABLE.replace(",", ";").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "assets.csv").write_bytes(content)
    assert load_lexicon(tmp_path / "assets.csv").to_bytes() == Lexicon.of(ENTRIES).to_bytes()


def test_a_western_windows_file_keeps_its_umlauts(tmp_path):
    (tmp_path / "list.txt").write_bytes("Zähler\r\n".encode("cp1252"))
    assert load_lexicon(tmp_path / "list.txt").listed_characters("ZÄHLER") == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the lexicon"),
        (b"\r\n1\r\n", "no entry of 3 or more"),
        (b"PK\x03\x04\x14\0\0\0", "not text; save it as CSV"),
        (b"code\n3.33E+21\n", r"3.33E\+21: a spreadsheet has rounded"),
        (b"\x81 \x8d", "unknown encoding"),
        (b"1234567\n" * (1 << 21) + b"1", "larger than 16 MB"),
    ],
    ids=range(6),
)
def test_an_unusable_list_is_refused_with_its_cause(tmp_path, content, message):
    if content:
        (tmp_path / "list").write_bytes(content)
    with pytest.raises(EdgeOcrError, match=message):
        load_lexicon(tmp_path / "list")


def test_the_shipped_list_has_words_and_plate_terms_and_no_numbers():
    assert load_lexicon("builtin").listed_characters("Single phase 电流互感器 12345") == 16
