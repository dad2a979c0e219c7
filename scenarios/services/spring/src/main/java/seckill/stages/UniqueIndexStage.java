package seckill.stages;

import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import seckill.Reply;
import seckill.Shop;
import seckill.Stage;

/** No lock: a unique key on the buyer rejects the second order. */
@Service("unique-index")
class UniqueIndexStage implements Stage {
  private final Shop shop;
  private final JdbcTemplate sql;

  UniqueIndexStage(Shop shop, JdbcTemplate sql) {
    this.shop = shop;
    this.sql = sql;
  }

  @Override
  @Transactional
  public Reply order(long buyer) {
    if (shop.countOrders(buyer) > 0) {
      return Reply.ALREADY_ORDERED;
    }
    long id = shop.nextId();
    if (!shop.takeStock()) {
      return Reply.SOLD_OUT;
    }
    try {
      insertUniqueOrder(id, buyer);
    } catch (DuplicateKeyException secondOrder) {
      // The rollback gives back the unit that we took.
      TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
      return Reply.ALREADY_ORDERED;
    }
    return Reply.ordered(id);
  }

  private void insertUniqueOrder(long id, long buyer) {
    String insert = "insert into orders (id, user_id, unique_user_id) values (?, ?, ?)";
    sql.update(insert, id, buyer, buyer);
  }
}
