#pragma once

#include "sim/service/running_service.h"

namespace seckill {

// The database's locks that outlast a transaction: PostgreSQL's advisory locks and MySQL's
// GET_LOCK. A pooled connection keeps such a lock, and no restore of the rows would free it.
class NamedLocks {
 public:
  void follow(const ProxiedCall& call);
  // The call that took a lock which its connection still has. Empty if there is none.
  std::string find_kept(RunningService& running) const;

 private:
  std::map<std::pair<std::int64_t, std::string>, StoreCall> asked_for_;  // by session and name
};

}  // namespace seckill
