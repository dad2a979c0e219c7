import csv
import os
import shlex
import xml.etree.ElementTree as xml

import pytest

from homework import ANSWERS, SECKILL

RIGHT, BARE_DEL = ANSWERS["unlock"][0][0], ANSWERS["unlock"][3][0]


@pytest.mark.parametrize("exercise", ANSWERS)
def test_right_answers_pass_and_wrong_ones_fail_for_their_own_reasons(sim, exercise):
    files = [sim.write(f"学生 {number}.lua", source).name
             for number, (source, _) in enumerate(ANSWERS[exercise])]
    marks = sim.json(f"grade {exercise}", *files, code=1)["submissions"]
    assert [(mark["file"], " ".join(mark["failed_checks"]), mark["passed"]) for mark in marks] == [
        (file, checks, not checks) for file, (_, checks) in zip(files, ANSWERS[exercise])]
    for failure in (failure for mark in marks for failure in mark["failures"]):
        sim("", *shlex.split(failure["command"])[1:], code=1)


@pytest.mark.parametrize("exercise", ANSWERS)
def test_a_starter_runs_and_is_not_yet_the_answer(sim, exercise):
    sim(f"init {exercise}", code=0)
    checks = sim.json(f"grade {exercise} {exercise}.lua", code=1)["submissions"][0]["failed_checks"]
    assert "runs" not in checks


def test_the_starters_of_a_scenario_and_a_lesson_work_as_they_are(sim):
    for name, command in ("scenario", "check"), ("lesson", "demo"):
        sim(f"init {name}", code=0)
        sim(f"{command} {name}.toml", code=0)


def test_a_file_that_cannot_be_run_fails_alone(sim):
    sources = ["if then", "while true do end", "('x'):rep(99):find(('.-'):rep(20) .. 'y')",
               RIGHT.encode("utf-16"), "-- " + "x" * 2**20, RIGHT]
    for number, source in enumerate(sources):
        sim.write(f"class/{number}/unlock.lua", source)
    marks = sim.json("grade unlock class", code=1)["submissions"]
    assert [mark["failed_checks"] for mark in marks] == [["runs"]] * 5 + [[]]


@pytest.mark.parametrize("old, new, line, advice", [
    ("local ", "", 1, "Write `local`"),
    ("return 1", "answer = 1 return answer", 2, "Write `local`"),
    ("ARGV[3]", "orderId", 6, "spelling"),
    ("tonumber(", "tonumber（", 2, "full-width"),
    ("tonumber", "", 2, "tonumber"),
    ("'*', ", "", 6, "could not be run"),
])
def test_an_error_in_a_script_fails_one_check_which_names_its_cause(sim, old, new, line, advice):
    sim.write("a.lua", SECKILL.replace(old, new))
    [failure] = sim.json("grade seckill a.lua", code=1)["submissions"][0]["failures"]
    assert failure["check"] == "runs" and advice in failure["why"]
    assert failure["seen"].startswith(f"a.lua:{line}: ")


def test_a_file_that_is_not_regular_is_never_opened(sim):
    sim.write("class/right.lua", RIGHT)
    os.mkfifo(sim.folder / "class/pipe.lua")
    assert "neither a file nor a folder" in sim("grade unlock class/pipe.lua", code=2).stderr
    marks = sim.json("grade unlock class", code=0)["submissions"]
    assert [mark["file"] for mark in marks] == ["class/right.lua"]


def test_the_teacher_may_say_how_the_script_is_called(sim):
    sim.write("second.lua", RIGHT.replace("ARGV[1]", "ARGV[2]"))
    sim("grade unlock second.lua --release-call", "{key} , 0 {owner}", code=0)
    sim.write("no-stream.lua", ANSWERS["seckill"][6][0])
    sim("grade seckill no-stream.lua --flow queue", code=0)


def test_names_stay_text_in_every_report(sim):
    names = ['=HYPERLINK("x").lua', "<b>张三,&.lua"]
    sim.write(names[0], RIGHT)
    sim.write(names[1], BARE_DEL + " -- </pre><script>")
    done = sim("grade unlock --lang zh --csv marks.csv --junit marks.xml --out pages", *names,
               code=1)
    assert "误删" in done.stdout
    with open(sim.folder / "marks.csv", encoding="utf-8-sig", newline="") as table:
        rows = [(row["file"], row["passed"]) for row in csv.DictReader(table)]
    assert rows == [("'" + names[0], "true"), (names[1], "false")]
    cases = xml.parse(sim.folder / "marks.xml").findall(".//testcase")
    assert [(case.get("name"), len(case)) for case in cases] == [(names[0], 0), (names[1], 1)]
    pages = [page.read_text() for page in sorted(sim.folder.glob("pages/student-*.html"))]
    assert len(pages) == 2 and "误删" in pages[1]
    assert "<script>" not in pages[1] and "<b>张三" not in pages[1]


@pytest.mark.parametrize("words, cause", [
    ("grade unlock --csv a.lua b.lua", "would be overwritten"),
    ("grade unlock missing.lua", "missing.lua"),
    ("grade unlock", "name the students' files"),
    ("grade lock a.lua", "choose from: acquire, renew, seckill, unlock"),
])
def test_a_slip_of_the_teachers_is_refused_and_loses_nothing(sim, words, cause):
    for name in "a.lua", "b.lua":
        sim.write(name, RIGHT)
    assert cause in sim(words, code=2).stderr
    assert (sim.folder / "a.lua").read_text() == RIGHT
