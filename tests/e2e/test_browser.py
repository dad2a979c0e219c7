"""The report pages, in a browser."""

import pytest

from browser import LEFT, PHONE, PROJECTOR, RIGHT
from harness import wait_until

RUN = "run --users 1 --fault pause@commit"
SEARCH = "explore --lock redlock --fault restart"
MATRIX = "matrix --attempts 2 --fault pause --fault crash --fault slow --fault late-request"
LESSONS = "demo mutex-two-nodes foreign-unlock"
CHINESE_LESSON = "demo watchdog --lang zh"


@pytest.fixture
def report(browser, output_of):
    def open_report(words, address="", screen=PROJECTOR):
        browser.open(output_of(words) / "report.html", address, screen)
        return browser
    return open_report


def state(page):
    return page.texts("output.redis, output.stock, output.orders")


def test_arrow_keys_step_to_the_violation(report):
    page = report(RUN)
    assert state(page) == ["no lock", "100", "0"]
    seen = []
    while not page.all(".current.wrong") and len(seen) < 40:
        page.press(RIGHT)
        seen.append(state(page)[0].split()[0])
    assert list(dict.fromkeys(seen)) == ["A", "no", "B"]
    assert state(page)[1:] == ["98", "2"]
    assert "duplicate-order" in page.one(".current").text
    page.press(LEFT)
    assert state(page)[1:] == ["99", "1"]
    assert [len(page.all(part)) for part in (".lease", ".lease.expired", "svg.plot")] == [2, 1, 1]


def test_the_first_screen_has_the_reason_the_lock_and_the_command(report):
    page = report(RUN)
    shown = " ".join(page.each("dd", "box.bottom < innerHeight ? node.innerText : ''"))
    assert "The lease ended" in shown and "lock=lua" in shown and "seckill-sim run" in shown


def test_a_search_names_its_traces_and_explains_its_masters(report):
    page = report(SEARCH)
    assert "seckill-sim replay kept/duplicate-order.trace.json --live" in page.texts("dd.command")
    assert '"A - - 10s" means' in page.texts("h3")[0]
    assert page.texts(".time").count("0.0") == 1


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR])
def test_the_headings_and_the_current_step_stay_in_sight(report, screen):
    page = report(SEARCH, screen=screen)
    page.each(".story", "node.scrollIntoView()")
    for keys in RIGHT * 22, LEFT * 20:
        page.press(keys)
        assert page.each("html", "node.scrollTop")[0] > 0
        assert [page.shows(part) for part in (".current", ".sentence", ".heads")] == [True] * 3


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR])
@pytest.mark.parametrize("words, address", [
    (RUN, ""), (LESSONS, ""), (CHINESE_LESSON, ""), (MATRIX, "#token/pause")])
def test_steps_are_wide_enough_to_read(report, words, address, screen):
    page = report(words, address, screen)
    assert not page.scrolls_sideways()
    assert min(page.each(".frame", "box.width")) > 240


def test_a_pass_says_what_it_tried_directly_under_its_verdict(report):
    page = report("run --users 1 --attempts 1")
    lines = page.one(".verdict").text.splitlines()
    assert [line.split(":")[0] for line in lines] == ["CLEAN", "Tried", "Not checked"]
    assert lines[0].endswith(" 1 request")


def test_a_large_run_says_what_it_left_out(report, output_of):
    words = "run --lock mutex --users 10000 --stock 10000 --think 0"
    assert "of 40000 requests" in report(words).one("main").text
    assert (output_of(words) / "report.html").stat().st_size < 100_000


def test_a_services_steps_show_no_stock_that_is_not_known(browser, sim):
    sim("service --users 4 --race same-buyer --out kept", sim.example("shop.toml"),
        env={"MISTAKE": "bare-del"}, code=1)
    browser.open(sim.folder / "kept/report.html")
    panel = browser.one(".panel").text
    assert "Redis holds" in panel and "Stock" not in panel


