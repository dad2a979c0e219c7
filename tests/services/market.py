"""A service on PostgreSQL or MySQL that takes an order in one of many ways, chosen by FORM."""

import json
import os
import queue
import sys
import threading
import traceback
import uuid
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import psycopg
import pymysql
import redis

URL = urlsplit(os.environ["DATABASE_URL"])
POSTGRES = URL.scheme == "postgresql"
cache = redis.Redis.from_url(os.environ["REDIS_URL"])
if "ONE_LINK" in os.environ:  # All requests share a connection, as with Lettuce or ioredis.
    cache = redis.Redis(connection_pool=redis.BlockingConnectionPool.from_url(
        os.environ["REDIS_URL"], max_connections=1))


class Refusal(Exception):
    pass


class Database:
    def __init__(self):
        if POSTGRES:
            self.link = psycopg.connect(URL.geturl(), autocommit=True)
        else:
            self.link = pymysql.connect(host=URL.hostname, port=URL.port, user=URL.username,
                                        database=URL.path[1:], autocommit=True)
        self.close = self.link.close

    def run(self, sql, *values):
        cursor = self.link.cursor()
        cursor.execute(sql, values or None)
        return cursor

    def one(self, sql, *values):
        return self.run(sql, *values).fetchone()[0]

    @contextmanager
    def transaction(self):
        self.run("BEGIN")
        try:
            yield
        except Exception:
            self.run("ROLLBACK")
            raise
        self.run("COMMIT")


@contextmanager
def locked(user, wait=False):
    lock = cache.lock(f"lock:{user}", timeout=30, sleep=0.01)
    if not lock.acquire(blocking=wait):
        raise Refusal
    try:
        yield
    finally:
        if lock.owned():
            lock.release()


def check(db, user):
    if db.one("SELECT count(*) FROM orders WHERE user_id = %s", user):
        raise Refusal


def take(db):
    if not db.run("UPDATE product SET stock = stock - 1 WHERE stock > 0").rowcount:
        raise Refusal


def insert(db, user):
    db.run("INSERT INTO orders VALUES (%s, %s, 'paid')", uuid.uuid4().hex, user)


def buy(db, user):
    check(db, user)
    take(db)
    insert(db, user)


def stock_left(db, suffix=""):
    stock = db.one("SELECT stock FROM product" + suffix)
    if stock < 1:
        raise Refusal
    return stock


def retried(attempt):
    while True:
        try:
            return attempt()
        except (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected):
            continue
        except pymysql.OperationalError as error:
            if error.args[0] != 1213:
                raise


def check_then_insert(db, user):
    with db.transaction():
        buy(db, user)


def check_before_lock(db, user):
    check(db, user)
    with locked(user), db.transaction():
        take(db)
        insert(db, user)


def unlock_before_commit(db, user):
    with db.transaction(), locked(user):
        buy(db, user)


def stale_snapshot(db, user):
    db.run("BEGIN")
    stock_left(db)
    with locked(user):
        buy(db, user)
        db.run("COMMIT")


def snapshot_before_update(db, user):
    """The UPDATE locks the product's row until the commit."""
    with db.transaction():
        stock_left(db)
        take(db)
        check(db, user)
        insert(db, user)


def keeps_first_answer(db, user):
    """An ORM does this when it has already loaded the object."""
    with db.transaction():
        stock = stock_left(db)
        db.one("SELECT stock FROM product FOR UPDATE")
        check(db, user)
        db.run("UPDATE product SET stock = %s", stock - 1)
        insert(db, user)


def checks_another_row_again(db, user):
    with db.transaction():
        check(db, user)
    with locked(user), db.transaction():
        db.one("SELECT count(*) FROM orders WHERE status = 'paid'")
        take(db)
        insert(db, user)


def no_lock_at_all(db, user):
    with db.transaction():
        stock = stock_left(db)
        check(db, user)
        db.run("UPDATE product SET stock = %s", stock - 1)
        insert(db, user)


def lost_update(db, user):
    with locked(user), db.transaction():
        check(db, user)
        db.run("UPDATE product SET stock = %s", stock_left(db) - 1)
        insert(db, user)


def unguarded_last_unit(db, user):
    with locked(user), db.transaction():
        check(db, user)
        stock_left(db)
        db.run("UPDATE product SET stock = stock - 1")
        insert(db, user)


def refusal_ignored(db, user):
    with locked(user), db.transaction():
        check(db, user)
        stock_left(db)
        db.run("UPDATE product SET stock = stock - 1 WHERE stock > 0")
        insert(db, user)


def decrement_not_undone(db, user):
    check(db, user)
    take(db)
    with locked(user):
        check(db, user)
        insert(db, user)


def inserts_where_not_exists(db, user):
    if not db.run("INSERT INTO orders SELECT %s, %s, 'paid' WHERE NOT EXISTS "
                  "(SELECT 1 FROM orders WHERE user_id = %s)", uuid.uuid4().hex, user,
                  user).rowcount:
        raise Refusal
    db.run("UPDATE product SET stock = stock - 1")


def gives_up_on_conflict(db, user):
    check(db, user)
    stock = stock_left(db)
    with db.transaction():
        if not db.run("UPDATE product SET stock = %s WHERE stock = %s", stock - 1, stock).rowcount:
            raise Refusal("sold out")
        insert(db, user)


