"""Takes orders through asyncpg. FORM is check_then_insert, or its repair for_update."""

import asyncio
import os
import uuid
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import asyncpg


async def connect():
    return await asyncpg.create_pool(os.environ["DATABASE_URL"])


async def buy(user):
    async with pool.acquire() as db, db.transaction():
        if os.environ["FORM"] == "for_update":
            await db.fetchval("SELECT stock FROM product WHERE id = $1 FOR UPDATE", 1)
        if await db.fetchval("SELECT count(*) FROM orders WHERE user_id = $1", user):
            return 409
        take = "UPDATE product SET stock = stock - 1 WHERE id = $1 AND stock > 0"
        if await db.execute(take, 1) == "UPDATE 0":
            return 409
        await db.execute("INSERT INTO orders VALUES ($1, $2, $3, $4)",
                         str(uuid.uuid4()), user, 9.5, datetime(2024, 11, 11, 8, 30))
        return 201


class Orders(BaseHTTPRequestHandler):
    def do_POST(self):
        order = buy(int(self.headers["X-User-Id"]))
        self.send_response(asyncio.run_coroutine_threadsafe(order, loop).result())
        self.end_headers()


loop = asyncio.new_event_loop()
pool = loop.run_until_complete(connect())
Thread(target=loop.run_forever, daemon=True).start()
ThreadingHTTPServer.request_queue_size = 512
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Orders).serve_forever()
