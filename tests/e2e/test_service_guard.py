"""A service with its addresses in its source runs unchanged, and reaches no server of the user's.

Every address here is on loopback, so a fault in the guard could reach only what a test has started.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import BINARY, Sim, wait_until
from service_cases import set_up

SMALL = "service market.toml --users 6 --stock 4 --race same-buyer --preemptions 1"
RACE = """
[[race]]
name = "one ticket"
requests = [{ path = "/" }, { path = "/" }]
max-ok = 1
"""
# How each is built, and how it is started.
LANGUAGES = {
    "python": ("true", '/usr/bin/python3 ticket.py"\n[database]\nkind = "postgres'),
    "node": ("true", "./node ticket.js"),
    "go": ("CGO_ENABLED=0 go build ticket.go", "./ticket"),
    "java": ("javac Ticket.java", "/usr/bin/java -XX:TieredStopAtLevel=1 -cp . Ticket"),
}


@contextmanager
def users_server(host="127.0.0.1", port=0):
    """Yields its port, and a function that counts the connections that it has had."""
    with socket.create_server((host, port), reuse_port=True, backlog=1000) as server:
        server.setblocking(False)

        def connections():
            try:
                server.accept()[0].close()
            except BlockingIOError:
                return 0
            return 1 + connections()
        yield server.getsockname()[1], connections


@pytest.fixture
def ordinary_user():
    """Where the tests run as root, this runs as nobody."""
    with tempfile.TemporaryDirectory() as folder:
        runner = Sim(folder, shutil.copy(BINARY, folder))
        for path in folder, runner.tmp:
            os.chmod(path, 0o777)
        account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        yield runner, account
        assert runner.leftovers() == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_service_with_fixed_addresses_gets_its_verdicts_unchanged(ordinary_user, language):
    sim, account = ordinary_user
    build, start = LANGUAGES[language]
    sim.copy("tests/services/fixed")
    os.chmod(sim.folder, 0o777)
    if language == "node":  # It may be installed where only its owner can run it.
        shutil.copy(shutil.which("node"), sim.folder)
    subprocess.run(build, shell=True, check=True, cwd=sim.folder)
    sim.write("service.toml", f'[service]\nstart = "{start}"\n{RACE}')
    with users_server("127.31.7.9", 6379) as (_, connections), users_server(port=18081):
        bug, repair = (sim.json("service service.toml", env={"REPAIRED": repaired}, **account)
                       for repaired in ("", "yes"))
        assert connections() == 0
    assert list(bug["violations"]) == ["invariant"]
    assert repair["verdict"] == "clean" and "unseen-servers" not in repair["not_checked"]


def add_to_market(sim, code, network="", at="def check(db, user):\n"):
    set_up(sim, "postgres", network)
    source = (sim.folder / "market.py").read_text()
    sim.write("market.py", "import socket\n" + source.replace(at, at + code + "\n"))


def test_a_request_that_goes_to_another_server_is_stopped_until_the_file_allows_it(sim):
    with users_server() as (port, connections):
        visit = f"    socket.socket().connect_ex(('localhost', {port}))"
        add_to_market(sim, visit)
        error = sim(SMALL, code=2).stderr
        assert f'allow = ["127.0.0.1:{port}"]' in error and connections() == 0
        add_to_market(sim, visit, f'[network]\nallow = ["localhost:{port}"]')
        result = sim.json(SMALL, code=0)
        assert connections() > 0
    assert "unseen-servers" in result["not_checked"] and f":{port}" in result["notes"][0]


def test_a_refusal_that_stops_the_start_names_the_host_and_one_that_does_not_is_a_note(sim):
    at = "def serve(forms):\n"
    add_to_market(sim, "    socket.create_connection(('kafka', 9092))", at=at)
    error = sim(SMALL, code=2).stderr
    assert 'allow = ["kafka:9092"]' in error and "Kafka, which is not supported" in error
    add_to_market(sim, "    socket.socket().connect_ex(('metrics', 4317))", at=at)
    assert "metrics:4317" in sim.json(SMALL, code=0)["notes"][0]


def test_a_further_port_of_redis_reaches_ours_and_a_servers_socket_is_refused(sim):
    add_to_market(sim, "    redis.Redis('127.31.7.9', 6380).incr('visits')",
                  "[network]\nredis-ports = [6380]")
    sim(SMALL, code=0)
    add_to_market(sim, "    socket.socket(socket.AF_UNIX).connect_ex('/nowhere/.s.PGSQL.5432')")
    assert "/nowhere/.s.PGSQL.5432" in sim(SMALL, code=2).stderr


def test_without_the_guard_the_report_says_so(sim):
    with users_server() as (port, connections):
        add_to_market(sim, f"    socket.socket().connect_ex(('127.0.0.1', {port}))",
                      "[network]\nguard = false")
        assert "unguarded" in sim.json(SMALL, code=0)["notes"][0] and connections() > 0


@pytest.mark.parametrize("client, words", [
    ("redis.Redis(ssl=True).ping()", "requires TLS of its Redis"),
    ("redis.Redis('localhost').cluster('slots')", "Redis Cluster"),
    ("redis.Sentinel([('localhost', 26379)]).discover_master('m')", "Redis Sentinel"),
])
def test_a_client_that_insists_on_another_kind_of_redis_is_told_so(sim, client, words):
    add_to_market(sim, "    " + client.replace("localhost", "127.31.7.9").replace(
        "Redis(ssl", "Redis('127.31.7.9', ssl"), at="def serve(forms):\n")
    assert words in sim(SMALL).stderr


def test_a_service_with_two_fixed_ports_is_asked_which_and_listens_only_on_loopback(sim):
    add_to_market(sim, "    metrics = socket.create_server(('', 19090))\n"
                       "    os.environ['PORT'] = '18082'\n"
                       "    assert metrics.getsockname()[0] == '127.0.0.1'\n"
                       "    socket.create_connection(('localhost', 19090))",
                  at="def serve(forms):\n")
    file = sim.folder / "market.toml"
    file.write_text(file.read_text().replace('PORT = "{port}", ', ""))
    assert "`port = 18082`" in sim(SMALL, code=2).stderr
    file.write_text(file.read_text().replace("[service]", "[service]\nport = 18082"))
    sim(SMALL, code=0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_child_that_has_left_its_group_ends_with_the_run(sim, ending):
    daemon = "(setsid env -i /bin/sh -c 'echo $$ > pid.{node}; exec /bin/sleep 600' &); sleep 600"
    sim.write("service.toml", f'[service]\nstart = "{daemon}"\n{RACE}')
    with sim.start("service service.toml") as run:
        pid = wait_until(lambda: (file := sim.folder / "pid.2").exists() and file.read_text())
        run.send_signal(ending)
    assert wait_until(lambda: not Path(f"/proc/{int(pid)}/cwd").exists() and not sim.leftovers())


def orphaned_memory():
    """The segments whose makers have ended."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {row[1] for row in rows if row[6] == "0" and not Path(f"/proc/{row[4]}").exists()}


