"""Whole systems: workers, RabbitMQ, job queues, further HTTP services and stubs."""

import re

import pytest

from harness import EXAMPLES
from service_cases import (CHARGE_CASES, JOB_CASES, KINDS, SYSTEM, SYSTEM_CASES, run_jobs,
                           run_system, set_up, set_up_jobs)
from test_causes import check_wording

CALLER = """
import os, urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = urllib.request.Request(os.environ["OUT"] + self.path, "it's 张三".encode(),
                                      {"Key": self.headers.get("Key", "")})
        body = urllib.request.urlopen(call).read()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
TICKETS = """
import os, pika
from http.server import BaseHTTPRequestHandler, HTTPServer
channel = pika.BlockingConnection(pika.ConnectionParameters("rabbit")).channel()
channel.queue_declare("tickets")
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path == "/put":
            channel.basic_publish("", "tickets", b"\\xff\\0")
        has_none = self.path == "/take" and channel.basic_get("tickets", True)[2] != b"\\xff\\0"
        self.send_response(409 if has_none else 200)
        self.end_headers()
HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
"""
CALLER_FILE = """
[service]
start = "/usr/bin/python3 caller.py"
env = { PORT = "{port}", OUT = "{stub_url}" }
[database]
kind = "postgres"
[[stub]]
name = "refund"
path = "/charges/*/refund"
reply = { json = { id = "{uuid}" } }
idempotency-header = "key"
[[race]]
name = "both"
before = [{ path = "/charges/0/refund" }]
requests = [{ path = "/charges/1/refund", headers = { Key = "k" } },
            { path = "/charges/1/refund", headers = { Key = "k" } }]
