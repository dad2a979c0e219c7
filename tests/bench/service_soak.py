"""Repeats the service search, half of the time with every core busy. ROUNDS sets how often."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import ROOT, Sim, wait_until
from service_cases import (CAUSE_CASES, FAULT_CASES, HABIT_CASES, JOB_CASES, KINDS,
                           MORE_FAULT_CASES, NOT_SHOWN, OWN_RACES, SPRING_CASES, SQL_BUGS,
                           SQL_REPAIRS, SYSTEM_CASES, causes_in, run_cause, run_habit, run_jobs,
                           run_spring, run_system, set_up)
from soak import busy, rounds, tally

SMALL = "service --users 6 --stock 4 --preemptions 1"


def repeat(sim, what, usual_rounds, cases):
    """A case has a name, a function that runs it in a folder of its own, and the causes that its
    result must have. If those are a list, it has the violations, and any cause will do."""
    outcomes, inconclusive = [], []

    def once(case):
        name, run, wanted = case
        with tempfile.TemporaryDirectory(dir=sim.folder) as folder:
            own = Sim(folder, timeout=900)  # A JVM's restarts are slow on a busy machine.
            try:
                result = run(own)
            except (subprocess.TimeoutExpired, AssertionError) as error:
                return f"{name}: {error}"
            if left := own.leftovers():
                return f"{name} left {left}"
        found = sorted(result["causes"]) if isinstance(wanted, list) else result["causes"]
        if result["verdict"] == "inconclusive":
            inconclusive.append(name)
            print(f"  inconclusive: {name}: {result['doubts']}", flush=True)
            return ""
        return found != wanted and f"{name}: {found} {result['doubts']} {result['notes']}"

    for number in range(rounds(usual_rounds)):
        is_busy = number % 2 and "CALM" not in os.environ
        with busy(*(os.sched_getaffinity(0) if is_busy else ())), ThreadPoolExecutor(3) as pool:
            outcomes += pool.map(once, cases)
        tally(sim, f"{what}, after round {number + 1}, {len(inconclusive)} inconclusive", outcomes)


def run_market(sim, kind, form, race=None):
    file = set_up(sim, kind, (ROOT / "tests/services/races.toml").read_text() if race else "")
    return sim.json(SMALL, file, *(["--race", race] if race else []), env=form and {"FORM": form})


def sql(sim):
    cases = []
    for kind in KINDS:
        cases += [(f"{kind} {form}", partial(run_market, kind=kind, form=form, race=race),
                   dict([words.split()[:2]])) for form, race, words in SQL_BUGS
                  if form != "refusal_ignored" and (kind, form) not in NOT_SHOWN]
        cases += [(f"{kind} {race}", partial(run_market, kind=kind, form=None, race=race),
                   {"invariant": cause}) for race, cause in OWN_RACES.items()]
        cases += [(f"{kind} {form}", partial(run_market, kind=kind, form=form), {})
                  for form in SQL_REPAIRS]
    repeat(sim, "bugs and repairs on both databases", 20, cases)


def service_faults(sim):
    def run(kind, service, form, flags, own):
        return own.json(f"{SMALL} {flags}", set_up(own, kind, name="faults.toml"),
                        env={"SERVICE": service, "FORM": form})
    repeat(sim, "faults and consumers on both databases", 4, [
        (f"{kind} {form} {flags}", partial(run, kind, service, form, flags), causes_in(form, words))
        for kind in KINDS for service, form, flags, words in FAULT_CASES + MORE_FAULT_CASES])


def habits(sim):
    repeat(sim, "services with the habits of real ones", 10, [
        (form, partial(run_habit, form=form, env=env, flags=flags), violations.split())
        for form, env, flags, violations in HABIT_CASES])


def causes(sim):
    cases = []
    for routes, rule, flags, words, _ in CAUSE_CASES:
        run = partial(run_cause, routes=routes, rule=rule, flags=flags)
        cases += [(routes, run, dict([words.split()[:2]])),
                  (f"{routes}, repaired", partial(run, advised=True), {})]
    repeat(sim, "a race for each cause, and its repair", 10, cases)


def systems(sim):
    cases = [(f"{way} {form} {flags}", partial(run_jobs, way=way, form=form, flags=flags),
              causes_in("", words)) for way, form, flags, words in JOB_CASES]
    for mistake, flags, words in SYSTEM_CASES:
        race = "last unit" if mistake == "charge-first" else "two orders"
        run = partial(run_system, flags=flags, race=race)
        cases += [(mistake, partial(run, mistake=mistake), causes_in("", words)),
                  (f"{mistake}, repaired", partial(run, mistake=""), {})]
    repeat(sim, "the system example, and workers with real clients", 10, cases)


def spring(sim):
    def run(stage, fault, own):
        """Each place of a crash costs the start of a JVM, so it gets only one race."""
        races = "--race same-buyer" + " --race last-unit" * (fault != "crash")
        return run_spring(own, stage, fault, races)
    repeat(sim, "the stages of the Spring example", 10, [
        (f"{stage} {fault}", partial(run, stage, fault), causes)
        for stage, fault, causes in SPRING_CASES])


def repetitions(sim):
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider",
                           "-n", "3", "-m", "soak", ROOT / "tests/e2e"])
    tally(sim, "the tests that ./dev test leaves out", [done.returncode and "a test failed"])


def service_kills(sim):
    draw = random.Random(1)

    def named(word):
        for pid in sim.processes():
            try:
                if word in Path(f"/proc/{pid}/comm").read_text():
                    yield pid
            except OSError:
                pass

    def once(kind, victim):
        with sim.start("service --users 3000 --stock 3000", set_up(sim, kind)) as run:
            time.sleep(draw.uniform(0, 4))
            pids = [run.pid] if victim == "us" else sorted(named(victim))[:1]
            for pid in pids:
                os.kill(pid, signal.SIGKILL)
            if not pids:
                run.terminate()
            out, err = run.communicate(timeout=120)
        wait_until(lambda: not sim.leftovers())
        return run.returncode in (0, 1) and f"{victim} was killed, and there is a verdict: {out}"
    outcomes = [once(kind, victim) for kind, server in zip(KINDS, ["postgres", "mariadbd"])
                for victim in ["us", "python3", server] * rounds(10)]
    tally(sim, "killing us, a node or the database", outcomes)
