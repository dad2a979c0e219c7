import json
import os

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    for flag in ("headless disable-gpu disable-quic no-first-run disable-background-networking "
                 "disable-component-update disable-sync disable-dev-shm-usage").split():
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1200,900")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


@pytest.fixture
def page(chromium, sim):
    """Opens the report of a command, which must then log no error and fetch nothing."""
    report = sim.folder / "kept/report.html"

    def open_report(words, *more):
        sim(f"{words} --out kept", *more)
        chromium.get(report.as_uri())
        return lambda selector: chromium.find_elements(By.CSS_SELECTOR, selector)

    yield open_report
    assert chromium.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in chromium.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith("data:")} == {report.as_uri()}


def state(find):
    return [find(f"output.{name}")[0].text for name in ("redis", "stock", "orders")]


def test_arrow_keys_step_to_the_violation(page):
    find = page("run --users 1 --fault pause@commit")
    assert state(find) == ["no lock", "100", "0"]
    seen = []
    while not find(".current.wrong") and len(seen) < 40:
        find("body")[0].send_keys(Keys.ARROW_RIGHT)
        seen.append(state(find)[0].split()[0])
    assert list(dict.fromkeys(seen)) == ["A", "no", "B"]
    assert state(find)[1:] == ["98", "2"]
    assert "duplicate-order" in find(".current")[0].text
    find("body")[0].send_keys(Keys.ARROW_LEFT)
    assert state(find)[1:] == ["99", "1"]
    assert (len(find(".lease")), len(find(".lease.expired")), len(find("svg.plot"))) == (2, 1, 1)


def test_a_pass_says_what_it_tried_directly_under_its_verdict(page):
    lines = page("run --users 1 --attempts 1")(".verdict")[0].text.splitlines()
    assert [line.split(":")[0] for line in lines] == ["CLEAN", "Tried", "Not checked"]


def test_a_large_run_says_what_it_left_out(page, sim):
    find = page("run --lock mutex --users 10000 --stock 10000 --think 0")
    assert "of 40000 requests" in find("main")[0].text
    assert (sim.folder / "kept/report.html").stat().st_size < 100_000


def test_a_matrix_cell_opens_its_counterexample(page):
    find = page("matrix --attempts 2")
    find("#token-pause")[0].click()
    find(".to-violation")[1].click()
    assert "A has deleted B's lock" in find(".active .current")[0].text


def test_a_lesson_reads_in_chinese(page):
    find = page("demo watchdog --lang zh")
    assert "看门狗" in find(".narration")[0].text
    assert len(find(".story")) == 2


def test_titles_and_replies_stay_text(page, sim):
    markup = "</script><img src=x onerror=alert(1)>{data}"
    sim.write("a.lua", f"redis.call('del', KEYS[1]) return '{markup}'")
    sim.write("a.toml", f'title = "</title>{markup}"\nlock = "script"\nrelease = "a.lua"')
    find = page("explore a.toml --fault pause")
    assert find("h1")[0].text == f"</title>{markup}"
    assert any(markup in frame.text for frame in find(".frame"))
    assert find("img") == []
