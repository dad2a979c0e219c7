#include "store/redis/pipeline.h"

#include <algorithm>

#include "store/base/error.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

bool servers_fault(const Reply& reply) {
  constexpr std::array<std::string_view, 9> codes = {"OOM ",    "READONLY ", "MISCONF ",
                                                     "BUSY ",   "LOADING ",  "NOPERM ",
                                                     "NOAUTH ", "MOVED ",    "NOSCRIPT "};
  return reply.failed() &&
         std::ranges::any_of(codes, [&](auto code) { return reply.text.starts_with(code); });
}

}  // namespace

RedisPipeline::RedisPipeline(const RedisAddress& address, Duration timeout,
                             std::string sequence_key)
    : connection_(address, timeout),
      sequence_key_(std::move(sequence_key)),
      batcher_([this](auto jobs) { carry(jobs); }) {}

RedisPipeline::Answer RedisPipeline::call(const Command& command, std::string_view lock_key,
                                          Watch watch) {
  Job job{command, lock_key, watch, {}};
  batcher_.run(job);
  const auto& reply = job.answer.reply;
  if (command.script && reply.failed() && reply.text.starts_with("NOSCRIPT")) {
    auto loaded = call({"SCRIPT", "LOAD", command.script->source}, {});
    if (loaded.reply.failed()) return loaded;
    batcher_.run(job);
  }
  if (servers_fault(reply)) connection_.refused(command.words.front(), reply.text);
  return std::move(job.answer);
}

void RedisPipeline::carry(std::span<Job* const> jobs) {
  std::vector<Job*> plain, probed;
  for (auto* job : jobs) (job->lock_key.empty() ? plain : probed).push_back(job);
  for (const auto* job : plain) connection_.queue(job->command.words);
  if (!probed.empty()) {
    connection_.queue({"MULTI"});
    connection_.queue({"INCR", sequence_key_});
    for (const auto* job : probed) {
      connection_.queue({"PTTL", job->lock_key});
      if (job->reads_value()) connection_.queue({"GET", job->lock_key});
      connection_.queue(job->command.words);
      if (job->reads_value()) connection_.queue({"GET", job->lock_key});
      connection_.queue({"PTTL", job->lock_key});
    }
    connection_.queue({"EXEC"});
  }
  const auto sent = steady_now();
  for (auto* job : plain) job->answer.reply = connection_.next_reply();
  if (!probed.empty()) read_probed(probed, sent);
}

void RedisPipeline::read_probed(std::span<Job* const> jobs, Duration sent) {
  std::size_t commands = 1;
  for (const auto* job : jobs) commands += job->reads_value() ? 5 : 3;
  for (std::size_t i = 0; i <= commands; ++i) {
    const auto queued = connection_.next_reply();
    if (queued.failed()) connection_.refused("a transaction", queued.text);
  }
  auto all = connection_.next_reply();
  if (all.failed()) connection_.refused("a transaction", all.text);
  if (all.items.size() != commands) connection_.refused("a transaction", describe(all));
  const auto round_trip = steady_now() - sent;
  auto item = all.items.begin();
  auto sequence = item++->number * batch_span;
  for (auto* job : jobs) {
    // PTTL, GET, the command, GET, PTTL; or the same without the GETs.
    const std::ptrdiff_t middle = job->reads_value() ? 2 : 1;
    KeyChange key_change{{0, ++sequence}, item[0].number, item[2 * middle].number};
    if (job->reads_value())
      key_change.value = value_change(
          item[1], item[3],
          job->watch == Watch::value_of_acquire && job->command.is_granted_by(item[2]));
    // Redis 7.0 holds its clock still through a MULTI, except in scripts.
    if (job->command.script) key_change.allow_for_expiry(round_trip);
    job->answer = {std::move(item[middle]), key_change};
    item += 2 * middle + 1;
  }
}

}  // namespace seckill
