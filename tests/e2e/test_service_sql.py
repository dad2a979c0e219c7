"""A service on real PostgreSQL and MariaDB, whose races nothing but our search brings out."""

import pytest

from harness import ROOT
from service_cases import KINDS, NOT_SHOWN, OWN_RACES, SQL_BUGS, SQL_REPAIRS, set_up
from test_causes import AUDITED_RACE, check_wording

SMALL = "service market.toml --users 6 --stock 4"


@pytest.mark.parametrize("kind, form, race, words", [
    (kind, *case) for case in SQL_BUGS for kind in KINDS
    if (kind, case[0]) not in NOT_SHOWN])
def test_a_bug_is_found_with_its_cause(sim, kind, form, race, words):
    set_up(sim, kind)
    result = sim.json(f"{SMALL} --race {race} --preemptions 1", env={"FORM": form}, code=1)
    also = ["stock-surplus"] if form == "refusal_ignored" else []
    assert sorted(result["violations"]) == words.split()[:1] + also
    check_wording(result, *words.split())
    assert 0 < len(result["deciding_calls"][words.split()[0]]) <= 8


@pytest.mark.parametrize("kind, form", [
    (KINDS[(number + 1) % 2], form) for number, form in enumerate(SQL_REPAIRS)])
def test_a_correct_form_is_clean_on_the_other_database(sim, kind, form):
    set_up(sim, kind)
    result = sim.json(f"{SMALL} --preemptions 1 --race same-buyer", env={"FORM": form}, code=0)
    assert result["races"][0]["schedules"] > 2


@pytest.mark.parametrize("kind, form", [
    (KINDS[number % 2], form) for number, form in enumerate(SQL_REPAIRS)])
