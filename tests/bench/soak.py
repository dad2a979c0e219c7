"""Repeats what must hold every time, and counts the times that it did not.

The variable ROUNDS sets how often a list of cases is repeated.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from harness import AIMED, EXAMPLES, LOCK_SERVER_CASES, ROOT, SERVICES, running, wait_until

faults = []


def rounds(usual):
    return int(os.environ.get("ROUNDS", usual))


def busy(*cores, niceness=0):
    stack = ExitStack()
    for core in cores:
        stack.enter_context(running("nice", "-n", niceness, "taskset", "-c", core,
                                    sys.executable, "-c", "while True: 0"))
    return stack


def tally(sim, what, outcomes):
    """Each outcome is empty, or says what went wrong."""
    wrong = [outcome for outcome in outcomes if outcome]
    left = sim.leftovers()
    faults.extend(wrong + left)
    print(f"{what}: {len(outcomes)} runs, {len(wrong)} wrong, {len(left)} leftovers", flush=True)
    for outcome in wrong[:20]:
        print(f"  {outcome}", flush=True)


def scenarios(sim):
    def once(file):
        done = sim("check", file)
        return done.returncode and f"{done.stdout}{done.stderr}"
    files = sorted(ROOT.glob("scenarios/*.toml")) * rounds(50)
    with ThreadPoolExecutor(2) as pool:
        tally(sim, "every scenario", list(pool.map(once, files)))
        with busy(*os.sched_getaffinity(0)):
            tally(sim, "and with every core busy", list(pool.map(once, files)))


def aimed(sim):
    core = min(os.sched_getaffinity(0))
    slowest = 0

    def once(flags, wanted, **options):
        nonlocal slowest
        start = time.monotonic()
        result = sim.json(f"run {flags}", **options)
        slowest = max(slowest, time.monotonic() - start)
        right = sorted(result["violations"]) == wanted.split() and not result["doubts"]
        if "--lock mutex" in flags and wanted:
            right = right and result["max_orders_per_user"] == 2
        return not right and f"{flags}: {result['violations']} {result['doubts']}"

    rows = [(f"--users 1 {flags}", wanted) for flags, wanted in AIMED] * rounds(50)
    plain = [("--lock mutex", "duplicate-order"), ("--nodes 1 --lock mutex", ""),
             ("--lock setnx", ""), ("--lock token", ""), ("--lock lua", "")] * 2 * rounds(50)
    pinned = {"prefix": ["taskset", "-c", str(core)]}
    with ThreadPoolExecutor(2) as pool:
        for what, some in ("each fault with one buyer", rows), ("five plain sales", plain):
            tally(sim, what, list(pool.map(lambda row: once(*row), some)))
            with busy(core):
                outcomes = list(pool.map(lambda row: once(*row, **pinned), some))
            tally(sim, "and on one busy core", outcomes)
    print(f"the slowest of those took {slowest:.2f} s")


def lock_servers(sim):
    def once(case):
        flags, cause = case
        result = sim.json(f"run --users 1 {flags}")
        right = list(result["causes"].values()) == cause.split() and not result["doubts"]
        return not right and f"{flags}: {result['causes']} {result['doubts']}"
    cases = LOCK_SERVER_CASES * rounds(10)
    with ThreadPoolExecutor(2) as pool:
        tally(sim, "faults on MySQL and ZooKeeper", list(pool.map(once, cases)))
        with busy(*os.sched_getaffinity(0)):
            tally(sim, "and with every core busy", list(pool.map(once, cases)))


def combinations(sim):
    """Seeded draws from all locks, flows, faults and shapes of cluster. Each must end, and show no
    violation that a search of the same sale does not also reach."""
    draw = random.Random(int(os.environ.get("SEED", 1)))
    listed = sim.json("list")

    def any_sale():
        flow = draw.choice(["standard"] * 4 + list(listed["flows"]))
        lock = "" if flow in ("queue", "stream") else "--lock " + draw.choice(list(listed["locks"]))
        faults = [f"--fault {draw.choice([*listed['faults']])}@{draw.choice([*listed['steps']])}"
                  for _ in range(draw.choice([1, 1, 1, 2]))]
        must_reconnect = "zookeeper" in lock and "restart" in " ".join(faults)
        return (f"--flow {flow} {lock} {' '.join(faults)} --nodes {draw.choice([1, 2, 2, 3])} "
                f"--attempts {draw.choice([1, 2, 2])} --wait {draw.choice(['0', '0', '20ms'])} "
                f"--retries {draw.choice([0, 1])} --lease {2000 if must_reconnect else 150}ms")

    def once(sale):
        flags, shape = sale
        done = sim(f"run {flags} {shape} --json")
        if done.returncode not in (0, 1, 3):
            return f"{flags} {shape}: {done.stderr}"
        found = set(json.loads(done.stdout)["violations"])
        if not found or "--users 1 " not in shape:
            return ""
        reachable = set(sim.json(f"explore {flags} --max-faults 2")["violations"])
        return not found <= reachable and f"{flags} {shape}: {found} is not in {reachable}"

    sales = []
    while len(sales) < 400:
        flags = any_sale()
        if sim(f"run {flags} --redis-server /nowhere").returncode != 2:
            shape = f"--users {draw.choice([1, 1, 30])} --threads {draw.choice([1, 2, 8])}"
            sales.append((flags, shape))
    with ThreadPoolExecutor(3) as pool:
        tally(sim, "random combinations", list(pool.map(once, sales)))


def kills(sim):
    draw = random.Random(1)
    kept = sim.folder / "kept"

    def once():
        shutil.rmtree(kept, ignore_errors=True)
        flags = draw.choice(["", "--fault pause --lease 20ms", "--fault failover", "--flow stream"])
        with sim.start(f"run --think 0 --out kept {flags}") as run:
            time.sleep(draw.uniform(0, 0.15))
            run.send_signal(draw.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
            run.communicate(timeout=30)
        wait_until(lambda: not sim.leftovers())
        names = sorted(path.name for path in kept.glob("[!.]*"))
        if len(names) != 4:
            return names and f"{flags}: half a result: {names}"
        orders = json.loads((kept / "result.json").read_text())["orders"]
        return orders != sim.json("audit kept/ledger.sqlite")["orders"] and "the files disagree"
    tally(sim, "interrupts and kills at random moments", [once() for _ in range(300)])


def services(sim):
    def once(number):
        env, flags, wanted = SERVICES[number % len(SERVICES)]
        folder = sim.copy(EXAMPLES, str(number))
        result = sim.json(f"service {flags}", folder / "shop.toml", env=env)
        right = list(result["violations"]) == wanted.split() and not result["doubts"]
        return not right and f"{env} {flags}: {result['violations']} {result['doubts']}"
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(once, range(rounds(20) * len(SERVICES))))
    tally(sim, "each case of the example service", outcomes)
