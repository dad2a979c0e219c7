package seckill.stages;

import jakarta.annotation.PostConstruct;
import org.springframework.stereotype.Service;
import seckill.ConsumerThread;
import seckill.OrderStream;
import seckill.Reply;
import seckill.Reservations;
import seckill.Shop;
import seckill.Stage;

/** A Redis stream whose consumer reads its pending entries only after an error. */
@Service("stream-no-recovery")
class StreamNoRecoveryStage implements Stage {
  private final Shop shop;
  private final Reservations reservations;
  private final OrderStream stream;

  StreamNoRecoveryStage(Shop shop, Reservations reservations, OrderStream stream) {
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
    // Broken on purpose: an entry that a crash left pending is not read at the start.
    boolean readPending = false;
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
