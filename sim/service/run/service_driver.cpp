// The order of a run: for each race its lone requests, its searches and its faults; then the crowd.
#include "sim/service/run/idle.h"
#include "sim/service/run/late_buyers.h"
#include "sim/service/run/service_run.h"
#include "sim/service/run/source_lines.h"
#include "sim/service/run/unseen_sale.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

std::vector<Race> races_of_sale(const Service& service, const Sale& sale, int orders_per_user) {
  const auto by = [&](int buyer) {
    auto request = service.request;
    request.user = buyer;
    return request;
  };
  const auto ample = std::max<std::int64_t>(sale.stock, orders_per_user + 3);
  const std::vector all_but_one(static_cast<std::size_t>(orders_per_user - 1), by(1));
  return {{.name = "same-buyer",
           .before = all_but_one,
           .requests = {by(1), by(1)},
           .stock = ample,
           .is_symmetric = true},
          {.name = "two-buyers", .requests = {by(1), by(2)}, .stock = ample, .is_symmetric = true},
          {.name = "last-unit", .requests = {by(1), by(2)}, .stock = 1, .is_symmetric = true},
          {.name = "three-requests", .requests = {by(1), by(1), by(2)}, .stock = 2}};
}

int nodes_for(const Service& service, const Sale& sale, const ServiceOptions& options) {
  int nodes = sale.nodes;
  for (const auto& race : service.races)
    nodes = std::max(nodes, static_cast<int>(race.requests.size()));
  return options.nodes_given ? sale.nodes : nodes;
}

// The races that a service file asks for, and its crowd.
class NamedRaces {
 public:
  explicit NamedRaces(ServiceRun& run)
      : run_(run), crowd_(running_, sale_, context_.listener, options_.time_limit) {
    if (service_.is_sale()) sale_races_ = races_of_sale(service_, sale_, options_.orders_per_user);
  }

  void run(std::int64_t opening_stock) {
    if (running_.database() || !service_.races.empty()) state_.remember_start();
    if (service_.is_sale() && !running_.database()) sell_without_restoring(opening_stock);
    for (const auto* races : {&std::as_const(sale_races_), &service_.races}) {
      for (const auto& race : *races) {
        if ((running_.database() || !race.stock) && is_wanted(race)) search_with_restoring(race);
      }
    }
    if (service_.is_sale() && running_.database() && wants_crowd()) run_crowd_on_fresh_state();
    running_.check_needs();
    find_sources();
  }

 private:
  // It comes last, because the errors that it injects may upset the nodes.
  void find_sources() {
    SourceLines lines(context_, run_.stage);
    for (auto& [finding, example] : report_.counterexamples) {
      const auto& races = example.is_of_sale ? sale_races_ : service_.races;
      if (context_.is_violation(finding) && (running_.database() || !example.is_of_sale))
        lines.add_to(example, *std::ranges::find(races, example.trace.race, &Race::name));
    }
  }

  bool wants_crowd() const { return options_.races.empty() && !replay_ && options_.shard == 0; }
  bool is_named(const Race& race) const {
    return std::ranges::count(options_.races, race.name) > 0;
  }
  bool is_wanted(const Race& race) const {
    return replay_ ? replay_->race == race.name : options_.races.empty() || is_named(race);
  }
  // The race of three requests gets a full search only where each has a node.
  bool is_brief(const Race& race) const {
    return race.stock && race.requests.size() == 3 && running_.nodes() < 3;
  }

  void search_with_restoring(const Race& race) {
    if (race.stock &&
        (race.requests.back().user > sale_.users || (*race.stock <= 2 && !state_.can_set_stock())))
      return context_.leave_out(finding_behind(race));
    const std::string addition = is_brief(race) && !is_named(race) ? race.name : "";
    const int preemptions =
        is_brief(race) ? std::min(1, options_.preemptions) : options_.preemptions;
    if (const auto obstacle = run_.search(race, {preemptions, addition}, report_, run_.summary);
        obstacle)
      context_.gaps.push_back(
          {Gap::Kind::not_run,
           Message("doubt.race-not-run", {{"race", race.name}, {"why", *obstacle}}), addition});
  }

