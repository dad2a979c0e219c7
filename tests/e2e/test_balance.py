"""--balance: which node gets a buyer's requests."""

import sqlite3
from contextlib import closing

import pytest


@pytest.mark.parametrize("command", ["run --users 1 --attempts 3", "explore"])
@pytest.mark.parametrize("flags, violations", [
    ("--lock mutex", ["duplicate-order"]),
    ("--lock mutex --balance ip-hash", []),
    ("--lock mutex --balance ip-hash --fault crash@commit", ["duplicate-order"]),
    ("--lock lua --balance ip-hash --fault crash@commit", []),
])
def test_ip_hash_saves_the_mutex_until_a_crash_moves_the_buyer(sim, command, flags, violations):
    result = sim.json(f"{command} {flags}", code=len(violations))
    assert list(result["violations"]) == violations


def test_ip_hash_keeps_each_buyer_on_one_node_and_uses_them_all(sim):
    sim("run --balance ip-hash --lock none --nodes 3 --users 9 --out kept", code=1)
    with closing(sqlite3.connect(sim.folder / "kept/ledger.sqlite")) as ledger:
        pairs = ledger.execute("select distinct user_id, node from tb_voucher_order").fetchall()
    assert sorted(user for user, _ in pairs) == list(range(1, 10))
    assert {node for _, node in pairs} == {1, 2, 3}
