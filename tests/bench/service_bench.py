"""What the service search costs, against the same requests with nothing of ours in their way."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request

from harness import ROOT, free_port, redis_server, running, wait_until
from measuring import ROUNDS, measured, report

EXAMPLE = ROOT / "scenarios/services"


def order(port, user):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/orders", b"",
                                     {"X-User-Id": str(user)})
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.URLError:
        return None


def two_requests_alone():
    """Prints their seconds. It runs under pg_virtualenv, which lends it a PostgreSQL."""
    subprocess.run(["psql", "-q", "-f", EXAMPLE / "schema.sql",
                    "-c", "update product set stock = 1000"], check=True)
    port, redis_port = free_port(), free_port()
    env = {**os.environ, "PORT": str(port), "REDIS_URL": f"redis://127.0.0.1:{redis_port}",
           "DATABASE_URL": "postgresql://localhost/postgres?sslmode=disable"}
    with redis_server("--port", redis_port), running(
            sys.executable, EXAMPLE / "sql_shop.py", env=env, stderr=subprocess.DEVNULL):
        assert wait_until(lambda: order(port, 0))
        start = time.monotonic()
        assert all(order(port, user) for user in range(1, 201))
        print("seconds", (time.monotonic() - start) / 100)


def search(sim):
    ratios, rates, firsts, growths = [], [], [], []
    race = f"service {EXAMPLE / 'postgres.toml'} --race"
    for _ in range(ROUNDS):
        alone = subprocess.check_output(
            ["pg_virtualenv", "-t", "-i", "--auth=trust", sys.executable, "-B", __file__],
            text=True)
        result = sim.json(f"{race} two-buyers --preemptions 3", code=0)
        rates.append(result["schedules"] / result["search_s"])
        ratios.append(1 / rates[-1] / float(alone.split("seconds")[1].split()[0]))
        firsts.append(sim.json(f"{race} same-buyer", env={"MISTAKE": "early-unlock"},
                               code=1)["search_s"])
    for _ in range(3):
        few, many = (measured(sim, f"{race} two-buyers --preemptions {n}")[1] for n in (1, 4))
        growths.append(many / few)
    report("a schedule, over its two requests without us", ratios, "at most 3")
    report("  schedules a second", rates, "well above 75")
    report("the example's race, with its first finding", firsts, "under 5", " s")
    report("largest process at 4 preemptions, over 1", growths, "1")


def sizes(sim):
    """The example with a large table beside its own, a large query, or a large reply."""
    def cost(what, kind, rows=0, source=("", ""), code=0):
        shutil.copytree(EXAMPLE, sim.folder, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("spring"))
        numbers = "generate_series(1, {}) seq" if kind == "postgres" else "seq_1_to_{}"
        more = (f"create table other as select seq as id, repeat('x', 100) as text "
                f"from {numbers.format(max(rows, 1))};")
        sim.write("schema.sql", (EXAMPLE / "schema.sql").read_text() + more)
        sim.write("sql_shop.py", (EXAMPLE / "sql_shop.py").read_text().replace(*source))
        seconds, peak = measured(
            sim, f"service {kind}.toml --race same-buyer --out kept", code=code)
        line = f"{kind}, {what}: exit {code} after {seconds:.1f} s, largest process {peak:.0f} MB"
        if code == 0:
            result = json.loads((sim.folder / "kept/result.json").read_text())
            line += f", {1000 * result['search_s'] / result['schedules']:.0f} ms a schedule"
        print(line, flush=True)

    count = '    sql.execute("SELECT count(*)'
    for kind in "postgres", "mysql":
        for rows in 10_000, 100_000:
            cost(f"{rows} other rows", kind, rows)
        cost("a result set of 20 MB", kind, source=(
            count, f"    sql.execute(\"SELECT repeat('x', 20000000)\")\n{count}"))
    cost("a reply of 20 MB", "postgres", source=('201, "ordered"', '201, "x" * 20_000_000'), code=3)


if __name__ == "__main__":
    two_requests_alone()
