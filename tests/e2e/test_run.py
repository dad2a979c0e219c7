import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest
import redis

from harness import AIMED, redis_server, wait_until


def sql(path, query):
    with closing(sqlite3.connect(path)) as ledger:
        return ledger.execute(query).fetchone()[0]


@pytest.mark.parametrize("flags", [
    "--lock lua", "--lock setnx", "--lock token", "--lock watchdog", "--lock redlock",
    "--lock fenced", "--lock lua --wait 200ms", "--nodes 1 --lock mutex", "--flow queue",
    "--flow stream"])
def test_a_sound_sale_sells_exactly_its_stock(sim, flags):
    result = sim.json(f"run {flags}", code=0)
    assert (result["verdict"], result["orders"], result["stock_left"]) == ("clean", 100, 0)
    assert result["warnings"] == {}
    assert sum(result["outcomes"].values()) == result["requests"]


@pytest.mark.parametrize("nodes", [2, 3, 5])
def test_a_mutex_gives_the_worst_buyer_an_order_on_each_node(sim, nodes):
    result = sim.json(f"run --lock mutex --nodes {nodes}", code=1, prefix=["taskset", "-c", "0"])
    assert result["max_orders_per_user"] == nodes
    assert all(isinstance(order["id"], str) for order in result["offending_orders"])


@pytest.mark.parametrize("flags, finding, query", [
    ("--lock none", "duplicate-order",
     "select count(*) - count(distinct user_id) from tb_voucher_order"),
    ("--flow unlock-before-commit --lock mutex --nodes 1", "duplicate-order",
     "select count(*) - count(distinct user_id) from tb_voucher_order"),
    ("--stock-guard none", "oversold", "select -stock from tb_seckill_voucher"),
    ("--flow no-return", "oversold", "select count(*) - 100 from tb_voucher_order"),
    ("--flow stock-first", "stock-leak",
     "select 100 - stock - (select count(*) from tb_voucher_order) from tb_seckill_voucher"),
    ("--flow no-return --window ended", "outside-window",
     "select count(*) from tb_voucher_order, tb_seckill_voucher where create_time > end_time"),
    ("--stock-guard cas --users 100 --attempts 1", "undersold",
     "select 100 - count(*) from tb_voucher_order"),
])
def test_plain_sql_and_a_second_audit_agree_with_the_report(sim, flags, finding, query):
    result = sim.json(f"run {flags} --out kept", code=1)
    assert result["violations"][finding] == sql(sim.folder / "kept/ledger.sqlite", query)
    assert json.loads((sim.folder / "kept/result.json").read_text()) == result
    assert sim.json("audit kept/ledger.sqlite", code=1)["violations"] == result["violations"]


@pytest.mark.parametrize("flags, violations", AIMED)
def test_an_aimed_fault_gives_exactly_its_violations(sim, flags, violations):
    result = sim.json(f"run --users 1 {flags}", code=1 if violations else 0)
    assert sorted(result["violations"]) == violations.split()
    assert result["faults_fired"] == 1
    if "--unique-index" in flags:
        assert result["warnings"] == {"two-holders": 1}


def test_a_machine_that_freezes_a_watchdog_does_not_decide_the_verdict(sim):
    with redis_server() as socket, sim.start(
            "run --users 1 --lock watchdog --fault slow --lease 1s --json --redis",
            f"unix://{socket}") as run:
        client = redis.Redis(unix_socket_path=str(socket))
        assert wait_until(lambda: client.keys("*icr:order*"))  # The holder is about to commit.
        nodes = set(sim.processes()) - {run.pid}
        for node in nodes:
            os.kill(node, signal.SIGSTOP)
        has_expired = wait_until(lambda: not client.keys("*lock:order*"))
        for node in nodes:
            os.kill(node, signal.SIGCONT)
        result = json.loads(run.communicate()[0])
    assert has_expired and result["verdict"] == "clean"
    assert "we ran the sale again" in " ".join(result["notes"])


