package seckill.stages;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A Java monitor for each buyer, inside the transaction. */
@Service("synchronized-in-transaction")
class SynchronizedInTransactionStage implements Stage {
  private final Shop shop;
  private final Map<Long, Object> monitors = new ConcurrentHashMap<>();

  SynchronizedInTransactionStage(Shop shop) {
    this.shop = shop;
  }

  @Override
  @Transactional
  public Reply order(long buyer) {
    // Broken on purpose: the monitor is released before the commit. Even on one node,
    // the next request can enter and count no orders.
    Object monitor = monitors.computeIfAbsent(buyer, key -> new Object());
    synchronized (monitor) {
      return shop.placeOrder(buyer);
    }
  }
}
