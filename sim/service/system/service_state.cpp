#include "sim/service/system/service_state.h"

#include <algorithm>

#include "store/base/text.h"
#include "store/os/interrupt.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_setup = 10min;
// The names of the saved states.
constexpr const char *after_start = "started", *before_race = "race";

}  // namespace

std::vector<Message> ServiceState::open() {
  std::vector<Message> notes;
  running_.await_broker();
  if (auto* database = running_.database(); database && service_.database) {
    auto& server = database->server();
    for (const auto& file : service_.database->init)
      std::ranges::copy(server.run_file(file), std::back_inserter(notes));
    if (!service_.database->setup.empty())
      server.with_every_right(
          [&] { running_.run("setup", service_.database->setup, longest_setup); });
    if (!service_.database->init.empty() || !service_.database->setup.empty())
      check_queries_early();
  } else {
    running_.run("reset", service_.reset);
  }
  running_.run("seed-redis", service_.seed_redis);
  running_.start_nodes();
  if (auto* database = running_.database())
    running_.run_own_work([&] { database->read_catalogue(); });
  return notes;
}

// Nodes may be slow to start, so a slip in a query is reported before they do.
void ServiceState::check_queries_early() {
  if (!service_.database) return;
  std::vector queries{service_.database->reset, service_.database->orders,
                      service_.database->stock};
  const auto add = [&](const Invariant::Source& source) {
    if (source.kind == Invariant::Source::Kind::sql)
      queries.push_back({source.text, source.origin});
  };
  for (const auto& invariant : service_.invariants) {
    add(invariant.subject);
    for (const auto& bound : invariant.bounds) add(bound.source);
  }
  save(after_start);
  for (const auto& sql : queries) {
    try {
      query(sql);
    } catch (const UsageError& error) {
      // The nodes may yet create a missing table.
      if (!matches(error.what(), ".*(relation .* does not|Table .* doesn't) exist.*")) throw;
    }
  }
  restore_stores(after_start);
}

bool ServiceState::can_set_stock() const {
  const bool is_in_redis = service_.stock.find("{redis_") != std::string::npos;
  const auto resets = service_.reset + (service_.database ? service_.database->reset.text : "") +
                      (is_in_redis ? service_.seed_redis : "");
  return resets.find("{stock}") != std::string::npos;
}

void ServiceState::reset(std::int64_t stock, const SqlText& races_own) {
  running_.set_stock(stock);  // Nodes that start again now may have {stock} in their command.
  if (saved_.contains(after_start)) go_back_to(after_start);
  running_.buyers().forget_sessions();
  if (auto* stubs = running_.stores().stubs()) stubs->forget_calls();
  if (service_.database) query(service_.database->reset);
  running_.run("reset", service_.reset);
  query(races_own);
  running_.run("seed-redis", service_.seed_redis);
}

// What an open transaction has written is not in our view yet, and may be committed later.
void ServiceState::let_transactions_end() {
  running_.await(500ms, [&] { return !running_.relay().is_sql_under_way(); }, 1ms);
}

void ServiceState::save(const std::string& name) {
  let_transactions_end();
  saved_.insert(name);
  try {
    if (running_.stores().broker()) running_.await_rest();
    for (const auto& store : running_.stores().all()) {
      const auto work = [&] { store->save(name); };
      store.get() == running_.database() ? void(running_.run_own_work(work)) : work();
    }
  } catch (const SqlError& error) {
    throw EnvironmentError("error.cannot-copy-database", {{"cause", error.what()}});
  }
}

void ServiceState::remember_start() { save(after_start); }

void ServiceState::remember() { save(before_race); }

void ServiceState::restore() {
  if (saved_.contains(before_race)) go_back_to(before_race);
}

void ServiceState::restart_on_present_state() {
  remember();
  restart_at_next_restore();
  restore();
}

// A consumer would keep a message that it has not settled, and be sent fewer new ones.
bool ServiceState::must_restart() const {
  const auto* broker = running_.stores().broker();
  return must_restart_ || (broker && !broker->unsettled().empty());
}

void ServiceState::log_in(int buyer) {
  auto& buyers = running_.buyers();
  if (service_.logins.empty() || !buyers.begin_login(buyer)) return;
  for (const auto& step : service_.logins) {
    const int node = running_.roster().find(step.to, 1);
    const auto response = running_.exchange(step, buyer, node);
    const bool is_redirect = !step.ok && !step.success && response.status / 100 == 3;
    if (!is_redirect && running_.judge(response, step, node).outcome != Outcome::succeeded)
      throw UsageError("error.login-failed", {{"user", buyer},
                                              {"method", step.method},
                                              {"path", running_.redact(step.path)},
                                              {"reply", running_.describe(response)},
                                              {"output", running_.last_output_of(node)}});
    buyers.keep_cookies(response, buyer);
    buyers.save_values(response, step, buyer);
  }
  running_.await_rest();  // A session may be written just after the reply.
}