[[invariant]]
name = "one call before, and one for the key"
sql = "select count(*) from stub_calls where body = 'it''s 张三' and method = 'POST'"
equals = 2
"""


def check_result(result, words):
    assert (list(result["violations"]), result["doubts"]) == (words.split()[:1], [])
    if words:
        check_wording(result, *words.split())


@pytest.mark.parametrize("mistake, flags, words", SYSTEM_CASES)
def test_each_mistake_of_the_system_example_is_found_with_its_cause(sim, mistake, flags, words):
    # A fault shows these without a preemption.
    result = run_system(sim, mistake, flags and f"{flags} --preemptions 0")
    check_result(result, words)
    assert "waiting-messages" not in result["not_checked"]


@pytest.mark.parametrize("route, words", CHARGE_CASES)
def test_a_charge_that_comes_too_soon_is_explained(sim, route, words):
    set_up(sim, "postgres", f'[request]\npath = "/{route}"\n', "charges.toml")
    check_result(sim.json("service charges.toml"), words)


def test_the_system_example_survives_the_faults_that_show_its_mistakes(sim):
    result = run_system(sim, "", "--fault crash@worker --fault lost-reply@charge")
    assert (result["verdict"], result["races"][0]["exhaustive"]) == ("clean", True)
    assert "waiting-messages" not in result["not_checked"]
    crashes, lost_replies = (fault["before"] for fault in result["faults"])
    assert any(place.startswith("ACK orders") for place in crashes)
    assert not any(place.startswith(("PUBLISH", "INSERT")) for place in crashes)
    assert lost_replies == ["charge POST /charges #1"]


def test_a_systems_report_names_its_workers_and_its_trace_replays(sim):
    options = {"env": {"MISTAKE": "new-key"}, "code": 1}
    text = sim("service --preemptions 0 --fault lost-reply@charge --out kept --race", "two orders",
               sim.example(SYSTEM), **options).stdout
    assert re.search("C: worker [12], for", text) and "DELIVER orders" in text
    sim("service --replay kept/invariant.trace.json", sim.example(SYSTEM), **options)


@pytest.mark.parametrize("way, form, flags, words", JOB_CASES,
                         ids=[" ".join(case[:3]) for case in JOB_CASES])
def test_work_that_a_real_client_hands_to_a_worker_is_searched(sim, way, form, flags, words):
    result = run_jobs(sim, way, form, flags)
    check_result(result, words)
    # Celery's search on one node does not always repeat itself, and then says so.
    if not words and way != "celery" and "--preemptions 0" not in flags:
        assert "same-node-races" not in result["not_checked"]


def test_a_worker_that_a_fault_ends_only_in_a_later_schedule_is_started_again(sim):
    result = run_jobs(sim, "amqplib", "dies_later", "--preemptions 0 --fault lost-reply@worker",
                      copies=1, code=0)
    assert [place.split()[0] for place in result["faults"][0]["before"]] == [
        "commit", "insert", "update"]
    assert "restarted after each fault" in " ".join(result["notes"])
    assert "waiting-messages" not in result["not_checked"]


def test_a_worker_that_ends_before_any_fault_is_an_error(sim):
    env = set_up_jobs(sim, "amqplib", "dies_later") | {"TROUBLED": "order-of-2"}
    assert "died unasked" in sim("service jobs.toml --fault lost-reply", env=env, code=4).stderr


def test_a_message_whose_consumer_has_left_is_not_called_lost(sim):
    result = run_jobs(sim, "amqplib", "leaves", "--preemptions 0 --fault lost-reply@worker",
                      copies=1, code=3)
    assert "in orders" in result["doubts"][0] and "had no consumer" in result["doubts"][0]


def test_a_consumer_that_one_fault_drives_away_is_back_for_the_next(sim):
    result = run_jobs(sim, "amqplib", "leaves", "--preemptions 0 --fault lost-reply@worker")
    assert (result["verdict"], len(result["faults"][0]["before"])) == ("clean", 3)


def set_up_202(sim, way, form, env, stock="{stock}"):
    env = set_up_jobs(sim, way, form) | {"STATUS": "202"} | env
    file = sim.folder / "jobs.toml"
    text = file.read_text().replace("stock = 100", f"stock = {stock}")
    text = text.replace("{ PORT", '{ UNITS = "{stock}", PORT')
    file.write_text(text.replace("[request]", '[request]\norder-id = "/id"' if "TICKETS" in env
                                 else "[request]"))
    with open(sim.folder / "schema.sql", "a") as schema:
        schema.write("CREATE UNIQUE INDEX ON orders (user_id);")
    return env


def run_202(sim, way, form, env, flags, stock="{stock}"):
    result = sim.json(f"service jobs.toml --users 6 --stock 4 --preemptions 0 {flags}",
                      env=set_up_202(sim, way, form, env, stock))
    assert result["doubts"] == []
    return list(result["violations"]), " ".join(result["notes"])


@pytest.mark.parametrize("way, env, flags, stock", [
    ("amqplib", {"GATE": "keeps_status"}, "", "{stock}"),
    ("amqplib", {}, "", 3),
    ("amqplib", {}, "--race last-unit --users 2", "{stock}"),
    ("bullmq", {}, "--race last-unit", "{stock}"),
], ids=["writes-its-own-keys", "own-stock", "two-users", "job-queue"])
def test_a_202_that_late_buyers_get_promises_no_order(sim, way, env, flags, stock):
    violations, notes = run_202(sim, way, "refuses", env, flags, stock)
    assert violations == [] and "counts as sold out" in notes


def test_the_id_in_a_202_that_only_queues_is_a_ticket(sim):
    assert run_202(sim, "amqplib", "refuses", {"TICKETS": "yes"}, "--race same-buyer")[0] == []


def test_a_202_that_only_queues_excuses_no_oversell(sim):
    flags = "--race last-unit --preemptions 1"
    assert run_202(sim, "bullmq", "refuses_unlocked", {}, flags)[0] == ["oversold"]


@pytest.mark.parametrize("env, flags, note", [
    ({"STATUS": "200"}, "", "give it the status 202"),
    ({"AT_ONCE": "yes"}, "", ""),
    ({"GATE": "looks"}, "--preemptions 1", "not accept every buyer"),
    ({"GATE": "lets_in", "ROOM": "2"}, "", "not accept every buyer"),
    ({"GATE": "counts_here"}, "--nodes 3", "not accept every buyer"),
    ({"GATE": "lets_in", "ROOM": "2", "REFUSAL": "429"}, "", "met a rate limit"),
], ids=["says-200", "has-no-queue", "looks-at-the-stock", "off-by-one", "counts-in-each-node",
        "rate-limit"])
def test_any_other_success_promises_an_order(sim, env, flags, note):
    violations, notes = run_202(sim, "amqplib", "refuses", env, f"--race last-unit {flags}")
    assert violations == ["lost-order"] and note in notes


def test_a_gate_that_only_the_crowd_fills_makes_a_202_a_promise(sim):
    violations, notes = run_202(sim, "amqplib", "refuses", {"GATE": "lets_in", "ROOM": "5"},
                                "--attempts 1")
    assert violations == ["lost-order"] and "counts as sold out" not in notes


def test_the_late_buyers_leave_no_stock_of_theirs_in_the_nodes(sim):
    assert run_202(sim, "amqplib", "refuses", {"GATE": "counts_here"},
                   "--race two-buyers --nodes 1 --stock 1000") == ([], "")


def test_a_202_that_says_no_gets_its_rule(sim):
    env = set_up_202(sim, "amqplib", "refuses", {"GATE": "looks", "REFUSAL": "202"})
    assert '"/queued"' in sim("service jobs.toml --race last-unit", env=env, code=2).stderr


def test_a_202_that_we_could_not_try_promises_an_order_and_says_so(sim):
    violations, notes = run_202(sim, "amqplib", "refuses", {}, "", stock=5)
    assert violations == ["lost-order"] and "we could not try that" in notes


@pytest.mark.parametrize("nodes, violations", [(1, []), (2, ["oversold"])])
def test_a_stock_that_a_node_remembers_from_before_decides_no_race(sim, nodes, violations):
    env = {"GATE": "counts_here", "STATUS": "200"}
    found, notes = run_202(sim, "amqplib", "", env,
                           f"--race last-unit --stock 999 --nodes {nodes}")
    assert found == violations and "keeps something in memory" in notes


def test_a_stock_that_a_node_read_in_an_earlier_race_decides_no_later_one(sim):
    flags = "--race two-buyers --race last-unit --stock 999 --nodes 1"
    assert run_202(sim, "amqplib", "", {"GATE": "reads_once", "STATUS": "200"}, flags)[0] == []


def test_a_worker_that_gives_up_with_stock_left_is_told_to_try_again(sim):
    result = run_jobs(sim, "amqplib", "gives_up", "", code=1)
    assert result["causes"] == {"lost-order": "stale-condition"}


def test_a_timer_whose_calls_pile_up_ends_the_run_and_is_named(sim):
    result = run_jobs(sim, "bullmq", "flooding", "")
    assert result["verdict"] == "inconclusive" and "`KEYS` faster than" in result["doubts"][0]


def test_a_job_queues_own_keys_are_no_lock_and_no_part_of_the_result(sim):
    result = run_jobs(sim, "bullmq", "job_ids", "--fail-on not-serial")
    assert (result["verdict"], result["warnings"]) == ("clean", {})


def test_a_worker_that_refuses_its_job_and_then_idles_is_searched(sim):
    env = set_up_jobs(sim, "bullmq", "refuses")
    with open(sim.folder / "jobs.toml", "a") as file:
        file.write("""
