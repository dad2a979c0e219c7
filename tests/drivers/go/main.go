// Takes orders through pgx or go-sql-driver/mysql, as DRIVER says.
// FORM is check_then_insert, its repair for_update, or go_redis_lease.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"math/rand"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
)

var driver = os.Getenv("DRIVER")

// marked numbers a statement's question marks, if the driver wants that.
func marked(statement string) string {
	for n := 1; driver == "pgx" && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", fmt.Sprint("$", n), 1)
	}
	return statement
}

func buy(db *sql.DB, user int) (bool, error) {
	tx, err := db.Begin()
	if err != nil {
		return false, err
	}
	defer tx.Rollback()
	var stock, orders int
	if os.Getenv("FORM") == "for_update" {
		lock := marked("SELECT stock FROM product WHERE id = ? FOR UPDATE")
		if err := tx.QueryRow(lock, 1).Scan(&stock); err != nil {
			return false, err
		}
	}
	count := marked("SELECT count(*) FROM orders WHERE user_id = ?")
	if err := tx.QueryRow(count, user).Scan(&orders); err != nil || orders > 0 {
		return false, err
	}
	take := marked("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock > 0")
	taken, err := tx.Exec(take, 1)
	if err != nil {
		return false, err
	}
	if rows, err := taken.RowsAffected(); err != nil || rows == 0 {
		return false, err
	}
	id := fmt.Sprintf("order-%x", rand.Uint64())
	placed := time.Date(2024, 11, 11, 8, 30, 0, 0, time.UTC)
	insert := marked("INSERT INTO orders VALUES (?, ?, ?, ?)")
	if _, err := tx.Exec(insert, id, user, 9.5, placed); err != nil {
		return false, err
	}
	return true, tx.Commit()
}

func main() {
	db, err := sql.Open(driver, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	place := buy
	if os.Getenv("FORM") == "go_redis_lease" {
		place = buyUnderLease
	}
	http.HandleFunc("/orders", func(reply http.ResponseWriter, request *http.Request) {
		user, err := strconv.Atoi(request.Header.Get("X-User-Id"))
		if err != nil {
			reply.WriteHeader(http.StatusBadRequest)
		} else if bought, err := place(db, user); err != nil {
			http.Error(reply, err.Error(), http.StatusInternalServerError)
		} else if bought {
			reply.WriteHeader(http.StatusCreated)
		} else {
			reply.WriteHeader(http.StatusConflict)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
