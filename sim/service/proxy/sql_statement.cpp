#include "sim/service/proxy/sql_statement.h"

#include <algorithm>
#include <set>

#include "store/base/text.h"
#include "store/sql/sql_script.h"

namespace seckill {
namespace {

constexpr std::size_t longest_read_statement = 16'000;

struct SqlWord {
  std::string text;         // a keyword or a name in lower case, or a sign; ? for a value
  std::string_view source;  // as it was written
};
using SqlWords = std::span<const SqlWord>;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '@' ||
         (c & 0x80) != 0;
}
bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("-.0123456789") == std::string_view::npos &&
         text.back() != '-';
}

std::vector<SqlWord> words_in(std::string_view sql, SqlDialect dialect) {
  std::vector<SqlWord> words;
  while (!sql.empty()) {
    const auto quoted = quoted_length(sql, dialect);
    const auto name =
        static_cast<std::size_t>(std::ranges::find_if_not(sql, is_name_character) - sql.begin());
    const auto piece = sql.substr(0, quoted > 0 ? quoted : std::max<std::size_t>(name, 1));
    sql.remove_prefix(piece.size());
    const char first = piece.front();
    if (std::isspace(static_cast<unsigned char>(first)) != 0 ||
        (quoted > 0 && (first == '-' || first == '/' || first == '#')))
      continue;
    const bool is_quoted_name = first == '`' || (first == '"' && dialect == SqlDialect::postgres);
    if (is_quoted_name) {
      words.push_back({lower(piece.substr(1, piece.size() - 2)), piece});
    } else {
      words.push_back(
          {quoted > 0 || std::isdigit(static_cast<unsigned char>(first)) != 0 ? "?" : lower(piece),
           piece});
    }
  }
  return words;
}

// The words after the first `wanted`; none if it is not there.
SqlWords after(SqlWords words, std::string_view wanted) {
  const auto found = std::ranges::find(words, wanted, &SqlWord::text);
  return {found == words.end() ? found : found + 1, words.end()};
}
SqlWords before(SqlWords words, std::string_view wanted) {
  return {words.begin(), std::ranges::find(words, wanted, &SqlWord::text)};
}
bool has(SqlWords words, std::string_view wanted) {
  return before(words, wanted).size() < words.size();
}
std::string_view source_of(SqlWords words) {
  return words.empty() ? ""
                       : std::string_view(words.front().source.begin(), words.back().source.end());
}

// The name that the words start with, without its schema.
std::string name_at(SqlWords words) {
  while (words.size() > 1 && (words[0].text == "only" || words[0].text == "ignore"))
    words = words.subspan(1);
  while (words.size() > 2 && words[1].text == ".") words = words.subspan(2);
  return words.empty() || words[0].text.empty() || !is_name_character(words[0].text.front())
             ? ""
             : words[0].text;
}

// The words up to the first comma, or closing bracket, that is in no bracket of their own.
SqlWords first_item(SqlWords words) {
  int depth = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (depth == 0 && (words[i].text == "," || words[i].text == ")")) return words.first(i);
    if (words[i].text == "(") ++depth;
    if (words[i].text == ")") --depth;
  }
  return words;
}

