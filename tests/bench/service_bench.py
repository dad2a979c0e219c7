"""What the service search costs, against the same requests with nothing of ours in their way."""

import os
import subprocess
import sys
import time
import urllib.error
import urllib.request

from against_release import released_program
from harness import EXAMPLES, Sim, free_port, redis_server, running, wait_until
from measuring import ROUNDS, measured, report


def order(port, user):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/orders", b"",
                                     {"X-User-Id": str(user)})
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.URLError:
        return None


def two_requests_alone():
    """Prints their seconds. It runs under pg_virtualenv, which lends it a PostgreSQL."""
    subprocess.run(["psql", "-q", "-f", EXAMPLES / "schema.sql",
                    "-c", "update product set stock = 1000"], check=True)
    port, redis_port = free_port(), free_port()
    env = {**os.environ, "PORT": str(port), "REDIS_URL": f"redis://127.0.0.1:{redis_port}",
           "DATABASE_URL": "postgresql://localhost/postgres?sslmode=disable"}
    with redis_server("--port", redis_port), running(
            sys.executable, EXAMPLES / "sql_shop.py", env=env, stderr=subprocess.DEVNULL):
        assert wait_until(lambda: order(port, 0))
        start = time.monotonic()
        assert all(order(port, user) for user in range(1, 201))
        print("seconds", (time.monotonic() - start) / 100)


def search(sim):
    ratios, rates, firsts, growths = [], [], [], []
    race = f"service {sim.example('postgres.toml')} --race"
    for _ in range(ROUNDS):
        alone = subprocess.check_output(
            ["pg_virtualenv", "-t", "-i", "--auth=trust", sys.executable, "-B", __file__],
            text=True)
        result = sim.json(f"{race} two-buyers --no-reduction --preemptions 3", code=0)
        rates.append(result["schedules"] / result["search_s"])
        ratios.append(1 / rates[-1] / float(alone.split("seconds")[1].split()[0]))
        firsts.append(sim.json(f"{race} same-buyer", env={"MISTAKE": "early-unlock"},
                               code=1)["search_s"])
    for _ in range(3):
        few, many = (measured(sim, f"{race} two-buyers --no-reduction --preemptions {n}")[1]
                     for n in (1, 4))
        growths.append(many / few)
    report("a schedule, over its two requests without us", ratios, "at most 3")
    report("  schedules a second", rates, "well above 75")
    report("the example's race, with its first finding", firsts, "under 5", " s")
    report("largest process at 4 preemptions, over 1", growths, "1")


def reduction(now):
    """Against the release before the reduction, which is built from git."""
    (now.folder / "released").mkdir()
    then = Sim(now.folder / "released", released_program("4273234"))
    race = f"service {now.example('postgres.toml')} --race two-buyers --preemptions"
    pairs = [[sim.json(f"{race} 3", code=0) for sim in (now, then)] for _ in range(ROUNDS)]
    report("two-buyers at 3 preemptions, over the release",
           [new["search_s"] / old["search_s"] for new, old in pairs], "at most 0.25")
    report("  its main search alone",
           [new["races"][0]["search_s"] / old["search_s"] for new, old in pairs], "at most 0.25")
    assert now.json(f"{race} all", code=0)["races"][0]["all_orders"]


def sizes(sim):
    """The example with much data that it never touches, over the example as it is."""
    def seconds_a_schedule(kind, more):
        sim.copy(EXAMPLES)
        sim.write("schema.sql", (EXAMPLES / "schema.sql").read_text() + more)
        race = sim.json(f"service {kind}.toml --race two-buyers --no-reduction --nodes 1",
                        code=0)["races"][0]
        return race["search_s"] / race["schedules"]

    series = {"postgres": "generate_series(1, 100000) seq", "mysql": "seq_1_to_100000"}
    for kind, numbers in series.items():
        cases = {
            "a table of 100,000 rows":
                f"create table other as select seq as id, repeat('x', 100) as text from {numbers};",
            "1,000 tables": "".join(f"create table other{n} (id int primary key);"
                                    f"insert into other{n} values (1);" for n in range(1000))}
        for name, more in cases.items():
            report(f"{kind}: a schedule beside {name}",
                   [seconds_a_schedule(kind, more) / seconds_a_schedule(kind, "")
                    for _ in range(ROUNDS)], "at most 1.5")


if __name__ == "__main__":
    two_requests_alone()
