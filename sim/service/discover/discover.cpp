// The order of a discovery: record, take a first look at each pair of routes, and then search
// them in full while there is time.
#include "sim/service/discover/discover.h"

#include "sim/service/discover/gravity.h"
#include "sim/service/discover/recorder.h"
#include "sim/service/discover/sample_race.h"
#include "sim/service/run/source_lines.h"
#include "sim/service/stores/key_names.h"
#include "store/base/text.h"

namespace seckill::racing {
namespace {

// All races together get this many times --time-limit.
constexpr int time_limits_in_all = 5;
constexpr int most_looks_behind_a_finding = 2;

// One pair of routes, and what its samples have shown.
struct PairTrial {
  RoutePair pair;
  std::string name;
  std::vector<Race> open = {};  // samples that a full search may still break
  std::optional<RaceReport> report = {};
  std::optional<Discovery> discovery = {};
  std::size_t samples_tried = 0;
  std::optional<Message> obstacle = {};  // of some sample
  bool lacks_two_users =
      false;  // Two users of one route could not be raced, and that matters most.

  bool is_settled() const { return discovery && gravity_of(discovery->example) >= Gravity::rows; }
};

void add_up(std::optional<RaceReport>& sum, const RaceReport& more, bool goes_deeper) {
  if (!sum) {
    sum = more;
    return;
  }
  sum->schedules += more.schedules;
  sum->search_time += more.search_time;
  sum->contended += more.contended;
  sum->found.insert(more.found.begin(), more.found.end());
  for (const auto& [replies, count] : more.outcomes) sum->outcomes[replies] += count;
  sum->preemptions = goes_deeper ? std::max(sum->preemptions, more.preemptions)
                                 : std::min(sum->preemptions, more.preemptions);
  for (const auto is_whole : {&RaceReport::exhaustive, &RaceReport::all_orders})
    (*sum).*is_whole =
        goes_deeper ? (*sum).*is_whole || more.*is_whole : (*sum).*is_whole && more.*is_whole;
}

class Discoverer {
 public:
  Discoverer(ServiceRun& run, std::vector<Exchange> exchanges)
      : run_(run), exchanges_(std::move(exchanges)) {
    for (auto& pair : route_pairs_in(exchanges_)) {
      const auto& sample = pair.samples.front();
      auto name = run_.running.redact(escaped_bytes(exchanges_[sample.earlier].title() + " + " +
                                                    exchanges_[sample.later].title()));
      if (options_.races.empty() || std::ranges::count(options_.races, name) > 0)
        trials_.push_back({std::move(pair), std::move(name)});
    }
  }

  void run() {
    if (trials_.empty()) throw Inconclusive(lack_of_pairs());
    try {
      for (auto& trial : trials_) try_samples(trial);
      for (auto& trial : trials_) go_deeper(trial);
      find_sources();
    } catch (...) {
      hand_over();
      throw;
    }
    hand_over();
  }

 private:
  bool has_time() const { return steady_now() < end_of_time_; }

  Message lack_of_pairs() const {
    if (exchanges_.empty()) return Message("doubt.no-request-came");
    if (!options_.races.empty()) return Message("doubt.no-such-race");
    const auto& last = exchanges_.back();
    return Message("doubt.nothing-written", {{"count", exchanges_.size()},
                                             {"request", last.title()},
                                             {"reply", run_.running.describe(last.response)}});
  }

  void try_samples(PairTrial& trial) {
    for (const auto& sample : trial.pair.samples) {
      if (!has_time() || (trial.is_settled() && !options_.keeps_going)) return;
      auto [race, strange_reply] = race_of(run_, exchanges_, sample);
      if (!has_time()) return;
      ++trial.samples_tried;
      race.name = trial.name;
      if (strange_reply.empty()) {
        if (search(trial, race, Depth::Look::first)) trial.open.push_back(race);
        continue;
      }
      trial.obstacle = Message("reason.later-request-fails", {{"reply", strange_reply}});
      const auto &earlier = exchanges_[sample.earlier], &later = exchanges_[sample.later];
      trial.lacks_two_users =
          trial.lacks_two_users || (earlier.route() == later.route() && earlier.user != later.user);
    }
  }

