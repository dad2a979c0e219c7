package seckill.stages;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.stereotype.Service;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** A Redis lock whose release checks the owner and deletes in one atomic script. */
@Service("lua")
class LuaStage implements Stage {
  private static final Duration LEASE = Duration.ofSeconds(10);
  private static final RedisScript<Long> UNLOCK =
      RedisScript.of(new ClassPathResource("unlock.lua"), Long.class);

  private final Shop shop;
  private final StringRedisTemplate redis;

  LuaStage(Shop shop, StringRedisTemplate redis) {
    this.shop = shop;
    this.redis = redis;
  }

  @Override
  public Reply order(long buyer) {
    String key = "lock:order:" + buyer;
    String owner = UUID.randomUUID().toString();
    // Nothing renews the lease, so a request that takes longer loses the lock.
    boolean locked = redis.opsForValue().setIfAbsent(key, owner, LEASE);
    if (!locked) {
      return Reply.BUSY;
    }
    try {
      return shop.placeOrder(buyer);
    } finally {
      redis.execute(UNLOCK, List.of(key), owner);
    }
  }
}
