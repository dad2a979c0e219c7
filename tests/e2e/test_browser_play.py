"""The game, in a browser."""

import re

import pytest

from browser import PHONE, PROJECTOR
from harness import LEVELS, wait_until

*WINNABLE, LAST = LEVELS


@pytest.fixture
def page(output_of):
    return output_of("play") / "play.html"


@pytest.mark.parametrize("level", WINNABLE, ids=lambda level: level["name"])
def test_show_me_wins_and_the_saved_win_reproduces_on_real_processes(browser, page, sim, level):
    browser.open(page, f"#{level['name']}")
    assert browser.all(".verdict") == []
    browser.press("s" * 20)
    browser.save_downloads_in(sim.folder)
    browser.one(".won .save").click()
    assert wait_until((sim.folder / f"{level['name']}.trace.json").exists)
    command = browser.one(".won .command").text.removeprefix("seckill-sim ")
    assert command.endswith(" --live")
    assert level["goal"] in sim.json(command, code=1)["violations"]
    browser.one(".next").click()
    assert wait_until(lambda: browser.texts("h2")[0].startswith(f"{LEVELS.index(level) + 2}. "))


def test_the_last_level_ends_with_its_proof(browser, page):
    browser.open(page, f"#{LAST['name']}")
    browser.press("ab" * 4)
    assert browser.all(".won, .move") == []
    assert len(browser.texts(".database div")) == 2  # the stock, and one order
    assert re.search(r"cannot be done.* in \d{3,} ways", browser.texts(".proof")[0])


def test_the_mouse_stalls_a_holder_and_deletes_the_next_ones_lock(browser, page):
    browser.open(page, "#foreign-unlock", PHONE)
    held = []
    for control in "step-A step-A slow-A step-B step-B".split():
        browser.one(f"#{control}").click()
        held += browser.texts(".redis div")
    assert [re.sub(r".* is (.)'s.*", r"\1", text) for text in held] == "free A free free B".split()
    assert browser.all("#slow-B") == []
    browser.press("aaa")
    assert browser.each(".marked:has(.thread-0) code", "node.innerText") == ["redis.delete(key);"]
    assert browser.all(".won") == []
    browser.press("a")
    assert browser.all(".won") and browser.texts(".redis div") == ["free"]


def test_keys_step_undo_hint_and_start_again(browser, page):
    browser.open(page, "#synchronized")
    browser.press("aaccbb")
    assert browser.texts(".monitor .badge") == ["A", "B"]
    assert "waits for the monitor" in browser.texts(".thread:has(.thread-2)")[0]
    browser.press("u")
    assert browser.texts(".monitor .badge") == ["A"]
    browser.press("h")
    assert len(browser.all(".suggested")) == 1
    browser.press("r" + "a" * 6)
    assert browser.all(".verdict") == []  # B and C are still to come.
    browser.press("h")
    assert "Undo some steps" in browser.texts(".advice")[0]
    browser.press("b" * 4 + "c" * 4)
    assert browser.all(".lost")
    browser.press("s" * 12)
    assert browser.all(".won")


def test_tab_and_enter_reach_a_move_and_keep_the_focus(browser, page):
    browser.open(page)
    browser.press("\t" * (len(LEVELS) + 6) + "\n\n")
    assert browser.driver.switch_to.active_element.get_attribute("id") == "step-A"
    assert len(browser.all(".log li")) == 2


def test_each_level_has_an_address_and_back_returns(browser, page):
    browser.open(page, "#lua")
    assert "redis.call" in browser.texts(".lua")[0]
    browser.all(".levels a")[0].click()
    assert wait_until(lambda: browser.texts("h2") == ["1. Overselling"])
    browser.driver.back()
    assert wait_until(lambda: browser.texts("h2") == ["8. Lua"])


def test_the_language_changes_in_the_middle_of_a_level(browser, page):
    browser.open(page, "#watchdog")
    browser.press("aa")
    browser.one(".language").click()
    assert browser.texts("h2") == ["9. 看门狗"]
    assert "尝试加锁" in browser.texts(".log li")[0]


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR])
def test_the_moves_and_the_marked_line_fit_the_screen(browser, page, screen):
    browser.open(page, "#get-then-del", screen)
    browser.press("aaa")
    assert not browser.scrolls_sideways()
    assert browser.shows("#step-A") and browser.shows("#pause-A") and browser.shows(".redis")
    assert min(browser.each(".move", "box.height")) >= 32
    browser.each(".code", "node.scrollIntoView({block: 'nearest'})")
    assert browser.shows(".marked .thread-0")
