import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** A buyer's lock, as FORM says: jedis_lease, jedis_watchdog or redisson_lease. */
final class RedisLocks {
  // It is longer than either client waits for a reply.
  private static final long LEASE_MS = 6000;
  private static final String OWNS = "if redis.call('GET', KEYS[1]) == ARGV[1] then ";
  private static final String DROP = OWNS + "redis.call('DEL', KEYS[1]) end";
  private static final String KEEP =
      OWNS + "redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

  private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
  private final String form;
  private RedissonClient redisson;
  private Jedis jedis;

  RedisLocks(String form, String url) {
    this.form = form;
    if (form.startsWith("redisson")) {
      Config config = new Config();
      config.useSingleServer().setAddress(url);
      redisson = Redisson.create(config);
    } else if (form.startsWith("jedis")) {
      jedis = new Jedis(url);
    }
  }

  /** Returns what releases the lock, or null if another request has it. */
  Runnable take(long user) throws InterruptedException {
    String key = "lock:" + user;
    if (redisson != null) {
      RLock lock = redisson.getLock(key);
      return lock.tryLock(0, LEASE_MS, TimeUnit.MILLISECONDS) ? lock::unlock : null;
    }
    return jedis == null ? () -> { } : takeWithJedis(key, UUID.randomUUID().toString());
  }

  // The requests and the watchdog share one connection.
  private synchronized Runnable takeWithJedis(String key, String owner) {
    if (jedis.set(key, owner, SetParams.setParams().nx().px(LEASE_MS)) == null) {
      return null;
    }
    if (form.equals("jedis_lease")) {
      return () -> eval(DROP, key, owner);
    }
    Future<?> watchdog = timer.scheduleAtFixedRate(
        () -> eval(KEEP, key, owner), LEASE_MS / 3, LEASE_MS / 3, TimeUnit.MILLISECONDS);
    return () -> {
      watchdog.cancel(false);
      eval(DROP, key, owner);
    };
  }

  private synchronized void eval(String script, String key, String owner) {
    jedis.eval(script, 1, key, owner, Long.toString(LEASE_MS));
  }
}
