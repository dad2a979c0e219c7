"""Forms of market.py that answer first, and leave the row to a consumer."""

import os
import queue
import threading
import time
from contextlib import closing, suppress

import psycopg
import pymysql
import redis

from market import Database, Refusal, cache, serve, take

FORM, NODE = os.environ["FORM"], os.environ["NODE"]
RESERVE = """
if tonumber(redis.call('GET', 'stock')) < 1 then return 0 end
if redis.call('SADD', 'buyers', ARGV[1]) == 0 then return 0 end
redis.call('DECR', 'stock')
if ARGV[2] == 'stream' then redis.call('XADD', 'jobs', '*', 'user', ARGV[1]) end
if ARGV[2] == 'list' then redis.call('LPUSH', 'list', ARGV[1]) end
return 1"""
in_memory = queue.Queue()


def accepting_into(kind):
    def form(db, user):
        if not cache.eval(RESERVE, 0, user, kind):
            raise Refusal
        if kind == "memory":
            in_memory.put(user)
    return form


def write(user):
    with closing(Database()) as db, db.transaction():
        if not db.one("SELECT count(*) FROM orders WHERE id = %s", f"of {user}"):
            take(db)
            db.run("INSERT INTO orders VALUES (%s, %s, 'paid')", f"of {user}", user)


def write_under_bare_del(user):
    if cache.set(f"lock:{user}", 1, nx=True, ex=30):
        try:
            write(user)
        finally:
            cache.delete(f"lock:{user}")


def consume_stream(start, save=write):
    while True:
        try:
            answer = cache.xreadgroup("g", NODE, {"jobs": start}, 1, 1000)
            entries = answer[0][1] if answer else []
            for entry, fields in entries:
                save(int(fields[b"user"]))
                cache.xack("jobs", "g", entry)
            start = start if entries else ">"
        except (redis.RedisError, psycopg.Error, pymysql.Error):
            start = "0"


def consume(fetch):
    while True:
        with suppress(redis.RedisError, psycopg.Error, pymysql.Error):
            if user := fetch():
                write(int(user))


def poll():
    time.sleep(0.02)
    return cache.rpop("list")


KINDS = {
    "memory": ("memory", lambda: consume(in_memory.get)),
    "blocking_list": ("list", lambda: consume(lambda: cache.brpop("list")[1])),
    "polled_list": ("list", lambda: consume(poll)),
    "stream": ("stream", lambda: consume_stream("0")),
    "stream_no_recovery": ("stream", lambda: consume_stream(">")),
    "stream_bare_del": ("stream", lambda: consume_stream("0", write_under_bare_del)),
}
threading.Thread(target=KINDS[FORM][1], daemon=True).start()
serve({FORM: accepting_into(KINDS[FORM][0])})
