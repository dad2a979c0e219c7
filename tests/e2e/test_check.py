from xml.etree import ElementTree

import pytest

from harness import ROOT


def test_every_scenario_holds(sim):
    result = sim.json("check", ROOT / "scenarios", code=0)
    assert result["passed"] == len(list(ROOT.glob("scenarios/*.toml"))) > 0
    assert all(scenario["title"] for scenario in result["scenarios"])


def test_a_regression_fails_the_gate_and_its_title_stays_text(sim):
    sim.write("gate/a.toml", 'title = "<b>&\\"\\u001b[2J 一人一单"\nlock = "mutex"\nexpect = "clean"')
    sim.write("gate/b.toml", 'lock = "mutex"\nexpect = ["duplicate-order"]')
    sim.write("gate/c.toml", 'fault = "slow"\nwindow = "ended"')
    sim.write("gate/deeper/d.toml", "not read")
    done = sim("check gate --junit reports/junit.xml --out kept", code=1)
    assert done.stdout.endswith("1 passed, 1 failed, 1 inconclusive\n")
    assert "\x1b" not in done.stdout
    cases = list(ElementTree.parse(sim.folder / "reports/junit.xml").iter("testcase"))
    assert cases[0].get("name") == '<b>&"\\x1b[2J 一人一单'
    assert [[child.tag for child in case] for case in cases] == [["failure"], [], ["error"]]
    assert (sim.folder / "kept/a/report.html").exists()
    sim("check gate/b.toml gate/c.toml", code=3)
    assert "--nodes 1 --lock mutex" in sim("check gate/b.toml --nodes 1", code=1).stdout


def test_flags_override_a_file_whose_paths_start_beside_it(sim):
    sim.write("my sale/del.lua", "return redis.call('del', KEYS[1])")
    file = sim.write("my sale/sale.toml", '\ufeff# 秒杀\r\n\r\nlock = "script"\r\nusers = 1\r\n'
                     'release = "del.lua"\r\nfault = ["pause@release"]\r\nwait = 0\r\n')
    assert list(sim.json("run", file, code=1)["violations"]) == ["foreign-unlock"]
    assert list(sim.json("explore", file, code=1)["violations"]) == ["foreign-unlock"]
    assert sim.json("run --lock lua", file, code=0)["config"]["users"] == 1


@pytest.mark.parametrize("text, cause", [
    ("\nnodse = 2", "bad.toml:2: nodse: unknown key; the nearest valid one is 'nodes'"),
    ("unique_index = true", "'unique-index'"),
    ('\n\nnodes = "2"', "bad.toml:3: nodes: must be a whole number"),
    ("lease = 300", "bad.toml:1: lease"),
    ("fault = [1]", "list of strings"),
    ("nodes = 99", "bad.toml:1: nodes"),
    ("nodes = ", "bad.toml:1: not valid TOML"),
    ("format = 2", "format version 1"),
    ('title = "秒杀"'.encode("gbk"), "UTF-8"),
    ("a." * 100_000 + "a = 1", "nested too deeply"),
    ("#" * 1_100_000, "1 MB"),
], ids=range(11))
def test_a_bad_file_is_named_before_any_runs(sim, text, cause):
    sim.write("a.toml", "users = 1")
    sim.write("bad.toml", text)
    done = sim("check .", code=2)
    assert cause in done.stderr
    assert done.stdout == ""
