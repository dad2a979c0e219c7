#include "sim/service/replies.h"

#include <nlohmann/json.hpp>

#include "store/base/text.h"

namespace seckill {
namespace {

using Json = nlohmann::json;

const Json* at(const Json& reply, const std::string& pointer) {
  try {
    return reply.is_discarded() ? nullptr : &reply.at(Json::json_pointer(pointer));
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace

BuyerReply reply_in(const Response& response, const Service& service, Ids& ids) {
  const auto status = response.status;
  if (status == 0) return {Outcome::unknown};
  const auto reply = Json::parse(response.body, nullptr, false);
  const auto* success = at(reply, service.success);
  const auto mismatch = [&](std::string_view key, const std::string& pointer,
                            std::string_view wanted) {
    return UsageError("{} = \"{}\" matches no {} in the reply", key, pointer, wanted);
  };
  if (status / 100 != 2) {
    // "Conflict", "gone" and "too many" are refusals. So is any other 4xx that says so, but for
    // 401.
    const bool says_no = status / 100 == 4 && status != 401 && success && *success == false;
    return {says_no || status == 409 || status == 410 || status == 429 ? Outcome::refused
                                                                       : Outcome::error};
  }
  if (!success || !(success->is_boolean() || *success == 0 || *success == 1)) {
    throw mismatch("success", service.success, "true or false");
  }
  if (*success == false || *success == 0) return {Outcome::refused};
  const auto* id = at(reply, service.order_id);
  if (!id || !(id->is_number_integer() || id->is_string()))
    throw mismatch("order-id", service.order_id, "string or whole number");
  return {Outcome::ordered, ids.number_of(id->is_string() ? id->get<std::string>() : id->dump())};
}

}  // namespace seckill