def test_an_interrupt_while_postgresql_starts_leaves_no_shared_memory(sim):
    set_up(sim, "postgres")
    sim.env["PATH"] = os.environ["PATH"]  # for the real initdb
    before = orphaned_memory()
    for name in ["postmaster.pid", "global/pg_control", "base/5", "postmaster.opts"] * 2:
        with sim.start(SMALL) as run:
            assert wait_until(lambda: list(sim.tmp.glob(f"*/database/data/{name}")), 60)
            time.sleep(0.01)
            run.send_signal(signal.SIGINT)
        assert run.returncode == 130
    assert orphaned_memory() <= before


def test_a_node_that_fails_to_start_shows_its_error_and_keeps_its_log(sim):
    fails = "echo ValueError: no such setting; seq 50; exit 1"
    sim.write("service.toml", f'[service]\nstart = "{fails}"\n{RACE}')
    assert "ValueError: no such setting" in sim("service service.toml", code=4).stderr
    assert "\n25\n" in next((sim.folder / "seckill-sim-logs").glob("node-*.log")).read_text()


@pytest.mark.parametrize("table, words", [
    ('allow = ["example"]', "is not a host and a port"),
    ("redis-ports = [70000]", "from 1 to 65535"),
    ('guard = "off"', "must be true or false"),
])
def test_a_wrong_network_table_is_named_with_its_line(sim, table, words):
    set_up(sim, "postgres", f"[network]\n{table}")
    error = sim(SMALL, code=2).stderr
    assert words in error and "market.toml:" in error
