#include "sim/service/system/buyers.h"

#include <re2/re2.h>

#include "store/base/text.h"
#include "store/os/workspace.h"

namespace seckill::racing {

std::string Buyers::name_of(int buyer) const {
  return std::cmp_greater(buyer, service_.tokens.size())
             ? std::to_string(buyer)
             : service_.tokens.at(static_cast<std::size_t>(buyer - 1));
}

Placeholders Buyers::values_for(int buyer) const {
  auto values = shared_;
  if (const auto session = sessions_.find(buyer); session != sessions_.end())
    values.insert(session->second.values.begin(), session->second.values.end());
  values.insert({{"user", name_of(buyer)}, {"uuid", random_uuid()}});
  return values;
}

void Buyers::keep_cookies(const Response& response, int buyer) {
  for (const auto& [name, value] : response.cookies) sessions_[buyer].cookies[name] = value;
}

void Buyers::save_values(const Response& response, const RequestSpec& spec,
                         std::optional<int> buyer) {
  for (const auto& [name, where] : spec.save) {
    const auto value = value_in(response, where);
    if (!value && where.kind == SavedValue::Kind::pointer)
      throw UsageError("error.save-pointer",
                       {{"name", name}, {"pointer", where.text}, {"reply", describe(response)}});
    if (!value)
      throw UsageError("error.save-missing", {{"name", name},
                                              {"wanted", where.text},
                                              {"method", spec.method},
                                              {"path", secrets_.hide_in(spec.path)},
                                              {"reply", describe(response)}});
    (buyer ? sessions_[*buyer].values : shared_)[name] = *value;
    secrets_.learn_saved(name, *value);
  }
}

void Buyers::forget_sessions() {
  shared_.clear();
  sessions_.clear();
}

std::string Buyers::describe(const Response& response) const {
  if (response.status == 0) return fmt::format("no reply ({})", response.body);
  auto body = secrets_.hide_in(response.body.substr(0, 10'000));
  RE2::GlobalReplace(&body, R"(\s*\n\s*)", " ");
  return fmt::format("HTTP {} {}", response.status, trim(std::string_view(body).substr(0, 300)));
}

}  // namespace seckill::racing
