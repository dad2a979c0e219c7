import socket as sockets
import subprocess

import pytest
import redis

from harness import proxy_to, redis_server

COMMANDS = """\
SET lock:1 me NX PX 99000
SET lock:1 you NX
EVAL "return {redis.call('get', KEYS[1]), 1, false}" 1 lock:1
EVALSHA 0000000000000000000000000000000000000000 1 lock:1
WATCH lock:1
MULTI
DEL lock:1
INCR counter
EXEC
SELECT 3
HSET lock:2 me 1
HGETALL lock:2
INCR lock:2
BLPOP nothing 0.01
"""


@pytest.fixture
def proxied():
    with redis_server() as socket, proxy_to(socket) as (port, stand):
        yield socket, port, stand


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_redis_cli_cannot_tell_the_proxy_from_redis(proxied, protocol):
    socket, port, stand = proxied

    def talk(*where):
        return subprocess.run(["redis-cli", protocol, "--no-raw", *map(str, where)], text=True,
                              input="FLUSHALL\n" + COMMANDS, capture_output=True).stdout
    assert talk("-p", port) == talk("-s", socket) != ""
    stand.terminate()
    assert stand.stdout.read().split("\n")[:7] == [
        "SET lock:1", "SET lock:1", "EVAL lock:1", "EVALSHA lock:1", "WATCH lock:1",
        "MULTI lock:1", "HSET lock:2"]


def test_a_pipeline_of_large_and_lock_commands_keeps_its_order(proxied):
    pipeline = redis.Redis(port=proxied[1], socket_timeout=30).pipeline(transaction=False)
    large = bytes(range(256)) * 4096
    for n in range(20):
        pipeline.set(f"lock:{n}", large).get(f"lock:{n}").incr("n").echo(large)
    assert pipeline.execute() == [item for n in range(20) for item in (True, large, n + 1, large)]


def test_a_blocked_or_subscribed_client_holds_nobody_up(proxied):
    client = redis.Redis(port=proxied[1], socket_timeout=10)
    listener = client.pubsub()
    listener.subscribe("lock:news")
    assert listener.get_message(timeout=10)["type"] == "subscribe"
    with sockets.create_connection(("127.0.0.1", proxied[1]), timeout=10) as blocked:
        blocked.sendall(b"BLPOP jobs 0\r\nSET lock:1 late\r\n")
        assert client.set("lock:2", "now") and client.publish("lock:news", "free") == 1
        assert listener.get_message(timeout=10)["data"] == b"free"
        client.rpush("jobs", "x")
        assert blocked.makefile("rb").read(26) == b"*2\r\n$4\r\njobs\r\n$1\r\nx\r\n+OK\r\n"


@pytest.mark.parametrize("key", ["lock:n", "n"])
def test_redis_benchmark_loses_no_command(proxied, key):
    subprocess.run(["redis-benchmark", "-p", str(proxied[1]), "-c", "8", "-P", "4", "-n", "1600",
                    "INCR", key], check=True, capture_output=True, timeout=60)
    assert int(redis.Redis(unix_socket_path=str(proxied[0])).get(key)) >= 1600
