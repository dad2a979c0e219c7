"""Services whose habits a guess would get wrong. The search alone must judge them."""

import json
import signal
import subprocess

import pytest

from harness import ROOT, running
from service_cases import HABIT_CASES, KINDS, run_habit, set_up, set_up_habits

SMALL = "service market.toml --users 6 --stock 4"


@pytest.mark.parametrize("form, env, flags, violations", HABIT_CASES,
                         ids=[" ".join([case[0], *case[1], case[2]]) for case in HABIT_CASES])
def test_the_search_is_right_whatever_the_habit(sim, form, env, flags, violations):
    result = run_habit(sim, form, env, flags)
    assert (sorted(result["violations"]), result["doubts"]) == (violations.split(), [])


def test_a_shared_variable_breaks_only_on_one_node_and_its_trace_says_so(sim):
    run_habit(sim, "keeps_buyer_in_a_global", {}, "--race two-buyers --out kept")
    trace = sim.folder / "kept/lost-order.trace.json"
    assert json.loads(trace.read_text())["one-node"]
    sim("service faults.toml --replay", trace, code=1,
        env={"SERVICE": "habits", "FORM": "keeps_buyer_in_a_global"})


def test_a_consumer_that_runs_before_the_commit_has_a_column_of_its_own(sim):
    set_up_habits(sim)
    text = sim("service faults.toml --race two-buyers", code=1,
               env={"SERVICE": "habits", "FORM": "publishes_before_commit"}).stdout
    assert text.index("BRPOP urgent") < text.index("COMMIT") and ", for" in text


def test_a_thread_that_spins_is_no_obstacle_and_is_listed(sim):
    result = run_habit(sim, "check_then_insert", {"SPINS": "yes"}, "--race same-buyer")
    assert list(result["violations"]) == ["duplicate-order"]
    assert "background-work" in result["not_checked"]


def test_a_node_that_another_process_starts_is_still_searched(sim):
    """As with `docker run`, the start command only asks for the node."""
    set_up(sim, "postgres")
    ask = 'export -p > ask.{node}.tmp; mv ask.{node}.tmp ask.{node}; exec sleep 600'
    file = sim.folder / "market.toml"
    file.write_text(file.read_text().replace("/usr/bin/python3 market.py", ask))
    start = ("until [ -f ask.$0 ]; do sleep 0.05; done; . ./ask.$0; "
             "TMPDIR=/tmp exec /usr/bin/python3 market.py")
    options = {"cwd": sim.folder, "stderr": subprocess.DEVNULL}
    with running("sh", "-c", start, 1, **options), running("sh", "-c", start, 2, **options):
        result = sim.json(f"{SMALL} --race same-buyer", env={"FORM": "check_then_insert"}, code=1)
    assert list(result["violations"]) == ["duplicate-order"]
    assert "background-work" in result["not_checked"]


def test_a_race_whose_calls_we_cannot_see_has_no_witness(sim):
    set_up(sim, "postgres", """
[[race]]
name = "blind"
requests = [{ path = "/nothing" }, { path = "/nothing" }]
max-ok = 2
""")
    assert "did not take place" in sim.json(f"{SMALL} --race blind", code=3)["doubts"][0]


@pytest.mark.parametrize("kind_of_table, is_listed", [("", True), ("TEMPORARY", False)])
def test_a_change_that_no_restore_undoes_is_listed(sim, kind_of_table, is_listed):
    set_up(sim, "postgres")
    service, start = sim.folder / "market.py", "def buy(db, user):\n"
    service.write_text(service.read_text().replace(
        start, f'{start}    db.run("CREATE {kind_of_table} TABLE IF NOT EXISTS log (n int)")\n'))
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 1", code=0)
    assert ("unrestored-state" in result["not_checked"]) == is_listed
    assert ("create table" in " ".join(result["notes"])) == is_listed


def test_three_requests_race_by_default_and_one_node_is_searched_too(sim):
    set_up(sim, "postgres")
    result = sim.json(f"{SMALL} --time-limit 20m", env={"FORM": "for_update"}, code=0)
    races = {race["name"]: race for race in result["races"]}
    assert [races[name]["preemptions"] for name in ("two-buyers", "three-requests")] == [2, 1]
    assert races["last-unit"]["outcomes"].keys() == {"A ok (201), B refused (409)",
                                                     "A refused (409), B ok (201)"}
    assert "same-node-races" not in result["not_checked"]


