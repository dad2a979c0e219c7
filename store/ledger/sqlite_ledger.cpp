#include "store/ledger/sqlite_ledger.h"

#include <fcntl.h>
#include <sys/file.h>

namespace seckill {
namespace {

using Kind = LedgerCall::Kind;
using Status = LedgerAnswer::Status;
using Covers = Fence::Covers;

// The kernel lets go of a flock when its holder is killed.
class WriteLock {
 public:
  explicit WriteLock(const Descriptor& gate) : gate_(gate.get()) { flock(gate_, LOCK_EX); }
  WriteLock(const WriteLock&) = delete;
  ~WriteLock() { flock(gate_, LOCK_UN); }

 private:
  int gate_;
};

}  // namespace

SqliteLedger::SqliteLedger(const std::filesystem::path& path)
    : gate_(open((path.string() + "-gate").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)),
      database_(path, Database::Access::write),
      begin_(database_, "BEGIN IMMEDIATE"),
      commit_(database_, "COMMIT"),
      voucher_(database_,
               "SELECT stock, begin_time, end_time FROM tb_seckill_voucher WHERE voucher_id = ?"),
      count_(database_,
             "SELECT count(*) FROM tb_voucher_order WHERE user_id = ? AND voucher_id = ?"),
      set_stock_(database_, "UPDATE tb_seckill_voucher SET stock = ? WHERE voucher_id = ?"),
      insert_(database_, "INSERT INTO tb_voucher_order VALUES (?, ?, ?, ?, ?, ?)"),
      fence_(database_, "SELECT number FROM tb_fence WHERE user_id = ?"),
      set_fence_(database_, "INSERT OR REPLACE INTO tb_fence VALUES (?, ?)"),
      batcher_([this](auto jobs) { write_together(jobs); }) {
  if (!gate_) {
    throw EnvironmentError("cannot create the ledger's gate: {}. Free some disk space",
                           errno_text());
  }
  // The ledger must outlive a killed node, not a power cut.
  database_.execute("PRAGMA synchronous = OFF");
}

LedgerAnswer SqliteLedger::execute(const LedgerCall& call) {
  if (!call.writes()) {
    const std::lock_guard lock(mutex_);
    return read(call);
  }
  Job job{call, {}};
  batcher_.run(job);
  return job.answer;
}

LedgerAnswer SqliteLedger::read(const LedgerCall& call) {
  if (call.kind == Kind::count_orders) {
    return {.orders = count_.scalar({call.order.user, voucher_id})};
  }
  require(voucher_.run({voucher_id}) == Database::Statement::Step::row,
          "the ledger has its voucher");
  const Voucher voucher{voucher_.number(0), voucher_.number(1), voucher_.number(2)};
  voucher_.finish();
  return {.voucher = voucher};
}

void SqliteLedger::write_together(std::span<Job* const> jobs) {
  const WriteLock turn(gate_);
  const std::lock_guard lock(mutex_);
  begin_.run();
  const auto stock_before = voucher_.scalar({voucher_id});
  auto stock = stock_before;
  for (auto* job : jobs) {
    if (job->call.kind == Kind::count_orders) {
      job->answer = fence_and_count(job->call);
    } else {
      job->answer.status = write(job->call, stock);
      job->answer.voucher.stock = stock;
    }
  }
  if (stock != stock_before) set_stock_.run({stock, voucher_id});
  commit_.run();
}

LedgerAnswer SqliteLedger::fence_and_count(const LedgerCall& call) {
  if (call.fence.number <= fence_.scalar({call.order.user})) return {Status::fenced_off};
  set_fence_.run({call.order.user, call.fence.number});
  return read(call);
}

// Every check comes before the first change, so a refusal has nothing to roll back.
Status SqliteLedger::write(const LedgerCall& call, std::int64_t& stock) {
  const auto& order = call.order;
  const bool decrements = call.kind != Kind::insert;
  if (call.fence.covers != Covers::nothing &&
      !call.fence.admits_write(fence_.scalar({order.user}))) {
    return Status::fenced_off;
  }
  if (decrements && !call.decrement.allowed(stock)) return Status::sold_out;
  if (call.kind != Kind::take_stock) {
    const auto step =
        insert_.run({order.id, order.user, voucher_id, order.node, order.thread, order.time});
    if (step == Database::Statement::Step::repeated_key) return Status::repeated_id;
    if (step == Database::Statement::Step::repeated_index) return Status::repeated_buyer;
    if (call.fence.covers == Covers::write) set_fence_.run({order.user, call.fence.number});
  }
  if (decrements) --stock;
  return Status::done;
}

}  // namespace seckill