void ServiceState::go_back_to(const std::string& name) {
  if (must_restart()) {
    must_restart_ = false;
    running_.kill_nodes();
    // The relay closes their connections, which ends their transactions and returns their messages.
    running_.await_rest();
  }
  restore_stores(name);
  running_.start_nodes();
}

// A transaction that we had to wait for may have written more than we saw, or have met ours in a
// deadlock. So then we restore once more.
void ServiceState::restore_stores(const std::string& name) {
  auto* database = running_.database();
  for (const bool is_last_try : {false, true}) {
    let_transactions_end();
    for (const auto& store : running_.stores().all()) {
      if (store.get() != database) store->restore(name);
    }
    try {
      if (!database || !running_.run_own_work([&] { database->restore(name); })) return;
    } catch (const SqlError& error) {
      if (is_last_try)
        throw EnvironmentError("error.cannot-restore-database", {{"cause", error.what()}});
    }
  }
}

void ServiceState::with_remembered_tables(const std::function<void(SqlSnapshot&)>& work) {
  if (auto* database = running_.database(); database && saved_.contains(before_race))
    running_.run_own_work([&] { work(database->saved(before_race)); });
}

void ServiceState::empty_redis() {
  running_.redis().admin().demand({"FLUSHALL"});
  running_.redis().admin().demand({"SCRIPT", "FLUSH"});
  running_.run("seed-redis", service_.seed_redis);
  // An id counter now repeats itself, and within one second so would the ids that it makes.
  running_.await(2s, [start = std::time(nullptr)] { return std::time(nullptr) != start; });
}

SqlRows ServiceState::query(const SqlText& sql) {
  if (sql.text.empty()) return {};
  try {
    SqlRows rows;
    auto& server = running_.database()->server();
    const auto text = running_.fill(sql.text);
    const auto* stubs = running_.stores().stubs();
    const bool reads_calls = stubs && lower(text).find(StubStore::table) != std::string::npos;
    // The table is temporary, so only our own connection has it.
    const auto make_table = reads_calls ? stubs->table_in(server.dialect()) : "";
    running_.run_own_work([&] {
      if (reads_calls) server.admin().query(make_table);
      rows = server.admin().query(text);
    });
    return rows;
  } catch (const SqlError& error) {
    throw UsageError("error.at-place", {{"place", sql.origin}, {"cause", error.what()}});
  }
}

std::vector<OrderRow> ServiceState::read_orders() {
  if (!service_.database || service_.database->orders.text.empty()) {
    const auto text = running_.run("orders", service_.orders);
    try {
      return parse_orders(text);
    } catch (const UsageError& cause) {
      throw UsageError("error.bad-orders-output",
                       {{"cause", cause.what()}, {"output", running_.last_printed()}});
    }
  }
  const auto& sql = service_.database->orders;
  const auto result = query(sql);
  if (result.columns.size() < 2) throw UsageError("error.orders-columns", {{"place", sql.origin}});
  std::vector<OrderRow> orders;
  orders.reserve(result.rows.size());
  for (const auto& row : result.rows) orders.emplace_back(row[0], row[1]);
  return orders;
}

std::int64_t ServiceState::read_stock() {
  if (!service_.database || service_.database->stock.text.empty()) {
    const auto text = running_.run("stock", service_.stock);
    try {
      return parse_stock(text);
    } catch (const UsageError& cause) {
      throw UsageError("error.bad-stock-output",
                       {{"cause", cause.what()}, {"output", running_.last_printed()}});
    }
  }
  const auto& sql = service_.database->stock;
  const auto result = query(sql);
  const auto stock = result.rows.size() == 1 && result.columns.size() == 1
                         ? to_number(result.rows[0][0])
                         : std::nullopt;
  if (!stock)
    throw UsageError(
        "error.stock-columns",
        {{"place", sql.origin}, {"rows", result.rows.size()}, {"columns", result.columns.size()}});
  return *stock;
}

SaleRows ServiceState::read_sale() { return {read_orders(), read_stock()}; }

std::int64_t ServiceState::check_opening(std::int64_t wanted_stock) {
  const auto rows = read_sale();
  if (!rows.orders.empty())
    throw UsageError("error.orders-before-sale", {{"count", rows.orders.size()}});
  if (rows.stock != wanted_stock && can_set_stock())
    throw UsageError("error.stock-before-sale", {{"stock", rows.stock}, {"wanted", wanted_stock}});
  return rows.stock;
}

SaleRows ServiceState::settle(const std::function<bool(const SaleRows&)>& is_complete,
                              Duration standstill) {
  const auto deadline = steady_now() + 60s;
  auto rows = read_sale();
  for (auto changed = steady_now(); !is_complete(rows) && steady_now() - changed < standstill;) {
    running_.let_pass(std::clamp<Duration>(steady_now() - changed, 5ms, 100ms));
    const auto before = std::pair(rows.orders.size(), rows.stock);
    rows = read_sale();
    if (before != std::pair(rows.orders.size(), rows.stock)) changed = steady_now();
    if (steady_now() > deadline) throw EnvironmentError("error.still-writing-orders");
  }
  return rows;
}

}  // namespace seckill::racing
