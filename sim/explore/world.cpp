#include "sim/explore/world.h"

#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

namespace seckill {
namespace {

template <class TrackedRequest>
std::byte* append(std::byte* out, std::span<const TrackedRequest> parts) {
  static_assert(std::has_unique_object_representations_v<TrackedRequest>);
  std::memcpy(out, parts.data(), parts.size_bytes());
  return out + parts.size_bytes();
}

// Every look-up lands on a random page, so huge pages save much of a large search's time.
template <class Slot>
std::vector<Slot> empty_table(std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  std::vector<Slot> table;
  table.reserve(size);
  void* start = table.data();
  auto bytes = size * sizeof(Slot);
  if (std::align(huge_page, huge_page, start, bytes))
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  table.resize(size);
  return table;
}

}  // namespace

bool World::at_rest() const {
  return common.live == 0 && std::ranges::none_of(nodes, [](const Node& node) {
           return node.consumer.live() || node.has_work != 0;
         });
}

std::size_t World::bytes() const {
  return sizeof common + std::span(requests).size_bytes() + std::span(nodes).size_bytes() +
         std::span(locks).size_bytes();
}

SeenWorlds::Hash SeenWorlds::hash_of(const World& world, std::uint64_t extra) {
  scratch_.resize(world.bytes());
  auto* out = append(scratch_.data(), std::span(&world.common, 1));
  out = append<World::Request>(out, world.requests);
  out = append<World::Node>(out, world.nodes);
  append<Ownership>(out, world.locks);
  const auto hash = XXH3_128bits(scratch_.data(), scratch_.size());
  const Hash result{hash.low64 + extra * 0x9E3779B97F4A7C15, hash.high64 | 1};
  __builtin_prefetch(&slots_[result.first & (slots_.size() - 1)]);
  return result;
}

bool SeenWorlds::add(Hash hash) {
  if (!insert(hash)) return false;
  if (++size_ > slots_.size() / 8 * 5) {
    for (const auto& old : std::exchange(slots_, empty_table<Slot>(2 * slots_.size()))) {
      if (old != Slot{}) insert(old);
    }
  }
  return true;
}

bool SeenWorlds::insert(Slot hash) {
  const auto mask = slots_.size() - 1;
  auto place = hash.first & mask;
  while (slots_[place] != hash && slots_[place] != Slot{}) place = (place + 1) & mask;
  return std::exchange(slots_[place], hash) != hash;
}

}  // namespace seckill
