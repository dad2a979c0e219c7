package seckill.stages;

import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A transaction, and no lock. */
@Service("no-lock")
class NoLockStage implements Stage {
  private final Shop shop;

  NoLockStage(Shop shop) {
    this.shop = shop;
  }

  @Override
  public Reply order(long buyer) {
    // Broken on purpose: two requests of one buyer can both count no orders.
    return shop.placeOrder(buyer);
  }
}
