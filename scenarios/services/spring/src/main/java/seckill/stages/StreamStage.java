package seckill.stages;

import jakarta.annotation.PostConstruct;
import org.springframework.stereotype.Service;
import seckill.ConsumerThread;
import seckill.OrderStream;
import seckill.Reply;
import seckill.Reservations;
import seckill.Shop;
import seckill.Stage;

/** Redis accepts the order, and a Redis stream carries it to the database. */
@Service("stream")
class StreamStage implements Stage {
  private final Shop shop;
  private final Reservations reservations;
  private final OrderStream stream;

  StreamStage(Shop shop, Reservations reservations, OrderStream stream) {
    this.shop = shop;
    this.reservations = reservations;
    this.stream = stream;
  }

  @Override
  public Reply order(long buyer) {
    long id = shop.nextId();
    return reservations.reserveAndPublish(id, buyer);
  }

  @PostConstruct
  void startConsumer() {
    ConsumerThread.start(this::consume);
  }

  private void consume() {
    // A crash may have left entries pending, so they are read first.
    boolean readPending = true;
    while (true) {
      try {
        if (readPending) {
          stream.savePending();
          readPending = false;
        }
        stream.saveNext();
      } catch (RuntimeException failure) {
        readPending = true;
        ConsumerThread.backOff(failure);
      }
    }
  }
}
