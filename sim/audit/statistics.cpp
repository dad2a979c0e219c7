#include "sim/audit/statistics.h"

#include <algorithm>

namespace seckill {
namespace {

constexpr std::int64_t slice_count = 60;

// By nearest rank. Reorders the sample.
Latency percentiles(std::vector<Duration>& sample) {
  const auto at = [&](std::int64_t percent) {
    const auto place = sample.begin() + (std::ssize(sample) * percent + 99) / 100 - 1;
    std::ranges::nth_element(sample, place);
    return *place;
  };
  return sample.empty() ? Latency{} : Latency{at(50), at(99), std::ranges::max(sample)};
}

}  // namespace

Statistics Statistics::of(const Digest& digest) {
  Statistics statistics;
  statistics.faults_fired = std::ranges::count_if(
      digest.faults, [](const auto& strike) { return strike.kind.has_value(); });
  if (digest.summary.races) statistics.faults_fired += std::ssize(digest.summary.races->faults);
  auto first = never;
  Duration last{};
  for (const auto& request : digest.requests) {
    statistics.met_held_lock += request.met_held_lock ? 1 : 0;
    if (!request.sent()) continue;
    ++statistics.requests;
    ++statistics.by_outcome[request.outcome];

    statistics.grants += request.granted != never ? 1 : 0;
    auto& node = statistics.by_node[request.node];
    ++node.requests;
    node.answered += is_answer(request.outcome) ? 1 : 0;
    node.ordered += request.outcome == Outcome::ordered ? 1 : 0;
    first = std::min(first, request.begin);
    last = std::max({last, request.begin, request.end == never ? last : request.end});
  }
  if (statistics.requests == 0) return statistics;
  statistics.elapsed = last - first;

  const auto width = statistics.elapsed / slice_count + Duration(1);
  std::vector<Duration> all;
  std::map<std::int64_t, std::vector<Duration>> by_slice;
  for (const auto& request : digest.requests) {
    if (!request.sent() || request.end == never) continue;
    all.push_back(request.end - request.begin);
    by_slice[(request.begin - first) / width].push_back(all.back());
  }
  statistics.latency = percentiles(all);
  for (auto& [slice, sample] : by_slice) {
    statistics.slices.push_back({slice * width, std::ssize(sample), percentiles(sample)});
  }
  return statistics;
}

}  // namespace seckill