def test_a_correct_form_is_clean(sim, kind, form):
    set_up(sim, kind)
    result = sim.json(f"{SMALL} --preemptions 1", env={"FORM": form}, code=0)
    assert (result["verdict"], result["orders"]) == ("clean", 4)
    assert [race["name"] for race in result["races"]] == [
        "same-buyer", "two-buyers", "last-unit", "three-requests"]
    assert all(race["schedules"] > 2 for race in result["races"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("guarded", ["", "yes"])
def test_a_users_own_races_are_judged_by_invariants_and_serial_runs(sim, kind, guarded):
    set_up(sim, kind, (ROOT / "tests/services/races.toml").read_text())
    names = list(OWN_RACES)
    result = sim.json(SMALL, *(f"--race={name}" for name in names), env={"GUARDED": guarded},
                      code=int(not guarded))
    assert {race["name"]: "invariant" in race["violations"] for race in result["races"]} == (
        dict.fromkeys(names, not guarded))


def test_a_finding_is_explained_by_a_race_that_shows_it_alone(sim):
    set_up(sim, "postgres")
    result = sim.json(f"{SMALL} --race same-buyer --race two-buyers --preemptions 1",
                      env={"FORM": "no_lock_at_all"}, code=1)
    assert result["causes"] == {"duplicate-order": "no-shared-lock", "stock-surplus": "lost-update"}


def test_an_update_that_mysql_does_not_count_is_still_an_unguarded_write(sim):
    set_up(sim, "mysql", (ROOT / "tests/services/races.toml").read_text())
    result = sim.json(f"{SMALL} --preemptions 1", "--race=cancel twice", code=1)
    assert result["causes"] == {"invariant": "unguarded-write"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_timeline_shows_chinese_text_as_it_is(sim, kind):
    set_up(sim, kind)
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", source.replace("%s, 'paid')", "%s, '已付')"))
    done = sim(f"{SMALL} --race same-buyer --preemptions 1", env={"FORM": "check_then_insert"},
               code=1)
    assert "已" in done.stdout and "\\xe5" not in done.stdout


def test_a_kept_schedule_is_replayed_against_the_service_as_it_is_now(sim):
    set_up(sim, "postgres")
    sim(f"{SMALL} --attempts 1 --preemptions 1 --out kept", env={"FORM": "check_then_insert"},
        code=1)
    replay = f"{SMALL} --replay kept/duplicate-order.trace.json"
    again = sim.json(replay, env={"FORM": "check_then_insert"}, code=1)
    assert list(again["violations"]) == ["duplicate-order"]
    sim(replay, env={"FORM": "lock_that_refuses"}, code=3)
    check_wording(sim.json("audit kept/ledger.sqlite", code=1), *AUDITED_RACE.split())


def set_up_race_without_a_sale(sim, path, extra=""):
    set_up(sim, "postgres")
    lines = (sim.folder / "market.toml").read_text().splitlines()
    sim.write("market.toml", "\n".join(line for line in lines if "select " not in line) + f"""
[[race]]
name = "twice"
requests = [{{ path = "{path}" }}, {{ path = "{path}" }}]
{extra}""")


def test_with_no_rule_a_result_that_no_serial_run_gives_is_a_violation(sim):
    set_up_race_without_a_sale(sim, "/spend")
    assert list(sim.json("service market.toml", code=1)["violations"]) == ["not-serial"]
    sim("service market.toml", env={"GUARDED": "yes"}, code=0)


def test_a_race_that_writes_only_random_values_needs_an_invariant(sim):
    set_up_race_without_a_sale(sim, "/append")
    assert "diary.words" in sim.json("service market.toml", code=3)["doubts"][0]
    set_up_race_without_a_sale(sim, "/append", """
[[invariant]]
name = "both are kept"
sql = "select length(words) from diary"
equals = 74
""")
    assert sim.json("service market.toml", code=1)["causes"] == {"invariant": "lost-update"}


@pytest.mark.parametrize("name, old, new, code, words", [
    ("schema.sql", "CREATE TABLE buyers", "CREATE TABEL buyers", 2, "schema.sql:3"),
    ("market.toml", "update product", "update nowhere", 2, "market.toml:8"),
    ("market.toml", "select id, user_id", "select user_id, id", 2, "`orders` must give"),
    ("market.toml", '"postgres"', '"oracle"', 2, "market.toml:6"),
    ("market.py", "import json", "import no_such_driver", 4, "no_such_driver"),
])
def test_a_wrong_set_up_is_named_and_accuses_nobody(sim, name, old, new, code, words):
    set_up(sim, "postgres")
    sim.write(name, (sim.folder / name).read_text().replace(old, new))
    assert words in sim(SMALL, code=code).stderr


def test_a_missing_server_names_its_package(sim):
    set_up(sim, "mysql")
    assert "mariadb-server" in sim(f"{SMALL} --db-server /nowhere", code=4).stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mistake, violations", [("", []), ("early-unlock", ["duplicate-order"])])
def test_the_example_is_right_until_its_mistake_is_switched_on(sim, kind, mistake, violations):
    result = sim.json("service --users 6 --stock 4 --preemptions 1",
                      sim.example(f"{kind}.toml"), env={"MISTAKE": mistake},
                      code=len(violations))
    assert list(result["violations"]) == violations


def test_the_starter_is_a_service_file_and_overwrites_nothing(sim):
    sim("init service", code=0)
    assert "my-service" in sim("service service.toml", code=4).stderr
    sim.write("service.toml", "mine")
    sim("init service", code=2)
    assert (sim.folder / "service.toml").read_text() == "mine"


def test_a_race_with_a_request_that_never_works_is_inconclusive(sim):
    set_up(sim, "postgres", """
[[race]]
name = "slip"
requests = [{ path = "/spend" }, { path = "/cancle" }]
""")
    assert "/cancle always gets HTTP 404" in sim.json(f"{SMALL} --race slip", code=3)["doubts"][0]


def test_work_after_the_reply_of_any_request_is_waited_for(sim):
    set_up(sim, "postgres", """
[[race]]
name = "late"
requests = [{ path = "/spend" }, { path = "/refund" }]

[[invariant]]
name = "the refund arrives"
sql = "select balance from wallet where user_id = 2"
equals = 100
""")
    sim(f"{SMALL} --race late --preemptions 1", code=0)


@pytest.mark.parametrize("kind", KINDS)
def test_our_own_sql_may_wait_for_a_connection_that_the_service_closes_late(sim, kind):
    set_up(sim, kind, """
[[race]]
name = "linger"
requests = [{ path = "/linger" }, { path = "/spend" }]

[[invariant]]
name = "it is spent once"
sql = "select balance from wallet where user_id = 1 for update"
equals = 20
""")
    result = sim.json(f"{SMALL} --race linger --preemptions 0", env={"GUARDED": "yes"}, code=0)
    assert result["schedules"] > 2


def test_the_unlock_is_still_tried_when_nodes_must_be_restarted(sim):
    set_up(sim, "postgres")
    result = sim.json(f"{SMALL} --race same-buyer", env={"FORM": "remembers_and_deletes"}, code=1)
    assert list(result["violations"]) == ["foreign-unlock"]
    assert any("restarted" in note for note in result["notes"])


def test_the_shards_together_are_the_whole_search(sim):
    set_up(sim, "postgres")

    def schedules(flags):
        return sim.json(f"{SMALL} --race same-buyer --no-reduction {flags}", code=0)["schedules"]
    parts = [schedules(f"--shard {number}/3") for number in (1, 2, 3)]
    assert sum(parts) == schedules("") and min(parts) > 0
    assert "K/N" in sim(f"{SMALL} --shard 4/3", code=2).stderr


@pytest.mark.parametrize("key, glob", [
    ("b'\\xac\\xed\\x00\\x05t\\x00\\x06lock:%d' % user", ""),
    ("b'\\xac\\xed\\x00\\x05t\\x00\\x06lock:%d' % user", "*lock:*"),
    ("f'shop:prod:lock:{user}'", ""),
], ids=["as Java writes it", "and with lock-keys", "under a prefix"])
def test_a_bare_del_is_caught_whatever_the_key_looks_like(sim, key, glob):
    file = set_up(sim, "postgres")
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", source.replace('f"lock:{user}"', key).replace("user in buyers or ", ""))
    if glob:
        sim.write(file, file.read_text().replace("[service]", f'[service]\nlock-keys = "{glob}"'))
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 1",
                      env={"FORM": "remembers_and_deletes"}, code=1)
    assert result["causes"] == {"foreign-unlock": "unchecked-release"}


def test_retries_that_keep_deadlocking_each_other_are_made_to_take_turns(sim):
    result = sim.json("service --users 60 --stock 60 --preemptions 0", set_up(sim, "mysql"),
                      env={"FORM": "serializable"}, code=0)
    assert result["orders"] == 60
