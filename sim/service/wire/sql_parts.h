// The parts of a statement's text that an explanation needs.
#pragma once

#include <map>
#include <set>

#include "sim/service/wire/sql_words.h"

namespace seckill {

// An UPDATE or a DELETE, cut into pieces. Each is empty for any other statement.
struct RowChange {
  struct Assignment {
    std::string target, value;  // as they were written
  };

  static RowChange of(std::string_view sql, SqlDialect dialect);

  std::string head;                               // up to and including SET
  std::map<std::string, Assignment> assignments;  // by column, in lower case
  std::string condition;                          // from WHERE on
};

// What follows a query's WHERE, without a limit or a lock.
std::string condition_of_query(std::string_view sql, SqlDialect dialect);

// The number that a value such as 20, '20' or 20::integer spells.
std::optional<double> number_in(std::string_view value);

// The statement without its long lists of columns. Its FROM, its WHERE, its ids and what it does to
// these columns stay.
std::string brief_statement(std::string_view sql, SqlDialect dialect,
                            const std::set<std::string>& columns);
// Whether a result's column is an id or one of these. An ORM may put its table's name before it.
bool is_telling_column(const std::string& name, const std::set<std::string>& columns);

}  // namespace seckill
