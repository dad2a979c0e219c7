"""Files that version 0.1.0 wrote must open, with the findings that it reported for them."""

import json

import pytest

from harness import ROOT

FIXTURES = ROOT / "tests/fixtures/v1"
FIGURES = ["verdict", "violations", "warnings", "orders", "stock_left", "outcomes", "faults_fired",
           "met_held_lock"]


def figures(result):
    return {key: result[key] for key in FIGURES}


@pytest.mark.parametrize("sale", sorted(FIXTURES.glob("sales/*")), ids=lambda path: path.name)
def test_a_released_ledger_and_history_give_the_same_findings(sim, sale):
    released = json.loads((sale / "audit.json").read_text())
    result = sim.json("audit", sale, code=released["exit_code"])
    assert figures(result) == figures(released)
    assert len(result["offending_orders"]) == len(released["offending_orders"])
    text = sim("audit", sale).stdout
    assert [name for name in released["violations"] if f"^^ {name}" not in text] == []


@pytest.mark.parametrize("engine", ["", "--live"])
@pytest.mark.parametrize("trace", sorted(FIXTURES.glob("traces/*.trace.json")),
                         ids=lambda path: path.name)
def test_a_released_trace_replays_to_the_same_findings(sim, trace, engine):
    released = json.loads(trace.with_name(trace.name.replace(".trace", ".replay")).read_text())
    assert figures(sim.json(f"replay {engine}", trace, code=1)) == figures(released)
