-- Shortens the expiry of KEYS[2] and of each later key to ARGV[1] ms, where it is longer.
-- Returns the next number of the sequence KEYS[1], and the expiry that KEYS[2] had.
local before = redis.call('PTTL', KEYS[2])
for i = 2, #KEYS do
  if redis.call('PTTL', KEYS[i]) > tonumber(ARGV[1]) then
    redis.call('PEXPIRE', KEYS[i], ARGV[1])
  end
end
return {redis.call('INCR', KEYS[1]), before}
