"""A small flash-sale service on PostgreSQL or MySQL, to try `seckill-sim service` on.

It is right as it stands. With MISTAKE=early-unlock it takes its lock inside its transaction, as a
Spring service does whose locking method is also @Transactional.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.exceptions import LockError

MISTAKE = os.environ.get("MISTAKE", "")
DATABASE = urlsplit(os.environ["DATABASE_URL"])
cache = redis.Redis.from_url(os.environ["REDIS_URL"])
idle_connections: list[Any] = []


class Refusal(Exception):
    """Why a buyer gets no order."""


def connect() -> Any:
    if DATABASE.scheme == "postgresql":
        import psycopg  # Only the driver in use needs to be installed.
        return psycopg.connect(DATABASE.geturl())
    import pymysql
    return pymysql.connect(host=DATABASE.hostname, port=DATABASE.port or 3306,
                           user=DATABASE.username, database=DATABASE.path[1:])


@contextmanager
def transaction() -> Iterator[Any]:
    """Gives a cursor. After an error the connection is closed, which also rolls back."""
    try:
        db = idle_connections.pop()
    except IndexError:
        db = connect()
    try:
        yield db.cursor()
        db.commit()
    except Exception:
        db.close()
        raise
    idle_connections.append(db)


@contextmanager
def buyers_lock(user: int) -> Iterator[None]:
    lock = cache.lock(f"lock:order:{user}", timeout=10)
    if not lock.acquire(blocking=False):
        raise Refusal("one order per buyer")
    try:
        yield
    finally:
        with suppress(LockError):  # The lease has ended, and the key is not ours to remove.
            lock.release()


def place_order(sql: Any, user: int) -> None:
    sql.execute("SELECT count(*) FROM orders WHERE user_id = %s", [user])
    if sql.fetchone()[0] > 0:
        raise Refusal("one order per buyer")
    sql.execute("UPDATE product SET stock = stock - 1 WHERE stock > 0")
    if sql.rowcount == 0:
        raise Refusal("sold out")
    sql.execute("INSERT INTO orders VALUES (%s, %s)", [uuid.uuid4().hex, user])


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        user = int(self.headers["X-User-Id"])
        status, text = 201, "ordered"
        try:
            if MISTAKE == "early-unlock":
                with transaction() as sql, buyers_lock(user):
                    place_order(sql, user)
            else:
                with buyers_lock(user), transaction() as sql:
                    place_order(sql, user)
        except Refusal as refusal:
            status, text = 409, str(refusal)
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    if MISTAKE not in ("", "early-unlock"):
        raise SystemExit("MISTAKE must be early-unlock, or empty")
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
