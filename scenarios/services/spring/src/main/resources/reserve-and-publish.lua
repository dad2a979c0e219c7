-- Does what reserve.lua does, and adds the order to a stream in the same atomic step.
local stock, buyers, stream = KEYS[1], KEYS[2], KEYS[3]
local buyer, id = ARGV[1], ARGV[2]

if tonumber(redis.call('GET', stock)) <= 0 then return 1 end
if redis.call('SISMEMBER', buyers, buyer) == 1 then return 2 end
redis.call('DECR', stock)
redis.call('SADD', buyers, buyer)
redis.call('XADD', stream, '*', 'userId', buyer, 'id', id)
return 0
