#include "sim/live/board.h"

#include <sys/mman.h>

#include <memory>

#include "store/interrupt.h"

namespace seckill {

Board::Board(const Sale& sale) : threads_(sale.threads), start_(steady_now()) {
  const auto seat_count =
      static_cast<std::size_t>(sale.nodes) * static_cast<std::size_t>(timer_thread());
  const auto requests = static_cast<std::size_t>(sale.requests());
  const auto size = sizeof(Shared) + seat_count * sizeof(Seat) + requests;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  memory_ = {static_cast<std::byte*>(memory), size};
  shared_ = new (memory) Shared;
  seats_ = {reinterpret_cast<Seat*>(shared_ + 1), seat_count};
  std::ranges::uninitialized_default_construct(seats_);
  staged_ = {reinterpret_cast<std::atomic<bool>*>(seats_.data() + seat_count),
             requests};  // all zero
}

Board::~Board() { munmap(memory_.data(), memory_.size()); }

std::span<Seat> Board::seats(int node) const {
  const auto each = static_cast<std::size_t>(timer_thread());
  return seats_.subspan(static_cast<std::size_t>(node - 1) * each, each);
}

Duration Board::now() const { return steady_now() - start_; }

void Board::report(const std::exception& failure) const {
  auto& slot = shared_->failure;
  if (slot.claimed.exchange(true)) return;
  slot.is_usage = dynamic_cast<const UsageError*>(&failure) != nullptr;
  std::string_view(failure.what()).copy(slot.message.data(), slot.message.size() - 1);
  slot.written = true;
  shared_->news.ring();
}

void Board::throw_if_failed() const {
  const auto& slot = shared_->failure;
  if (!slot.written) return;
  if (slot.is_usage) throw UsageError("{}", slot.message.data());
  throw EnvironmentError("{}", slot.message.data());
}

}  // namespace seckill
