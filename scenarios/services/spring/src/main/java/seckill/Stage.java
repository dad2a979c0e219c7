package seckill;

/** One way to sell. The name of a stage's bean is the value of STAGE that picks it. */
public interface Stage {
  /** Tries to sell one unit. A buyer may have only one order. */
  Reply order(long buyer);
}
