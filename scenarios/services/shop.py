"""A small flash-sale service, to try `seckill-sim service` on.

It is right as it stands. MISTAKE in the environment switches on one classic mistake.
"""

import json
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis
from redis.exceptions import LockError

MISTAKES = ("", "local-lock", "bare-del", "get-then-del", "wrong-owner", "stock-first")
MISTAKE = os.environ.get("MISTAKE", "")
LEASE_S = float(os.environ.get("LEASE_S", "10"))

cache = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
local_locks: dict[int, threading.Lock] = {}


class Refusal(Exception):
    """Why a buyer gets no order."""


@contextmanager
def buyers_lock(user: int) -> Iterator[None]:
    if MISTAKE == "local-lock":  # Each process has its own.
        with local_locks.setdefault(user, threading.Lock()):
            yield
        return
    key, owner = f"lock:order:{user}", uuid.uuid4().hex
    lock = cache.lock(key, timeout=LEASE_S)
    if not lock.acquire(blocking=False, token=owner):
        raise Refusal("one order per buyer")
    try:
        yield
    finally:
        if MISTAKE == "bare-del":
            cache.delete(key)
        elif MISTAKE == "get-then-del":
            if cache.get(key) == owner:
                cache.delete(key)
        elif MISTAKE == "wrong-owner":
            if cache.get(key) == str(threading.get_ident()):
                cache.delete(key)
        else:
            with suppress(LockError):  # The lease has ended, and the key is not ours to remove.
                lock.release()


def take_stock(db: sqlite3.Connection) -> None:
    if db.execute("UPDATE voucher SET stock = stock - 1 WHERE stock > 0").rowcount == 0:
        raise Refusal("sold out")


def place_order(db: sqlite3.Connection, user: int) -> int:
    if db.execute("SELECT stock FROM voucher").fetchall()[0][0] < 1:
        raise Refusal("sold out")
    if MISTAKE == "stock-first":
        with db:
            take_stock(db)
    with buyers_lock(user):
        if db.execute("SELECT 1 FROM orders WHERE user_id = ?", (user,)).fetchall():
            raise Refusal("one order per buyer")
        order_id: int = (int(time.time()) - 1640995200) << 32 | cache.incr("icr:order")
        with db:
            if MISTAKE != "stock-first":
                take_stock(db)
            db.execute("INSERT INTO orders VALUES (?, ?)", (order_id, user))
        return order_id


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        token = self.headers.get("authorization", "")
        user = token if token.isdigit() else cache.get(f"login:token:{token}")
        if not user:
            self.send_error(401)
            return
        reply: dict[str, object]
        try:
            with closing(sqlite3.connect("shop.db", timeout=10)) as db:
                db.execute("PRAGMA synchronous = OFF")
                reply = {"success": True, "data": place_order(db, int(user))}
        except (Refusal, sqlite3.IntegrityError) as refusal:
            reply = {"success": False, "errorMsg": str(refusal)}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if MISTAKE not in MISTAKES:
        raise SystemExit(f"MISTAKE must be one of: {', '.join(MISTAKES[1:])}")
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
