-- Reserves one unit of the stock KEYS[1] for the buyer ARGV[1], who joins the set KEYS[2].
-- If there is a stream KEYS[3], the order ARGV[2] is appended to it in the same stroke.
-- Returns 0 for accepted, 1 for sold out, 2 for a repeat.
local stock, buyers, stream = KEYS[1], KEYS[2], KEYS[3]
if (tonumber(redis.call('GET', stock)) or 0) < 1 then
  return 1
end
if redis.call('SADD', buyers, ARGV[1]) == 0 then
  return 2
end
redis.call('DECR', stock)
if stream then
  redis.call('XADD', stream, '*', 'userId', ARGV[1], 'voucherId', 1, 'id', ARGV[2])
end
return 0
