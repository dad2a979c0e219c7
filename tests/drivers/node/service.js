// Takes orders through node-postgres or mysql2, as DATABASE_URL says.
// FORM is check_then_insert, its repair for_update, or stale_snapshot.
"use strict";

const crypto = require("crypto");
const http = require("http");
const mysql = require("mysql2/promise");
const pg = require("pg");

const { DATABASE_URL, FORM, PORT } = process.env;

// Each gives a connection, and a function that returns the first row that a statement reads, or
// the number of rows that it changes.
function postgresPool() {
  const pool = new pg.Pool({ connectionString: DATABASE_URL });
  return async () => {
    const db = await pool.connect();
    const run = async (sql, ...values) => {
      let place = 0;
      const result = await db.query(sql.replace(/\?/g, () => `$${++place}`), values);
      return result.rows[0] || result.rowCount;
    };
    return { db, run };
  };
}

function mysqlPool() {
  const pool = mysql.createPool(DATABASE_URL);
  return async () => {
    const db = await pool.getConnection();
    const run = async (sql, ...values) => {
      const [result] = await db.execute(sql, values);
      return result[0] || result.affectedRows;
    };
    return { db, run };
  };
}

async function buy(run, user) {
  if (FORM === "stale_snapshot") await run("SELECT stock FROM product WHERE id = ?", 1);
  if (FORM !== "check_then_insert") {
    await run("SELECT stock FROM product WHERE id = ? FOR UPDATE", 1);
  }
  const { orders } = await run("SELECT count(*) AS orders FROM orders WHERE user_id = ?", user);
  if (Number(orders) > 0) return 409;
  if (!await run("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock > 0", 1)) return 409;
  const placed = new Date(2024, 10, 11, 8, 30);
  await run("INSERT INTO orders VALUES (?, ?, ?, ?)", crypto.randomUUID(), user, 9.5, placed);
  return 201;
}

const connect = DATABASE_URL.startsWith("postgres") ? postgresPool() : mysqlPool();

// An error ends the process, which fails the run and leaves the reason in the node's log.
http.createServer(async (request, reply) => {
  const { db, run } = await connect();
  await db.query("BEGIN");
  const status = await buy(run, Number(request.headers["x-user-id"]));
  await db.query("COMMIT");
  db.release();
  reply.writeHead(status).end();
}).listen(Number(PORT), "127.0.0.1");
