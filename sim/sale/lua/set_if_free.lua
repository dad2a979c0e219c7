-- What `--lock script` does to acquire when it is given no script for that.
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
