package seckill.stages;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** Redisson's lock, inside the transaction. */
@Service("redisson-in-transaction")
class RedissonInTransactionStage implements Stage {
  private final Shop shop;
  private final RedissonClient redisson;

  RedissonInTransactionStage(Shop shop, RedissonClient redisson) {
    this.shop = shop;
    this.redisson = redisson;
  }

  @Override
  @Transactional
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
      // Broken on purpose: the commit comes after this method returns, so the next
      // holder can count no orders.
      lock.unlock();
    }
  }
}
