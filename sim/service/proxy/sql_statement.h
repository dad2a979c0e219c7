// Labels a SQL statement by its first words. This is no parser: the search needs none, and where a
// label is missing, a finding only goes without a cause.
#pragma once

#include <span>

#include "sim/service/proxy/protocol.h"

namespace seckill {

// The statement with values in place of its ? or $1.
std::string with_values(std::string_view sql, SqlDialect dialect,
                        std::span<const std::string> values);
// A value as a statement would have it: a number as it is, and anything else in quotes.
std::string sql_literal(std::string_view value);
// Nothing for what drivers and pools send by themselves, such as SELECT 1 or SET NAMES.
// `in_transaction` is as it was before the statement.
std::optional<StoreCall> sql_call(std::string_view sql, SqlDialect dialect, bool in_transaction);
// The table that a query reads first, in lower case; empty if there is none.
std::string table_in(std::string_view sql, SqlDialect dialect);

}  // namespace seckill
