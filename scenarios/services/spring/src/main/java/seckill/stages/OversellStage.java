package seckill.stages;

import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A correct lock for each buyer, and a stock check that it does not protect. */
@Service("oversell")
class OversellStage implements Stage {
  private final Shop shop;
  private final RedissonClient redisson;
  private final JdbcTemplate sql;
  private final TransactionTemplate transaction;

  OversellStage(Shop shop, RedissonClient redisson, JdbcTemplate sql,
      TransactionTemplate transaction) {
    this.shop = shop;
    this.redisson = redisson;
    this.sql = sql;
    this.transaction = transaction;
  }

  @Override
  public Reply order(long buyer) {
    if (readStock() <= 0) {
      return Reply.SOLD_OUT;
    }
    RLock lock = redisson.getLock("lock:order:" + buyer);
    // With no lease given, Redisson's watchdog renews the lock until it is released.
    boolean locked = lock.tryLock();
    if (!locked) {
      return Reply.BUSY;
    }
    try {
      return transaction.execute(status -> placeOrder(buyer));
    } finally {
      lock.unlock();
    }
  }

  private Reply placeOrder(long buyer) {
    if (shop.countOrders(buyer) > 0) {
      return Reply.ALREADY_ORDERED;
    }
    long id = shop.nextId();
    // Broken on purpose: another buyer has another lock, and may have taken the last
    // unit since we read the stock.
    takeStockUnguarded();
    shop.insertOrder(id, buyer);
    return Reply.ordered(id);
  }

  private int readStock() {
    return sql.queryForObject("select stock from product where id = 1", Integer.class);
  }

  private void takeStockUnguarded() {
    sql.update("update product set stock = stock - 1 where id = 1");
  }
}
