#!/bin/sh
# Makes a new shop.db with a stock of $1. With UNIQUE_INDEX=1, a buyer can have only one row.
set -eu
rm -f shop.db shop.db-shm shop.db-wal
sqlite3 shop.db "
  PRAGMA journal_mode = WAL;
  CREATE TABLE voucher (stock INTEGER);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER);
  CREATE ${UNIQUE_INDEX:+UNIQUE} INDEX by_buyer ON orders (user_id);
  INSERT INTO voucher VALUES ($1);"
