import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;

/**
 * Takes orders through Connector/J or pgjdbc, as JDBC_URL says. FORM is
 * check_then_insert, its repair for_update, stale_snapshot, or one of RedisLocks.
 */
public final class Service {
  private static final String FORM = System.getenv("FORM");
  private static final RedisLocks LOCKS =
      new RedisLocks(FORM, System.getenv("REDIS_URL"));

  // Connections are kept, since pgjdbc prepares a statement only at its fifth use.
  private static final Queue<Connection> IDLE = new ConcurrentLinkedQueue<>();

  /** Serves on PORT until it is killed. */
  public static void main(String[] args) throws IOException {
    int port = Integer.parseInt(System.getenv("PORT"));
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 512);
    server.createContext("/orders", Service::serve);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private static void serve(HttpExchange exchange) throws IOException {
    int status;
    try {
      long user = Long.parseLong(exchange.getRequestHeaders().getFirst("X-User-Id"));
      status = buyUnderLock(user) ? 201 : 409;
    } catch (SQLException | InterruptedException | RuntimeException e) {
      e.printStackTrace();
      status = 500;
    }
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  private static boolean buyUnderLock(long user)
      throws SQLException, InterruptedException {
    Runnable release = LOCKS.take(user);
    if (release == null) {
      return false;
    }
    try {
      return buyInTransaction(user);
    } finally {
      release.run();
    }
  }

  private static boolean buyInTransaction(long user) throws SQLException {
    Connection db = IDLE.poll();
    if (db == null) {
      db = DriverManager.getConnection(System.getenv("JDBC_URL"), "me", "secret");
    }
    try {
      db.setAutoCommit(false);
      boolean bought = buy(db, user);
      db.commit();
      db.setAutoCommit(true);
      IDLE.add(db);
      return bought;
    } catch (SQLException e) {
      db.close();
      throw e;
    }
  }

  private static boolean buy(Connection db, long user) throws SQLException {
    if (FORM.equals("stale_snapshot")) {
      run(db, "SELECT stock FROM product WHERE id = ?", 1);
    }
    if (FORM.equals("stale_snapshot") || FORM.equals("for_update")) {
      run(db, "SELECT stock FROM product WHERE id = ? FOR UPDATE", 1);
    }
    if (run(db, "SELECT count(*) FROM orders WHERE user_id = ?", user) > 0) {
      return false;
    }
    String take = "UPDATE product SET stock = stock - 1 WHERE id = ? AND stock > 0";
    if (run(db, take, 1) == 0) {
      return false;
    }
    String id = UUID.randomUUID().toString();
    LocalDateTime placed = LocalDateTime.of(2024, 11, 11, 8, 30);
    run(db, "INSERT INTO orders VALUES (?, ?, ?, ?)", id, user, 9.5, placed);
    return true;
  }

  /** Returns the first value that a query reads, or how many rows a write changes. */
  private static long run(Connection db, String sql, Object... values)
      throws SQLException {
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      if (!statement.execute()) {
        return statement.getUpdateCount();
      }
      ResultSet rows = statement.getResultSet();
      rows.next();
      return rows.getLong(1);
    }
  }
}
