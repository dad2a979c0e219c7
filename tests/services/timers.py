"""Forms of market.py beside which a timer does something that is no part of any order."""

import os
import threading
import time
from contextlib import closing, suppress

import psycopg
import pymysql
import redis

from market import Database, Refusal, cache, check_then_insert, lock_that_refuses, serve

FORM = os.environ["FORM"]


def bare_del(db, user):
    if not cache.set(f"lock:{user}", 1, nx=True, ex=30):
        raise Refusal
    try:
        check_then_insert(db, user)
    finally:
        cache.delete(f"lock:{user}")


def take_own_lock(db):
    if cache.set("lock:cleanup", 1, nx=True, ex=30):
        cache.delete("lock:cleanup")


def read_orders(db):
    db.run("SELECT id FROM orders WHERE status = 'paid'").fetchall()


def beat(db):
    cache.set(f"worker:{os.getpid()}", "alive", ex=5)


def counts_in_redis(db, user):
    if cache.decr("stock") < 0:
        cache.incr("stock")
        raise Refusal
    lock_that_refuses(db, user)


def mend_stock(db):
    """It gives a unit back once that has been missing for two seconds."""
    for _ in range(40):
        if int(cache.get("stock") or 0) >= db.one("SELECT stock FROM product"):
            return
        time.sleep(0.05)
    cache.incr("stock")


def tick(job):
    while True:
        with suppress(redis.RedisError, psycopg.Error, pymysql.Error), closing(Database()) as db:
            while True:
                time.sleep(0.05)
                job(db)


form, job = {"locking_job": (bare_del, take_own_lock),
             "heartbeat": (lock_that_refuses, beat),
             "mender": (counts_in_redis, mend_stock),
             "sweeper": (lock_that_refuses, read_orders)}[FORM]
threading.Thread(target=tick, args=[job], daemon=True).start()
serve({FORM: form})
