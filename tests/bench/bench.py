"""./dev bench [PART...]: speed as ratios within one run, then the soak. See docs/performance.md."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import drivers
import service_bench
import service_soak
import soak
import system_bench
from against_release import against_release
from harness import Sim, free_port, proxy_to, redis_server
from homework import ANSWERS
from measuring import ROUNDS, SALE, measured, report
from three_kinds import three_kinds


def set_rate(*where):
    text = subprocess.check_output(
        ["redis-benchmark", *map(str, where), "-c", "64", "-n", "300000", "-r", "1000000", "--csv",
         "SET", "key:__rand_int__", "owner", "NX", "PX", "10000"], text=True)
    return float(text.splitlines()[-1].split(",")[1].strip('"'))


def live(sim):
    ratios, rates = [], []
    for _ in range(ROUNDS):
        with redis_server() as socket:
            ceiling = set_rate("-s", socket) / 3
        rates.append(sim.json(SALE.format(200_000), code=0)["orders_per_s"])
        ratios.append(rates[-1] / ceiling)
    report("orders/s over redis-benchmark's SET rate / 3", ratios, "at least 0.7")
    report("  thousands of orders/s", [rate / 1000 for rate in rates], "none")
    report("the default run", [measured(sim, "run")[0] for _ in range(ROUNDS)], "under 0.5", " s")


def scale(sim):
    ratios, peaks, audits = [], [], []
    for _ in range(ROUNDS):
        small = measured(sim, SALE.format(100_000) + " --out kept")[0]
        large, peak = measured(sim, SALE.format(1_000_000) + " --out kept")
        page = (sim.folder / "kept/report.html").stat().st_size
        audits.append(measured(sim, "audit kept/ledger.sqlite")[0])
        sim("run --out kept", code=0)  # so that the next round need not delete a large result
        ratios.append(large / small)
        peaks.append(peak)
    report("time for 1,000,000 requests over 100,000", ratios, "at most 12")
    report("largest process for 1,000,000 requests", peaks, "under 256", " MB")
    report("their audit", audits, "under 2", " s")
    report("their report.html", [page / 2**20], "under 2", " MB")


def explorer(sim):
    report("the whole matrix", [measured(sim, "matrix")[0] for _ in range(ROUNDS)], "under 2", " s")
    seconds, peaks = zip(*(
        measured(sim, "explore --lock fenced --fault pause --attempts 5 --max-faults 2")
        for _ in range(ROUNDS)))
    report("fenced, pause, 5 attempts, 2 faults, exhausted", seconds, "under 2.5", " s")
    report("  its memory", peaks, "under 500", " MB")
    report("the whole demo", [measured(sim, "demo")[0] for _ in range(ROUNDS)], "under 30", " s")


def proxy(sim):
    ratios = []
    for _ in range(ROUNDS):
        port = free_port()
        with redis_server("--port", port) as socket, proxy_to(socket) as (proxied, _):
            ratios.append(set_rate("-p", proxied) / set_rate("-p", port))
    report("redis-benchmark through the proxy over direct", ratios, "at least 0.5")


def grading(sim):
    for exercise, answers in ANSWERS.items():
        for number in range(100):
            sim.write(f"{exercise}/{number}.lua", answers[number % len(answers)][0])
        seconds = [measured(sim, f"grade {exercise} {exercise}", code=1)[0] for _ in range(3)]
        report(f"a hundred answers to {exercise}", seconds, "under 60", " s")


BENCHMARKS = [live, scale, explorer, against_release, proxy, grading, three_kinds,
              service_bench.search, service_bench.sizes, service_bench.reduction,
              system_bench.broker]
# The longest come first, so that they all end at about the same time.
SOAK = [service_soak.service_faults, service_soak.spring, service_soak.systems,
        service_soak.repetitions, drivers.drivers, service_soak.sql, drivers.redis_clients,
        service_soak.habits, service_soak.causes, soak.combinations, soak.scenarios, soak.aimed,
        soak.lock_servers, soak.kills, soak.services, service_soak.service_kills]
PARTS = {part.__name__: part for part in BENCHMARKS + SOAK}


def whole_soak():
    """Each case runs once, unless ROUNDS says otherwise. The parts compete for the cores, and a
    loop on each core takes whatever time they leave."""
    def run(part):
        done = subprocess.run([sys.executable, "-B", __file__, part.__name__],
                              env={"ROUNDS": "1", **os.environ})
        return done.returncode and part.__name__
    cores = os.sched_getaffinity(0)
    with soak.busy(*cores, niceness=15), ThreadPoolExecutor(len(cores) + 1) as pool:
        failed = list(filter(None, pool.map(run, SOAK)))
    soak.faults.extend(failed)
    print(f"these parts failed: {' '.join(failed)}" if failed else "the whole soak has passed")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {"soak", *PARTS}:
        sys.exit(f"choose soak, or parts from: {' '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            whole_soak() if name == "soak" else PARTS[name](Sim(folder))
    sys.exit(1 if soak.faults else 0)
