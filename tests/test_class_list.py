"""Class lists as people save them. No heading becomes a login, and no learner is lost unsaid."""

import re
import sys

import pytest
from support import ROOT

sys.path.insert(0, str(ROOT / "classroom" / "hub"))
import class_list
from layout import HubError


@pytest.mark.parametrize(
    "saved",
    [
        b"learner01\nlearner02",
        b"\xef\xbb\xbflearner01\r\n\r\n  learner02 \r\nLEARNER01\r\n\r\n",
        b"learner01\rlearner02\r",
        b'Username,,\r\n"learner01",,\r\n,,\r\nlearner02,,\r\n',
        b"# Monday\nlearner01\nlearner02\n",
        "learner01\r\nlearner02\r\n".encode("utf-16"),
        "名前\r\nlearner01\r\nlearner02\r\n".encode("cp932"),
        "# José\nlearner01\nlearner02\n".encode("cp1252"),
        "名前\nｌｅａｒｎｅｒ０１\u3000\nlearner02\n".encode(),
    ],
)
def test_a_class_list_as_people_save_it(saved):
    assert class_list.parse(saved) == ["learner01", "learner02"]


@pytest.mark.parametrize(
    "name",
    [
        "learner 02",
        "learner,02",
        "2learner",
        "-o",
        "../x",
        "a:b",
        "a@example.org",
        "学生",
        "x" * 33,
    ],
)
def test_a_bad_name_is_shown_with_its_line(name):
    with pytest.raises(HubError, match=re.escape(f"line 3: {name!r}")):
        class_list.parse(f"learner01\n\n{name}\n".encode())


@pytest.mark.parametrize("saved", [b"", b"\xef\xbb\xbf\r\n", b"name\n", b"PK\x03\x04\xff\0"])
def test_an_empty_list_or_a_workbook_is_refused(saved):
    with pytest.raises(HubError, match="one (name )?a line"):
        class_list.parse(saved)


@pytest.mark.parametrize(
    "heading",
    ["Student", "students", "STUDENT ID", "student_id", "UserID", "Learner", "Participants:"]
    + [
        "Login name",
        "account",
        "Class list",
        "氏名",
        "学籍番号",
        "受講者名",
        "ログインＩＤ",
        "ユーザ名",
    ],
)
def test_a_heading_is_no_login_and_is_named(heading, capsys):
    assert class_list.parse(f"{heading}\nSato\ndiaz\n".encode()) == ["sato", "diaz"]
    assert "Taken for a heading, and not a learner: line 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Name,Login,Email\nKen,sato,k@example.org\nAna,diaz,a@example.org",
        'Student;Username\n"Sato; Ken";sato\nDíaz, Ana;diaz',
        "氏名\tユーザー名\n佐藤 健\tsato\nディアス\tdiaz",
        "Student,Seat\nsato,a1\ndiaz,a2",
        "ID,Name\n1,sato\n2,diaz",
        "#,Login\n1,sato\n2,diaz",
        'Login,Notes\nsato,"late on\nMonday"\ndiaz',
        "Spring term, room 2\n\nName,Login\nKen,sato\nName,Login\nAna,diaz",
        "sep=;\nName;Login\nKen;sato\nAna;diaz",
    ],
)
def test_a_table_gives_its_column_of_logins(text, capsys):
    assert class_list.parse(text.encode()) == ["sato", "diaz"]
    assert "from the column" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("student1\nstudent2", ["student1", "student2"]),
        ("Student1\nsato", ["student1", "sato"]),
        ("sato\nstudent\nuser", ["sato", "student", "user"]),
        ("login\nstudent\nsato", ["student", "sato"]),
        ("Ida\nKen", ["ida", "ken"]),
    ],
)
def test_a_learner_whose_name_is_like_a_heading_is_kept(text, names):
    assert class_list.parse(text.encode()) == names


def test_two_learners_with_one_login_are_pointed_out(capsys):
    assert class_list.parse(b"Name,Login\nKen,sato\nYui,Sato") == ["sato"]
    assert "only one account: line 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Cohort\nsato\ndiaz", "a heading or a learner: line 1"),
        ("Name,Student ID\nKen,s01\nAna,s02", "which column"),
        ("Login,Account\nsato,s01", "which column"),
        ("sato,student\ndiaz,student\nito,teacher", "which column"),
        ("sato,Ken\ndiaz,Ana", "line 1: 'sato,Ken'"),
        ("Name,Login\nKen,sato\nAna,", "line 3: ''"),
        ("Name,Login\nKen,sato\nAna,a diaz", "line 3: 'a diaz'"),
        ('Login,Notes\nsato,"late\ndiaz,', "stray quotation mark"),
    ],
)
def test_a_doubtful_list_is_refused_with_the_cause(text, cause):
    with pytest.raises(HubError, match=cause):
        class_list.parse(text.encode())
