"""Faults at each call of a service, and the work that it does after its replies."""

import pytest

from service_cases import FAULT_CASES, KINDS, SPRING_CASES, run_spring, set_up
from test_causes import check_wording

SMALL = "service faults.toml --users 6 --stock 4"


@pytest.mark.parametrize("kind, service, form, flags, words", [
    (KINDS[number % 2], *case) for number, case in enumerate(FAULT_CASES)])
def test_a_fault_shows_what_a_form_lacks(sim, kind, service, form, flags, words):
    set_up(sim, kind, name="faults.toml")
    result = sim.json(f"{SMALL} --preemptions 1 {flags}", env={"SERVICE": service, "FORM": form},
                      code=int(bool(words)))
    assert list(result["violations"]) == words.split()[:1]
    assert [fault["places"] > 0 for fault in result["faults"]] == [True] * flags.count("--fault")
    if words:
        check_wording(result, *words.split())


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
    assert sim(replay, env={**env, "FORM": "watchdog"}).returncode in (0, 3)


@pytest.mark.parametrize("form, flags, env, words", [
    ("fixed_lease", "--fault slow", {"LEASE_MS": "1200000"}, "at most 60 s"),
    ("fixed_lease", "--fault error-reply@renew", {}, "nothing renewed a lock"),
    ("check_then_insert", "--fault evict --race two-buyers", {}, "no request took a lock"),
])
def test_a_fault_that_was_not_carried_through_is_no_pass(sim, form, flags, env, words):
    set_up(sim, "postgres", name="faults.toml")
    result = sim.json(f"{SMALL} --preemptions 1 {flags}", code=3,
                      env={"SERVICE": "leases", "FORM": form, **env})
    assert words in result["doubts"][0]


@pytest.mark.parametrize("stage, fault, causes", SPRING_CASES[:7])
def test_a_telling_stage_of_the_spring_example(sim, stage, fault, causes):
    result = run_spring(sim, stage, fault)
    assert (result["causes"], result["doubts"]) == (causes, [])