SqlEffect::Update update_in(SqlWords words) {
  const auto condition = after(words, "where");
  auto update = SqlEffect::Update::other;
  for (auto rest = before(after(words, "set"), "where"); !rest.empty();) {
    const auto assignment = first_item(rest);
    rest = rest.subspan(std::min(rest.size(), assignment.size() + 1));
    const auto column = name_at(assignment);
    const auto value = after(assignment, "=");
    if (has(condition, column)) return SqlEffect::Update::guarded;
    if (update != SqlEffect::Update::other) continue;
    if (has(value, column)) update = SqlEffect::Update::relative;
    if (is_number(replace_all(std::string(source_of(before(value, ":"))), "'", "")))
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

bool label_select(SqlWords words, StoreCall& call) {
  call.access = Access::read;
  call.effect.table = name_at(after(words, "from"));
  if (label_named_lock(words, call)) return true;
  if (const auto locking = after(words, "for"); has(locking, "update")) {
    call.access = Access::lock;
    call.effect.lock =
        call.effect.table + " " + std::string(source_of(before(after(words, "where"), "for")));
  }
  const bool reads_catalogue = std::ranges::any_of(words, [](const SqlWord& word) {
    return word.text == "pg_catalog" || word.text == "information_schema" || word.text == "pg_type";
  });
  if (has(words, "from") && call.effect.table != "dual") return !reads_catalogue;
  // Without a table it can do something only through a function, such as a stored one.
  static const std::set<std::string> harmless{
      "version", "database", "current_database", "current_schema", "current_setting", "set_config",
      "now",     "user",     "connection_id",    "pg_backend_pid", "timediff",        "convert_tz",
      "cast"};
  const auto name = before(words, "(");
  call.access = Access::write;
  return name.size() < words.size() && !harmless.contains(name.back().text);
}

// Returns false for a statement that is no part of a request's work.
bool label(SqlWords words, bool in_transaction, StoreCall& call) {
  static const std::set<std::string> housekeeping{"set",      "show",       "use",   "reset",
                                                  "discard",  "deallocate", "close", "listen",
                                                  "unlisten", "prepare",    "do"};
  while (!words.empty() && words.front().text == "(") words = words.subspan(1);
  if (words.empty()) return false;
  const auto& verb = words.front().text;
  const bool sets_autocommit = verb == "set" && words.size() > 2 &&
                               (words[1].text == "autocommit" || words[1].text == "@@autocommit");
  const bool turns_off =
      sets_autocommit &&
      (words.back().source == "0" || words.back().text == "off" || words.back().text == "false");
  if (verb == "begin" || verb == "start" || turns_off) {
    call.access = Access::begin;
    call.is_choice = has(words, "snapshot");
    return true;
  }
  if (verb == "commit" || verb == "end" || verb == "rollback" || verb == "abort" ||
      sets_autocommit) {
    call.access = verb == "rollback" || verb == "abort" ? Access::rollback : Access::commit;
    return in_transaction;
  }
  if (verb == "lock" || verb == "unlock") {
    call.access = verb == "lock" ? Access::lock : Access::unlock;
    call.effect.lock = "table " + name_at(words.subspan(std::min<std::size_t>(2, words.size())));
    return true;
  }
  if (verb == "do" && label_named_lock(words, call)) return true;
  if (housekeeping.contains(verb) &&
      (verb != "do" || words.size() < 2 || !words[1].source.starts_with('$')))
    return false;
  const bool with = verb == "with";
  if (verb == "update" || (with && has(words, "update") && has(words, "set"))) {
    call.effect.table = name_at(after(words, "update"));
    call.effect.update = update_in(words);
  } else if (verb == "insert" || verb == "replace" || (with && has(words, "insert"))) {
    call.effect.table = name_at(after(words, "into"));
  } else if (verb == "delete" || (with && has(words, "delete"))) {
    call.effect.table = name_at(after(after(words, "delete"), "from"));
  } else if (verb == "select" || with) {
    return label_select(words, call);
  }
  return true;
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
  for (std::size_t i = 0; i < words.size() && text.size() < longest_shown_text; ++i) {
    if (i > 0 && words[i - 1].source.end() != words[i].source.begin()) text += ' ';
    text += words[i].source.substr(0, longest_shown_text);
  }
  return text;
}

}  // namespace

std::string with_values(std::string_view sql, SqlDialect dialect,
                        std::span<const std::string> values) {
  std::string text;
  std::size_t next = 0;
  for (sql = sql.substr(0, longest_read_statement);
       !sql.empty() && text.size() < longest_read_statement;) {
    auto size = std::max<std::size_t>(1, quoted_length(sql, dialect));
    auto place = values.size();
    if (dialect == SqlDialect::mysql && sql.front() == '?') place = next++;
    if (dialect == SqlDialect::postgres && sql.front() == '$' && size == 1) {
      size = std::min(sql.size(), sql.find_first_not_of("0123456789", 1));
      place = to_number<std::size_t>(sql.substr(1, size - 1)).value_or(0) - 1;
    }
    text += place < values.size() ? std::string_view(values[place]) : sql.substr(0, size);
    sql.remove_prefix(size);
  }
  return text;
}

std::string sql_literal(std::string_view value) {
  const std::string start(value.substr(0, longest_shown_text));
  return is_number(start) ? start
                          : "'" + replace_all(replace_all(start, "\\", "\\\\"), "'", "''") + "'";
}

std::optional<StoreCall> sql_call(std::string_view sql, SqlDialect dialect, bool in_transaction) {
  const auto all = words_in(sql.substr(0, longest_read_statement), dialect);
  std::optional<StoreCall> found;
  // Of statements that come together, as BEGIN does with the first of its transaction, the one
  // that does most gives the label.
  const auto weight = [](const StoreCall& call) {
    return call.access == Access::write ? 2 : static_cast<int>(call.is_choice);
  };
  std::string text;
  for (SqlWords rest = all; !rest.empty(); rest = after(rest, ";")) {
    const auto words = before(rest, ";");
    StoreCall call{Store::sql};
    if (!label(words, in_transaction, call)) continue;
    in_transaction = in_transaction || call.access == Access::begin;
    text += (text.empty() ? "" : "; ") + text_of(words);
    call.signature = signature_of(words);
    call.reads_clock = reads_clock(words);
    call.digest = std::hash<std::string_view>()(source_of(words));
    if (!found || weight(call) > weight(*found)) found = std::move(call);
  }
  if (found) found->text = text.substr(0, longest_shown_text);
  return found;
}

std::string table_in(std::string_view sql, SqlDialect dialect) {
  return name_at(after(words_in(sql, dialect), "from"));
}

}  // namespace seckill