  void go_deeper(PairTrial& trial) {
    if (trial.is_settled() && !options_.keeps_going) return;
    std::optional<RaceReport> shallow = std::exchange(trial.report, {});
    for (; !trial.open.empty() && has_time(); trial.open.erase(trial.open.begin()))
      search(trial, trial.open.front(), Depth::Look::second);
    if (!trial.open.empty()) trial.report.reset();
    if (trial.report) add_up(shallow, *trial.report, true);
    trial.report = shallow;
  }

  // Returns whether a full search could show more. A lesser finding may stand before a graver
  // one, so we then leave out what it is about, and look again.
  bool search(PairTrial& trial, Race& race, Depth::Look look) {
    const int preemptions =
        look == Depth::Look::first ? std::min(1, options_.preemptions) : options_.preemptions;
    for (int looks = 0; looks == 0 || (looks <= most_looks_behind_a_finding && has_time());
         ++looks) {
      ServiceReport its{{{}, History::in_memory("")}};
      RunSummary summary;
      const auto obstacle =
          run_.search(race,
                      {preemptions, "", look, end_of_time_,
                       look == Depth::Look::first ? -1 : std::min(1, preemptions)},
                      its, summary);
      if (obstacle) trial.obstacle = obstacle;
      if (its.races.empty()) return false;
      add_up(trial.report, its.races.front(), false);
      run_.report.seen.add(its.seen);
      run_.report.broken_invariants.merge(its.broken_invariants);
      for (const auto& [finding, example] : its.counterexamples) {
        if (run_.context.is_violation(finding)) keep(trial, race, example);
      }
      const auto lesser = its.counterexamples.find(Finding::not_serial);
      if (lesser == its.counterexamples.end()) return !trial.is_settled() || options_.keeps_going;
      if (gravity_of(lesser->second) >= Gravity::rows) return false;
      for (const auto& part : lesser->second.unlike_serial.parts) race.ignored.push_back(part.name);
    }
    return false;
  }

  static void keep(PairTrial& trial, const Race& race, const Counterexample& example) {
    auto& best = trial.discovery;
    auto others = best ? best->other_parts : std::vector<Difference::Part>{};
    const bool is_best = !best || is_graver(example, best->example);
    if (best) {
      const auto& lesser = is_best ? best->example : example;
      others.insert(others.end(), lesser.unlike_serial.parts.begin(),
                    lesser.unlike_serial.parts.end());
    }
    if (is_best) best = {race, example};
    if (best) best->other_parts = std::move(others);
  }

  void find_sources() {
    std::ranges::stable_sort(trials_, [](const PairTrial& one, const PairTrial& other) {
      return one.discovery &&
             (!other.discovery || is_graver(one.discovery->example, other.discovery->example));
    });
    SourceLines lines(run_.context, run_.stage);
    for (auto& trial : trials_) {
      if (trial.discovery) lines.add_to(trial.discovery->example, trial.discovery->race);
    }
  }

  Race without_secrets(Race race) const {
    for (auto& request : race.requests) {
      std::erase_if(request.headers, [](const auto& row) { return is_routine_header(row.first); });
      for (auto& [name, value] : request.headers) value = run_.running.redact(value);
      request.path = run_.running.redact(request.path);
      request.body = is_plain_text(request.body) ? run_.running.redact(request.body)
                                                 : shown_body(request.body);
    }
    return race;
  }

