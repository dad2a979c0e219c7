package seckill.stages;

import java.time.Duration;
import java.util.UUID;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A Redis lock that gets its lease from a second command. */
@Service("two-step")
class TwoStepStage implements Stage {
  private static final Duration LEASE = Duration.ofSeconds(10);

  private final Shop shop;
  private final StringRedisTemplate redis;

  TwoStepStage(Shop shop, StringRedisTemplate redis) {
    this.shop = shop;
    this.redis = redis;
  }

  @Override
  public Reply order(long buyer) {
    String key = "lock:order:" + buyer;
    String owner = UUID.randomUUID().toString();
    boolean locked = redis.opsForValue().setIfAbsent(key, owner);
    if (!locked) {
      return Reply.BUSY;
    }
    // Broken on purpose: if the node crashes here, the lock never expires.
    redis.expire(key, LEASE);
    try {
      return shop.placeOrder(buyer);
    } finally {
      redis.delete(key);
    }
  }
}
