package seckill.stages;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** Redisson's lock, around the transaction. */
@Service("redisson")
class RedissonStage implements Stage {
  private final Shop shop;
  private final RedissonClient redisson;

  RedissonStage(Shop shop, RedissonClient redisson) {
    this.shop = shop;
    this.redisson = redisson;
  }

  @Override
  public Reply order(long buyer) {
    RLock lock = redisson.getLock("lock:order:" + buyer);
    // With no lease given, Redisson's watchdog renews the lock until it is released.
    boolean locked = lock.tryLock();
    if (!locked) {
      return Reply.BUSY;
    }
    try {
      return shop.placeOrder(buyer);
    } finally {
      lock.unlock();
    }
  }
}
