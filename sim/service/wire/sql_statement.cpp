#include "sim/service/wire/sql_statement.h"

#include <algorithm>
#include <set>
#include <utility>

#include "sim/service/wire/sql_clauses.h"
#include "sim/service/wire/sql_housekeeping.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using namespace clauses;

SqlEffect::Update update_in(SqlWords words) {
  const auto condition = after(words, "where");
  auto update = SqlEffect::Update::other;
  for (const auto assignment : items_of(before(after(words, "set"), "where"))) {
    const auto column = name_at(assignment);
    const auto value = after(assignment, "=");
    if (has(condition, column)) return SqlEffect::Update::guarded;
    if (update != SqlEffect::Update::other) continue;
    if (has(value, column)) update = SqlEffect::Update::relative;
    if (is_sql_number(replace_all(std::string(source_of(before(value, ":"))), "'", "")))
      update = SqlEffect::Update::number;
  }
  return update;
}

// GET_LOCK, pg_advisory_lock and their kin. Returns whether it is one of them.
bool label_named_lock(SqlWords words, StoreCall& call) {
  const auto function = std::ranges::find_if(words, [](const SqlWord& word) {
    return word.text == "get_lock" || word.text == "release_lock" ||
           (word.text.starts_with("pg_") && word.text.find("advisory") != std::string::npos);
  });
  if (function == words.end()) return false;
  const auto arguments = after({function, words.end()}, "(");
  const bool is_mysql = !function->text.starts_with("pg_");
  call.access =
      function->text == "release_lock" || function->text.find("unlock") != std::string::npos
          ? Access::unlock
          : Access::lock;
  call.effect.lock = source_of(is_mysql ? first_item(arguments) : before(arguments, ")"));
  if (function->text == "get_lock") call.named_lock = call.effect.lock;
  return true;
}

void label_select(SqlWords words, StoreCall& call) {
  call.access = Access::read;
  call.effect.table = name_at(after(words, "from"));
  // What it selects from may be a query in brackets.
  for (auto inner = after(words, "from"); call.effect.table.empty() && !inner.empty();
       inner = inner.subspan(1)) {
    if (inner.front().text == "from") call.effect.table = name_at(inner.subspan(1));
  }
  if (label_named_lock(words, call)) return;
  const auto locking = after(words, "for");
  if (has(locking, "update") || has(locking, "share") || has(after(words, "lock"), "share")) {
    const auto rows = before(before(after(words, "where"), "for"), "lock");
    call.access = Access::lock;
    call.effect.lock = call.effect.table + " " + std::string(source_of(rows));
  } else if (!has(words, "from") || call.effect.table == "dual" || has(words, "nextval") ||
             has(words, "setval")) {
    // Without a table it can do something only through a function, such as a stored one.
    call.access = Access::write;
  }
}

// Returns whether it starts or ends a transaction, or a part of one.
bool label_transaction(SqlWords words, StoreCall& call) {
  const auto& verb = call.verb;
  const bool sets_autocommit =
      verb == "set" && (has(words, "autocommit") || has(words, "@@autocommit")) && !has(words, "(");
  const bool turns_off =
      sets_autocommit && !has(words, ",") &&
      (words.back().source == "0" || words.back().text == "off" || words.back().text == "false");
  if ((verb == "begin" && !has(words, "atomic")) ||
      (verb == "start" && has(words, "transaction")) || turns_off) {
    call.access = Access::begin;
    call.is_choice = has(words, "snapshot");
  } else if (verb == "savepoint" || verb == "release" || (verb == "rollback" && has(words, "to"))) {
    call.access = Access::read;
  } else if (verb == "rollback" || verb == "abort") {
    call.access = Access::rollback;
  } else if (verb == "commit" || verb == "end" || sets_autocommit) {
    call.access = Access::commit;
  } else {
    return false;
  }
  return true;
}

// Returns false for a statement that is no part of a request's work.
bool label_statement(SqlWords words, SqlHoldings holdings, StoreCall& call) {
  while (!words.empty() && words.front().text == "(") words = words.subspan(1);
  if (words.empty()) return false;
  const auto& verb = call.verb = words.front().text;
  if (label_transaction(words, call)) {
    const bool ends = call.access == Access::commit || call.access == Access::rollback;
    return !ends || holdings.transaction || has(words, "prepared") || has(words, "chain");
  }
  // Pools send these when a connection comes back.
  const bool frees_all_locks = verb == "discard" || (verb == "select" && words.size() == 4 &&
                                                     has(words, "pg_advisory_unlock_all"));
  if (frees_all_locks ? !holdings.named_lock : is_housekeeping(words)) return false;
  static const std::set<std::string> divisible{"select", "with",  "insert", "replace", "update",
                                               "delete", "merge", "values", "table"};
  // Our BEGIN would change what ROW_COUNT() gives.
  call.scope = divisible.contains(verb) && !has(words, "row_count") ? StoreCall::Scope::autocommit
                                                                    : StoreCall::Scope::indivisible;
  const bool with = verb == "with";
  if (verb == "lock" || verb == "unlock") {
    call.access = verb == "lock" ? Access::lock : Access::unlock;
    call.effect.lock = "table " + name_at(words.subspan(std::min<std::size_t>(2, words.size())));
  } else if (verb == "do" || verb == "set") {
    label_named_lock(words, call);
  } else if (verb == "update" || (with && has(words, "update") && has(words, "set"))) {
    call.effect.table = name_at(after(words, "update"));
    call.effect.update = update_in(words);
  } else if (verb == "insert" || verb == "replace" || (with && has(words, "insert"))) {
    call.effect.table = name_at(after(words, "into"));
  } else if (verb == "delete" || (with && has(words, "delete"))) {
    call.effect.table = name_at(after(after(words, "delete"), "from"));
  } else if (verb == "select" || (with && !has(words, "merge"))) {
    label_select(words, call);
  }
  return true;
}

