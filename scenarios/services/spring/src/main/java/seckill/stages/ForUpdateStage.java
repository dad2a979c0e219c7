package seckill.stages;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** The database's lock on the stock row, which is held until the commit. */
@Service("for-update")
class ForUpdateStage implements Stage {
  private final Shop shop;
  private final JdbcTemplate sql;

  ForUpdateStage(Shop shop, JdbcTemplate sql) {
    this.shop = shop;
    this.sql = sql;
  }

  @Override
  @Transactional
  public Reply order(long buyer) {
    // This must be the first read. InnoDB takes its snapshot at the first plain read,
    // and a snapshot from before the lock would miss the last holder's order.
    lockStockRow();
    return shop.placeOrder(buyer);
  }

  private void lockStockRow() {
    String query = "select stock from product where id = 1 for update";
    sql.queryForObject(query, Integer.class);
  }
}
