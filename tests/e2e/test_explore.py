import json

import pytest

from harness import ROOT


def trace_in(sim, finding, folder="kept"):
    return json.loads((sim.folder / folder / f"{finding}.trace.json").read_text())


@pytest.mark.parametrize("lock, violations", [
    ("token", ["duplicate-order", "foreign-unlock"]), ("lua", ["duplicate-order"]), ("fenced", [])])
def test_a_pause_is_found_with_no_hint_and_shrunk(sim, lock, violations):
    result = sim.json(f"explore --lock {lock} --fault pause --out kept", code=int(bool(violations)))
    assert list(result["violations"]) == violations
    assert result["exhaustive"]
    for finding in violations:
        moves = trace_in(sim, finding)["schedule"]
        assert len({move["index"] for move in moves if "index" in move}) == 2
        assert sum(move["do"] == "fault" for move in moves) == 1


@pytest.mark.parametrize("flags, finding", [
    ("--lock redlock --fault restart --attempts 2", "duplicate-order"),
    ("--flow queue --fault crash", "lost-order"),
    ("--flow stream --fault failover --attempts 1", "lost-order"),
    ("--lock watchdog --fault lost-reply --retries 1 --lease 10m", "stuck-lock"),
    ("--lock mutex --nodes 1 --flow unlock-before-commit", "duplicate-order"),
    ("--users 2 --attempts 1 --stock 1 --stock-guard none", "oversold"),
    ("--users 2 --attempts 1 --stock-guard cas", "undersold"),
    ("--flow stream --fault failover@ack --users 2 --attempts 2 --nodes 1", "duplicate-order"),
    ("--flow stock-first", "stock-leak"),
    ("--fault pause --unique-index --fail-on two-holders", "two-holders"),
])
def test_a_trace_replays_alike_in_simulation_and_live(sim, flags, finding):
    sim(f"explore {flags} --out kept", code=1)
    simulated = sim.json(f"replay kept/{finding}.trace.json", code=1)
    live = sim.json(f"replay kept/{finding}.trace.json --live --out kept", code=1)
    assert finding in simulated["violations"]
    for key in "violations", "warnings", "orders", "stock_left", "outcomes", "faults_fired":
        assert live[key] == simulated[key]
    assert trace_in(sim, finding)["format"] == 1


@pytest.mark.parametrize("strategy", ["exhaustive", "random --schedules 3000"])
def test_one_seed_gives_one_trace(sim, strategy):
    for folder in "one", "two":
        sim(f"explore --lock setnx --fault slow --seed 7 --strategy {strategy} --out", folder)
    for finding in "duplicate-order", "foreign-unlock":
        name = f"{finding}.trace.json"
        assert (sim.folder / "one" / name).read_bytes() == (sim.folder / "two" / name).read_bytes()


def test_a_search_that_is_cut_short_or_never_strikes_is_inconclusive(sim):
    result = sim.json("explore --users 4 --attempts 4 --time-limit 50ms --expect clean", code=3)
    assert (result["verdict"], result["exhaustive"]) == ("inconclusive", False)
    sim("explore --fault pause@commit --window ended", code=3)
    assert not sim.json("explore --strategy random --schedules 50", code=0)["exhaustive"]


def test_a_trace_carries_its_script(sim):
    script = sim.write("del.lua", "return redis.call('del', KEYS[1])")
    sim("explore --lock script --release del.lua --fault pause --out kept", code=1)
    script.unlink()
    result = sim.json("replay kept/foreign-unlock.trace.json --live", code=1)
    assert "foreign-unlock" in result["violations"]


@pytest.mark.parametrize("engine", ["", "--live"])
def test_a_replay_that_diverges_says_where(sim, engine):
    sim("explore --fault pause --out kept", code=1)
    trace = trace_in(sim, "duplicate-order")
    trace["config"]["lock"] = "fenced"
    sim.write("other.json", json.dumps(trace))
    assert "diverged at step" in sim(f"replay other.json {engine}", code=3).stdout
    sim.write("cut.json", json.dumps(trace)[:-20])
    assert "cut.json" in sim(f"replay cut.json {engine}", code=2).stderr


def test_real_processes_confirm_every_violated_cell(sim):
    cells = sim.json("matrix --live", code=0)["cells"]
    violated = [cell for cell in cells if cell["violations"]]
    assert len(violated) > 30
    assert all(cell["confirmed"] for cell in violated)
    assert all(cell["exhaustive"] for cell in cells)


def test_a_unique_index_cures_every_duplicate(sim):
    cells = sim.json("matrix --unique-index --attempts 2", code=0)["cells"]
    found = {name for cell in cells for name in cell["violations"]}
    assert found == {"foreign-unlock", "stuck-lock"}


def test_the_manual_has_the_current_matrix(sim):
    assert sim("matrix --markdown", code=0).stdout in (ROOT / "docs/locks.md").read_text()
