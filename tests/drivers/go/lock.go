package main

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

var cache = redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDRESS")})

var drop = redis.NewScript(
	"return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0")

// buyUnderLease holds a lock whose lease is longer than go-redis waits for a reply.
func buyUnderLease(db *sql.DB, user int) (bool, error) {
	key, owner := fmt.Sprint("lock:", user), fmt.Sprint(os.Getpid(), "-", rand.Uint64())
	taken, err := cache.SetNX(context.Background(), key, owner, 6*time.Second).Result()
	if !taken {
		return false, err
	}
	defer drop.Run(context.Background(), cache, []string{key}, owner)
	return buy(db, user)
}
