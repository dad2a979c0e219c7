"""What the benchmarks share."""

import os
import re
import statistics
import time

ROUNDS = int(os.environ.get("ROUNDS", 5))
SALE = "run --nodes 2 --threads 32 --attempts 1 --think 0 --lock lua --users {0} --stock {0}"


def report(what, samples, goal, unit=""):
    print(f"{what:<52}{statistics.median(samples):8.2f}{unit:<3} "
          f"({min(samples):.2f} to {max(samples):.2f}; goal {goal})", flush=True)


def measured(sim, words, code=0):
    """The seconds that a command takes, and the MB of its largest process."""
    start = time.monotonic()
    done = sim(words, code=code, prefix=["/usr/bin/time", "-f", "peak=%M"])
    return time.monotonic() - start, int(re.search(r"peak=(\d+)", done.stderr)[1]) / 1024
