"""The table in docs/locks.md that compares a lock in MySQL, in Redis and in ZooKeeper."""

import json
import statistics

from measuring import ROUNDS

LOCKS = ["mysql", "watchdog", "zookeeper"]
SALE = "run --nodes 2 --threads 32 --attempts 1 --think 0 --users 20000 --stock 20000"


def ms_until_free(sim, lock):
    """From the holder's crash to the grant to a waiter. With a lease of 2 s the waiter is sent
    as soon as the node is back."""
    sim(f"run --lock {lock} --users 1 --attempts 2 --fault crash --lease 2s --wait 10s --out kept",
        code=0)
    lines = (sim.folder / "kept/history.jsonl").read_text().splitlines()
    events = sorted(event[:2] for line in lines for event in json.loads(line).get("events", []))
    crash = next(at for at, name in events if name == "fault")
    return (next(at for at, name in events if name == "granted" and at > crash) - crash) / 1000


def three_kinds(sim):
    def row(what, cells):
        print(f"| {what} | {' | '.join(cells)} |", flush=True)

    def spread(measure):
        rounds = [[measure(lock) for lock in LOCKS] for _ in range(ROUNDS)]
        return [f"{statistics.median(one):,.0f} ({min(one):,.0f} to {max(one):,.0f})"
                for one in zip(*rounds)]

    row("", [f"`{lock}`" for lock in LOCKS])
    row("Orders a second",
        spread(lambda lock: sim.json(f"{SALE} --lock {lock}", code=0)["orders_per_s"]))
    row("Milliseconds until a crashed holder's lock is taken again",
        spread(lambda lock: ms_until_free(sim, lock)))
    for fault in "slow", "pause", "restart":
        results = [sim.json(f"run --users 1 --lock {lock} --fault {fault}") for lock in LOCKS]
        row(f"`--fault {fault}`",
            [", ".join(result["violations"]) or result["verdict"] for result in results])
