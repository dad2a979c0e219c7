package seckill;

import java.time.Duration;
import java.util.List;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.data.redis.connection.stream.Consumer;
import org.springframework.data.redis.connection.stream.MapRecord;
import org.springframework.data.redis.connection.stream.ReadOffset;
import org.springframework.data.redis.connection.stream.StreamOffset;
import org.springframework.data.redis.connection.stream.StreamReadOptions;
import org.springframework.data.redis.core.StreamOperations;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Component;

/**
 * Moves orders from the Redis stream to the database. An entry that was delivered to a
 * consumer is "pending" until that consumer acknowledges it.
 */
@Component
public class OrderStream {
  static final String KEY = "stream.orders";
  private static final String GROUP = "g1";
  private static final StreamReadOptions ONE = StreamReadOptions.empty().count(1);

  private final Shop shop;
  private final StreamOperations<String, String, String> stream;
  private final Consumer consumer;

  OrderStream(Shop shop, StringRedisTemplate redis, @Value("${seckill.node}") int node) {
    this.shop = shop;
    this.stream = redis.opsForStream();
    // A restarted node has the same name, so it can find its own pending entries.
    this.consumer = Consumer.from(GROUP, "node-" + node);
  }

  /** Waits up to 2 s for an entry that no consumer has had, and saves it. */
  public void saveNext() {
    var entries = read(ONE.block(Duration.ofSeconds(2)), ReadOffset.lastConsumed());
    entries.forEach(this::save);
  }

  /** Saves every entry that this consumer has read and has not acknowledged. */
  public void savePending() {
    var entries = read(StreamReadOptions.empty(), ReadOffset.from("0"));
    entries.forEach(this::save);
  }

  private void save(MapRecord<String, String, String> entry) {
    long id = Long.parseLong(entry.getValue().get("id"));
    long buyer = Long.parseLong(entry.getValue().get("userId"));
    shop.saveAcceptedOrder(id, buyer);
    // The row is committed first. A crash here repeats the entry, which is harmless.
    stream.acknowledge(GROUP, entry);
  }

  // Spring's read takes a generic array of offsets, and Java warns at every such call.
  @SuppressWarnings("unchecked")
  private List<MapRecord<String, String, String>> read(
      StreamReadOptions options, ReadOffset offset) {
    return stream.read(consumer, options, StreamOffset.create(KEY, offset));
  }
}
