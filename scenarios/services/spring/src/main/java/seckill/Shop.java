package seckill;

import jakarta.annotation.PostConstruct;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** The transactions that the stages share, and a method for each of their steps. */
@Component
public class Shop {
  private static final Logger LOG = LoggerFactory.getLogger(Shop.class);

  private final JdbcTemplate sql;
  private final StringRedisTemplate redis;

  Shop(JdbcTemplate sql, StringRedisTemplate redis) {
    this.sql = sql;
    this.redis = redis;
  }

  /** Opens the pool at the start, so that a wrong address stops the node at once. */
  @PostConstruct
  void connect() {
    sql.execute("select 1");
  }

  /** Commits when it returns, unless the caller has already begun a transaction. */
  @Transactional
  public Reply placeOrder(long buyer) {
    if (countOrders(buyer) > 0) {
      return Reply.ALREADY_ORDERED;
    }
    long id = nextId();
    if (!takeStock()) {
      return Reply.SOLD_OUT;
    }
    insertOrder(id, buyer);
    return Reply.ordered(id);
  }

  /** Writes an order that Redis has accepted. Writing it again changes nothing. */
  @Transactional
  public void saveAcceptedOrder(long id, long buyer) {
    if (orderExists(id)) {
      return;
    }
    if (!takeStock()) {
      LOG.error("Order {} is dropped: Redis had more stock than the database", id);
      return;
    }
    insertOrder(id, buyer);
  }

  public int countOrders(long buyer) {
    String query = "select count(*) from orders where user_id = ?";
    return sql.queryForObject(query, Integer.class, buyer);
  }

  /** The check and the decrement are one statement, so the stock stays at 0 or more. */
  public boolean takeStock() {
    String update = "update product set stock = stock - 1 where id = 1 and stock > 0";
    return sql.update(update) == 1;
  }

  public long nextId() {
    return redis.opsForValue().increment("icr:order");
  }

  public void insertOrder(long id, long buyer) {
    sql.update("insert into orders (id, user_id) values (?, ?)", id, buyer);
  }

  private boolean orderExists(long id) {
    String query = "select count(*) from orders where id = ?";
    return sql.queryForObject(query, Integer.class, id) > 0;
  }
}
