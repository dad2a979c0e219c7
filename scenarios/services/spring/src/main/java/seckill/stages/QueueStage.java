package seckill.stages;

import jakarta.annotation.PostConstruct;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.stereotype.Service;
import seckill.ConsumerThread;
import seckill.Reply;
import seckill.Reservations;
import seckill.Shop;
import seckill.Stage;

/** Redis accepts the order, and a queue in memory carries it to the database. */
@Service("queue")
class QueueStage implements Stage {
  private final Shop shop;
  private final Reservations reservations;
  private final BlockingQueue<Order> queue = new LinkedBlockingQueue<>();

  QueueStage(Shop shop, Reservations reservations) {
    this.shop = shop;
    this.reservations = reservations;
  }

  @Override
  public Reply order(long buyer) {
    long id = shop.nextId();
    Reply reply = reservations.reserve(id, buyer);
    if (reply.orderId() != null) {
      // Broken on purpose: a crash empties this queue, though the buyer was told yes.
      queue.add(new Order(id, buyer));
    }
    return reply;
  }

  @PostConstruct
  void startConsumer() {
    ConsumerThread.start(this::consume);
  }

  private void consume() {
    try {
      while (true) {
        save(queue.take());
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
  }

  private void save(Order order) {
    try {
      shop.saveAcceptedOrder(order.id(), order.buyer());
    } catch (RuntimeException failure) {
      queue.add(order);
      ConsumerThread.backOff(failure);
    }
  }

  private record Order(long id, long buyer) {
  }
}
