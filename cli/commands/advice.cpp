#include "cli/commands/advice.h"

#include "store/base/duration.h"
#include "store/base/text.h"

namespace seckill {
namespace {

enum class RemedyTrial : std::uint8_t {
  works,
  fails,         // It is in force already, or the finding survives it.
  cannot_apply,  // Its flags do not go with this sale's, or the search could not tell in time.
};

// Reads flags such as "--lock lua --unique-index".
Settings settings_in(std::string_view flags) {
  Settings settings;
  std::string name;
  for (const auto word : split(flags, " ")) {
    const bool is_name = word.starts_with("--");
    if (is_name) name = word.substr(2);
    settings[name] = {{is_name ? "true" : std::string(word)}};
  }
  return settings;
}

// The smallest sale that can still show the finding, under the same faults.
Settings small_version_of(const Plan& plan, Finding finding) {
  const auto& sale = plan.sale;
  const bool between_buyers = finding == Finding::oversold || finding == Finding::undersold ||
                              finding == Finding::stock_surplus;
  const bool needs_last_unit =
      finding == Finding::oversold ||
      (finding == Finding::stock_surplus && sale.stock_guard != StockGuard::cas);
  const int users = between_buyers ? std::min(sale.users, 2) : 1;
  const int attempts = std::min(sale.attempts, users == 1 ? 3 : 2);
  auto settings = plan.sale_settings();
  const auto set = [&](const char* name, std::int64_t value) {
    settings[name] = {{std::to_string(value)}};
  };
  set("users", users);
  set("attempts", attempts);
  set("stock", std::min<std::int64_t>(sale.stock, needs_last_unit ? 1 : users * attempts));
  set("max-faults", plan.bounds.max_faults);
  settings["time-limit"] = {{"2s"}};
  if (plan.engine == Engine::explorer) return settings;
  auto& faults = settings["fault"].values;
  faults.clear();
  for (const auto& fault : sale.faults)
    faults.push_back(Fault{fault.kind, sale.aim_of(fault)}.text());
  // In a search work takes no time, so work that outlasts the lease is a slow thread.
  if (sale.think >= sale.lease()) faults.emplace_back("slow@commit");
  set("max-faults", std::ssize(faults));
  return settings;
}

RemedyTrial try_remedy(const Remedy& remedy, Finding finding, const Plan& plan) {
  const auto changes = settings_in(remedy.flags);
  const auto in_force = plan.sale_settings();
  for (const auto& [name, value] : changes) {
    if (in_force.contains(name) && in_force.at(name).values == value.values)
      return RemedyTrial::fails;
  }
  if (remedy.use == Remedy::Use::always) return RemedyTrial::works;
  try {
    const Plan repaired(overlay(changes, small_version_of(plan, finding)), Engine::explorer);
    const auto found = can_find(repaired.sale, repaired.bounds, finding);
    if (!found) return RemedyTrial::cannot_apply;
    return *found ? RemedyTrial::fails : RemedyTrial::works;
  } catch (const UsageError&) {
    return RemedyTrial::cannot_apply;
  }
}

}  // namespace

Explanation explain(const Cause& cause, Finding finding, const Plan* plan) {
  for (const auto& remedy : cause.remedies) {
    const auto trial = plan && !remedy.flags.empty() ? try_remedy(remedy, finding, *plan)
                                                     : RemedyTrial::cannot_apply;
    const bool needs_trial = remedy.use == Remedy::Use::only_if_tried;
    if (trial == RemedyTrial::works || (trial == RemedyTrial::cannot_apply && !needs_trial))
      return {cause.id, cause.why, remedy.advice, trial == RemedyTrial::works ? remedy.flags : ""};
  }
  return {cause.id, cause.why, {"advice.no-single-setting"}};
}

}  // namespace seckill
