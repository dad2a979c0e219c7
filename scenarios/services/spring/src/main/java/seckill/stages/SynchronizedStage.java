package seckill.stages;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A Java monitor for each buyer, around the transaction. */
@Service("synchronized")
class SynchronizedStage implements Stage {
  private final Shop shop;
  private final Map<Long, Object> monitors = new ConcurrentHashMap<>();

  SynchronizedStage(Shop shop) {
    this.shop = shop;
  }

  @Override
  public Reply order(long buyer) {
    // Broken on purpose: each node has its own monitors, so this works on one node only.
    Object monitor = monitors.computeIfAbsent(buyer, key -> new Object());
    synchronized (monitor) {
      return shop.placeOrder(buyer);
    }
  }
}
