-- Reserves one unit. Returns 0 for accepted, 1 for sold out and 2 for a repeated order.
local stock, buyers = KEYS[1], KEYS[2]
local buyer = ARGV[1]

if tonumber(redis.call('GET', stock)) <= 0 then return 1 end
if redis.call('SISMEMBER', buyers, buyer) == 1 then return 2 end
redis.call('DECR', stock)
redis.call('SADD', buyers, buyer)
return 0