  void describe_obstacles(const PairTrial& trial) {
    if (trial.obstacle)
      run_.context.gaps.push_back(
          {Gap::Kind::not_run,
           Message("doubt.pair-not-raced", {{"which", trial.report ? Message("reason.one-pair")
                                                                   : Message("reason.the-pair")},
                                            {"name", trial.name},
                                            {"why", *trial.obstacle}}),
           trial.lacks_two_users ? "" : "some-pairs"});
    if (trial.pair.samples_left_out > 0)
      run_.context.leave_out(
          "some-pairs", Message("note.more-pairs",
                                {{"name", trial.name}, {"count", trial.pair.samples_left_out}}));
  }

  void describe_lack_of_time() {
    auto& context = run_.context;
    const auto is_open = [](const PairTrial& trial) {
      return !trial.discovery && !trial.open.empty();
    };
    if (const auto count = std::ranges::count_if(trials_, is_open); count > 0)
      context.leave_out("same-node-races", Message("note.first-look-only", {{"count", count}}));
    for (const auto& timer : context.profile.habits().timers) {
      if (!has_time() && timer.interval > longest_debt / 2 && timer.part != Timer::Part::apart)
        context.note(Message("note.slow-timer", {{"call", timer.label}}));
    }
  }

  void hand_over() {
    describe_lack_of_time();
    auto& report = run_.report;
    auto& found = (run_.summary.races ? *run_.summary.races : run_.summary.races.emplace()).found;
    bool lacks_writing_pair = false;
    for (auto& trial : trials_) {
      if (trial.report) report.races.push_back(*trial.report);
      if (trial.samples_tried < trial.pair.samples.size() && !trial.discovery) {
        report.untried_pairs.push_back(trial.name);
        lacks_writing_pair = lacks_writing_pair || !trial.pair.only_one_writes;
      } else if (!trial.discovery) {
        describe_obstacles(trial);
      }
      if (!trial.discovery) continue;
      auto& discovery = report.discoveries.emplace_back(std::move(*trial.discovery));
      discovery.race = without_secrets(discovery.race);
      for (auto* parts : {&discovery.example.unlike_serial.parts, &discovery.other_parts}) {
        for (auto& part : *parts) part.name = run_.running.redact(part.name);
      }
      const auto finding = discovery.example.trace.finding;
      ++found[std::string(name_of(finding))];
      report.counterexamples.try_emplace(finding, discovery.example);
      if (trial.report) report.races.back().found = {finding};
    }
    constexpr std::size_t most_named = 12;
    const auto& untried = report.untried_pairs;
    if (!untried.empty())
      run_.context.gaps.push_back(
          {Gap::Kind::not_run,
           Message("doubt.pairs-not-tried",
                   {{"count", untried.size()},
                    {"names",
                     fmt::to_string(fmt::join(
                         std::span(untried).first(std::min(untried.size(), most_named)), "; "))},
                    {"end", untried.size() > most_named ? Message("reason.and-others")
                                                        : Message("full-stop")}}),
           lacks_writing_pair ? "" : "some-pairs"});
  }

  ServiceRun& run_;
  const ServiceOptions& options_ = run_.context.options;
  std::vector<Exchange> exchanges_;
  std::vector<PairTrial> trials_;
  Duration end_of_time_ = steady_now() + time_limits_in_all * options_.time_limit;
};

}  // namespace
}  // namespace seckill::racing

namespace seckill {

ServiceReport discover_races(const Service& service, const Sale& sale,
                             const ServiceOptions& options, const std::vector<std::string>& command,
                             const ServiceListener& listener) {
  const std::optional<ServiceTrace> no_replay;
  racing::ServiceRun run(service, sale, options, sale.nodes, no_replay, listener);
  run.conduct([&] {
    run.state.reset(sale.stock);
    auto exchanges = racing::record_requests(run, command);
    if (!service.database && !run.running.guard().unseen().empty())
      throw racing::Inconclusive(Message("doubt.unrestorable-server"));
    racing::Discoverer(run, std::move(exchanges)).run();
  });
  return run.finish();
}

}  // namespace seckill
