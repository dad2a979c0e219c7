#include "store/ledger/ledger_file.h"
#include "store/ledger/memory_ledger.h"
#include "store/ledger/sqlite_ledger.h"
#include "store/os/workspace.h"
#include "tests/property.h"

namespace seckill {
namespace {

LedgerCall any_call() {
  return {static_cast<LedgerCall::Kind>(between(0, 4)),
          {between(1, 6), between(1, 3), between(1, 9), 1, 1},
          {static_cast<StockGuard>(between(0, 2)), between(0, 3)},
          {static_cast<Fence::Covers>(between(0, 2)), between(1, 3)}};
}

TEST_CASE("any sequence of calls leaves the two ledgers alike") {
  const Workspace workspace;
  int files = 0;
  for_all(200, [&] {
    const auto path = workspace.path() / std::to_string(++files);
    const LedgerState opening{{between(0, 3), 1, 9}, 3};
    const bool unique_index = between(0, 1) == 1;
    create_ledger(path, opening, unique_index);
    SqliteLedger real(path);
    MemoryLedger ours(opening, unique_index);
    for (int left = between(1, 25); left > 0; --left) {
      const auto call = any_call();
      expect(ours.execute(call) == real.execute(call),
             fmt::format("a call of kind {}", static_cast<int>(call.kind)));
    }
    const auto state = read_ledger(path);
    expect(
        state.orders == ours.ledger_state().orders && state.voucher == ours.ledger_state().voucher,
        "the ledgers differ");
  });
}

}  // namespace
}  // namespace seckill