def test_the_reduction_runs_fewer_schedules_and_can_cover_all_orders(sim):
    set_up(sim, "postgres")
    search = f"{SMALL} --race two-buyers --preemptions"
    reduced, plain, whole = (sim.json(f"{search} {flags}", code=0)["races"][0]
                             for flags in ("2", "2 --no-reduction", "all"))
    assert reduced["outcomes"].keys() == plain["outcomes"].keys()
    assert reduced["schedules"] < plain["schedules"] * 0.7
    assert (whole["all_orders"], whole["exhaustive"], plain["all_orders"]) == (True, True, False)


def test_a_race_stops_soon_after_a_violation_unless_it_is_to_keep_going(sim):
    set_up(sim, "postgres")
    search = f"{SMALL} --race same-buyer --json"
    brief = sim(search, env={"FORM": "check_then_insert"}, code=1)
    whole = sim(f"{search} --keep-going", env={"FORM": "check_then_insert"}, code=1)
    assert "found duplicate-order in the race same-buyer" in brief.stderr
    assert [json.loads(done.stdout)["races"][0]["exhaustive"] for done in (brief, whole)] == [
        False, True]


def test_an_interrupt_still_prints_and_keeps_what_was_found(sim):
    set_up(sim, "postgres")
    with sim.start("service market.toml --users 100000 --out kept",
                   env={"FORM": "check_then_insert"}) as run:
        assert any("found duplicate-order" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        out, _ = run.communicate()
    assert run.returncode == 130 and out.startswith("VIOLATED: duplicate-order")
    assert (sim.folder / "kept/duplicate-order.trace.json").exists()


def test_a_long_crowd_shows_its_progress_and_ends_at_the_time_limit(sim):
    set_up(sim, "postgres")
    done = sim("service market.toml --users 100000 --preemptions 0 --time-limit 6s", code=0)
    assert "of 400000 requests" in done.stderr and "The crowd stopped at" in done.stdout


@pytest.mark.parametrize("kind", KINDS)
def test_an_applications_own_migrations_and_a_glob_set_the_database_up(sim, kind):
    file = set_up(sim, kind)
    first, *others = (sim.folder / "schema.sql").read_text().splitlines()
    sim.write("migrations/02 rest.sql", "\n".join(line for line in others if "orders" not in line))
    sim.write("migrations/01 product.sql", first)
    sim.write("migrate.py", f"import market\nmarket.Database().run({others[0]!r})")
    file.write_text(file.read_text().replace(
        '["schema.sql"]', '["migrations/*.sql"]\nsetup = "/usr/bin/python3 -B migrate.py"'))
    sim(f"{SMALL} --race same-buyer --preemptions 1", code=0)
    sim.write("migrate.py", "raise SystemExit('no such revision')")
    assert "no such revision" in sim(SMALL, code=4).stderr


@pytest.mark.parametrize("trace", sorted(ROOT.glob("tests/fixtures/v1/service-traces/*.json")),
                         ids=lambda path: path.name)
def test_a_released_service_trace_still_shows_its_finding(sim, trace):
    service, form = trace.name.split(".")[:2]
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json("service faults.toml --users 6 --replay", trace, code=1,
                      env={"SERVICE": service, "FORM": form})
    assert json.loads(trace.read_text())["finding"] in result["violations"]
    assert result["doubts"] == []


def test_a_later_race_tests_the_unlock_that_met_no_rival_in_the_first(sim):
    file = set_up(sim, "postgres", name="faults.toml")
    text = "".join(line for line in file.read_text().splitlines(True) if "select " not in line)
    for name, second in ("apart", 2), ("together", 1):
        text += f"""
[[race]]
name = "{name}"
requests = [{{ path = "/orders", user = 1 }}, {{ path = "/orders", user = {second} }}]
"""
    file.write_text(text)
    result = sim.json("service faults.toml --preemptions 1", code=1,
                      env={"SERVICE": "habits", "FORM": "shares_its_token"})
    assert {race["name"]: list(race["violations"]) for race in result["races"]} == {
        "apart": [], "together": ["foreign-unlock"]}


@pytest.mark.parametrize("form, flags", [("takes_a_mutex_first", "--race same-buyer"),
                                         ("shares_its_token", "--race two-buyers")])
def test_a_rival_that_cannot_get_in_on_one_node_is_noted(sim, form, flags):
    result = run_habit(sim, form, {}, f"{flags} --preemptions 1")
    assert result["verdict"] == "clean"
    assert any("second request of the same node" in note for note in result["notes"])
    assert "same-node-unlock" in result["not_checked"]


@pytest.mark.parametrize("nodes", [1, 2])
def test_an_unlock_that_met_a_rival_on_one_node_counts_as_checked(sim, nodes):
    result = run_habit(sim, "lock_that_refuses", {},
                       f"--race same-buyer --preemptions 1 --nodes {nodes}")
    assert result["verdict"] == "clean" and "same-node-unlock" not in result["not_checked"]
