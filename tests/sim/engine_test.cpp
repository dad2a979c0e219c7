#include "sim/service/engine/engine.h"

#include "sim/service/judge/gaps.h"
#include "sim/service/judge/witnesses.h"
#include "sim/service/profile/profile.h"
#include "sim/service/search/bounded_search.h"
#include "sim/service/search/strategies.h"
#include "sim/service/stores/key_names.h"
#include "sim/service/system/pile_up.h"
#include "tests/property.h"
#include "tests/sim/fake_system.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;
using Do = Op::Kind;

// Runs a fake service as a race does: first idle, then each request alone, then in schedules.
class FakeRace {
 public:
  explicit FakeRace(FakeService service) : service_(std::move(service)) {
    for (int number = 0; const auto& request : service_.requests)
      plan_.requests.push_back({std::to_string(number++), 1, request.node});
    Serial serial;
    profile_.learn_idle(run(service_, {.linger = 3s}, serial).lessons.ticks, 3s, true);
    for (std::size_t i = 0; i < service_.requests.size(); ++i) {
      const FakeService alone{{service_.requests[i]}, service_.background};
      SchedulePlan plan{.requests = {plan_.requests[i]}, .learns = true, .linger = 100ms};
      for (std::size_t timer = 0; timer < profile_.habits().timers.size(); ++timer)
        plan.timers.insert(timer);
      auto log = run(alone, plan, serial);
      for (int tries = 0; tries < 3 && !profile_.learn_from(log); ++tries)
        log = run(alone, plan, serial);
      profile_.learn_calls(log, plan);
      profile_.learn_debts(log, plan.requests.front().kind, true);
    }
    plan_.timers = profile_.timers_that(Timer::Part::consumes);
    outcomes.clear();
  }

  ScheduleLog run(Strategy& strategy) {
    auto log = run(service_, plan_, strategy);
    log.is_void = !profile_.learn_from(log);
    ++schedules;
    return log;
  }

  // Returns whether it covered every schedule.
  bool search(int preemptions, bool reduces = true) {
    BoundedSearch search(reduces);
    search.cover({preemptions}, [&](Strategy& strategy, bool) { return run(strategy); });
    knows_all_orders = search.knows_all_orders();
    return !search.obstacle() && !search.is_approximate();
  }

  // Runs every sequence of choices, and remembers nothing.
  void search_by_brute_force(int preemptions) {
    struct Counter final : Strategy {
      std::vector<std::pair<std::size_t, std::size_t>> choices;  // the one taken, and how many
      std::size_t depth = 0;
      int left = 0;

      Move choose(const Position& position) override {
        std::vector<std::size_t> allowed;
        for (std::size_t i = 0; i < position.options.size(); ++i) {
          if (left > 0 || !preempts(position.options, i, position.last)) allowed.push_back(i);
        }
        if (depth == choices.size()) choices.emplace_back(0, allowed.size());
        const auto chosen = allowed.at(choices[depth++].first);
        left -= preempts(position.options, chosen, position.last) ? 1 : 0;
        return position.options[chosen].move;
      }
    } counter;
    do {
      counter.depth = 0;
      counter.left = preemptions;
      run(counter);
      auto& choices = counter.choices;
      while (!choices.empty() && ++choices.back().first == choices.back().second)
        choices.pop_back();
    } while (!counter.choices.empty());
  }

  bool reached(const std::string& part) const {
    return std::ranges::any_of(
        outcomes, [&](const std::string& one) { return one.find(part) != std::string::npos; });
  }

  std::set<std::string> outcomes;
  int schedules = 0;
  bool knows_all_orders = false;

 private:
  ScheduleLog run(const FakeService& service, const SchedulePlan& plan, Strategy& strategy) {
    FakeSystem system(service);
    Intruder nobody;
    auto log = Engine(system, profile_.habits(), plan, nobody).run(strategy);
    outcomes.insert(system.outcome());
    return log;
  }

  FakeService service_;
  SchedulePlan plan_;
  Profile profile_;
};

Ops joined(std::initializer_list<Ops> parts) {
  Ops all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}
Ops count_one() { return {{Do::read, "count"}, {Do::write, "count", 1}}; }
Ops answer() { return {{Do::reply}}; }
FakeService on_two_nodes(const Ops& ops) { return {{{ops, 1, 1}, {ops, 2, 2}}}; }
FakeService on_one_node(const Ops& ops) { return {{{ops, 1, 1}, {ops, 1, 2}}}; }

TEST_CASE("a request that sleeps before its check is waited for, and then loses an update") {
  FakeRace race(on_two_nodes(joined({{{Do::sleep, "", 1500}}, count_one(), answer()})));
  CHECK(race.search(1));
  CHECK(race.reached("count=1"));
}

