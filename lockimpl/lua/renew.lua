-- Starts the lease of KEYS[1] again, at ARGV[2] ms, if the owner ARGV[1] still holds it.
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then
  return 0
end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
