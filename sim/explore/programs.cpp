#include "sim/explore/programs.h"

#include <algorithm>

#include "sim/explore/fiber.h"

namespace seckill {
namespace {

constexpr std::size_t pool_size = 8;

// The seam on a fiber: every call is put to `ask`, which comes back with a numbered answer.
class FiberHost final : public Host {
 public:
  FiberHost(Identity identity, const Sale& sale, int request, const Stores& stores,
            std::function<Number(Action)> ask)
      : Host(std::move(identity), sale.retries),
        request_(request),
        lock_key_(stores.lock_keys().lock_of(request == no_request ? 0 : sale.user_of(request))),
        stores_(stores),
        ask_(std::move(ask)) {}

  Duration now() override { return std::chrono::milliseconds(ask({Action::Kind::now})); }
  std::int64_t unix_time() override { return opening_second + ask({Action::Kind::unix_time}); }
  std::int64_t unix_ms() override {
    return ms_in_time(stores_.reply(ask({.kind = Action::Kind::unix_ms, .command = {"TIME"}})));
  }
  int request() const override { return request_; }
  void sleep(Duration duration) override {
    ask({.kind = Action::Kind::sleep, .duration = duration});
  }
  void work(Duration /*duration*/) override {}

  void note(Note note) override { ask({.kind = Action::Kind::note, .note = note}); }
  void note_order(std::int64_t id) override {
    ask({.kind = Action::Kind::note_order, .call = {.order = {id}}});
  }
  void lock_mutex(std::int64_t /*user*/) override { ask({Action::Kind::lock_mutex}); }
  void unlock_mutex(std::int64_t /*user*/) override { ask({Action::Kind::unlock_mutex}); }
  void start_timer(Duration period, Tick tick) override {
    if (ask({Action::Kind::start_timer}) != Programs::in_timer) return;
    for (bool again = true; again; again = tick(*this)) sleep(period);
    end({});
  }
  void stop_timer() override { ask({Action::Kind::stop_timer}); }
  void enqueue(const Order& order) override {
    ask({.kind = Action::Kind::enqueue, .call = {.order = order}});
  }
  std::optional<Order> dequeue() override { return stores_.order(ask({Action::Kind::dequeue})); }
  void wake_consumers() override { ask({Action::Kind::wake_consumers}); }
  // Is never answered.
  void end(BuyerReply told) { ask({.kind = Action::Kind::end, .told = told}); }

 private:
  void reach(Step /*step*/) override { ask({Action::Kind::step}); }
  Reply send(int master, const Command& command) override {
    const bool on_lock = works_on_lock(current_step());
    return stores_.reply(ask({Action::Kind::redis, {}, master, command, on_lock ? lock_key_ : ""}));
  }
  Reply send_to_lock_server(const Command& command) override {
    return stores_.reply(ask({Action::Kind::lock_server,
                              {},
                              0,
                              command,
                              lock_key_,
                              identity().node_uuid,
                              identity().owner()}));
  }
  LedgerAnswer send(const LedgerCall& call) override {
    return stores_.answer(ask({.kind = Action::Kind::ledger, .call = call}));
  }
  Number ask(Action action) {
    action.step = current_step();
    return ask_(std::move(action));
  }

  int request_;
  std::string lock_key_;
  const Stores& stores_;
  std::function<Number(Action)> ask_;
};

}  // namespace

// A pooled fiber, parked at the last point that it found.
class Programs::Runner {
 public:
  Number parked_at = 0;

  // Runs a thread from its start, with these answers, to its first unanswered call.
  Action start(const Programs& programs, const Point& point, std::vector<Number> answers) {
    answers_ = std::move(answers);
    fiber_.start([this, &programs, thread = point.thread, life = point.life] {
      const auto& sale = programs.sale_;
      const bool consumes = thread >= sale.requests();
      const int node = consumes ? thread - sale.requests() + 1 : sale.node_of(thread);
      const int user = consumes ? 0 : sale.user_of(thread);
      FiberHost host({node, consumes ? sale.threads + 1 : sale.own_thread_of(thread),
                      sale.node_uuid(node, life)},
                     sale, consumes ? no_request : thread, programs.stores_,
                     [this](Action action) { return ask(std::move(action)); });
      if (consumes) sale.flow->drain(host, sale);
      host.end(consumes ? BuyerReply{} : sale.serve(host, user));
    });
    return std::move(asked_);
  }

  Action resume(Number answer) {
    answers_ = {answer};
    fiber_.resume();
    return std::move(asked_);
  }

 private:
  Number ask(Action action) {
    if (answers_.empty()) {
      asked_ = std::move(action);
      fiber_.yield();
    }
    const auto answer = answers_.back();
    answers_.pop_back();
    return answer;
  }

  std::vector<Number> answers_;  // the next one last
  Action asked_;
  Fiber fiber_;
};

Programs::Programs(const Sale& sale, const Stores& stores)
    : sale_(sale),
      stores_(stores),
      points_(first_point),
      roots_(static_cast<std::size_t>(sale.requests() + sale.nodes)) {}

Programs::~Programs() = default;

Number Programs::request(int request, int life) { return root(request, life); }
Number Programs::consumer(int node, int life) { return root(sale_.requests() + node - 1, life); }

Number Programs::root(int thread, int life) {
  auto& lives = roots_[static_cast<std::size_t>(thread)];
  while (std::ssize(lives) <= life) {
    lives.push_back(
        run_to({.action = {}, .thread = thread, .life = static_cast<int>(lives.size())}));
    require(at(lives.back()).kind == Action::Kind::step,
            "a flow announces a step before anything else");
  }
  return lives[static_cast<std::size_t>(life)];
}

Number Programs::grow(Number parent, Number answer) {
  const auto& from = points_[parent];
  const auto child = run_to({.action = {},
                             .parent = parent,
                             .answer = answer,
                             .sibling = from.first_child,
                             .thread = from.thread,
                             .life = from.life});
  points_[parent].first_child = child;
  return child;
}

// Finds out what the real code does at a new point, and adds that point to its tree.
Number Programs::run_to(Point point) {
  auto* runner = runner_parked_at(point.parent);
  if (runner) {
    point.action = std::make_unique<Action>(runner->resume(point.answer));
  } else {
    runner = &next_runner();
    point.action = std::make_unique<Action>(runner->start(*this, point, answers_up_to(point)));
  }
  points_.push_back(std::move(point));
  runner->parked_at = static_cast<Number>(points_.size() - 1);
  return runner->parked_at;
}

Programs::Runner* Programs::runner_parked_at(Number point) const {
  for (const auto& runner : pool_) {
    if (point != 0 && runner->parked_at == point) return runner.get();
  }
  return nullptr;
}

// The runners take turns at being started again.
Programs::Runner& Programs::next_runner() {
  if (pool_.size() < pool_size) pool_.push_back(std::make_unique<Runner>());
  return *pool_[turn_++ % pool_size];
}

// From the last answer back to the first.
std::vector<Number> Programs::answers_up_to(const Point& point) const {
  std::vector<Number> answers;
  for (const auto* up = &point; up->parent != 0; up = &points_[up->parent])
    answers.push_back(up->answer);
  return answers;
}

}  // namespace seckill