TEST_CASE("a mutex holds on one node, and not on two") {
  const auto ops = joined({{{Do::enter, "m"}}, count_one(), {{Do::leave, "m"}}, answer()});
  FakeRace shared(on_one_node(ops)), apart(on_two_nodes(ops));
  CHECK(shared.search(2));
  CHECK(!shared.reached("count=1"));
  CHECK(apart.search(1));
  CHECK(apart.reached("count=1"));
}

TEST_CASE("after a mutex changes hands, each call goes to the request that sent it") {
  const auto ops =
      joined({{{Do::enter, "m"}}, count_one(), {{Do::leave, "m"}, {Do::read, "other"}}, answer()});
  FakeRace race(on_one_node(ops));
  Lockstep in_turn(0);
  std::map<int, std::vector<std::string>> calls;
  for (const auto& entry : race.run(in_turn).entries) {
    if (entry.ran()) calls[entry.request].push_back(entry.ran()->call->form);
  }
  CHECK(calls[0].size() == 3);
  CHECK(calls[0] == calls[1]);
}

TEST_CASE("a variable that requests share is overwritten only on one node") {
  const Ops ops{{Do::store, "buyer"}, {Do::set, "x", 1}, {Do::load, "buyer"}, {Do::reply}};
  FakeRace shared(on_one_node(ops)), apart(on_two_nodes(ops));
  CHECK(shared.search(1));
  CHECK(shared.reached("2 2"));
  CHECK(apart.search(all_preemptions));
  CHECK(apart.outcomes == std::set<std::string>{"x=1 1 2 "});
}

TEST_CASE("a consumer may run before its producer has written what it needs") {
  const Ops consumer{{Do::pop, "jobs"},
                     {Do::read, "row"},
                     {Do::skip_unless_zero, "", 1},
                     {Do::set, "dropped", 1},
                     {Do::again}};
  FakeRace early({{{{{Do::push, "jobs"}, {Do::set, "row", 1}, {Do::reply}}, 1}}, {{consumer, 2}}});
  FakeRace late({{{{{Do::set, "row", 1}, {Do::push, "jobs"}, {Do::reply}}, 1}}, {{consumer, 2}}});
  CHECK(early.search(1));
  CHECK(early.reached("dropped"));
  CHECK(late.search(all_preemptions));
  CHECK(!late.reached("dropped"));
}

TEST_CASE("two pollers can take the same work") {
  const Ops poller{
      {Do::sleep, "", 200}, {Do::read, "job"},   {Do::skip_unless_zero, "", 1}, {Do::again},
      {Do::lock, "l"},      {Do::read, "count"}, {Do::write, "count", 1},       {Do::unlock, "l"},
      {Do::set, "job", 0},  {Do::again}};
  FakeRace race({{{{{Do::set, "job", 1}, {Do::reply}}, 1}}, {{poller, 1}, {poller, 2}}});
  CHECK(race.search(1));
  CHECK(race.reached("count=1"));
  CHECK(race.reached("count=2"));
}

TEST_CASE("consumers that no request has set going each have a name of their own") {
  const Habits habits;
  const SchedulePlan plan;
  Scene scene(habits, plan);
  Attribution attribution(habits, plan, scene.cast, scene.debts, scene.log.lessons);
  auto& first = scene.cast.actors.emplace_back(Actor{"", Actor::Role::timer, no_request, 1});
  auto& second = scene.cast.actors.emplace_back(Actor{"", Actor::Role::timer, no_request, 2});
  attribution.take_up_work(first, {});
  attribution.take_up_work(second, {});
  CHECK(first.name != second.name);
}

TEST_CASE("the idle nodes' looks for work end a schedule, but only after the longest debt") {
  using enum Restlessness::Ending;
  Habits habits;
  habits.background = {"look"};
  const SchedulePlan plan;
  Scene scene(habits, plan);
  const Actor consumer{"T.1", Actor::Role::timer, no_request, 1};
  const auto look = std::make_shared<Call>(Call{.form = "look"});
  const auto write = std::make_shared<Call>(Call{.form = "write"});
  write->effect.changed.add("row", Footprint::Use::write);
  const Options options{{{.move = {}, .call = look}}, {}};
  Restlessness restlessness;
  const auto ending_after = [&](const CallPtr& call, Duration now) {
    scene.write(consumer, LogEntry::Ran{call}, now);
    return restlessness.ending_of(scene, options, now);
  };
  CHECK(ending_after(look, 0s) == none);
  CHECK(ending_after(look, longest_debt) == none);
  CHECK(ending_after(look, longest_debt + 1s) == idle);
  CHECK(ending_after(write, longest_debt + 2s) == none);
  CHECK(ending_after(look, 3 * longest_debt) == none);
}

