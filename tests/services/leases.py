"""Forms of market.py whose locks differ in what a fault does to them."""

import os
import threading
import time
import uuid
from contextlib import closing, contextmanager, suppress

import redis

from market import Database, Refusal, buy, check_then_insert, serve, stock_left

LEASE_MS = int(os.environ.get("LEASE_MS", 1500))
DROP = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0"
KEEP = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2])"
# It gives up on a command long before a lease ends.
cache = redis.Redis.from_url(os.environ["REDIS_URL"], socket_timeout=2)


def acquire(user):
    key, owner = f"lock:{user}", uuid.uuid4().hex
    if not cache.set(key, owner, nx=True, px=LEASE_MS):
        raise Refusal
    return key, owner


def start_watchdog(key, owner, survives_errors=True, times=10**9):
    def renew():
        for _ in range(times):
            with suppress(redis.RedisError if survives_errors else ()):
                if stop.wait(LEASE_MS / 3000) or not cache.eval(KEEP, 1, key, owner, LEASE_MS):
                    return
    stop = threading.Event()
    threading.Thread(target=renew, daemon=True).start()
    return stop


@contextmanager
def held(user, **watchdog):
    key, owner = acquire(user)
    stop = start_watchdog(key, owner, **watchdog)
    try:
        yield
    finally:
        stop.set()
        cache.eval(DROP, 1, key, owner)


def buying_under(**watchdog):
    def form(db, user):
        with held(user, **watchdog):
            check_then_insert(db, user)
    return form


fixed_lease = buying_under(times=0)
watchdog = buying_under()
renews_once = buying_under(times=1)
fragile_watchdog = buying_under(survives_errors=False)


def immortal_watchdog(db, user):
    key, owner = acquire(user)
    stop = start_watchdog(key, owner)
    refusal = None
    try:
        check_then_insert(db, user)
    except Refusal as refused:
        refusal = refused
    stop.set()
    cache.eval(DROP, 1, key, owner)
    if refusal:
        raise refusal


def two_step(db, user):
    key, owner = f"lock:{user}", uuid.uuid4().hex
    if not cache.setnx(key, owner):
        raise Refusal
    try:
        cache.pexpire(key, LEASE_MS)
        check_then_insert(db, user)
    finally:
        cache.eval(DROP, 1, key, owner)


def two_locks(db, user):
    """Only the lock that no rival wants is renewed."""
    with held(f"of:{uuid.uuid4().hex}"):
        fixed_lease(db, user)


def only_redis_under_lock(db, user):
    with held(user, times=0):
        if not cache.sadd("buyers", user):
            raise Refusal
    check_then_insert(db, user)


def polling_lock(db, user):
    """Correct. Like many clients, it sends a command again when its connection has closed."""
    key, owner, deadline = f"lock:{user}", uuid.uuid4().hex, time.monotonic() + 2
    while True:
        with suppress(redis.ConnectionError):
            if cache.set(key, owner, nx=True, px=LEASE_MS):
                break
        if time.monotonic() > deadline:
            raise Refusal
        time.sleep(0.005)
    try:
        check_then_insert(db, user)
    finally:
        cache.eval(DROP, 1, key, owner)


def hasty_unlock(db, user):
    """It unlocks before its COMMIT, and between the two sends a command that it does not await."""
    link = cache.connection_pool.get_connection("INCR")
    try:
        with db.transaction():
            with held(user, times=0):
                buy(db, user)
            link.send_command("INCR", "unlocks")
        link.read_response()
    finally:
        cache.connection_pool.release(link)


def sends_both_writes(db, user):
    """For PostgreSQL. Its INSERT is slow, so that its UPDATE is always sent beside it."""
    with closing(Database()) as other:
        stock_left(db)
        links = db.link.pgconn, other.link.pgconn
        links[0].send_query(f"INSERT INTO orders SELECT '{uuid.uuid4().hex}', {user}, 'paid' "
                            "FROM pg_sleep(0.05)".encode())
        links[1].send_query(b"UPDATE product SET stock = stock - 1")
        for link in links:
            while link.get_result():
                pass


def cached_stock(db, user):
    """An error in the database keeps the unit that was taken from Redis."""
    if cache.decr("stock") < 0:
        cache.incr("stock")
        raise Refusal
    try:
        fixed_lease(db, user)
    except Refusal:
        cache.incr("stock")
        raise


def counted_sales(db, user):
    """It has no stock in Redis until the first request counts itself as a sale."""
    if cache.incr("sold") > db.one("SELECT stock + (SELECT count(*) FROM orders) FROM product"):
        cache.decr("sold")
        raise Refusal
    try:
        fixed_lease(db, user)
    except Refusal:
        cache.decr("sold")
        raise


serve(globals())
