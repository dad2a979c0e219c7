-- Takes the lock KEYS[1] for the owner ARGV[1], with a lease of ARGV[2] ms.
-- Returns the next number of the counter KEYS[2], or 0 if the lock is held.
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then
  return 0
end
return redis.call('INCR', KEYS[2])
