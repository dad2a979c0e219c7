"""What a report says about a finding: its cause, its deciding calls and their source."""

import re
import shlex

import pytest

from service_cases import CAUSE_CASES, OPEN_CAUSE_CASES, run_cause, set_up
from test_causes import check_wording

SMALL = "service market.toml --users 6 --stock 4"


@pytest.mark.parametrize("routes, rule, flags, words, calls", CAUSE_CASES + OPEN_CAUSE_CASES,
                         ids=[case[0] for case in CAUSE_CASES + OPEN_CAUSE_CASES])
def test_a_race_is_explained_by_its_deciding_calls(sim, routes, rule, flags, words, calls):
    result = run_cause(sim, routes, rule, flags)
    finding = words.split()[0]
    assert list(result["violations"]) == [finding]
    check_wording(result, *words.split())
    deciding = [call["call"] for call in result["deciding_calls"][finding]]
    starts = calls.split(",") if calls else [""] * len(deciding)
    assert 0 < len(deciding) == len(starts) <= 8, deciding
    assert all(map(str.startswith, sorted(deciding), sorted(starts))), deciding
    assert "diary" not in " ".join(deciding)


@pytest.mark.parametrize("routes, rule, flags", [case[:3] for case in CAUSE_CASES],
                         ids=[case[0] for case in CAUSE_CASES])
def test_following_the_advice_makes_it_clean(sim, routes, rule, flags):
    result = run_cause(sim, routes, rule, flags, advised=True)
    assert (result["verdict"], result["warnings"], result["notes"]) == ("clean", {}, [])


def test_a_deciding_call_has_the_line_of_the_users_source_that_made_it(sim):
    result = run_cause(sim, "extends_the_cart", "", "--out kept")
    lines = (sim.folder / "causes.py").read_text().splitlines()
    for call in result["deciding_calls"]["not-serial"]:
        file, number = call["source"].split(":")
        assert file == "causes.py" and 'cache.set("cart"' in lines[int(number) - 1]
    assert "Traceback" not in (sim.folder / "kept/node-1.log").read_text()


def test_a_service_that_logs_no_trace_gets_no_source(sim):
    set_up(sim, "postgres")
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", source.replace("traceback.print_exc()", "pass"))
    result = sim.json(f"{SMALL} --race same-buyer", env={"FORM": "check_then_insert"}, code=1)
    assert {key for call in result["deciding_calls"]["duplicate-order"] for key in call} == {
        "request", "call"}


def test_a_race_that_changes_nothing_that_its_invariant_reads_is_no_pass(sim):
    result = run_cause(sim, "transfers", 'no-rows = "select * from orders"', "", advised=True)
    assert "change nothing that its invariants read" in result["doubts"][0]
    assert list(result["races"][0]["outcomes"]) == ["A ok (201), B ok (201)"]


def test_a_cache_entry_that_is_merely_absent_is_serial_enough(sim):
    assert run_cause(sim, "fills_the_cache changes_the_row", "", "", advised=True)[
        "verdict"] == "clean"
    result = run_cause(sim, "fills_the_cache changes_the_row", "", "")
    assert result["causes"] == {"not-serial": "stale-refill"}


@pytest.mark.parametrize("route", ["signs_with_its_node", "has_its_job_signed", "numbers_its_keys"])
def test_what_depends_only_on_the_process_that_wrote_it_is_no_race(sim, route):
    result = run_cause(sim, route, "", "--preemptions 1")
    assert result["violations"] == {} and result["schedules"] < 500


def test_what_only_the_passing_of_time_allows_is_no_race(sim):
    result = run_cause(sim, "is_limited_for_a_while", "", "--preemptions 1 --nodes 1")
    assert result["violations"] == {} and "A ok (201), B ok (201)" in result["races"][0]["outcomes"]
    assert "the passing of time" in result["notes"][0]


def test_a_time_that_is_set_differs_from_one_that_is_null(sim):
    assert list(run_cause(sim, "swaps_the_due_time", "", "")["violations"]) == ["not-serial"]


WIDE = """
def wide(db, user):
    columns = ", ".join(f"stock AS copy_{number}" for number in range(30))
    with db.transaction():
        for number in range(15):
            db.run(f"SELECT {columns}, {number} FROM product WHERE version = 0")
        if db.one(f"SELECT balance, {columns} FROM wallet, product WHERE user_id = 1") < 80:
            raise Refusal
        db.run("UPDATE wallet SET balance = balance - 80 WHERE user_id = 1")


ROUTES["/wide"] = wide
"""


def run_wide_race(sim, flags):
    file = set_up(sim, "postgres", """
[[race]]
name = "wide"
requests = [{ path = "/wide" }, { path = "/wide" }]
max-ok = 1
""")
    file.write_text(re.sub(r".*select .*\n", "", file.read_text()))
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", source.replace("\nclass Market", WIDE + "class Market"))
    return sim(f"service market.toml {flags}", code=1).stdout


