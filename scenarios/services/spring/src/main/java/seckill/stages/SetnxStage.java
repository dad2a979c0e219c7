package seckill.stages;

import java.time.Duration;
import java.util.UUID;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A Redis lock with a fixed lease, released by a bare DEL. */
@Service("setnx")
class SetnxStage implements Stage {
  private static final Duration LEASE = Duration.ofSeconds(10);

  private final Shop shop;
  private final StringRedisTemplate redis;

  SetnxStage(Shop shop, StringRedisTemplate redis) {
    this.shop = shop;
    this.redis = redis;
  }

  @Override
  public Reply order(long buyer) {
    String key = "lock:order:" + buyer;
    String owner = UUID.randomUUID().toString();
    boolean locked = redis.opsForValue().setIfAbsent(key, owner, LEASE);
    if (!locked) {
      return Reply.BUSY;
    }
    try {
      return shop.placeOrder(buyer);
    } finally {
      // Broken on purpose: if our lease has ended, this deletes the next holder's lock.
      redis.delete(key);
    }
  }
}
