#include "sim/explore/world.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace seckill {
namespace {

template <class Part>
std::byte* append(std::byte* out, std::span<const Part> parts) {
  static_assert(std::has_unique_object_representations_v<Part>);
  std::memcpy(out, parts.data(), parts.size_bytes());
  return out + parts.size_bytes();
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

bool SeenWorlds::add(const World& world, std::uint64_t extra) {
  scratch_.resize(world.bytes());
  auto* out = append(scratch_.data(), std::span(&world.common, 1));
  out = append<World::Request>(out, world.requests);
  out = append<World::Node>(out, world.nodes);
  append<Ownership>(out, world.locks);
  const auto hash = XXH3_128bits(scratch_.data(), scratch_.size());
  if (!insert({hash.low64 + extra * 0x9E3779B97F4A7C15, hash.high64 | 1})) return false;
  if (++size_ > slots_.size() / 8 * 5) {
    for (const auto& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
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
