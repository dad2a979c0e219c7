#include "sim/service/stores/sql_store.h"

#include "sim/service/stores/key_names.h"
#include "sim/service/wire/sql_statement.h"

namespace seckill::racing {
namespace {

// Two names for what no statement names. A statement that may fix its transaction's snapshot of
// every table reads the first of them.
constexpr const char *all_commits = "commits", *named_locks = "named locks";

bool is_about_savepoint(const StoreCall& sent) {
  return sent.access == Access::read &&
         (sent.verb == "savepoint" || sent.verb == "release" || sent.verb == "rollback");
}

// What any other statement touches, as with CALL or ALTER, its names do not tell.
bool names_what_it_touches(const StoreCall& sent) {
  static const std::set<std::string> verbs{"select",  "with",  "insert", "update", "delete",
                                           "replace", "merge", "lock",   "unlock", "copy"};
  return verbs.contains(sent.verb);
}

// A restore puts back rows and counters, and nothing else.
bool outlasts_restore(const StoreCall& sent) {
  static const std::set<std::string> verbs{"create", "alter", "drop", "rename", "refresh"};
  if (verbs.contains(sent.verb)) return !has_name(sent, "temporary") && !has_name(sent, "temp");
  return std::ranges::any_of(std::array{"lo_put", "lo_truncate", "lo_unlink", "lowrite"},
                             [&](const char* function) { return has_name(sent, function); });
}

}  // namespace

std::unique_ptr<Protocol> SqlStore::protocol() {
  const auto make = server_.dialect() == SqlDialect::postgres ? postgres_protocol : mysql_protocol;
  return make(SqlServer::user, server_.database());
}

std::map<std::string, std::string> SqlStore::addresses(int port) const {
  const auto* scheme = server_.dialect() == SqlDialect::postgres ? "postgresql" : "mysql";
  const auto place = fmt::format("127.0.0.1:{}/{}", port, server_.database());
  return {{"db_host", "127.0.0.1"},
          {"db_port", std::to_string(port)},
          {"db_name", server_.database()},
          {"db_user", SqlServer::user},
          {"db_url", fmt::format("{}://{}@{}", scheme, SqlServer::user, place)},
          {"jdbc_url", fmt::format("jdbc:{}://{}", scheme, place)}};
}

// This needs no parser: a statement touches every table whose name it has, and what the catalogue
// puts behind those.
Footprint SqlStore::footprint_of(const StoreCall& sent) const {
  using enum Footprint::Use;
  const bool writes = sent.access == Access::write;
  Footprint footprint;
  const auto add_tables = [&](const std::set<std::string>& tables, Footprint::Use use) {
    for (const auto& table : tables) footprint.add("table " + table, use);
  };
  for (const auto& name : sent.names) {
    if (catalogue_.routines.contains(name)) return Footprint::everything();
    if (name.ends_with("_lock") || name.find("advisory") != std::string::npos)
      footprint.add(named_locks, write);
    if (name == "stub_calls") footprint.add(name, read);  // Only our own queries have that table.
    if (name == "pg_notify") footprint.add("channels", write);
    const auto found = catalogue_.relations.find(name);
    if (found == catalogue_.relations.end()) continue;
    const auto& relation = found->second;
    if (relation.read_runs_code || (writes && relation.write_runs_code))
      return Footprint::everything();
    // A locking read counts as a write.
    add_tables(relation.reads, sent.access == Access::read && !relation.is_sequence ? read : write);
    if (!writes) continue;
    add_tables(relation.write_reads, read);
    add_tables(relation.write_writes, write);
  }
  return footprint.empty() || !names_what_it_touches(sent) ? Footprint::everything() : footprint;
}

Footprint SqlStore::reads_of(const std::string& query) const {
  const auto call = sql_call(query, server_.dialect(), {});
  return call ? footprint_of(*call).as_reads() : Footprint::everything();
}

void SqlStore::describe(Call& call) {
  const auto& sent = call.sent;
  call.ends_statement = sent.scope == StoreCall::Scope::our_commit;
  call.ends_transaction = sent.access == Access::commit || sent.access == Access::rollback;
  call.shape = sent.verb;
  call.label = sent.signature;
  call.form = pattern_of(sent.signature);
  call.digest = sent.digest;
  call.reads_clock = sent.reads_clock;
  if (is_about_savepoint(sent)) {
    call.label = without_random_parts(sent.signature);
    call.form = sent.verb + " savepoint";
  }
  if (call.ends_transaction || is_about_savepoint(sent)) return;
  call.footprint = footprint_of(sent);
  call.may_write = sent.access == Access::write || call.footprint.is_everything();
  for (const auto& name : sent.names) {
    const auto found = catalogue_.relations.find(name);
    if (found == catalogue_.relations.end()) continue;
    call.shape += " " + name;
    if (!found->second.is_sequence || sent.verb != "select") continue;
    drawn_sequences_.insert(name);
    call.may_write = call.footprint.is_everything();
  }
}

void SqlStore::before_run(const Call& call, std::int64_t session) {
  sessions_[call.connection].id = session;
}

Footprint SqlStore::changes_by(const Call& call) const {
  const auto table = catalogue_.relations.find(call.sent.effect.table);
  // In MySQL, an UPDATE or a DELETE may change any of the tables that it names.
  const bool may_change_any = call.sent.verb == "with" ||
                              (server_.dialect() == SqlDialect::mysql &&
                               (call.sent.verb == "update" || call.sent.verb == "delete") &&
                               std::ranges::count_if(call.sent.names, [&](const std::string& name) {
                                 return catalogue_.relations.contains(name);
                               }) > 1);
  if (call.footprint.is_everything() || table == catalogue_.relations.end() || may_change_any)
    return call.footprint.writes();
  Footprint changes;
  for (const auto* tables : {&table->second.reads, &table->second.write_writes}) {
    for (const auto& name : *tables) changes.add("table " + name, Footprint::Use::write);
  }
  return changes;
}

void SqlStore::after_run(Call& call) {
  const auto& sent = call.sent;
  const auto& result = call.result;
  auto& session = sessions_[call.connection];
  auto& effect = call.effect;
  effect.failed = result.failed;
  effect.has_rows = result.rows > 0;
  effect.item = result.reply;
  // CALL and DO count no rows.
  effect.has_written =
      call.may_write && !result.failed && (effect.has_rows || !names_what_it_touches(sent));
  effect.outlasts_restore = !result.failed && outlasts_restore(sent);
  effect.touched = call.footprint;
  session.touched.add(call.footprint);
  if (effect.has_written) session.changed.add(changes_by(call));
  if (result.in_transaction && !session.has_snapshot)
    effect.touched.add(all_commits, Footprint::Use::read);
  // InnoDB takes its snapshot at the first read of a table that locks nothing.
  session.has_snapshot =
      session.has_snapshot ||
      (!call.footprint.empty() && !call.footprint.is_everything() &&
       (server_.dialect() == SqlDialect::postgres || sent.access == Access::read));
  // An error, or a return to a savepoint, may let go of the transaction's locks too.
  if (!result.in_transaction || result.failed || sent.verb == "rollback")
    effect.touched.add(session.touched);
  if (sent.access == Access::unlock) {
    session.named_locks.erase(sent.effect.lock);
    effect.changed = call.footprint.writes();
  }
  const bool outlasts_transaction = !sent.named_lock.empty() ||
                                    has_name(sent, "pg_advisory_lock") ||
                                    has_name(sent, "pg_try_advisory_lock");
  if (sent.access == Access::lock && outlasts_transaction && !result.failed)
    session.named_locks[sent.effect.lock] = sent;

  // PostgreSQL answers the COMMIT of a failed transaction by rolling it back.
  const bool is_undone = sent.access == Access::rollback || result.failed || session.has_failed;
  session.has_failed = result.failed && server_.dialect() == SqlDialect::postgres;
  effect.transaction = Effect::Transaction::open;
  if (result.in_transaction) return;
  effect.transaction = is_undone ? Effect::Transaction::undone : Effect::Transaction::kept;
  if (!is_undone) effect.changed.add(session.changed);
  if (!session.touched.writes().empty()) effect.touched.add(all_commits, Footprint::Use::add);
  session = {.id = session.id, .named_locks = std::move(session.named_locks)};
}

std::optional<std::vector<std::int64_t>> SqlStore::blockers_of(const Call& call,
                                                               std::int64_t session) {
  const auto blockers = server_.admin().blockers_of(session, call.sent.named_lock);
  if (!blockers) return std::nullopt;
  std::vector<std::int64_t> connections;
  for (const auto& [connection, other] : sessions_) {
    if (std::ranges::count(*blockers, other.id) > 0) connections.push_back(connection);
  }
  return connections;
}

Footprint SqlStore::end_connection(std::int64_t connection) {
  const auto session = sessions_.extract(connection);
  if (!session) return {};
  auto freed = session.mapped().touched;
  if (!session.mapped().named_locks.empty()) freed.add(named_locks, Footprint::Use::write);
  return freed;
}

std::string SqlStore::kept_named_lock() {
  for (auto& [connection, session] : sessions_) {
    for (const auto& [name, sent] : session.named_locks) {
      if (server_.admin().has_named_lock(session.id, sent.named_lock)) return sent.text;
    }
    session.named_locks.clear();
  }
  return "";
}

void SqlStore::save(const std::string& name) {
  read_catalogue();
  saved_.erase(name);
  saved_[name] = std::make_unique<SqlSnapshot>(server_.admin());
}

void SqlStore::restore(const std::string& name) {
  saved_.at(name)->restore(drawn_sequences_);
  // A timer's transaction may have ended while we did not follow it.
  sessions_.clear();
}

}  // namespace seckill::racing
