#pragma once

#include <span>

#include "sim/service/proxy/proxy.h"

namespace seckill {

// Follows what one client says, and picks out the commands that the proxy must stop for.
class CommandFilter {
 public:
  CommandFilter(int node, const std::string& lock_keys);

  // Null if the command may simply pass.
  std::shared_ptr<ProxiedCommand> hear(std::span<const std::string_view> words, bool follows_all);
  // Whether the last command was an EXEC.
  bool ended_transaction() const { return ended_transaction_; }

 private:
  void collect_keys(std::span<const std::string_view> words);

  int node_;
  const std::string& lock_keys_;
  std::string_view fixed_start_;  // of the glob
  int database_ = 0;
  bool in_transaction_ = false, ended_transaction_ = false;
  std::vector<std::string> keys_, queued_;
};

}  // namespace seckill
