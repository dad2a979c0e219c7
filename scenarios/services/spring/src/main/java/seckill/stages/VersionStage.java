package seckill.stages;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** An optimistic lock: every order raises the version of the stock row. */
@Service("version")
class VersionStage implements Stage {
  private final Shop shop;
  private final JdbcTemplate sql;

  VersionStage(Shop shop, JdbcTemplate sql) {
    this.shop = shop;
    this.sql = sql;
  }

  @Override
  @Transactional
  public Reply order(long buyer) {
    // The version is read before the count. Any order that the count misses has then
    // changed the version, and our update fails.
    Product product = readStock();
    if (shop.countOrders(buyer) > 0) {
      return Reply.ALREADY_ORDERED;
    }
    if (product.stock() <= 0) {
      return Reply.SOLD_OUT;
    }
    if (!takeStockAt(product.version())) {
      return Reply.BUSY;
    }
    long id = shop.nextId();
    shop.insertOrder(id, buyer);
    return Reply.ordered(id);
  }

  private Product readStock() {
    return sql.queryForObject(
        "select stock, version from product where id = 1",
        (row, index) -> new Product(row.getInt("stock"), row.getLong("version")));
  }

  private boolean takeStockAt(long version) {
    String update = "update product set stock = stock - 1, version = version + 1"
        + " where id = 1 and version = ?";
    return sql.update(update, version) == 1;
  }

  private record Product(int stock, long version) {
  }
}