def lock_that_refuses(db, user):
    with locked(user), db.transaction():
        buy(db, user)


def lock_that_waits(db, user):
    with locked(user, wait=True), db.transaction():
        buy(db, user)


def for_update(db, user):
    with db.transaction():
        stock_left(db, " FOR UPDATE")
        buy(db, user)


def advisory_lock(db, user):
    name = user if POSTGRES else f"buyer {user}"
    db.run("SELECT pg_advisory_lock(%s)" if POSTGRES else "SELECT GET_LOCK(%s, 20)", name)
    try:
        check_then_insert(db, user)
    finally:
        db.run("SELECT pg_advisory_unlock(%s)" if POSTGRES else "SELECT RELEASE_LOCK(%s)", name)


def serializable(db, user):
    session = "SESSION CHARACTERISTICS AS" if POSTGRES else "SESSION"
    db.run(f"SET {session} TRANSACTION ISOLATION LEVEL SERIALIZABLE")
    retried(lambda: check_then_insert(db, user))


def unique_index(db, user):
    try:
        with db.transaction():
            take(db)
            db.run("INSERT INTO buyers VALUES (%s)", user)
            insert(db, user)
    except (psycopg.IntegrityError, pymysql.IntegrityError):
        raise Refusal


def version_column(db, user):
    while True:
        stock, version = db.run("SELECT stock, version FROM product").fetchone()
        check(db, user)
        if stock < 1:
            raise Refusal
        with db.transaction():
            if db.run("UPDATE product SET stock = %s, version = %s WHERE version = %s",
                      stock - 1, version + 1, version).rowcount:
                return insert(db, user)


def deadlock_and_retry(db, user):
    def attempt():
        with db.transaction():
            for owner in (1, 2) if user % 2 else (2, 1):
                db.run("SELECT balance FROM wallet WHERE user_id = %s FOR UPDATE", owner)
            buy(db, user)
    retried(attempt)


def cancel(db, user):
    with db.transaction():
        if db.one("SELECT status FROM orders WHERE user_id = %s" + GUARD, user) != "paid":
            raise Refusal
        db.run("UPDATE orders SET status = 'cancelled' WHERE user_id = %s", user)
        db.run("UPDATE product SET stock = stock + 1")


def spend(db, user):
    with db.transaction():
        if db.one("SELECT balance FROM wallet WHERE user_id = %s" + GUARD, user) < 80:
            raise Refusal
        db.run("UPDATE wallet SET balance = balance - 80 WHERE user_id = %s", user)


def redeem(db, user):
    if not (cache.getdel if GUARD else cache.get)("coupon"):
        raise Refusal
    cache.delete("coupon")
    db.run("UPDATE wallet SET balance = balance + 5 WHERE user_id = %s", user)


def append(db, user):
    words = db.one("SELECT words FROM diary")
    db.run("UPDATE diary SET words = %s", f"{words} {uuid.uuid4()}")


def refund_later(db, user):
    def give_back():
        with closing(Database()) as own:
            own.run("UPDATE wallet SET balance = balance + 7 WHERE user_id = 2")
    db.run("UPDATE wallet SET balance = balance - 7 WHERE user_id = 2")
    threading.Timer(0.05, give_back).start()


def spend_and_linger(db, user):
    """After its reply it closes a connection, and only that frees the row which it has locked."""
    spend(db, user)
    other = Database()
    other.run("BEGIN")
    other.run("SELECT balance FROM wallet WHERE user_id = %s FOR UPDATE", user)
    threading.Timer(0.3, other.close).start()


def remembers_and_deletes(db, user, buyers=set()):
    if user in buyers or not cache.set(f"lock:{user}", 1, nx=True, ex=30):
        raise Refusal
    try:
        check_then_insert(db, user)
        buyers.add(user)
    finally:
        cache.delete(f"lock:{user}")


GUARD = " FOR UPDATE" if os.environ.get("GUARDED") else ""
ROUTES = {"/cancel": cancel, "/spend": spend, "/redeem": redeem, "/refund": refund_later,
          "/append": append, "/linger": spend_and_linger, "/nothing": lambda db, user: None,
          "/coupon": lambda db, user: cache.set("coupon", 1)}


@contextmanager
def from_pool(idle=queue.SimpleQueue()):
    """A connection that has met an error, or is left in a transaction, is closed."""
    try:
        db = idle.get_nowait()
    except queue.Empty:
        db = Database()
    is_sound = False
    try:
        yield db
        is_sound = True
    except Refusal:
        is_sound = not isinstance(sys.exception().__context__, (psycopg.Error, pymysql.Error))
        raise
    finally:
        in_transaction = db.link.info.transaction_status if POSTGRES else db.link.server_status & 1
        idle.put(db) if is_sound and not in_transaction else db.close()


class Market(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path not in ROUTES:
            return self.send_error(404)
        try:
            with from_pool() as db:
                ROUTES[self.path](db, int(self.headers["X-User-Id"]))
            status = 201
        except Refusal as refusal:
            status = 410 if refusal.args else 409
        except (redis.RedisError, psycopg.Error, pymysql.Error):
            traceback.print_exc()
            status = 500
        body = json.dumps({"status": status}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(forms):
    ROUTES["/orders"] = forms[os.environ.get("FORM", "lock_that_refuses")]
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Market).serve_forever()


if __name__ == "__main__":
    serve(globals())
