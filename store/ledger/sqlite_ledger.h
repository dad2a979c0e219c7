#pragma once

#include <mutex>

#include "store/ledger/database.h"
#include "store/ledger/ledger.h"
#include "store/os/batcher.h"
#include "store/os/descriptor.h"

namespace seckill {

// A node's access to the shared ledger file. Thread-safe; open it after the fork. Writes that
// arrive together share one transaction, in which each still succeeds or fails by itself.
class SqliteLedger final : public Ledger {
 public:
  explicit SqliteLedger(const std::filesystem::path& path);

  LedgerAnswer execute(const LedgerCall& call) override;

 private:
  struct Job {
    const LedgerCall& call;
    LedgerAnswer answer;
  };

  LedgerAnswer read(const LedgerCall& call);
  void write_together(std::span<Job* const> jobs);
  LedgerAnswer fence_and_count(const LedgerCall& call);
  // Returns whether the guard let the row change.
  bool decrement(const Decrement& decrement);
  LedgerAnswer::Status write(const LedgerCall& call, std::int64_t& stock);

  // Writers queue here. SQLite's own busy handler polls, which starves some of them.
  Descriptor writers_lock_;
  std::mutex mutex_;
  Database database_;
  Database::Statement begin_, commit_, voucher_, count_;
  Database::Statement decrement_, decrement_if_same_, decrement_if_positive_, undo_decrement_;
  Database::Statement insert_, fence_, set_fence_;
  Batcher<Job> batcher_;
};

}  // namespace seckill
