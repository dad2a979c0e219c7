"""Forms of market.py with the habits of real applications: sleeps, timers, memory and scripts."""

import hashlib
import os
import threading
import time
import uuid
from contextlib import closing, suppress

from redis.exceptions import LockError

from market import (Database, Refusal, buy, cache, check, check_then_insert, for_update, insert,
                    lock_that_refuses, locked, serve, take)

FORM = os.environ["FORM"]
mutex = threading.Lock()
request = {}
spare_ids = []


def in_background(job, *values):
    def run():
        with closing(Database()) as db:
            job(db, *values)
    threading.Thread(target=run, daemon=True).start()


def every(seconds, job):
    def loop(db):
        while True:
            time.sleep(seconds)
            job(db)
    in_background(loop)


def reserve(db, user):
    take(db)
    if db.one("SELECT count(*) FROM buyers WHERE user_id = %s", user):
        raise Refusal
    db.run("INSERT INTO buyers VALUES (%s)", user)


def hashes_a_password(db, user):
    """It computes for so long that a heartbeat comes during almost every request."""
    check(db, user)
    end = time.monotonic() + 0.4
    while time.monotonic() < end:
        hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 10000)
    with db.transaction():
        take(db)
        insert(db, user)


def calls_another_service_first(db, user):
    time.sleep(1.2)
    check_then_insert(db, user)


def backs_off_after_reply(db, user):
    def write(own):
        while True:
            version = own.one("SELECT version FROM product")
            if own.run("UPDATE product SET version = version + 1 WHERE version = %s",
                       version).rowcount:
                return insert(own, user)
            time.sleep(1.5)
    with db.transaction():
        reserve(db, user)
    in_background(write)


def publishes_before_commit(db, user):
    with db.transaction():
        reserve(db, user)
        cache.lpush("list", user)


def publishes_after_commit(db, user):
    with db.transaction():
        reserve(db, user)
    cache.lpush("list", user)


def consume(db):
    """For PostgreSQL. It draws its ids in blocks, and drops a job that has no row."""
    while True:
        user = int(cache.brpop(["urgent", "list"])[1])
        if not spare_ids:
            first = db.one("SELECT nextval('ids')")
            spare_ids.extend(range(first, first + 50))
        if db.one("SELECT count(*) FROM buyers WHERE user_id = %s", user):
            db.run("INSERT INTO orders VALUES (%s, %s, 'paid')", str(spare_ids.pop()), user)


def caches_beside_its_lock(db, user):
    cache.set("app:page-1", "cached", nx=True, ex=60)
    if not cache.set(f"app:buyer-{user}", 1, nx=True, ex=30):
        raise Refusal
    try:
        for_update(db, user)
    finally:
        cache.delete(f"app:buyer-{user}")


def builds_its_key_in_lua(db, user):
    if not cache.eval("return redis.call('SET', 'lock:' .. ARGV[1], 1, 'NX', 'EX', 30)", 0, user):
        raise Refusal
    try:
        check_then_insert(db, user)
    finally:
        cache.eval("return redis.call('DEL', 'lock:' .. ARGV[1])", 0, user)


def shares_its_token(db, user, token=uuid.uuid4().hex):
    """Each process has one token, so only a request beside it can lose its lock."""
    lock = cache.lock(f"lock:{user}", timeout=30)
    if not lock.acquire(blocking=False, token=token):
        raise Refusal
    try:
        check_then_insert(db, user)
    finally:
        with suppress(LockError):
            lock.release()


def takes_a_mutex_first(db, user):
    with mutex:
        shares_its_token(db, user)


def invalidates_a_cache(db, user):
    """Correct. The key comes and goes as a lock does, and keeps nobody out."""
    cache.set(f"cart:{user}", "busy", ex=30)
    try:
        for_update(db, user)
    finally:
        cache.delete(f"cart:{user}")


def names_its_savepoints(db, user):
    with locked(user), db.transaction():
        name = f"sp_{uuid.uuid4().hex[:6]}"
        db.run(f"SAVEPOINT {name}")
        buy(db, user)
        db.run(f"RELEASE SAVEPOINT {name}")


def keeps_buyer_in_a_global(db, user):
    request["user"] = user
    with db.transaction():
        take(db)
        check(db, request["user"])
        insert(db, request["user"])


def locks_its_process(db, user):
    with mutex:
        check_then_insert(db, user)


def leaves_mutex_before_commit(db, user):
    with db.transaction(), mutex:
        buy(db, user)


def sells_in_a_function(db, user):
    if not db.one("SELECT * FROM sell(%s, %s)", uuid.uuid4().hex, user):
        raise Refusal


def goes_on_without_its_lock(db, user):
    lock = cache.lock(f"lock:{user}", timeout=30, sleep=0.02, blocking_timeout=0.5)
    has_it = lock.acquire()
    try:
        check_then_insert(db, user)
    finally:
        if has_it and lock.owned():
            lock.release()


def logs_after_reply(db, user):
    def log(own):
        time.sleep(0.2)
        own.run("INSERT INTO diary VALUES ('an attempt')")
    try:
        lock_that_refuses(db, user)
    finally:
        in_background(log)


def has_a_short_lease(db, user):
    """Correct, unless the lease ends while we wait for the rival's sleep."""
    time.sleep(0.5)
    lock = cache.lock(f"lock:{user}", timeout=0.4)
    if not lock.acquire(blocking=False):
        raise Refusal
    try:
        check_then_insert(db, user)
    finally:
        if lock.owned():
            lock.release()


def trusts_stock_in_redis(db, user):
    with locked(user), db.transaction():
        check(db, user)
        if int(cache.get("stock")) < 1:
            raise Refusal
        cache.decr("stock")
        db.run("UPDATE product SET stock = stock - 1")
        insert(db, user)


def loads_stock_once(db, user):
    """Correct. The node remembers that it has loaded the key."""
    with mutex:
        if not request:
            request["loaded"] = cache.set("left", db.one("SELECT stock FROM product"), nx=True)
    with locked(user), db.transaction():
        check(db, user)
        if cache.decr("left") < 0:
            raise Refusal
        db.run("UPDATE product SET stock = stock - 1")
        insert(db, user)


def spin():
    while True:
        sum(range(1000))


if FORM.startswith("publishes"):
    in_background(consume)
if FORM == "trusts_stock_in_redis":
    every(0.1, lambda db: cache.set("stock", db.one("SELECT stock FROM product")))
if seconds := float(os.environ.get("HEARTBEAT", 0)):
    every(seconds, lambda db: db.run("UPDATE wallet SET balance = %s WHERE user_id = 2",
                                     db.one("SELECT count(*) FROM orders WHERE user_id = 1")))
if os.environ.get("SPINS"):
    threading.Thread(target=spin, daemon=True).start()
serve(globals())
