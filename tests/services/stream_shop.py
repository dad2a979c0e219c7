"""The SQLite example with a stream consumer, which is stuck for good once its unlock has thrown."""

import os
import sqlite3
import threading
import time
from contextlib import closing, suppress

import redis

import shop
from shop import cache


def accept(db, user):
    if not cache.sadd("buyers", user):
        raise shop.Refusal("one order per buyer")
    cache.xadd("jobs", {"user": user})


def write(user):
    with cache.lock(f"lock:order:{user}", timeout=30), closing(sqlite3.connect("shop.db")) as db:
        with db:
            shop.take_stock(db)
            db.execute("INSERT INTO orders VALUES (?, ?)", (user, user))
        cache.delete(f"cart:{user}")


def consume():
    start = ">"
    while True:
        try:
            answer = cache.xreadgroup("g", os.environ["PORT"], {"jobs": start}, 1, 1000)
            for entry, fields in answer[0][1] if answer else []:
                write(int(fields["user"]))
                cache.xack("jobs", "g", entry)
            start = ">"
        except (redis.RedisError, sqlite3.Error):
            start = "0"
            time.sleep(0.02)


with suppress(redis.ResponseError):
    cache.xgroup_create("jobs", "g", mkstream=True)
threading.Thread(target=consume, daemon=True).start()
shop.place_order = accept
shop.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), shop.Shop).serve_forever()
