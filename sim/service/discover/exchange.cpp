#include "sim/service/discover/exchange.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "sim/service/stores/key_names.h"
#include "store/base/text.h"

namespace seckill::racing {
namespace {

// A shorter value, such as a small id, could stand for anything.
constexpr std::size_t shortest_given_value = 8;

std::set<std::string> credentials_in(const RequestSpec& request) {
  std::set<std::string> values;
  for (const auto& [name, value] : request.headers) {
    if (lower(name) == "cookie") {
      for (const auto cookie : split(value, ";"))
        values.emplace(cookie.substr(cookie.find('=') + 1));
    } else if (matches(lower(name), ".*(auth|token|user|session|key).*") &&
               !is_routine_header(name) && !matches(lower(name), ".*idempoten.*")) {
      values.insert(value.substr(value.rfind(' ') + 1));
    }
  }
  return values;
}

bool is_id(std::string_view part) { return to_number(part) || without_random_parts(part) != part; }

}  // namespace

bool is_routine_header(std::string_view name) {
  return matches(lower(name),
                 "host|user-agent|accept.*|origin|referer|sec-.*|cache-control|pragma|dnt|priority|"
                 "upgrade-insecure-requests|if-.*");
}

std::string Exchange::title() const {
  return request.method + " " + request.path.substr(0, request.path.find('?'));
}

std::string Exchange::route() const {
  const auto whole = title();
  std::string route;
  for (const auto part : split(whole, "/")) route.append(is_id(part) ? "*" : part) += '/';
  return route + request.to;
}

bool Exchange::shares_id_with(const Exchange& other) const {
  const auto own = title(), others = other.title();
  const auto parts = split(others, "/");
  return std::ranges::any_of(split(own, "/"), [&](std::string_view part) {
    return is_id(part) && std::ranges::count(parts, part) > 0;
  });
}

void Exchange::note_run(const RanSchedule& ran) {
  response = ran.responses.front();
  touched = changed = {};
  writes.clear();
  calls.clear();
  for (const auto& entry : ran.log.entries) {
    const auto* one = entry.ran();
    if (!one || entry.request == no_request) continue;
    const auto& call = *one->call;
    const auto& footprint = call.sent.store == Store::sql ? call.footprint : call.effect.touched;
    touched.add(footprint);
    calls[call.form].add(footprint);
    if (call.effect.only_renewed) continue;
    changed.add(call.effect.changed);
    if (one->was_kept && call.effect.has_written) writes.insert(call.form);
  }
}

std::map<std::string, std::string> values_given_in(const Response& response) {
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : response.cookies) values["cookie " + name] = value;
  for (const auto& [name, value] : response.headers) {
    if (matches(lower(name), ".*(auth|token).*"))
      values["header " + lower(name)] = value.substr(value.rfind(' ') + 1);
  }
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  const auto leaves = body.is_structured() ? body.flatten() : nlohmann::json::object();
  for (const auto& [pointer, value] : leaves.items())
    values[pointer] = value.is_string() ? value.get<std::string>() : value.dump();
  static const RE2 field(R"re(name=["']([^"']+)["'][^>]*?(?:value|content)=["']([^"']+)["'])re");
  re2::StringPiece page(response.body);
  for (std::string name, value; RE2::FindAndConsume(&page, field, &name, &value);)
    values.try_emplace(fmt::format("field {} {}", name, values.size()), value);
  if (response.body.find_first_of(" \n{[<") == std::string::npos) values["body"] = response.body;
  std::erase_if(values, [](const auto& row) { return row.second.size() < shortest_given_value; });
  return values;
}

void name_user_of_last(std::vector<Exchange>& exchanges) {
  // A long recording of one user need not be read back to its start.
  constexpr std::size_t most_looked_at = 200;
  auto& last = exchanges.back();
  const auto credentials = credentials_in(last.request);
  last.user = static_cast<int>(exchanges.size());
  for (std::size_t back = 2;
       back <= std::min(exchanges.size(), most_looked_at) && !credentials.empty(); ++back) {
    const auto& earlier = exchanges[exchanges.size() - back];
    const auto is_used = [&](const auto& given) { return credentials.contains(given.second); };
    if (credentials == credentials_in(earlier.request) ||
        std::ranges::any_of(values_given_in(earlier.response), is_used)) {
      last.user = earlier.user;
      return;
    }
  }
}

}  // namespace seckill::racing