[[race]]
name = "one unit"
reset = "update product set stock = 1"
requests = [{ user = 1 }, { user = 2 }]
[[invariant]]
name = "one order"
sql = "select count(*) from orders"
equals = 1
races = ["one unit"]
""")
    sim("service jobs.toml --preemptions 1 --race", "one unit", env=env, code=0)


def test_a_job_that_its_queue_will_take_up_later_is_not_called_lost(sim):
    result = run_jobs(sim, "bullmq", "", "--preemptions 0 --fault crash@worker")
    assert result["verdict"] == "inconclusive" and "bull:orders:active" in result["doubts"][0]


def test_copies_that_each_get_the_message_are_named_and_share_one_column(sim):
    env = set_up_jobs(sim, "amqplib", "own_queues", copies=4)
    text = sim("service jobs.toml --race two-buyers --preemptions 0", env=env, code=1).stdout
    assert "Two copies of worker were given the same message" in text
    assert re.search(r"\| \[J: worker \d, for [AB]\] DELIVER", text)


def test_the_spring_example_passes_its_orders_through_rabbitmq(sim):
    sim("service --race two-buyers --preemptions 0 --fault error-reply@commit",
        sim.example("spring/rabbitmq.toml"), code=0)


def test_a_message_that_waits_in_a_queue_is_there_again_for_each_schedule(sim):
    sim.write("tickets.py", TICKETS)
    sim.write("tickets.toml", """
