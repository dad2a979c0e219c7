"""What a schedule through RabbitMQ costs, against the same requests without us."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

from harness import EXAMPLES, free_port, running, wait_until
from measuring import ROUNDS, report
from service_bench import order
from service_cases import SYSTEM


class Payments(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()


def start_rabbit(stack, folder):
    """Returns its port."""
    port, epmd_port = free_port(), free_port()
    stack.enter_context(running("epmd", "-address", "127.0.0.1", "-port", epmd_port))
    env = {"HOME": folder, "RABBITMQ_MNESIA_BASE": folder, "RABBITMQ_LOG_BASE": folder,
           "RABBITMQ_ENABLED_PLUGINS_FILE": f"{folder}/plugins",
           "RUNNING_UNDER_SYSTEMD": "yes",  # Its script then gives way to the server itself.
           "RABBITMQ_NODENAME": "bench@localhost", "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
           "RABBITMQ_NODE_PORT": port, "RABBITMQ_DIST_PORT": free_port(),
           "ERL_EPMD_PORT": epmd_port,
           "ERL_AFLAGS": "-kernel inet_dist_use_interface {127,0,0,1}"}
    stack.enter_context(running("/usr/lib/rabbitmq/bin/rabbitmq-server", stdout=subprocess.DEVNULL,
                                env={**os.environ, **{name: str(env[name]) for name in env}}))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    assert wait_until(listens, 60)
    return port


def two_orders_alone():
    """Prints the seconds until both are paid. It runs under pg_virtualenv."""
    url = "postgresql://localhost/postgres?sslmode=disable"
    db = psycopg.connect(url, autocommit=True)
    db.execute((EXAMPLES / "system/schema.sql").read_text() + "update product set stock = 1000")
    payments = ThreadingHTTPServer(("127.0.0.1", 0), Payments)
    threading.Thread(target=payments.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        port = free_port()
        env = {**os.environ, "PORT": str(port), "DATABASE_URL": url,
               "AMQP_URL": f"amqp://127.0.0.1:{start_rabbit(stack, folder)}/%2F",
               "PAYMENTS_URL": f"http://127.0.0.1:{payments.server_port}"}
        for program in "api.py", "worker.py", "worker.py":
            stack.enter_context(running(sys.executable, "-B", EXAMPLES / "system" / program,
                                        env=env, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL))
        assert wait_until(lambda: order(port, 0))
        for user in range(1, 221):
            if user == 21:
                start = time.monotonic()
            assert order(port, user)
            while db.execute("select count(*) from orders where status <> 'paid'").fetchone()[0]:
                time.sleep(0.0005)
        print("seconds", (time.monotonic() - start) / 100)


def broker(sim):
    ratios = []
    for _ in range(ROUNDS):
        alone = subprocess.check_output(
            ["pg_virtualenv", "-t", "-i", "--auth=trust", sys.executable, "-B", __file__],
            text=True, stderr=subprocess.DEVNULL)
        # The difference leaves out what a race costs only once, such as its lone requests.
        few, many = (sim.json(f"service --no-reduction --preemptions {bound} --race", "two orders",
                              sim.example(SYSTEM), code=0)["races"][0] for bound in (1, 2))
        seconds = (many["search_s"] - few["search_s"]) / (many["schedules"] - few["schedules"])
        ratios.append(seconds / float(alone.split("seconds")[1].split()[0]))
    report("a schedule through RabbitMQ, over its two requests", ratios, "at most 3")


if __name__ == "__main__":
    two_orders_alone()