  void log_all_buyers_in() {
    for (int buyer = 1; buyer <= sale_.users && !service_.logins.empty(); ++buyer) {
      context_.listener.progress(buyer - 1, sale_.users, say("progress.logins"));
      state_.log_in(buyer);
    }
  }

  void sell_without_restoring(std::int64_t wanted_stock) {
    const auto began = steady_now();
    log_all_buyers_in();
    opening_stock_ = state_.check_opening(wanted_stock);
    context_.linger = usual_linger;  // Here we cannot start over.
    FreshBuyerStage stage(context_, crowd_, opening_stock_);
    UnseenSale{context_, stage, sale_races_, opening_stock_,
               [&](const Race& race) { return is_wanted(race); }}
        .run(replay_, report_, run_.summary);
    report_.search_time += steady_now() - began;
    if (wants_crowd()) run_crowd(&stage);
  }

  void run_crowd_on_fresh_state() {
    run_.stage.forget_race();
    state_.reset(sale_.stock);
    if (context_.keeps_memory) state_.restart_on_present_state();
    log_all_buyers_in();
    opening_stock_ = state_.check_opening(sale_.stock);
    run_crowd(nullptr);
  }

  void run_crowd(const FreshBuyerStage* stage) {
    crowd_.send(1, sale_.users);
    const auto own_rows = [&](const SaleRows& rows) {
      return stage ? stage->without_excused(rows) : rows;
    };
    const auto is_complete = [&](const SaleRows& rows) {
      return crowd_.all_have_rows(rows.orders) &&
             std::ssize(rows.orders) + rows.stock == opening_stock_;
    };
    // Once a race has shown that the rows can be wrong, only work after a reply is waited for.
    const bool is_known_wrong = !context_.found.empty() && !context_.has_background();
    const auto rows =
        own_rows(state_.settle(is_complete, is_known_wrong ? Duration(500ms) : longest_debt));
    Ids ids;
    report_.record.final_state = {.voucher = {rows.stock},
                                  .initial_stock = opening_stock_,
                                  .orders = orders_of(rows.orders, ids),
                                  .orders_per_user = options_.orders_per_user};
    if (crowd_.has_turned_buyer_away()) note_turned_away_buyer(context_);
    crowd_.write(
        run_.history, rows.orders, ids,
        !crowd_.all_have_rows(rows.orders) && excuses_missing_rows(context_, rows.stock, false));
    for (const auto& [number, label] : ids.labels())
      report_.record.labels[number] = running_.redact(label);
    if (opening_stock_ != sale_.stock)
      context_.note(Message("note.own-stock", {{"stock", opening_stock_}}));
    crowd_.assess(context_.gaps);
    report_.had_crowd = true;
  }

  ServiceRun& run_;
  Context& context_ = run_.context;
  const Service& service_ = context_.service;
  const Sale& sale_ = context_.sale;
  const ServiceOptions& options_ = context_.options;
  const std::optional<ServiceTrace>& replay_ = run_.replay;
  RunningService& running_ = run_.running;
  ServiceState& state_ = run_.state;
  ServiceReport& report_ = run_.report;
  Crowd crowd_;
  std::vector<Race> sale_races_;
  std::int64_t opening_stock_ = 0;
};

}  // namespace
}  // namespace seckill::racing

namespace seckill {

ServiceReport run_service(const Service& service, const Sale& sale, const ServiceOptions& options,
                          const std::optional<ServiceTrace>& replay,
                          const ServiceListener& listener) {
  racing::ServiceRun run(service, sale, options, racing::nodes_for(service, sale, options), replay,
                         listener);
  const auto stock = replay && replay->race == "last-unit" ? 1 : sale.stock;
  run.running.set_stock(stock);
  run.conduct([&] { racing::NamedRaces(run).run(stock); });
  return run.finish();
}

}  // namespace seckill
