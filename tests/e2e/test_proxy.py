import select
import socket as sockets
import subprocess

import pytest
import redis

from harness import proxy_to, redis_server, wait_until
from wire_stand import stand_before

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


def test_a_client_that_turns_replies_off_gets_what_redis_would_send(proxied):
    commands = (b"DEL n\r\nCLIENT REPLY OFF\r\nINCR n\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n"
                b"client reply on\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nDEL n\r\nQUIT\r\n")

    def talk(family, address):
        with sockets.socket(family) as client:
            client.settimeout(10)
            client.connect(address)
            client.sendall(commands)
            return client.makefile("rb").read()
    assert (talk(sockets.AF_INET, ("127.0.0.1", proxied[1]))
            == talk(sockets.AF_UNIX, str(proxied[0])) == b":0\r\n+OK\r\n:5\r\n:1\r\n+OK\r\n")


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


@pytest.fixture
def held():
    """A client of Redis itself, and a relay that holds every call."""
    with redis_server() as socket, stand_before(socket, "redis", "hold") as relay:
        yield redis.Redis(unix_socket_path=str(socket)), relay


def sent_to(relay, commands):
    link = sockets.create_connection(("127.0.0.1", relay.port), timeout=10)
    link.sendall(commands.replace("; ", "\r\n").encode() + b"\r\n")
    return link


def test_calls_behind_a_held_one_are_announced_and_run_in_order(held):
    direct, relay = held
    with sent_to(relay, "INCR hold_reply; INCR a; INCR hold_call; INCR a") as link:
        assert wait_until(lambda: relay.texts() == ["INCR hold_reply", "INCR a"])
        assert len(relay.texts("arrives")) == 4 and direct.get("hold_call") is None
        assert select.select([link], [], [], 0)[0] == []
        redis.Redis(port=relay.port).get("let_go")
        assert link.makefile("rb").read(16) == b":1\r\n:1\r\n:1\r\n:2\r\n"


def test_a_held_call_of_a_client_that_has_gone_never_runs(held):
    direct, relay = held
    sent_to(relay, "INCR hold_call").close()
    assert wait_until(lambda: relay.events("closed") and relay.texts("abandoned"))
    assert direct.keys() == []


@pytest.mark.parametrize("fault", ["drop_client", "lose_reply"])
def test_a_call_runs_although_its_client_hears_nothing(held, fault):
    direct, relay = held
    with sent_to(relay, f"INCR {fault}") as link:
        assert link.recv(100) == b""
    assert wait_until(lambda: relay.events("closed"))
    assert direct.get(fault) == b"1"


def test_a_failed_command_or_transaction_does_not_run(held):
    direct, relay = held
    with sent_to(relay, "INCR fail_me; MULTI; INCR fail_me; EXEC; INCR a; QUIT") as link:
        replies = [line.split()[0] for line in link.makefile()]
    assert replies == ["-BUSY", "+OK", "+QUEUED", "-EXECABORT", ":1", "+OK"]
    assert direct.keys() == [b"a"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_subscriber_and_a_blocked_consumer_are_owed_nothing(held, version):
    direct, relay = held
    commands = f"HELLO {version}; SUBSCRIBE a b; UNSUBSCRIBE; SUBSCRIBE c; PSUBSCRIBE d*; PING end"
    with sent_to(relay, commands) as listener, sent_to(relay, "BLPOP jobs 0; PING"):
        heard = listener.makefile()
        assert "end\n" in heard
        assert wait_until(lambda: direct.info()["blocked_clients"] == 1)
        direct.publish("c", "news")
        assert "news\n" in heard
        redis.Redis(port=relay.port).get("report_now")
        assert wait_until(lambda: relay.events("state")) == [
            {"event": "state", "at_servers": 1, "awaits_server": False, "messages": 1}]
    assert wait_until(lambda: direct.info()["blocked_clients"] == 0)


def test_a_call_from_before_the_observer_is_known_to_it():
    with redis_server() as socket, stand_before(socket, "redis", "late") as relay:
        direct = redis.Redis(unix_socket_path=str(socket))
        with sent_to(relay, "BLPOP jobs 0") as link:
            assert wait_until(lambda: direct.info()["blocked_clients"] == 1)
            redis.Redis(port=relay.port).rpush("jobs", "report_now")
            assert b"report_now\r\n" in link.makefile("rb")
        assert relay.events("state")[0]["at_servers"] == 1
        assert wait_until(lambda: "BLPOP jobs 0" in relay.texts())


MOVABLE = """BLMPOP 0.01 2 a b LEFT; BZMPOP 0.01 2 a b MIN; LMPOP 2 a b LEFT; ZMPOP 2 a b MIN
EVAL return 2 a b c; EVALSHA 0 1 a b; FCALL f 1 a b; EVAL_RO return 1 a b; EVALSHA_RO 0 1 a b
FCALL_RO f 1 a b; SINTERCARD 2 a b LIMIT 1; ZDIFF 2 a b; ZINTER 2 a b; ZINTERCARD 2 a b
ZUNION 2 a b WITHSCORES; ZDIFFSTORE c 2 a b; ZINTERSTORE c 2 a b; ZUNIONSTORE c 1 a WEIGHTS 2
XREAD COUNT 1 STREAMS a b 0 0; XREADGROUP GROUP g c STREAMS a b 0 0; SORT a STORE b; SORT_RO a
GEORADIUS a 0 0 1 m STORE b; GEORADIUSBYMEMBER a m 1 m STOREDIST b; XGROUP CREATE a g 0
XINFO STREAM a; OBJECT ENCODING a; MEMORY USAGE a; MSET a 1 b 2; MSETNX a 1 b 2
DEL a b c d e f g h i j"""


def test_each_command_has_the_keys_and_the_access_that_redis_gives_it(held):
    direct, relay = held
    direct.response_callbacks.clear()
    known = {row[0].decode(): row for row in direct.execute_command("COMMAND")}
    commands = [line.split() for line in MOVABLE.replace("\n", "; ").split("; ")]
    covered = {words[0].lower() for words in commands}
    for name, (_, arity, flags, first_key, *_) in known.items():
        if name not in covered and first_key and not {b"pubsub", b"admin"} & set(flags) \
                and name not in ("migrate", "restore-asking"):
            commands.append([name, *"abcdefghij"[:arity - 1 if arity > 0 else 1 - arity]])
    with sent_to(relay, "; ".join(map(" ".join, commands))):
        assert wait_until(lambda: len(relay.texts()) == len(commands))
    for words, call in zip(commands, relay.events("answered")):
        keys = direct.execute_command("COMMAND", "GETKEYS", *words)
        assert (call["keys"], call["any_key"]) == ([key.decode() for key in keys],
                                                   words[0] == "move"), words
        reads = words[0] in ("XINFO", "OBJECT", "MEMORY", "watch")
        assert call["reads"] == (reads or b"readonly" in known[words[0].lower()][2]), words
