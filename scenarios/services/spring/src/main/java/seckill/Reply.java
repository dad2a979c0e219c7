package seckill;

/** The answer to a buyer. A refusal has no order id. */
public record Reply(String status, Long orderId) {
  public static final Reply SOLD_OUT = new Reply("sold out", null);
  public static final Reply ALREADY_ORDERED = new Reply("already ordered", null);
  public static final Reply BUSY = new Reply("busy", null);

  public static Reply ordered(long id) {
    return new Reply("ordered", id);
  }
}
