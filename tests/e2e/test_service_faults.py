"""Faults at each call of a service, and the work that it does after its replies."""

import re
import shutil

import pytest

from harness import EXAMPLES, ROOT
from service_cases import FAULT_CASES, KINDS, SPRING_CASES, causes_in, run_spring, set_up
from test_causes import AFTER_FAULT, check_wording

SMALL = "service faults.toml --users 6 --stock 4"


@pytest.mark.parametrize("kind, service, form, flags, words", [
    (KINDS[number % 2], *case) for number, case in enumerate(FAULT_CASES)])
def test_a_fault_shows_what_a_form_lacks(sim, kind, service, form, flags, words):
    set_up(sim, kind, name="faults.toml")
    if "--race" not in flags and (words or form != "memory"):  # The soak runs all the races.
        flags += " --race last-unit" if "undersold" in words else " --race same-buyer"
    result = sim.json(f"{SMALL} --preemptions 1 {flags} --out kept",
                      env={"SERVICE": service, "FORM": form}, code=int(bool(words)))
    assert result["causes"] == causes_in(form, words)
    assert set(result["violations"]) == set(result["causes"])
    assert [fault["places"] > 0 for fault in result["faults"]] == [True] * flags.count("--fault")
    if words:
        check_wording(result, *words.split())
    if "lost-order" in words and form != "memory":
        assert "we give consumers 10 s" in " ".join(result["notes"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_lost_commit_leaves_an_order_that_was_never_reported(sim, kind):
    set_up(sim, kind)
    result = sim.json("service market.toml --race same-buyer --fault lost-reply@commit", code=0)
    assert list(result["warnings"]) == ["unreported-order"]
    fault = result["faults"][0]
    assert fault["schedules"] > fault["places"] == 3, "it is combined with preemptions too"


@pytest.mark.parametrize("kind", KINDS)
def test_a_driver_takes_our_deadlock_for_a_real_one_and_retries(sim, kind):
    set_up(sim, kind)
    flags = "--race same-buyer --preemptions 1 --fault error-reply --out kept"
    result = sim.json(f"service market.toml {flags}", env={"FORM": "serializable"}, code=0)
    assert result["faults"][0]["places"] == 4
    assert '" 500 ' not in (sim.folder / "kept/node-1.log").read_text()


def test_a_kept_schedule_with_a_fault_is_replayed(sim):
    set_up(sim, "postgres", name="faults.toml")
    env = {"SERVICE": "leases", "FORM": "fixed_lease"}
    sim(f"{SMALL} --race same-buyer --preemptions 1 --fault slow --out kept", env=env, code=1)
    replay = f"{SMALL} --replay kept/duplicate-order.trace.json"
    sim(replay, env=env, code=1)
    assert "B was to come to" in sim(replay, env={**env, "FORM": "watchdog"}, code=3).stdout


@pytest.mark.parametrize("form, flags, env, words", [
    ("fixed_lease", "--fault slow --race same-buyer", {"LEASE_MS": "1200000"}, "at most 60 s"),
    ("fixed_lease", "--fault error-reply@renew --race same-buyer", {}, "nothing renewed a lock"),
    ("only_redis_under_lock", "--fault slow --race same-buyer", {"LEASE_MS": "9000"},
     "the client gave up"),
    ("stream_careless_ack", "--fault error-reply --race same-buyer", {"SERVICE": "queues"},
     "takes it again. After a fault we give consumers 10 s"),
    ("check_then_insert", "--fault evict --race two-buyers", {}, "no request took a lock"),
])
def test_a_fault_that_was_not_carried_through_is_no_pass(sim, form, flags, env, words):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --preemptions 1 {flags}", code=3,
                      env={"SERVICE": "leases", "FORM": form, **env})
    assert words in result["doubts"][0]


def test_a_call_that_is_sent_beside_another_is_held_too(sim):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --preemptions 1 --race same-buyer",
                      env={"SERVICE": "leases", "FORM": "hasty_unlock"})
    assert (result["causes"], result["doubts"]) == (
        {"duplicate-order": "unlocked-before-commit"}, [])


def test_a_call_that_always_comes_beside_another_is_not_taken_for_a_timers(sim):
    set_up(sim, "postgres", name="faults.toml")
    done = sim(f"{SMALL} --preemptions 1 --race last-unit", code=1,
               env={"SERVICE": "leases", "FORM": "sends_both_writes"})
    assert "UPDATE product" in done.stdout and "timer:" not in done.stdout


def run_homemade(sim, form, flags, code, kind="postgres", lease="1h"):
    set_up(sim, kind, name="faults.toml")
    return sim.json(f"{SMALL} --preemptions 1 {flags}", code=code,
                    env={"SERVICE": "homemade", "FORM": form, "LEASE": lease})


