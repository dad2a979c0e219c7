#pragma once

#include "sim/history/outcome.h"
#include "sim/service/system/http.h"

namespace seckill {

inline constexpr long http_accepted = 202, http_too_many_requests = 429;

struct JudgedReply {
  Outcome outcome = Outcome::unknown;  // `succeeded` for any success; `unknown` if no reply came
  std::string order_id = {};           // if the request names a pointer to it
  bool is_only_queued = false;  // It is a success that promises no order if the stock runs out.
};

// An error or a rate limit says nothing about what is left.
inline bool tells_of_stock(const JudgedReply& reply, long status) {
  return is_answer(reply.outcome) && status != http_too_many_requests;
}

// UsageError if a JSON pointer matches nothing in a reply that should have it.
JudgedReply judge_reply(const Response& response, const RequestSpec& spec);
// The string or number at a JSON pointer in the body.
std::optional<std::string> value_in(const Response& response, const std::string& pointer);

// Nothing if the reply has no such value.
std::optional<std::string> value_in(const Response& response, const SavedValue& where);

// Why `save` cannot use this pattern; empty if it can.
std::string fault_in_regex(const std::string& pattern);
// The line of a service file by which the first two replies are successes, and the third is none.
// Empty if nothing steady tells them apart.
std::string rule_that_tells_apart(const Response& accepted, const Response& also_accepted,
                                  const Response& refused);

}  // namespace seckill
