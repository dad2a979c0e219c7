"""`discover`, logins, and files that are wrong in a way that a lone request shows."""

import json
import os
import pty
import tomllib
from urllib.request import Request, urlopen

import pytest

from harness import EXAMPLES
from service_cases import SYSTEM, set_up, set_up_jobs

USE_BANK = "-- /usr/bin/python3 use_bank.py"
LOGINS = """
[[login]]
method = "GET"
path = "/login"
save = { csrf = { cookie = "csrf" }, field = { regex = 'value="(\\w+?)"' } }

[[login]]
path = "/login"
form = { name = "buyer{user}", csrf = "{field}" }
save = { stamp = { header = "x-stamp" } }

[request]
path = "/redeem"
headers = { X-Stamp = "{stamp}" }
ok = { status = 302, header = { Location = "/thanks" } }

[[race]]
name = "one coupon"
requests = [{ user = 1 }, { user = 2 }]
max-ok = 1
"""
USE_BY_NOTE = """import http.client, os
def send(path, body, cookie):
    connection = http.client.HTTPConnection(os.environ["SERVICE_URL"][7:])
    connection.request("POST", path, body, {"Cookie": cookie})
    return connection.getresponse()
for name in "ab":
    note = send("/login", f"name={name}&csrf={name}", f"csrf={name}").headers["X-Note"]
    send("/redeem", "", f"sid={note}")
"""


def discover(sim, flags, **options):
    done = sim(f"discover bank.toml --json {flags}", **options)
    return json.loads(done.stdout)


def test_a_double_spend_comes_before_the_counters_that_race_too(sim):
    set_up(sim, "postgres")
    result = discover(sim, f"--out kept --preemptions 1 {USE_BANK}", code=1)
    first, *others = result["findings"]
    assert result["races"][0]["name"] == first["race"] == "POST /redeem + POST /redeem"
    assert first["ignore"] == ['ignore = ["credits"]']
    assert ['ignore = ["pages.views"]'] in [finding["ignore"] for finding in others]
    assert len({finding["race"] for finding in result["findings"]}) == len(result["findings"])
    # The second user had not logged in when the first redeemed, so that login was sent again.
    requests = tomllib.loads(first["table"])["race"][0]["requests"]
    assert [request["user"] for request in requests] == [1, 2]
    assert [path.name for path in (sim.folder / "kept").iterdir()
            if b"SESSIONSECRET" in path.read_bytes()] == []


def test_the_printed_ignore_line_silences_a_counter(sim):
    set_up(sim, "postgres", 'ignore = ["pages.views"]\n', "bank.toml")
    sim("discover bank.toml --preemptions 1 --race", "POST /redeem + POST /redeem",
        *USE_BANK.split(), env={"FORM": "only_counters"}, code=0)


@pytest.mark.parametrize("mistake, code", [("early-unlock", 1), ("", 0)],
                         ids=["early-unlock", "repaired"])
def test_it_finds_the_examples_mistakes_and_passes_a_repair(sim, mistake, code):
    file = sim.example("postgres.toml")
    text = sim("discover --preemptions 1", file, "--", "/usr/bin/python3",
               file.with_name("use_shop.py"), code=code, env={"MISTAKE": mistake}).stdout
    assert ('[[race]]\nname = "POST /orders + POST /orders"' in text) == bool(mistake)


@pytest.mark.parametrize("command, words", [
    ("true", "No request came"),
    ("/usr/bin/python3 -c print(1)/0", "The command failed"),
    ("sh get.sh", "None of the 1 requests wrote anything"),
    ("sh fails_late.sh", "The command failed"),
])
def test_a_command_that_fails_or_writes_nothing_is_no_pass(sim, command, words):
    set_up(sim, "postgres")
    sim.write("get.sh", "/usr/bin/python3 -c \"import os, urllib.request as u;"
              "u.urlopen(os.environ['SERVICE_URL'] + '/login')\"")
    sim.write("fails_late.sh", "/usr/bin/python3 use_bank.py; exit 1")
    result = discover(sim, f"--preemptions 0 -- {command}", env={"FORM": "right"}, code=3)
    assert words in result["doubts"][0]


def test_two_users_who_could_not_be_raced_are_no_pass(sim):
    """The second user's cookie comes from nowhere that we can see."""
    set_up(sim, "postgres")
    bank = (sim.folder / "bank.py").read_text()
    sim.write("bank.py", bank.replace('Set_Cookie=f"sid={sid}; Path=/", X_Stamp=sid', "X_Note=sid"))
    sim.write("use.py", USE_BY_NOTE)
    result = discover(sim, "--preemptions 0 -- /usr/bin/python3 use.py", env={"FORM": "right"},
                      code=3)
    assert "the later gets HTTP 401" in result["doubts"][0]