def test_a_long_timeline_is_folded_around_its_deciding_calls(sim):
    text = run_wide_race(sim, "")
    cells = [" ".join(" ".join(line.split("|")[lane] for line in text.splitlines()
                               if line.count("|") == 2).split()) for lane in (1, 2)]
    assert ("BEGIN -> OK (15 other calls) >> SELECT ... FROM wallet, product WHERE user_id = 1 -> "
            "balance=100, ...") in cells[0]
    assert ">> COMMIT" in cells[1] and len(text.splitlines()) < 60
    assert [word for word in ("Sale", "buyer", "Redis") if word in text] == []


def test_the_page_unfolds_every_call_whole_and_keeps_its_buttons_in_place(sim, browser):
    run_wide_race(sim, "--out kept")
    page = browser
    page.open(sim.folder / "kept/report.html")
    assert page.driver.title.startswith("VIOLATED: invariant")
    whole = page.each(".frame details p", "node.textContent")
    assert sum("copy_29, 14 FROM product" in call for call in whole) == 2
    page.each(".forward", "node.scrollIntoView({block: 'end'})")
    places = set()
    for _ in range(12):
        page.each(".forward", "node.click()")
        places.add(tuple(page.each(".forward", "[box.top, box.left]")[0]))
    assert len(places) == 1
    assert "<noscript><pre" in (text := (sim.folder / "kept/report.html").read_text())
    assert "&gt;&gt; COMMIT" in text


def printed_commands(text):
    found = re.findall(r"^(?:\w*) +(seckill-sim (?:.*\\\n)*.*)", text, re.M)
    return [shlex.split(command.replace("\\\n", " "))[1:] for command in found]


def test_every_command_that_a_report_prints_does_what_it_says(sim, browser):
    set_up(sim, "postgres")
    bug, repair = {"FORM": "check_then_insert"}, {"FORM": "for_update"}
    text = sim(f"{SMALL} --preemptions 1 --race same-buyer --out", "my result", env=bug).stdout
    assert "inherit your environment" in text
    repeat, recheck, confirm = printed_commands(text)
    browser.open(sim.folder / "my result/report.html")
    on_page = [shlex.split(command)[1:] for command in browser.texts("dd.command")]
    assert on_page == [repeat, recheck, confirm]
    for words in on_page:
        assert sim("", *words, env=bug, code=1).stdout.startswith("VIOLATED: duplicate-order")
    sim("", *recheck, env=repair, code=0)
    sim("", *printed_commands(sim("", *confirm, env=repair, code=3).stdout)[-1], env=repair, code=0)


LOGIN = """
def do_GET(self):
    self.send_response(200)
    self.send_header("Set-Cookie", "sid=s%3Acookie-S3CRET.signed-S3CRET; Path=/")
    self.end_headers()
    self.wfile.write(b'{"data": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJTM0NSRVQifQ.jwt-S3CRET"}')


def leak(self, post=Market.do_POST):
    query, body = self.path.split("?")[1], self.rfile.read(int(self.headers["Content-Length"]))
    self.path = "/spend"
    print(self.headers, query, body, flush=True)
    cache.get("session:" + self.headers["Cookie"][8:].split(".")[0])
    cache.get("seen:" + self.headers["X-Me"].split(".")[2])
    with closing(Database()) as db:
        db.run("SELECT %s, %s, %s FROM product", self.headers["X-Api-Key"], query, body.decode())
    post(self)


Market.do_GET, Market.do_POST = do_GET, leak
"""


def test_no_secret_is_printed_or_kept(sim):
    file = set_up(sim, "postgres")
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", source.replace("\ndef serve", LOGIN + "def serve"))
    request = ('{ path = "/spend?page=2&access_token=query-S3CRET", '
               'form = { password = "it\'s-S3CRET", colour = "plain-text" }, '
               'headers = { X-Me = "Bearer {me}", X-Api-Key = "header-S3CRET" } }')
    file.write_text(re.sub(r".*select .*\n", "", file.read_text()) + f"""
[[race]]
name = "spend"
before = [{{ method = "GET", path = "/", ok = {{ status = 200 }}, save = {{ me = "/data" }} }}]
requests = [{request}, {request}]
max-ok = 1
""")
    done = sim("service market.toml --out kept --junit kept.xml", code=1)
    kept = [sim.folder / "kept.xml", *(sim.folder / "kept").iterdir()]
    everything = done.stdout + done.stderr + "".join(path.read_text() for path in kept)
    assert re.findall(r".{0,30}(?:S3CRET|eyJ)", everything) == []
    assert "session:&lt;token&gt;" in everything and "plain-text" in everything


@pytest.mark.parametrize("rule, words", [
    ('redis = "GET a"', "give `equals`, `at-least` or `at-most`"),
    ('redis = "GET a"\nsql = "select 1"\nequals = 1', "give one of"),
    ('redis = "GET a"\nat-most = "many"', "must be a number"),
    ('redis = "GET a"\nequals = 1\nor-missing = "yes"', "must be true or false"),
    ('redis = "GET \'a"\nequals = 1', "is not closed"),
])
def test_a_wrong_invariant_is_named_with_its_line(sim, rule, words):
    set_up(sim, "postgres", f'[[invariant]]\nname = "rule"\n{rule}')
    error = sim(SMALL, code=2).stderr
    assert words in error and "market.toml:" in error