def test_a_set_that_several_buyers_join_is_no_stuck_lock(sim):
    run_homemade(sim, "shared_set", "--race same-buyer --race two-buyers", code=0)


def test_a_deadline_in_the_value_counts_as_an_expiry(sim):
    result = run_homemade(sim, "deadline_in_value", "--race same-buyer --fault crash", code=1)
    assert list(result["violations"]) == ["foreign-unlock"]
    assert "stuck-lock" in result["not_checked"]


def test_a_lease_in_a_table_is_waited_out_or_said_to_be_untested(sim):
    flags = "--race same-buyer --fault pause"
    result = run_homemade(sim, "lease_in_table", f"{flags} --fault crash", code=0)
    assert "pause ended no lease" in result["notes"][-1] and "stuck-lock" in result["not_checked"]
    result = run_homemade(sim, "lease_in_table", f"{flags} --stall 1200ms", code=1, lease="1s")
    check_wording(result, *AFTER_FAULT.split())


@pytest.mark.parametrize("kind", KINDS)
def test_a_lock_that_stays_with_a_pooled_connection_is_named(sim, kind):
    result = run_homemade(sim, "keeps_named_lock", "--race same-buyer", code=3, kind=kind)
    assert "still has this lock of the database: SELECT" in result["doubts"][0]


def test_a_lock_that_only_an_error_leaves_with_its_connection_is_named(sim):
    result = run_homemade(sim, "forgets_finally", "--race same-buyer --fault error-reply", code=3)
    assert "after a fault, and its open connection still has this lock" in result["doubts"][0]


def test_an_expiry_that_differs_between_runs_is_no_state_in_memory(sim):
    result = run_homemade(sim, "sends_heartbeat", "--race two-buyers", code=0)
    assert "in memory" not in " ".join(result["notes"])


def test_a_sold_out_flag_in_memory_does_not_hide_the_last_units_race(sim):
    result = run_homemade(sim, "sold_out_flag", "--race last-unit", code=1)
    assert result["causes"] == {"oversold": "unguarded-write"}


@pytest.mark.parametrize("form", ["cached_stock", "counted_sales"])
def test_a_crash_is_tried_at_the_last_unit_of_a_stock_in_redis(sim, form):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --preemptions 0 --race same-buyer --race last-unit --fault crash",
                      env={"SERVICE": "leases", "FORM": form}, code=1)
    assert list(result["violations"]) == ["undersold"]


def test_a_timer_gets_its_time_to_mend_the_stock_in_redis(sim):
    set_up(sim, "postgres", name="faults.toml")
    sim(f"{SMALL} --preemptions 0 --race same-buyer --race last-unit --fault error-reply@acquire",
        env={"SERVICE": "timers", "FORM": "mender"}, code=0)


def run_outbox(sim, form, flags, tick_ms, code):
    set_up(sim, "postgres", name="faults.toml")
    return sim.json(f"{SMALL} {flags}", code=code,
                    env={"SERVICE": "outbox", "FORM": form, "TICK_MS": str(tick_ms)})


def test_a_pollers_transactions_are_not_taken_for_a_requests(sim):
    result = run_outbox(sim, "skip_locked", "--race two-buyers --preemptions 1",
                        tick_ms=200, code=0)
    assert result["doubts"] == []


def test_a_poller_that_is_too_slow_for_our_first_look_is_still_found(sim):
    result = run_outbox(sim, "no_lock", "--race same-buyer --preemptions 0 --out kept",
                        tick_ms=700, code=1)
    assert result["causes"] == {"duplicate-order": "done-twice", "stock-surplus": "done-twice"}
    assert "SELECT user_id FROM outbox" in (sim.folder / "kept/report.html").read_text()


def test_a_nodes_several_consumers_are_not_taken_for_a_timer_that_only_reads(sim):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 0", code=1,
                      env={"SERVICE": "outbox", "FORM": "no_lock", "POLLERS": "4"})
    assert result["causes"]["duplicate-order"] == "done-twice"


def test_a_job_that_is_put_off_after_an_error_is_not_called_lost(sim):
    result = run_outbox(sim, "backs_off", "--race same-buyer --preemptions 0 "
                        "--fault error-reply@commit", tick_ms=50, code=3)
    assert "stayed pending in jobs" in result["doubts"][0]


@pytest.mark.parametrize("seconds, code", [(2, 1), (60, 3)])
def test_a_claimed_row_is_not_judged_before_its_claim_runs_out(sim, seconds, code):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 0 --fault crash", code=code,
                      env={"SERVICE": "outbox", "FORM": "leased", "CLAIM_S": str(seconds)})
    assert result["causes"] == ({"duplicate-order": "done-twice"} if code == 1 else {})
    assert code == 1 or "stayed pending in jobs" in result["doubts"][0]