def test_pairs_that_were_not_tried_in_time_are_named_and_are_no_pass(sim):
    set_up(sim, "postgres")
    result = discover(sim, f"--time-limit 20ms {USE_BANK}", env={"FORM": "right"}, code=3)
    assert "GET /home + GET /home" in result["untried_pairs"]


def test_a_further_http_service_is_recorded_at_its_own_address(sim):
    env = set_up_jobs(sim, "http", "lost_update")
    sim.write("use.py", "import os, urllib.request as u\n"
              "for n in 1, 2: u.urlopen(os.environ['WORKER_URL'] + f'/{n}/{n}', b'')")
    done = sim("discover jobs.toml --json --preemptions 1 -- /usr/bin/python3 use.py", env=env)
    finding, = json.loads(done.stdout)["findings"]
    assert finding["cause"] == "lost-update"
    assert tomllib.loads(finding["table"])["race"][0]["requests"][0]["to"] == "worker"


def test_on_a_terminal_it_records_until_enter(sim):
    keyboard, terminal = pty.openpty()
    with sim.start("discover --preemptions 1", sim.example("postgres.toml"),
                   stdin=terminal, env={"MISTAKE": "early-unlock"}) as run:
        url = next(word for line in run.stderr for word in line.split() if "http://" in word)
        assert urlopen(Request(f"{url}/orders", b"", {"X-User-Id": "7"})).read() == b"ordered"
        os.write(keyboard, b"\n")
        assert run.communicate()[0].startswith("VIOLATED: not-serial")
    refused = sim("discover", sim.example(SYSTEM), code=2)
    assert "needs a terminal" in " ".join(refused.stderr.split())


def test_each_user_logs_in_and_keeps_their_own_cookies_and_values(sim):
    set_up(sim, "postgres", LOGINS, "bank.toml")
    done = sim("service bank.toml --preemptions 1", code=1)
    assert "2 requests succeeded" in done.stdout and "SESSIONSECRET" not in done.stdout
    result = sim.json("service bank.toml --preemptions 1", env={"FORM": "right"}, code=0)
    assert set(result["races"][0]["outcomes"]) == {"A ok (302), B refused (302)",
                                                   "A refused (302), B ok (302)"}


@pytest.mark.parametrize("old, new, words", [
    ('csrf = "{field}"', 'csrf = "x"', "the login of user 1 failed: POST /login gave HTTP 403"),
    ('cookie = "csrf"', 'cookie = "xsrf"', "csrf needs 'xsrf'"),
    ("(\\w+?)", "\\w+", "no group"),
])
def test_a_login_that_cannot_work_says_why(sim, old, new, words):
    set_up(sim, "postgres", LOGINS.replace(old, new), "bank.toml")
    assert words in " ".join(sim("service bank.toml", code=2).stderr.split())


@pytest.mark.parametrize("reply, race, rule", [
    ('200, json.dumps({"success": status == 201, "at": time.time()})', "same-buyer",
     'ok = { json = "/success", equals = true }'),
    ('201 if status == 201 else 200, ""', "last-unit", "ok = { status = 201 }"),
    ("200, text", "last-unit", 'ok = { text = "ordered" }'),
])
def test_a_refusal_that_passes_for_a_success_gets_its_rule(sim, reply, race, rule):
    sim.write("schema.sql", (EXAMPLES / "schema.sql").read_text())
    sim.write("sql_shop.py", "import json, time\n" + (EXAMPLES / "sql_shop.py").read_text().replace(
        "self.send_response", f"status, text = {reply}; self.send_response"))
    file = (EXAMPLES / "postgres.toml").read_text().split("ok = ")[0]
    sim.write("shop.toml", file)
    assert rule in sim(f"service shop.toml --race {race}", code=2).stderr
    sim.write("shop.toml", file + rule)
    sim(f"service shop.toml --race {race} --preemptions 0", code=0)


def test_a_token_that_stands_twice_is_refused_with_both_lines(sim):
    set_up(sim, "postgres", 'tokens = "tokens.txt"\n')
    sim.write("tokens.txt", "first-token\r\n\r\nsecond-token\r\nfirst-token\r\n")
    error = " ".join(sim("service market.toml", code=2).stderr.split())
    assert "tokens.txt:4: this token is on line 1 too" in error and "first-token" not in error