service = { start = "/usr/bin/python3 tickets.py" }
broker = { kind = "rabbitmq" }
[[race]]
name = "one ticket"
before = [{ path = "/put" }]
requests = [{ path = "/take", user = 1 }, { path = "/take", user = 2 }]
max-ok = 1
[[race]]
name = "nobody takes them"
requests = [{ path = "/put", user = 1 }, { path = "/put", user = 2 }]
max-ok = 2
""")
    result = sim.json("service tickets.toml", code=0)
    assert set(result["races"][0]["outcomes"]) == {
        "A ok (200), B refused (409)", "A refused (409), B ok (200)"}
    assert "waiting-messages" in result["not_checked"] and "tickets" in " ".join(result["notes"])


def test_a_request_reaches_a_process_by_its_name(sim):
    env = set_up_jobs(sim, "http", "lost_update")
    with open(sim.folder / "jobs.toml", "a") as file:
        file.write("""
[[race]]
name = "direct"
requests = [{ to = "worker", path = "/a/1" }, { to = "worker", path = "/b/2" }]
[[invariant]]
name = "two units"
sql = "select stock from product"
equals = 98
races = ["direct"]
""")
    text = sim("service jobs.toml --race direct --preemptions 1", env=env, code=1).stdout
    assert "A: worker 1" in text and "B: worker 2" in text


@pytest.mark.parametrize("kind", KINDS)
def test_a_stub_counts_its_calls_and_answers_a_repeated_key_from_memory(sim, kind):
    sim.write("caller.py", CALLER)
    file = CALLER_FILE.replace("postgres", kind)
    sim.write("caller.toml", file)
    sim("service caller.toml", code=0)
    sim.write("caller.toml", file.replace('idempotency-header = "key"', ""))
    assert "and gave 3" in sim("service caller.toml", code=1).stdout.replace("\n   ", "")


def test_a_secret_in_a_call_to_a_stub_is_not_shown(sim):
    sim.write("caller.py", CALLER.replace("it's 张三", "amount=10&client_secret=SECRETBODY456"))
    sim.write("caller.toml", CALLER_FILE)
    done = sim("service caller.toml --json --out kept", code=1)
    assert "amount=10&client_secret=<token>" in done.stdout
    assert "SECRETBODY" not in (sim.folder / "kept/report.html").read_text()


def test_a_call_that_matches_no_stub_prints_the_table_to_add(sim):
    sim.write("caller.py", CALLER)
    sim.write("caller.toml", CALLER_FILE.replace("/charges/0/refund", "/charges/0/0/refund"))
    error = sim("service caller.toml", code=2).stderr
    assert "[[stub]]" in error and 'path = "/charges/0/0/refund"' in error


@pytest.mark.parametrize("worker, flags, code, words", [
    ("echo no queue; exit 3", "", 4, "worker 1 did not start"),
    ("true", "--broker-server /no/such/program", 4, "apt install rabbitmq-server"),
    ("printf 'AMQP\\\\003\\\\001\\\\000\\\\000' >/dev/tcp/127.0.0.1/5672; sleep 60", "", 2,
     "a version of AMQP other than 0-9-1"),
    ("true", "--fault crash@workers", 2, "or at one of: worker, charge"),
], ids=["dies", "no-server", "amqp-1.0", "wrong-name"])
def test_a_system_that_cannot_run_gets_a_clear_error(sim, worker, flags, code, words):
    sim.copy(EXAMPLES / "system")
    sim.write("worker.sh", worker.replace("\\\\", "\\"))
    sim.write("service.toml", (EXAMPLES / SYSTEM).read_text().replace(
        '"/usr/bin/python3 -B worker.py"', '"bash worker.sh"\ncopies = 1'))
    assert words in " ".join(sim(f"service service.toml {flags}", code=code).stderr.split())


@pytest.mark.parametrize("table, words", [
    ('[broker]\nkind = "kafka"', "not supported"),
    ('[[process]]\nname = "w"\nstart = "w {amqp_url}"', "needs a [broker]"),
    ('[[process]]\nname = "w"\nstart = "w {w_url}"', "has no address"),
    ('[[process]]\nname = "db"\nstart = "w"', "another meaning"),
    ('[[stub]]\nname = "s"\npath = "/"\n[[stub]]\nname = "s"\npath = "/"', "has this name"),
    ('[[race]]\nname = "r"\nrequests = [{ to = "w" }, {}]', "must name a [[process]]"),
])
def test_a_wrong_table_is_refused_with_its_line(sim, table, words):
    set_up(sim, "postgres", f"\n{table}\n")
    error = " ".join(sim("service market.toml", code=2).stderr.split())
    assert "market.toml:" in error and words in error
