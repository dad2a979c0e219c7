import os
import pty
import re
import select
import unicodedata

import pytest


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


@pytest.mark.parametrize("language, words", [
    ("en", ["Lesson 13 of 13", "A's lease ends", "Every lock against every fault"]),
    ("zh", ["第 13 课", "A 的锁超时释放", "一人一单", "看门狗"]),
])
def test_the_course_runs_through_and_lines_up(sim, language, words):
    text = sim(f"demo --step --lang {language}", code=0).stdout
    assert [word for word in words if word not in text] == []
    assert max(map(columns, text.splitlines())) <= 80
    rows = [line for line in text.splitlines() if re.match(r".{4}\|", line)]
    assert len(rows) > 300
    assert len({columns(line.rsplit("|", 1)[0]) for line in rows}) == 1


def test_the_locale_chooses_the_language(sim):
    assert "超卖" in sim("demo overselling", code=0, env={"LC_ALL": "zh_CN.UTF-8"}).stdout


def test_the_printed_commands_repeat_the_lesson(sim):
    text = sim("demo get-then-del", code=0).stdout.replace("\\\n", "")
    commands = re.findall(r"\$ seckill-sim (.*)", text)
    assert [sim(command).returncode for command in commands] == [1, 0]


def test_a_lesson_fails_if_redis_does_not_behave_as_taught(sim):
    # With these two swapped, the DEL that should remove another's lock removes nothing.
    server = sim.write("odd-redis", '#!/bin/sh\nexec redis-server "$@" --rename-command DEL XDEL2 '
                       "--rename-command EXISTS DEL\n")
    server.chmod(0o755)
    done = sim("demo foreign-unlock --redis-server", server, code=1)
    assert "not the outcome that the lesson teaches" in done.stdout


@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_step_waits_for_enter(sim, no_color):
    ours, theirs = pty.openpty()
    seen = b""
    with sim.start("demo overselling --step", stdin=theirs, stdout=theirs,
                   env={"NO_COLOR": no_color}) as demo:
        for prompts in range(1, 5):
            while seen.count(b"[Enter]") < prompts:
                assert select.select([ours], [], [], 30)[0]
                seen += os.read(ours, 4096)
            assert demo.poll() is None
            assert seen.count(b"Timeline") == prompts // 2
            os.write(ours, b"\n")
        assert demo.wait(30) == 0
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[0m" in seen) == (not no_color)
