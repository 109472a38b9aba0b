import pytest

from platecam.core.errors import PlatecamError
from platecam_train.labels import read_labels

CLEAN = "file,text,x,y,w,h\na.jpg,TOLA123,1,2,30,10\nb.jpg,,,,,\n"


def parse(tmp_path, content):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).touch()
    (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labels(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "Gate 2, March\n\n" + CLEAN.replace("\nb", "\n,,,,,\n\nb"),
        CLEAN.replace(",", "\t").replace("file", " File").replace("text", "TEXT "),
        CLEAN.replace("TOLA123", "töl-a 123").replace("30", "30.0"),
        "note,h,w,y,x,text,file\nhi,10,30,2,1,TOLA123,a.jpg\n,,,,,,b.jpg",
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(tmp_path, content):
    clean = parse(tmp_path, CLEAN)
    assert [(row.text, row.box) for row in clean] == [("T0LA123", (1, 2, 30, 10)), ("", None)]
    assert parse(tmp_path, content) == clean


def test_a_name_with_an_accent_is_found_however_it_is_composed(tmp_path):
    (tmp_path / "\u00e4 1.jpg").touch()
    assert parse(tmp_path, "file,text\na\u0308 1.jpg,A1")[0].file == "\u00e4 1.jpg"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("file,text\n", "no row below the header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("a.jpg", "c.jpg"), "line 2: there is no file 'c.jpg'"),
        (CLEAN.replace("30", "wide"), "line 2: x, y, w, h must be numbers"),
        (CLEAN.replace("30", "1.300"), "line 2: 1.300 may have a thousands separator"),
        (CLEAN.replace("TOL", "МУН"), "line 2: the text has letters that are not Latin"),
        (CLEAN.replace("30", "0"), "line 2: w and h"),
        (CLEAN.replace("10\n", "10,5\n"), "line 2: the row has more cells"),
    ],
)
def test_a_bad_file_gets_a_message_naming_the_cause(tmp_path, content, cause):
    with pytest.raises(PlatecamError, match=cause):
        parse(tmp_path, content)
