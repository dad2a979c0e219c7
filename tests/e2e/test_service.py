import signal

import pytest

from harness import EXAMPLES, SERVICES, wait_until


@pytest.fixture
def shop(sim):
    """A copy of the example, and a way to change a line of one of its files."""
    sim.copy(EXAMPLES)

    def change(old, new, name="shop.toml"):
        text = (sim.folder / name).read_text()
        assert old in text
        sim.write(name, text.replace(old, new))
    return change


@pytest.mark.parametrize("env, flags, violation", SERVICES + [
    ({"MISTAKE": "bare-del"}, "--nodes 1", "foreign-unlock"),
    ({}, "--nodes 1", ""),
    ({"LEASE_S": "1"}, "--fault slow", "duplicate-order"),
    ({}, "--fault restart", "duplicate-order"),
    ({}, "--fault crash", ""),
    ({"LEASE_S": "60000"}, "--fault crash", "stuck-lock"),
    ({}, "--fault lost-reply@release", ""),
])
def test_each_mistake_is_caught_and_the_library_lock_passes(sim, shop, env, flags, violation):
    result = sim.json(f"service shop.toml {flags} --out kept", env=env, code=int(bool(violation)))
    assert list(result["violations"]) == violation.split()
    assert result["requests"] == 400 * result["config"]["nodes"]
    assert sim.json("audit kept/ledger.sqlite")["violations"] == result["violations"]


def test_a_service_with_no_redis_lock_has_no_lease_to_lose(sim, shop):
    done = sim("service shop.toml --users 9 --nodes 1 --fault pause",
               env={"MISTAKE": "local-lock"}, code=0)
    assert "No lock key was seen" in done.stdout


def test_a_client_that_gives_up_before_its_lease_ends_cannot_be_tried_with_slow(sim, shop):
    shop("decode_responses=True", "decode_responses=True, socket_timeout=1", "shop.py")
    assert "Add a [database]" in sim.json("service shop.toml --users 9 --fault slow",
                                          code=3)["doubts"][0]


def test_a_watchdog_behind_a_held_command_on_one_connection_passes_slow(sim, shop):
    shop("    try:\n        yield", """    stop = threading.Event()

    def renew():
        while not stop.wait(0.3):
            connection.send_command("PEXPIRE", key, 1000)
    connection = cache.connection_pool.get_connection("")
    shared.connection = connection
    threading.Thread(target=renew).start()
    try:
        yield""", "shop.py")
    shop("    finally:\n", "    finally:\n        stop.set()\n        connection.disconnect()\n",
         "shop.py")
    shop("class Refusal", """shared = threading.local()


def next_id():
    shared.connection.send_command("INCR", "icr:order")
    return shared.connection.read_response()


class Refusal""", "shop.py")
    shop('cache.incr("icr:order")', "next_id()", "shop.py")
    result = sim.json("service shop.toml --users 20 --fault slow", env={"LEASE_S": "1"}, code=0)
    assert result["faults"][0]["places"] > 3


@pytest.mark.parametrize("old, new, flags, violation", [
    (" WHERE stock > 0", "", "--stock 15", "oversold"),
    (" WHERE stock > 0", "", "--stock 1", "oversold"),
    ("fetchall():\n            raise", "fetchall()[1:]:\n            raise", "", "duplicate-order"),
    ("fetchall():\n            raise", "fetchall()[1:]:\n            raise", "--orders-per-user 2",
     ""),
    ('db.execute("SELECT stock FROM voucher").fetchall()[0][0] < 1', 'cache.incr("sold") > 15',
     "--stock 15", "undersold"),
])
def test_the_stock_and_the_allowance_are_judged_without_a_database(sim, shop, old, new, flags,
                                                                   violation):
    shop(old, new, "shop.py")
    shop("[request]", '[request]\nsold-out = { text = "sold out" }')
    result = sim.json(f"service shop.toml --users 30 {flags}", code=int(bool(violation)))
    assert list(result["violations"]) == violation.split()


