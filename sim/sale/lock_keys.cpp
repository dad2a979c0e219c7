#include "sim/sale/lock_keys.h"

#include <algorithm>
#include <map>

#include "store/base/text.h"

namespace seckill {
namespace {

constexpr int most_buyers_tried_singly = 5000;

std::string for_buyer(const std::string& name, int buyer) {
  return replace_all(name, std::to_string(ScriptTrial::first_buyer), std::to_string(buyer));
}

}  // namespace

LockKeys::LockKeys(const std::string& prefix)
    : pattern_{prefix + lock_name(ScriptTrial::first_buyer)} {}

LockKeys LockKeys::discover(Redis& redis, const Sale& sale) {
  static const UserScript usual_acquire(Script::built_in("sim/sale/lua/set_if_free.lua"),
                                        UserScript::usual_lock_call);
  LockKeys found;
  const auto& settings = sale.lock_settings;
  if (!settings.acquire && !settings.renew) return found;
  ScriptTrial trial(redis, settings, settings.acquire ? *settings.acquire : usual_acquire);
  found.pattern_ = trial.keys_of(ScriptTrial::first_buyer);
  if (!found.pattern_.empty()) {
    const auto key = found.pattern_.front();
    const auto of_second = trial.keys_of(ScriptTrial::second_buyer);
    const bool is_one_key = !of_second.empty() && of_second.front() == key;
    found.timing_ = trial.timing_of(key);
    if (is_one_key && trial.holds_both_locks(ScriptTrial::first_buyer, ScriptTrial::second_buyer)) {
      found.pattern_.clear();
    } else if (is_one_key || of_second.empty() ||
               of_second.front() != for_buyer(key, ScriptTrial::second_buyer)) {
      found.try_each_buyer(trial, std::min(sale.users, most_buyers_tried_singly));
    }
  }
  trial.clear();
  return found;
}

void LockKeys::try_each_buyer(ScriptTrial& trial, int buyers) {
  pattern_.clear();
  std::map<std::string, int> first_with_key;
  for (int next = 1; next <= buyers; ++next) {
    auto& names = by_buyer_.emplace_back(trial.keys_of(next));
    int first =
        names.empty() ? next : first_with_key.try_emplace(names.front(), next).first->second;
    if (first != next && trial.holds_both_locks(first, next)) {
      names.clear();
      by_buyer_.at(static_cast<std::size_t>(first - 1)).clear();
      first = next;
    }
    shared_ = shared_ || first != next;
    lock_numbers_.push_back(first);
  }
}

int LockKeys::lock_number_of(int buyer) const {
  return buyer >= 1 && buyer <= std::ssize(lock_numbers_)
             ? lock_numbers_[static_cast<std::size_t>(buyer - 1)]
             : buyer;
}

void LockKeys::describe(const Sale& sale, RunSummary& summary) const {
  summary.max_lockout = sale.max_lockout;
  summary.timing = timing_;
  summary.timing.lease = sale.lease();
}

const LockKeys::Names& LockKeys::names_of(int buyer) const {
  return buyer >= 1 && buyer <= std::ssize(by_buyer_)
             ? by_buyer_[static_cast<std::size_t>(buyer - 1)]
             : pattern_;
}

std::string LockKeys::lock_of(int buyer) const {
  const auto& names = names_of(buyer);
  return names.empty() ? "" : for_buyer(names.front(), buyer);
}

std::vector<std::string> LockKeys::all_of(int buyer, std::string_view owner) const {
  auto names = names_of(buyer);
  for (auto& name : names)
    name = replace_all(for_buyer(name, buyer), ScriptTrial::first_owner, owner);
  return names;
}

}  // namespace seckill
