-- Decide in one step whether a buyer gets an order. Answer 0 for yes, 1 if the stock has run out,
-- and 2 if the buyer already has one.
-- 一步判断用户能否下单。可以返回 0，库存不足返回 1，重复下单返回 2。
--
-- seckill:stock:<voucher>  the stock                           | 库存
-- seckill:order:<voucher>  the set of buyers who have an order | 已下单用户的集合
-- stream.orders            the queue of accepted orders        | 已受理订单的消息队列
--
-- seckill-sim grade seckill seckill.lua
local voucherId, userId, orderId = ARGV[1], ARGV[2], ARGV[3]

-- This accepts everybody. Check the stock and the buyer first, and remember the buyer.
-- 这样写，谁来都会受理。请先检查库存和用户，并记下这个用户。
redis.call('DECR', 'seckill:stock:' .. voucherId)
redis.call('XADD', 'stream.orders', '*', 'userId', userId, 'voucherId', voucherId, 'id', orderId)
return 0