def test_a_compressed_reply_is_read_and_an_empty_body_has_no_type(sim, shop):
    shop("import json", "import gzip\nimport json", "shop.py")
    shop("json.dumps(reply).encode()", "gzip.compress(json.dumps(reply).encode())", "shop.py")
    shop("self.send_response(200)", """self.send_response(415 if "Content-Type" in self.headers \\
            else 200)
        self.send_header("Content-Encoding", "gzip")""", "shop.py")
    assert sim.json("service shop.toml --users 5", code=0)["orders"] == 5


def test_with_no_command_under_the_lock_a_pass_is_inconclusive(sim, shop):
    shop('cache.incr("icr:order")', "uuid.uuid4().int >> 97", "shop.py")
    done = sim("service shop.toml --users 5 --fault pause", env={"UNIQUE_INDEX": "1"}, code=3)
    assert "never fired" in done.stdout


def test_an_unlock_and_a_row_may_trail_the_reply(sim, shop):
    shop("lock.release()", "threading.Timer(0.2, lock.do_release, [owner]).start()", "shop.py")
    shop('db.execute("INSERT INTO orders VALUES (?, ?)", (order_id, user))',
         'threading.Timer(0.5, lambda: sqlite3.connect("shop.db", isolation_level=None).execute('
         '"INSERT INTO orders VALUES (?, ?)", (order_id, user))).start()', "shop.py")
    assert sim.json("service shop.toml --users 20 --attempts 1", code=0)["orders"] == 20


def test_a_crash_excuses_a_lock_whose_request_had_answered(sim, shop):
    shop("lock.release()", "threading.Timer(0.2, lock.do_release, [owner]).start()", "shop.py")
    result = sim.json("service shop.toml --users 5 --fault crash@release", code=0)
    assert result["faults_fired"] == 2


def test_a_consumer_with_a_backlog_is_not_stuck(sim, shop):
    shop("if __name__", """def work():
    for job in range(30):
        with cache.lock(f"lock:order:job{job}", timeout=60):
            time.sleep(0.25)


threading.Thread(target=work).start()
if __name__""", "shop.py")
    sim("service shop.toml --nodes 1 --users 5 --stock 0", code=0)


@pytest.mark.parametrize("old, new", [
    ("    try:\n        yield", "    cache.expire(key, 10)\n    try:\n        yield"),
    ("def take_stock", """def poll():
    while True:
        cache.rpop("jobs")


threading.Thread(target=poll).start()


def take_stock"""),
], ids=["an acquire in two commands", "background traffic"])
def test_other_commands_do_not_draw_the_aim(sim, shop, old, new):
    shop(old, new, "shop.py")
    result = sim.json("service shop.toml --users 3 --fault pause", code=1)
    assert list(result["violations"]) == ["duplicate-order"]
    assert "INCRBY icr #1" in result["faults"][0]["before"]


def test_an_acquire_without_nx_is_not_blamed_on_the_release(sim, shop):
    shop("lock.acquire(blocking=False, token=owner)", "cache.set(key, owner, ex=10)", "shop.py")
    shop("lock.release()", "lock.do_release(owner)", "shop.py")
    result = sim.json("service shop.toml --users 1 --attempts 2 --fault pause", code=1)
    assert list(result["violations"]) == ["duplicate-order"]
    crowd = sim.json("service shop.toml --users 50", env={"UNIQUE_INDEX": "1"}, code=0)
    assert crowd["verdict"] == "clean"


def test_a_lock_that_looks_and_then_sets_is_caught_with_few_buyers(sim, shop):
    shop("lock.acquire(blocking=False, token=owner)",
         "(not cache.get(key) and cache.set(key, owner, ex=10))", "shop.py")
    shop("lock.release()", "cache.get(key) and lock.do_release(owner)", "shop.py")
    text = sim("service shop.toml --users 20 --race same-buyer", code=1).stdout
    assert text.startswith("VIOLATED: duplicate-order") and text.count(" SET lock:order") == 2


def test_a_nodes_port_is_none_that_an_outgoing_connection_could_take(sim, shop):
    shop('start = "', 'start = "echo {port} >> ports; ')
    sim("service shop.toml --users 3", code=0)
    ports = {int(port) for port in (sim.folder / "ports").read_text().split()}
    assert len(ports) == 2 and max(ports) < 32768