def test_a_matrix_cell_has_an_address_and_back_closes_it(report):
    page = report(MATRIX)
    page.one("#token-pause").click()
    assert wait_until(lambda: page.all(".to-violation"))
    assert page.driver.current_url.endswith("#token/pause")
    page.all(".to-violation")[1].click()
    assert "A has deleted B's lock" in page.one(".active .current").text
    page.driver.back()
    assert wait_until(lambda: not page.all(".story"))
    assert page.all(".matrix")
    assert report(MATRIX, "#token/pause").shows(".opened h2")


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR])
@pytest.mark.parametrize("language, lock, fault, legend", [
    ("en", "watchdog", "clock-jump", {"duplicate-order", "pause"}),
    ("zh", "看门狗", "时钟跳变", {"重复下单（duplicate-order）", "节点停顿（pause）"})])
def test_the_matrix_fits_the_screen_and_explains_itself(report, screen, language, lock, fault,
                                                        legend):
    page = report(f"matrix --attempts 2 --lang {language}", screen=screen)
    assert not page.scrolls_sideways()
    assert set(page.each(".matrix a, .matrix th", "node.scrollWidth <= node.clientWidth && "
                         "box.right <= innerWidth")) == {True}
    assert page.texts("tr:has(#watchdog-pause) th")[0].startswith(lock)
    in_cell = page.each("#lua-clock-jump", "getComputedStyle(node, '::before').content")[0]
    assert fault in (in_cell if screen == PHONE else page.texts(".matrix tr")[0])
    assert "attempts=2" in page.one(".bounds").text
    assert legend <= set(page.texts(".legend dt"))


def test_the_contents_lead_to_a_lesson_and_back(report):
    page = report(LESSONS)
    page.all(".contents a")[1].click()
    assert wait_until(lambda: page.shows("#foreign-unlock"))
    page.driver.back()
    assert wait_until(lambda: page.shows(".contents"))


def test_a_lesson_asks_first_and_shows_two_monitors_before_its_outcome(report):
    page = report(LESSONS, "#mutex-two-nodes")
    assert page.shows(".question") and "VIOLATED" not in page.one("main").text
    assert not page.each(".narration", "box.top < innerHeight")[1]
    sentences, holders = [], []
    while not page.all(".outcome[open]") and len(sentences) < 40:
        assert page.shows(".narration") and page.shows(".heads") and page.shows(".current")
        sentences.append(page.texts(".sentence")[0])
        holders.append(page.texts(".active .monitor .badge"))
        page.press(RIGHT)
    assert ["A", "B"] in holders or ["B", "A"] in holders
    assert sum("enters the monitor that JVM" in sentence for sentence in sentences) == 2
    assert page.shows(".verdict.violated")


def test_the_keys_move_what_is_on_the_screen_and_go_on_through_every_act(report):
    page = report(LESSONS, "#foreign-unlock")
    page.press(RIGHT)
    assert [text.split("/")[0] for text in page.texts("output.step")[:3]] == ["1", "1", "2"]
    page.press(RIGHT * 70)
    assert page.each(".outcome", "node.open") == [False] * 2 + [True] * 4
    assert page.shows(".act:last-of-type .moral")


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR])
@pytest.mark.parametrize("language, comment", [("en", "Deletes the lock"), ("zh", "才删除它")])
def test_stepping_back_from_an_outcome_brings_the_narration_back(report, screen, language, comment):
    page = report(f"demo lua --lang {language}", screen=screen)
    assert comment in page.texts(".lua")[0]
    steps = int(page.texts("output.step")[0].split("/")[1])
    page.press(RIGHT * steps)
    assert page.shows(".outcome[open] .verdict")
    page.press(LEFT)
    assert page.shows(".narration") and page.shows(".sentence")


def test_a_lesson_reads_in_chinese(report):
    page = report(CHINESE_LESSON)
    assert "看门狗" in page.one(".narration").text
    page.press(RIGHT)
    assert "尝试加锁" in page.one(".sentence").text and "EVALSHA 把" in page.one(".sentence").text
    assert page.texts(".active .marked code") == ["boolean locked = lock.tryLock();"]


def test_titles_and_replies_stay_text(browser, sim):
    markup = "</script><img src=x onerror=alert(1)>{data}"
    sim.write("a.lua", f"redis.call('del', KEYS[1]) return '{markup}'")
    sim.write("a.toml", f'title = "</title>{markup}"\nlock = "script"\nrelease = "a.lua"')
    sim("explore a.toml --fault pause --out kept")
    browser.open(sim.folder / "kept/report.html")
    assert browser.texts("h1") == [f"</title>{markup}"]
    assert any(markup in text for text in browser.texts(".frame"))
    assert browser.all("img") == []