@pytest.mark.parametrize("form, flags, words", [
    ("never_acknowledges", "", "An entry of jobs stayed unacknowledged"),
    ("looks_and_claims", "--fault error-reply@commit", "stayed pending in jobs"),
])
def test_an_entry_that_a_consumer_will_claim_later_leaves_a_doubt(sim, form, flags, words):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 0 {flags}", code=3,
                      env={"SERVICE": "queues", "FORM": form, "SWEEP_MS": "60000"})
    assert words in result["doubts"][0]


def test_a_consumer_that_our_test_of_the_unlock_leaves_stuck_spoils_no_later_race(sim):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race same-buyer --race two-buyers --preemptions 0", code=0,
                      env={"SERVICE": "queues", "FORM": "stream_as_in_the_course"})
    assert any("still pending in jobs" in note for note in result["notes"])


def test_without_a_database_such_a_consumer_is_not_accused_of_losing_orders(sim):
    for file in EXAMPLES / "shop.py", EXAMPLES / "reset.sh", ROOT / "tests/services/stream_shop.py":
        shutil.copy(file, sim.folder)
    text = (EXAMPLES / "shop.toml").read_text().replace("shop.py", "stream_shop.py")
    file = sim.write("shop.toml", text.replace('order-id = "/data"', ""))
    result = sim.json("service --users 12 --stock 20", file, code=3)
    assert "kept retrying the same work" in result["doubts"][0] and not result["violations"]


@pytest.mark.parametrize("form", ["stream_with_pause", "memory_with_pause"])
def test_work_that_stands_still_for_a_while_is_searched_to_its_end(sim, form):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race two-buyers --preemptions 0", code=1,
                      env={"SERVICE": "queues", "FORM": form, "PAUSES": "0.6 0.6"})
    assert result["causes"] == {"foreign-unlock": "unchecked-release"}


def test_two_consumers_with_different_jobs_are_not_blamed_for_a_duplicate(sim):
    file = sim.folder / set_up(sim, "postgres", name="faults.toml")
    file.write_text(file.read_text().replace("MKSTREAM", r"MKSTREAM\\nXGROUP CREATE jobs mail 0"))
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 1", code=1,
                      env={"SERVICE": "queues", "FORM": "two_groups"})
    assert result["causes"]["duplicate-order"] == "unguarded-write"


def test_an_order_that_every_subscriber_writes_is_a_duplicate(sim):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --race same-buyer", env={"SERVICE": "queues", "FORM": "broadcast"},
                      code=1)
    assert list(result["violations"]) == ["duplicate-order"]


def test_work_that_is_recovered_after_the_port_has_opened_keeps_its_request(sim):
    set_up(sim, "postgres", name="faults.toml")
    env = {"SERVICE": "queues", "FORM": "reliable_list_blind", "LOOK_MS": "25", "START_MS": "20"}
    result = sim.json(f"{SMALL} --race same-buyer --preemptions 1 --fault crash", env=env, code=1)
    assert result["causes"] == {"duplicate-order": "done-twice"}


def test_a_consumers_column_is_not_called_a_buyer(sim):
    set_up(sim, "postgres", name="faults.toml")
    text = sim(f"{SMALL} --race two-buyers --preemptions 0", code=1,
               env={"SERVICE": "queues", "FORM": "no_group"}).stdout
    assert text.count("| for A ") == text.count("| for B") == 2
    assert "Timeline of the race two-buyers: A is buyer 1, B is buyer 2\n" in text


def test_an_invariant_is_checked_when_consumers_have_recovered(sim):
    set_up(sim, "postgres", name="faults.toml", extra="""
[[race]]
name = "both"
requests = [{ user = 1 }, { user = 2 }]

[[invariant]]
name = "the two stocks agree"
sql = "select stock from product"
equals = { redis = "GET stock" }
""")
    result = sim.json(f"{SMALL} --race both --preemptions 0 --fault crash", code=0,
                      env={"SERVICE": "queues", "FORM": "claiming"})
    assert result["faults"][0]["places"] == 2


@pytest.mark.parametrize("stage, fault, causes", SPRING_CASES[:4])
def test_a_telling_stage_of_the_spring_example(sim, stage, fault, causes):
    result = run_spring(sim, stage, fault, "--race same-buyer")
    assert (result["causes"], result["doubts"]) == (causes, [])
    if stage == "redisson-in-transaction":
        sources = [call["source"] for call in result["deciding_calls"]["duplicate-order"]]
        assert all(re.fullmatch(r"src/main/java/.*\.java:\d+", source) for source in sources)
        assert len(set(sources)) >= 3
