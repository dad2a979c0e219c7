#include "sim/service/run/source_lines.h"

#include <csignal>

#include "sim/service/search/replay.h"
#include "sim/service/system/node_log.h"

namespace seckill::racing {
namespace {

namespace fs = std::filesystem;

// Any other process would die of the signal, and so would a JVM that runs with -Xrs.
bool prints_threads_on_sigquit(pid_t process) {
  const auto folder = fs::path("/proc") / std::to_string(process);
  const auto caught = groups_in(text_from(folder / "status", 0), "SigCgt:\t[0-9a-f]*([0-9a-f])\n");
  return !caught.empty() && (std::stoi(caught[1], nullptr, 16) & (1 << (SIGQUIT - 1))) != 0 &&
         text_from(folder / "maps", 0).find("/libjvm.so") != std::string::npos;
}

// Replays some moves, and asks the node where it stands before the last of them.
class Probe final : public Strategy {
 public:
  Probe(std::vector<Move> moves, RunningService& running)
      : replay_(with_error(std::move(moves))), running_(running) {}

  Move choose(const Position& position) override {
    auto move = replay_.choose(position);
    const auto option = std::ranges::find(position.options, move.actor,
                                          [](const Option& one) { return one.move.actor; });
    if (!move.strike || option == position.options.end() || !option->call) return move;
    call = option->call;
    log_size_ = fs::file_size(running_.log_of(call->node));
    if (dump_threads()) move.strike.reset();
    return move;
  }
  bool misses_its_move(std::span<const Option> options) const override {
    return replay_.misses_its_move(options);
  }

  // What the node has printed since. That is our doing, so it is taken out of the node's log.
  std::string take_output() const {
    const auto log = running_.log_of(call->node);
    auto output = text_from(log, log_size_);
    fs::resize_file(log, log_size_);
    return output;
  }

  CallPtr call;  // null until the service has come to it
  bool is_in_jvm = false;

 private:
  static std::vector<Move> with_error(std::vector<Move> moves) {
    moves.back().strike = Strike{.fault = {FaultKind::error_reply}, .is_probe = true};
    return moves;
  }

  bool dump_threads() {
    for (const pid_t process : running_.processes_of(call->node)) {
      if (!prints_threads_on_sigquit(process)) continue;
      is_in_jvm = true;
      const auto log = running_.log_of(call->node);
      const auto before = fs::file_size(log);
      kill(process, SIGQUIT);
      running_.await(std::chrono::seconds(2), [&] {
        return text_from(log, before).find("JNI global ref") != std::string::npos;
      });
    }
    return is_in_jvm;
  }

  Replay replay_;
  RunningService& running_;
  std::uintmax_t log_size_ = 0;
};

// The moves of one request, as they would be if it ran alone and met no fault.
std::vector<Move> as_if_alone(std::vector<Move> moves) {
  const int request = moves.back().request;
  moves.back().strike.reset();
  std::erase_if(moves, [&](const Move& move) {
    return move.request != request || move.strike || move.shape.starts_with("reply to");
  });
  for (auto& move : moves) {
    if (move.actor.starts_with(static_cast<char>('A' + request))) move.actor.front() = 'A';
    move.request = 0;
  }
  return moves;
}

}  // namespace

std::optional<std::string> SourceLines::probe(const Race& race, const Lineup& lineup,
                                              std::vector<Move> moves) {
  if (moves.empty() || steady_now() > end_of_time_) return std::nullopt;
  const bool is_consumers = moves.back().actor.size() > 1;
  Probe strategy(std::move(moves), context_.running);
  std::string reply;
  try {
    const auto ran = stage_.is_prepared_for(race) || !stage_.prepare(race)
                         ? stage_.run(race, lineup, strategy)
                         : std::nullopt;
    if (ran) reply = ran->responses.front().body;
    // The error may have ended its thread.
    if (is_consumers && !strategy.is_in_jvm) context_.state.restart_at_next_restore();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error&) {
    // The error has killed the node, or left a transaction or a lock behind.
    context_.running.kill_nodes();
  }
  if (!strategy.call) return std::nullopt;
  const auto output = strategy.take_output();
  return strategy.is_in_jvm ? traces_.source_in_threads(output, *strategy.call)
                            : traces_.source_in_log(output + "\n" + reply);
}

void SourceLines::add_to(Counterexample& example, const Race& race) {
  if (race.is_discovered()) stage_.forget_race();
  context_.listener.progress(0, 0, say("progress.sources"));
  for (auto& [at, call] : example.calls) {
    if (!call.move) continue;
    auto moves = example.trace.moves;
    moves.resize(*call.move + 1);
    if (moves.back().request == no_request) continue;
    const int request = example.requests.at(static_cast<std::size_t>(moves.back().request));
    const auto alone = as_if_alone(moves);
    auto key = kind_of(race.requests.at(static_cast<std::size_t>(request)));
    for (const auto& move : alone) key += "\n" + move.at;
    if (!known_.contains(key)) {
      auto source = probe(race, {.requests = {request}, .is_trial = true}, alone);
      // Some calls come only when a rival is in the way.
      const auto has_fault = [](const Move& move) { return move.strike.has_value(); };
      if (!source && std::ranges::none_of(moves, has_fault))
        source = probe(race,
                       {.requests = example.requests,
                        .is_on_one_node = example.trace.is_on_one_node,
                        .is_trial = true},
                       moves);
      known_[key] = source.value_or("");
    }
    call.source = known_.at(key);
  }
}

}  // namespace seckill::racing