TEST_CASE("a request's work that is still polling, or is redone for ever, is no pass") {
  using enum Restlessness::Ending;
  Habits habits;
  const SchedulePlan plan{.requests = {{"order"}}};
  Scene scene(habits, plan);
  scene.cast.of(0).state = Progress::State::accepted;
  const auto poll = std::make_shared<Call>(Call{.form = "poll"});
  const Options options{{{.move = {}, .call = poll}}, {}};
  scene.write(scene.cast.actors.front(), LogEntry::Ran{poll}, 0s);
  Restlessness polling, redoing;
  CHECK(polling.ending_of(scene, options, 0s) == none);
  CHECK(polling.ending_of(scene, options, longest_debt + 1s) == endless);
  habits.requests["order"].owed["insert"] = 1;
  CHECK(polling.ending_of(scene, options, longest_debt + 1s) == cut_short);
  scene.cast.actors.front().redoes_work = true;
  CHECK(redoing.ending_of(scene, {}, 0s) == none);
  CHECK(redoing.ending_of(scene, {}, 3 * plan.patience) == none);
  CHECK(redoing.ending_of(scene, {}, 3 * plan.patience + 1s) == endless);
}

TEST_CASE("a timer's calls that keep piling up end a run, and a long pipeline's do not") {
  PileUp of_timer, of_pipeline;
  for (std::int64_t second = 0; second < 60; ++second) {
    const std::chrono::seconds now(second);
    CHECK(of_timer.keeps_growing(100 * second, now) == (second >= 11));
    for (std::int64_t part = 1; part <= 10; ++part)
      CHECK(!of_pipeline.keeps_growing(part * (1000 - (10 * second)), now));
  }
}

TEST_CASE("nothing is judged while a write that follows the reply is owed") {
  // After its reply, a request that does not come first sleeps for 3 s before it writes its row.
  const auto writing = [](const std::string& row) {
    return Ops{
        {Do::reply},       {Do::read, "turn"}, {Do::set, "turn", 1},  {Do::skip_unless_zero, "", 2},
        {Do::set, row, 1}, {Do::end},          {Do::sleep, "", 3000}, {Do::set, row, 1}};
  };
  FakeRace race({{{writing("a"), 1}, {writing("b"), 2}}});
  CHECK(race.search(1));
  CHECK(race.reached("0 1"));
  for (const auto& outcome : race.outcomes) CHECK(outcome.starts_with("a=1 b=1"));
}

TEST_CASE("a heartbeat hides no result, even if it sends a sleeping request's very call") {
  auto service = on_two_nodes(joined({{{Do::sleep, "", 70}}, count_one(), answer()}));
  FakeRace quiet(service);
  service.background = {
      {{{Do::sleep, "", 50}, {Do::read, "count"}, {Do::set, "beat", 0}, {Do::again}}, 1}};
  FakeRace noisy(service);
  CHECK(quiet.search(2));
  CHECK(noisy.search(2));
  CHECK(noisy.outcomes == quiet.outcomes);
}

TEST_CASE("a request that spins on a lock goes last, so every search ends") {
  FakeRace race(
      on_two_nodes(joined({{{Do::try_lock, "l"}}, count_one(), {{Do::unlock, "l"}}, answer()})));
  CHECK(race.search(all_preemptions));
  CHECK(!race.reached("count=1"));
  CHECK(race.schedules < 10);
}

TEST_CASE("requests that touch nothing in common need one schedule, and a witness needs one more") {
  FakeRace race({{{joined({count_one(), answer()}), 1},
                  {{{Do::read, "x"}, {Do::write, "x", 1}, {Do::reply}}, 2}}});
  CHECK(race.search(2));
  CHECK(race.schedules == 1);
  CHECK(race.knows_all_orders);
  Witnesses witnesses(2);
  Serial serial;
  witnesses.add(race.run(serial));
  CHECK(witnesses.missing());
  Lockstep in_turn(0);
  witnesses.add(race.run(in_turn));
  CHECK(!witnesses.missing());
}

TEST_CASE("a search ends even if a call names another key each time that it runs") {
  FakeRace race(on_one_node(joined({count_one(), {{Do::read, "other"}}, answer()})));
  int receipts = 0;
  const auto run = [&](Strategy& strategy, bool) -> std::optional<ScheduleLog> {
    if (race.schedules > 200) return std::nullopt;
    auto log = race.run(strategy);
    for (auto& turn : log.turns) {
      if (turn.call && turn.call->may_write)
        turn.touched.add("receipt " + std::to_string(++receipts), Footprint::Use::write);
    }
    return log;
  };
  CHECK(BoundedSearch(true).cover({1}, run));
  CHECK(race.reached("count=1"));
  CHECK(race.reached("count=2"));
}

