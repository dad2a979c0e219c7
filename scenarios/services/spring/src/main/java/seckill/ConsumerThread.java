package seckill;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The background thread of a stage that answers first and writes the row later. */
public final class ConsumerThread {
  private static final Logger LOG = LoggerFactory.getLogger(ConsumerThread.class);
  private static final Duration RETRY_DELAY = Duration.ofMillis(100);

  private ConsumerThread() {
  }

  /** Runs the loop on a thread that ends with the process. */
  public static void start(Runnable loop) {
    Thread thread = new Thread(loop, "order-consumer");
    thread.setDaemon(true);
    thread.start();
  }

  /** Logs a failure and waits, so that a store that is down is not flooded. */
  public static void backOff(RuntimeException failure) {
    LOG.warn("The consumer will try again after: {}", failure.toString());
    LockSupport.parkNanos(RETRY_DELAY.toNanos());
  }
}
