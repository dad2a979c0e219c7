package seckill;

import java.util.List;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.stereotype.Component;

/** Checks the stock and the buyer in Redis. A script is atomic, so it needs no lock. */
@Component
public class Reservations {
  private static final String STOCK = "seckill:stock:1";
  private static final String BUYERS = "seckill:order:1";
  private static final RedisScript<Long> RESERVE = script("reserve.lua");
  private static final RedisScript<Long> PUBLISH = script("reserve-and-publish.lua");

  private final StringRedisTemplate redis;

  Reservations(StringRedisTemplate redis) {
    this.redis = redis;
  }

  /** Reserves a unit. The caller must see that the order reaches the database. */
  public Reply reserve(long id, long buyer) {
    List<String> keys = List.of(STOCK, BUYERS);
    long code = redis.execute(RESERVE, keys, Long.toString(buyer));
    return replyFor(code, id);
  }

  /** Reserves a unit, and adds the order to the stream. */
  public Reply reserveAndPublish(long id, long buyer) {
    List<String> keys = List.of(STOCK, BUYERS, OrderStream.KEY);
    long code = redis.execute(PUBLISH, keys, Long.toString(buyer), Long.toString(id));
    return replyFor(code, id);
  }

  private static Reply replyFor(long code, long id) {
    if (code == 0) {
      return Reply.ordered(id);
    }
    return code == 1 ? Reply.SOLD_OUT : Reply.ALREADY_ORDERED;
  }

  private static RedisScript<Long> script(String file) {
    return RedisScript.of(new ClassPathResource(file), Long.class);
  }
}
