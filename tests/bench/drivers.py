"""Runs one bug and its repair through each real database driver. The services are in tests/drivers.

ROUNDS     how many times each runs; 20
DRIVERS    only these, with spaces between them
FLAGS      more flags for each run, such as "--race same-buyer --preemptions 1"
DB_SERVER  a mysqld or postgres to use. The drivers of the other kind are then left out.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import ROOT
from soak import rounds, tally


class Driver(NamedTuple):
    kind: str
    folder: str
    start: str
    forms: tuple = ("check_then_insert", "for_update")


WITH_SNAPSHOT = ("check_then_insert", "for_update", "stale_snapshot")
JAVA = "java -XX:TieredStopAtLevel=1 -cp 'target/classes:target/dependency/*' Service"
GO_ADDRESS = "DATABASE_URL='{db_user}@tcp({db_host}:{db_port})/{db_name}'"
DRIVERS = {
    "psycopg": Driver("postgres", "market", "/usr/bin/python3 market.py"),
    "asyncpg": Driver("postgres", "python", "/usr/bin/python3 service.py"),
    "pgjdbc": Driver("postgres", "java", JAVA),
    "pgx": Driver("postgres", "go", "DRIVER=pgx ./service"),
    "node-postgres": Driver("postgres", "node", "node service.js"),
    "pymysql": Driver("mysql", "market", "/usr/bin/python3 market.py", WITH_SNAPSHOT),
    "connector-j": Driver("mysql", "java", JAVA, WITH_SNAPSHOT),
    "go-sql-driver": Driver("mysql", "go", f"DRIVER=mysql {GO_ADDRESS} ./service"),
    "mysql2": Driver("mysql", "node", "node service.js", WITH_SNAPSHOT),
}
BUILDS = {
    "java": "mvn --quiet --batch-mode compile dependency:copy-dependencies",
    "go": "go build -buildvcs=false -o service .",
    "node": "npm ci --silent --no-audit --no-fund --ignore-scripts",
}
CAUSES = {
    "check_then_insert": {"duplicate-order": "no-shared-lock"},
    "for_update": {},
    "stale_snapshot": {"duplicate-order": "stale-snapshot"},
}
# What a finding's timeline must show of the values that the services in tests/drivers send.
INSERT = re.compile(r"INSERTINTOordersVALUES\('[-.\w]+',1,9\.5,'2024-11-11T?08:30[^)]*\)->1row")


def build(sim, name):
    folder = sim.folder / name
    if name == "market":
        shutil.copytree(ROOT / "tests/services", folder)
    else:
        shutil.copytree(ROOT / "tests/drivers" / name, folder)
        shutil.copy(ROOT / "tests/drivers/schema.sql", folder)
    if name in BUILDS:
        subprocess.run(BUILDS[name].split(), cwd=folder, check=True)


def service_file(sim, driver):
    text = (ROOT / "tests/services/market.toml").read_text()
    text = text.replace("/usr/bin/python3 market.py", driver.start)
    text = text.replace("env = { ", 'env = { JDBC_URL = "{jdbc_url}", ')
    text = text.replace("env = { ", 'env = { REDIS_ADDRESS = "{redis_host}:{redis_port}", ')
    return sim.write(f"{driver.folder}/sale.toml", text.replace('"postgres"', f'"{driver.kind}"'))


def first_column(output):
    """The first request's part of a timeline, without spaces, since its lines break anywhere."""
    cells = [line.split("|")[1] for line in output.splitlines() if "|" in line]
    return "".join(cells).replace(" ", "")


def run_once(sim, driver, form, flags):
    done = sim("service --users 6 --stock 4 --out kept", service_file(sim, driver), *flags,
               env={"FORM": form})
    wanted = CAUSES[form]
    if done.returncode != len(wanted):
        return f"exit {done.returncode}: {done.stdout}{done.stderr}"
    result = json.loads((sim.folder / "kept/result.json").read_text())
    if result["causes"] != wanted or list(result["violations"]) != list(wanted) or result["doubts"]:
        return f"{result['violations']} {result['causes']} {result['doubts']}"
    if wanted and driver.folder != "market" and not INSERT.search(first_column(done.stdout)):
        return f"the values are shown wrongly: {done.stdout}"
    return ""


def drivers(sim):
    flags = os.environ.get("FLAGS", "").split()
    chosen = {name: DRIVERS[name] for name in os.environ.get("DRIVERS", "").split() or DRIVERS}
    if server := os.environ.get("DB_SERVER"):
        kind = "postgres" if Path(server).name == "postgres" else "mysql"
        chosen = {name: driver for name, driver in chosen.items() if driver.kind == kind}
        flags += ["--db-server", os.path.abspath(server)]
    for folder in sorted({driver.folder for driver in chosen.values()}):
        build(sim, folder)
    for name, driver in chosen.items():
        for form in driver.forms:
            outcomes = [run_once(sim, driver, form, flags) for _ in range(rounds(20))]
            tally(sim, f"{name}, {form}", outcomes)


def redis_clients(sim):
    """A lease that outlasts each client's patience must still end under `slow`."""
    ended = {"duplicate-order": "lease-ended"}
    for folder in "java", "go":
        build(sim, folder)
    for name, form, causes in [("pgjdbc", "jedis_lease", ended),
                               ("pgjdbc", "jedis_watchdog", {}),
                               ("pgjdbc", "redisson_lease", ended),
                               ("pgx", "go_redis_lease", ended)]:
        results = [sim.json("service --race same-buyer --preemptions 1 --fault slow",
                            service_file(sim, DRIVERS[name]), env={"FORM": form})
                   for _ in range(rounds(5))]
        said = [(result["causes"], result["doubts"]) for result in results]
        tally(sim, form, [one != (causes, []) and str(one) for one in said])