// A text holds names if it is a sequence's name or the body of a DO, or is in double quotes, which
// MySQL can be told to read as a name.
std::vector<std::string> sql_names(std::string_view sql, SqlDialect dialect, SqlWords words) {
  std::set<std::string> names;
  const auto add_all_in = [&](std::string_view text) {
    while (!text.empty()) {
      const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_name_character));
      if (!name.empty() && !is_sql_number(name)) names.insert(lower(name));
      text.remove_prefix(std::max<std::size_t>(1, name.size()));
    }
  };
  if (has_versioned_comment(sql, dialect)) add_all_in(sql);
  bool names_sequence = false;
  for (const auto& [text, source] : words) {
    if (text != "?") {
      if (text.size() > 1 || source.size() > 1 || is_name_character(source[0])) names.insert(text);
      names_sequence = names_sequence || text == "nextval" || text == "setval" || text == "currval";
    } else if (std::exchange(names_sequence, false) || source[0] == '"' || words[0].text == "do") {
      add_all_in(source);
    }
  }
  return {names.begin(), names.end()};
}

bool reads_clock(SqlWords words) {
  return std::ranges::any_of(after(words, "where"), [](const SqlWord& word) {
    static const std::set<std::string> clocks{
        "now",           "sysdate",        "current_time",         "current_timestamp",
        "localtime",     "localtimestamp", "clock_timestamp",      "statement_timestamp",
        "utc_timestamp", "unix_timestamp", "transaction_timestamp"};
    return clocks.contains(word.text);
  });
}

// The start of a statement, without its values. An ORM names every column that it selects, so of a
// long list we keep only the first few, and what follows FROM tells its queries apart.
std::string signature_of(SqlWords words) {
  constexpr std::size_t most_words = 60, most_before_from = 20;
  std::string signature;
  const auto append = [&](SqlWords some, std::size_t most) {
    for (const auto& word : some.first(std::min(some.size(), most))) {
      if (word.text != "-" && (word.text != "?" || !signature.ends_with("? ")))
        signature += word.text + " ";
    }
  };
  if (words.size() > most_words && words.front().text == "select") {
    const auto columns = before(words, "from");
    append(columns, most_before_from);
    words = words.subspan(columns.size());
  }
  append(words, most_words);
  return std::string(trim(signature));
}

// On one line, and without comments.
std::string text_of(SqlWords words) {
  std::string text;
  for (std::size_t i = 0; i < words.size() && text.size() < longest_call_text; ++i) {
    if (i > 0 && words[i - 1].source.end() != words[i].source.begin()) text += ' ';
    text += words[i].source.substr(0, longest_call_text);
  }
  return text;
}

}  // namespace

std::optional<StoreCall> sql_call(std::string_view sql, SqlDialect dialect, SqlHoldings holdings) {
  const auto all = sql_words(sql, dialect);
  std::optional<StoreCall> found;
  // Of statements that stay together, the one that does most gives the label.
  const auto weight = [](const StoreCall& call) {
    return call.access == Access::write ? 2 : static_cast<int>(call.is_choice);
  };
  std::string text;
  int calls = 0;
  for (SqlWords rest = all; !rest.empty(); rest = after(rest, ";")) {
    const auto words = before(rest, ";");
    StoreCall call{Store::sql};
    if (!label_statement(words, holdings, call)) continue;
    ++calls;
    holdings.transaction = true;
    text += (text.empty() ? "" : "; ") + text_of(words);
    call.signature = signature_of(words);
    call.reads_clock = reads_clock(words);
    call.digest = std::hash<std::string_view>()(source_of(words));
    if (!found || weight(call) > weight(*found)) found = std::move(call);
  }
  if (!found && has_versioned_comment(sql, dialect)) {
    text = sql;
    found = {.store = Store::sql,
             .signature = text.substr(0, longest_shown_text),
             .scope = StoreCall::Scope::indivisible};
  }
  if (!found) return found;
  if (calls > 1) found->scope = StoreCall::Scope::indivisible;
  found->text = text.substr(0, longest_call_text);
  found->names = sql_names(sql, dialect, all);
  return found;
}

StoreCall commit_call(StoreCall::Scope scope) {
  return {.store = Store::sql,
          .access = Access::commit,
          .text = "COMMIT",
          .signature = "commit",
          .verb = "commit",
          .scope = scope,
          .names = {"commit"}};
}

bool has_name(const StoreCall& call, std::string_view name) {
  return std::ranges::binary_search(call.names, name);
}

bool is_open_after(const StoreCall& call, bool was_open) {
  if (call.access != Access::commit && call.access != Access::rollback)
    return was_open || call.access == Access::begin;
  return has_name(call, "chain") && !has_name(call, "no");
}

std::string table_in(std::string_view sql, SqlDialect dialect) {
  return name_at(after(sql_words(sql, dialect), "from"));
}

}  // namespace seckill