def test_a_lease_that_no_watchdog_can_keep_up_with_is_named(sim):
    result = sim.json("run --users 1 --lock watchdog --fault slow --lease 1ms --stall 200ms",
                      code=1)
    assert "In each of 3 tries" in " ".join(result["notes"])


@pytest.mark.parametrize("flags, violations", [row for row in AIMED if row[1]])
def test_a_crowd_does_not_hide_an_aimed_fault(sim, flags, violations):
    assert set(sim.json(f"run {flags}", code=1)["violations"]) >= set(violations.split())


def test_a_second_stall_does_not_cost_the_rival_its_lease(sim):
    sim("run --users 1 --fault pause@read-sale --fault slow@read-sale", code=0)


@pytest.mark.parametrize("flags, code", [
    ("--lock mutex --expect duplicate-order", 0),
    ("--lock mutex --expect duplicate-order,oversold", 1),
    ("--lock mutex --expect clean", 1),
    ("--expect duplicate-order", 1),
    ("--lock mutex --unique-index", 0),
    ("--lock mutex --unique-index --fail-on two-holders", 1),
    ("--lock mutex --unique-index --expect two-holders", 0),
    ("--fault slow --window ended", 3),
    ("--fault slow --window ended --expect clean", 3),
])
def test_exit_codes(sim, flags, code):
    assert sim(f"run --users 2 {flags}").returncode == code


def test_the_report_explains_a_failure_within_80_columns(sim):
    text = sim("run --lock setnx --fault slow --users 1", code=1).stdout
    assert text.startswith("VIOLATED: duplicate-order, foreign-unlock")
    order = ["SET lock:order:1", "slow: A stalls", "A's lease ends", "DEL lock:order:1 -> 1",
             "A has deleted B's lock", "buyer 1 now has two orders", "Why", "Next", "Repeat"]
    places = [text.index(part) for part in order]
    assert places == sorted(places)
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_verbose_logs_to_stderr_with_node_and_thread(sim):
    done = sim("run --users 1 -v --json", code=0)
    assert json.loads(done.stdout)["verdict"] == "clean"
    assert "[node 2 thread 1]" in done.stderr


def test_a_ledger_alone_says_what_was_not_checked(sim):
    sim("run --lock mutex --out kept", code=1)
    (sim.folder / "kept/history.jsonl").unlink()
    result = sim.json("audit kept/ledger.sqlite", code=1)
    assert "duplicate-order" in result["violations"]
    assert "foreign-unlock" in result["not_checked"]


def test_a_damaged_or_foreign_history_is_refused(sim):
    sim("run --out one", code=0)
    sim("run --out two", code=0)
    history = (sim.folder / "one/history.jsonl").read_text()
    sim.write("one/history.jsonl", history.replace("\n", "\r\n\r\n").rstrip())
    sim("audit one/ledger.sqlite", code=0)
    sim.write("two/history.jsonl", history)
    assert "another run" in sim("audit two/ledger.sqlite", code=2).stderr
    sim.write("one/history.jsonl", history[:len(history) // 2])
    assert "history.jsonl:" in sim("audit one/ledger.sqlite", code=2).stderr
    assert "ledger" in sim("audit one/result.json", code=2).stderr


def test_out_replaces_an_earlier_result_and_nothing_else(sim):
    sim("explore --lock mutex --out kept", code=1)
    notes = sim.write("kept/notes.txt", "mine")
    sim("run --out kept", code=0)
    assert sorted(path.name for path in notes.parent.iterdir()) == [
        ".seckill-sim.checksums", "history.jsonl", "ledger.sqlite", "notes.txt", "report.html",
        "result.json"]
    report = sim.write("kept/report.html", "mine too")
    assert "report.html" in sim("run --out kept", code=2).stderr
    assert report.read_text() == "mine too"