TEST_CASE("two requests of one call each need both orders") {
  FakeRace race(on_two_nodes({{Do::set, "x", 1}, {Do::reply}}));
  Witnesses witnesses(2);
  Lockstep first(0), second(1);
  witnesses.add(race.run(first));
  CHECK(witnesses.missing());
  witnesses.add(race.run(second));
  CHECK(!witnesses.missing());
}

TEST_CASE("a replay puts up with one more call, and names the two calls at which it parts") {
  Lockstep in_turn(0);
  const auto moves = FakeRace(on_two_nodes(joined({count_one(), answer()}))).run(in_turn).moves();
  FakeRace with_more(on_two_nodes(joined({{{Do::read, "settings"}}, count_one(), answer()})));
  Replay followed(moves), parted(moves);
  with_more.run(followed);
  CHECK(!followed.parting());
  CHECK(with_more.reached("count=1"));
  FakeRace(on_two_nodes({{Do::read, "other"}, {Do::reply}})).run(parted);
  CHECK(parted.parting() == Message::verbatim("A was to come to `0 count`, and came to `0 other`"));
}

Ops any_program(int longest) {
  Ops ops;
  for (int left = between(1, longest); left > 0; --left) {
    const auto name = one_of({"x", "y"});
    switch (between(0, 6)) {
      case 0:
        ops = joined({{{Do::lock, "l" + std::to_string(left)}},
                      ops,
                      {{Do::unlock, "l" + std::to_string(left)}}});
        break;
      case 1:
        ops = joined({ops, {{Do::skip_unless_zero, "", 1}, {Do::set, name, between(1, 3)}}});
        break;
      case 2:
        ops.push_back({one_of<Do>({Do::store, Do::load}), "shared"});
        break;
      case 3:
      case 4:
        ops.push_back({Do::read, name});
        break;
      default:
        ops.push_back({Do::write, name, between(1, 3)});
    }
  }
  return joined({ops, answer()});
}

TEST_CASE("the reduced search reaches exactly the outcomes that brute force reaches") {
  for_all(60, [] {
    FakeService service;
    const int requests = between(2, 3);
    const bool may_share = requests == 2 && between(0, 2) == 0;
    for (int i = 1; i <= requests; ++i)
      service.requests.push_back({any_program(requests == 2 ? 4 : 2), may_share ? 1 : i, i - 1});
    const int bound =
        requests == 2 && !may_share ? one_of<int>({0, 1, 2, all_preemptions}) : between(0, 2);
    FakeRace reduced(service), brute(service);
    expect(reduced.search(bound), "the search did not finish");
    brute.search_by_brute_force(bound);
    expect_same(fmt::format("{}", fmt::join(reduced.outcomes, "| ")),
                fmt::format("{}", fmt::join(brute.outcomes, "| ")));
    expect(reduced.schedules <= brute.schedules, "it ran more schedules than there are");
  });
}

TEST_CASE("a gap is a doubt only where a search that was asked for proves nothing") {
  using enum Gap::Kind;
  const Gaps gaps{{unfinished, Message::verbatim("at one")},
                  {unfinished, Message::verbatim("at two"), "", 1},
                  {unfinished, Message::verbatim("added"), "three-requests"},
                  {work_owed, Message::verbatim("owed")}};
  const auto weighed = weigh(gaps, false);
  CHECK(in_english(weighed.doubts) == std::vector<std::string>{"at one", "owed"});
  CHECK(in_english(weighed.notes) == std::vector<std::string>{"at two", "added"});
  CHECK(weighed.not_checked == std::set<std::string>{"three-requests"});
  CHECK(in_english(weigh(gaps, true).doubts) == std::vector<std::string>{"at one"});
}

TEST_CASE("a key's name keeps its buyer, and loses what is random") {
  CHECK(without_random_parts("sess:3f2b8c1e-7a4d-4e2b-9c1f-0a1b2c3d4e5f:7") == "sess:#:7");
  CHECK(without_random_parts("hits:1767085200:lock:12") == "hits:#:lock:12");
  CHECK(pattern_of("shop:lock-12") == pattern_of("shop:lock-3"));
  CHECK(pattern_of("shop:lock-1") != pattern_of("shop:item-1"));
}

}  // namespace
}  // namespace seckill::racing
