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


def tick(job):
    while True:
        with suppress(redis.RedisError, psycopg.Error, pymysql.Error), closing(Database()) as db:
            while True:
                time.sleep(0.05)
                job(db)


form, job = {"locking_job": (bare_del, take_own_lock),
             "sweeper": (lock_that_refuses, read_orders)}[FORM]
threading.Thread(target=tick, args=[job], daemon=True).start()
serve({FORM: form})
