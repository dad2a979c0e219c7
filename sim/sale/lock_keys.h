#pragma once

#include "sim/history/history.h"
#include "sim/sale/sale.h"
#include "sim/sale/script_trial.h"

namespace seckill {

// Which Redis keys stand for each buyer's lock. A user's acquire may write any keys that it likes,
// so we find out by trying it before the sale.
class LockKeys {
 public:
  // For the built-in locks, whose key is the one that they are given.
  explicit LockKeys(const std::string& prefix = {});
  // Runs the user's acquire and release on `redis`, and leaves it empty. Without an acquire or a
  // renewal of the user's it does not touch `redis`.
  static LockKeys discover(Redis& redis, const Sale& sale);

  // The key that exists for as long as this buyer's lock is held. Empty if there is no such key.
  std::string lock_of(int buyer) const;
  // That key, and then the others that the acquire gives an expiry and the release removes.
  std::vector<std::string> all_of(int buyer, std::string_view owner) const;
  // The first buyer whose lock has the same key as this one's; usually the buyer itself.
  int lock_number_of(int buyer) const;
  // Whether some buyers share a key.
  bool is_shared() const { return shared_; }
  const LockTiming& timing() const { return timing_; }
  // Fills in what the audit needs to know of the sale and its keys.
  void describe(const Sale& sale, RunSummary& summary) const;

 private:
  // The names of one buyer's keys, with the lock's first. In them, some stand-ins mark the places
  // of the buyer's number and of the owner.
  using Names = std::vector<std::string>;
  const Names& names_of(int buyer) const;
  void try_each_buyer(ScriptTrial& trial, int buyers);

  Names pattern_;
  std::vector<Names> by_buyer_;  // where no pattern fits, as with a hash of the buyer's number
  bool shared_ = false;
  std::vector<int> lock_numbers_;  // likewise by buyer
  LockTiming timing_;
};

}  // namespace seckill