def test_a_small_stock_goes_to_the_requested_fault_first(sim, shop):
    result = sim.json("service shop.toml --users 5 --stock 2 --fault pause", code=1)
    assert "foreign-unlock" in result["not_checked"]
    result = sim.json("service shop.toml --stock 1 --fault pause", code=3)
    assert "a stock of 3" in result["doubts"][0]


def test_a_promised_order_without_a_row_is_lost(sim, shop):
    shop("from orders'", "from orders where user_id != 3'")
    assert sim.json("service shop.toml --users 5", code=1)["violations"]["lost-order"] == 1


def test_a_service_that_never_writes_its_orders_loses_them(sim, shop):
    shop('db.execute("INSERT INTO orders VALUES (?, ?)", (order_id, user))', "pass", "shop.py")
    assert "lost-order" in sim.json("service shop.toml --users 2", code=1)["violations"]


def test_tokens_log_buyers_in_and_stay_out_of_reports(sim, shop):
    tokens = ["s3cret-one", "s3cret $(touch hacked)", "s3cret-{port}"]
    sim.write("my tokens.txt", "token\r\n\r\n" + "\r\n".join(tokens) + "\r\n")
    sim.write("seed.txt", "".join(f'SET "login:token:{token}" {10 + n}\n'
                                  for n, token in enumerate(tokens)))
    shop("[request]", '[request]\ntokens = "my tokens.txt"')
    shop('\npath = "/', '\npath = "/{user}/')  # so that the nodes' logs have them, URL-encoded
    assert "HTTP 401" in sim("service shop.toml", code=3).stdout
    shop("[state]", '[state]\nseed-redis = "redis-cli -p {redis_port} < seed.txt"')
    done = sim("service shop.toml -v --out kept", env={"MISTAKE": "bare-del"}, code=1)
    assert "login:token:<token>" in done.stderr
    kept = b"".join(path.read_bytes() for path in sim.folder.glob("kept/*"))
    assert b"s3cret" not in kept + (done.stdout + done.stderr).encode()
    assert not (sim.folder / "hacked").exists()
    assert "only 3 tokens" in sim("service shop.toml --users 4", code=2).stderr


@pytest.mark.parametrize("old, new, code, cause", [
    ("/usr/bin/python3 shop.py", "echo no licence; exit 7", 4, "no licence"),
    ('"/usr/bin/python3 shop.py"', '"sleep 600"\nstart-timeout = "200ms"', 4, "did not start"),
    ("sh reset.sh", "sh missing.sh", 4, "missing.sh"),
    ("from orders", "from nowhere", 4, "no such table"),
    ("id, user_id from orders", "id from orders", 2, "line 1 is not"),
    ("select stock", "select stock + 1", 2, "prints 101"),
    ('"/success"', '"/ok"', 2, '"/ok" matches no'),
    ('"/data"', '"/id"', 2, '"/id" matches no'),
    ('"/data"', '"data"', 2, "JSON pointer"),
    ('"POST"', '"PUT"', 3, "HTTP 501"),
    ('"{user}"', '"1"', 2, "{user}"),
    ("lock-keys", "lock_keys", 2, "shop.toml:4: lock_keys: unknown key"),
    ('path = "/', 'path = "@elsewhere/', 2, "must start with /"),
])
def test_a_broken_set_up_is_never_clean(sim, shop, old, new, code, cause):
    shop(old, new)
    done = sim("service shop.toml --users 3", code=code)
    assert cause in done.stdout + done.stderr


@pytest.mark.parametrize("fault", ["failover", "pause@next-id"])
def test_faults_that_need_the_inside_of_a_process_are_refused(sim, shop, fault):
    assert "--fault" in sim(f"service shop.toml --fault {fault}", code=2).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_what_a_service_has_started_ends_with_us(sim, shop, ending):
    shop('"/usr/bin/python3 shop.py"', '"sleep 600 & touch up{node}; /usr/bin/python3 shop.py"')
    with sim.start("service shop.toml --users 100000") as run:
        assert wait_until(lambda: len(list(sim.folder.glob("up*"))) == 2)
        run.send_signal(ending)
        run.communicate()
    assert wait_until(lambda: not sim.leftovers())
