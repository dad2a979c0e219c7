#include "sim/service/system/live_system.h"

#include "sim/service/system/inconclusive.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

// A call that is neither answered nor blocked by then is left to the request's own timeout.
constexpr auto longest_call = 35s;

}  // namespace

LiveSystem::LiveSystem(RunningService& running, std::vector<Entrant> entrants)
    : running_(running),
      entrants_(std::move(entrants)),
      responses_(entrants_.size(), {0, "it timed out", true}) {
  for (int node = 1; node <= running_.roster().size(); ++node) messages_[node] = messages_to(node);
  for (const auto& proxied : running_.relay().calls_at_servers()) {
    if (proxied->node == 0 || !proxied->call.is_choice) continue;
    const auto call = take_on(proxied);
    call->stage = Call::Stage::running;
    flights_.at(call).release.delivers = !call->fetches;
    if (call->waits_for_work) idle_fetches_.insert(call->form);
  }
  running_.relay().observe(this);
  running_.set_schedule_running(!entrants_.empty());
}

LiveSystem::~LiveSystem() {
  running_.relay().observe(nullptr);
  running_.set_schedule_running(false);
  for (const auto& [call, flight] : flights_)
    flight.proxied->hold_call = flight.proxied->hold_reply = false;
}

CallPtr LiveSystem::take_on(const std::shared_ptr<ProxiedCall>& proxied) {
  auto call = std::make_shared<Call>(Call{proxied->node, proxied->connection, ++sequence_});
  call->sent = proxied->call;
  auto& store = running_.stores().of(call->sent);
  store.describe(*call);
  if (!call->sent.target.empty()) running_.buyers().secrets().learn_from_text(call->sent.text);
  // A name that is made of a secret would no longer be known for one, so the secret goes first.
  Call shown{.node = call->node, .sent = call->sent};
  shown.sent.signature = running_.redact(shown.sent.signature);
  for (auto& key : shown.sent.keys) key = running_.redact(key);
  if (shown.sent.signature != call->sent.signature || shown.sent.keys != call->sent.keys) {
    store.describe(shown);
    call->label = shown.label;
    call->form = shown.form;
  }
  if (running_.roster().is_process(call->node))
    call->process = running_.roster().program_of(call->node).name;
  if (call->ends_statement) call->sequence = last_answered_[call->connection];
  if (auto begin = begins_.extract(call->connection)) call->begin = std::move(begin.mapped());
  flights_[call] = {proxied};
  return call;
}

void LiveSystem::arrives(const std::shared_ptr<ProxiedCall>& proxied) {
  if (proxied->node == 0) return;  // It is one of the file's own commands.
  if (!proxied->call.is_choice) {
    begins_[proxied->connection] = proxied->call.text;
    return;
  }
  for (const auto& waiting : awaiting_script_) {
    if (waiting->node != proxied->node || waiting->sent.signature != proxied->call.signature)
      continue;
    auto& flight = flights_.at(waiting);
    flight = {proxied, flight.release, flight.is_unheld};
    waiting->connection = proxied->connection;
    awaiting_script_.erase(CallPtr(waiting));
    return;
  }
  const auto call = take_on(proxied);
  proxied->hold_call = holds_calls_;
  if (holds_calls_) return news_.arrived.push_back(call);
  call->stage = Call::Stage::running;
  flights_.at(call).is_unheld = true;
  for (const auto& key : call->fetches ? std::vector<std::string>{} : call->sent.keys)
    keys_read_at_start_.emplace(call->sent.database, key);
}

void LiveSystem::answered(const std::shared_ptr<ProxiedCall>& proxied) {
  const auto found =
      std::ranges::find(flights_, proxied, [](const auto& row) { return row.second.proxied; });
  const auto& result = proxied->result;
  if (found == flights_.end() || !result) return;
  const auto call = found->first;
  call->result = *result;
  const bool awaits_script = call->result.failed && call->result.reply.starts_with("NOSCRIPT") &&
                             !proxied->lose_reply && !proxied->drop_client;
  if (!awaits_script) return finish(call);
  awaiting_script_.insert(call);
}

void LiveSystem::pushed(const std::shared_ptr<ProxiedCall>& proxied) {
  if (proxied->node == 0) return;
  const auto call = take_on(proxied);
  call->result = proxied->result.value_or(CallResult{});
  call->was_pushed = true;
  flights_.at(call).release.delivers = false;
  finish(call);
}

std::int64_t LiveSystem::messages_to(int node) const {
  return running_.stores().count_of(node, &Relay::Traffic::messages);
}

void LiveSystem::finish(const CallPtr& call) {
  const auto [proxied, release, is_unheld, let_go] = flights_.at(call);
  const bool awaits_script = awaiting_script_.erase(call) > 0;
  const bool awaits_commit = proxied->divide && !call->result.failed;
  call->result.in_transaction = call->result.in_transaction || awaits_commit;
  call->reply_was_lost = proxied->lose_reply || proxied->drop_client;
  running_.stores().of(call->sent).after_run(*call);
  if (!call->sent.target.empty()) running_.buyers().secrets().learn_from_text(call->result.reply);
  last_answered_[call->connection] = call->sequence;
  call->stage = Call::Stage::answered;
  const bool passes = is_unheld && (!holds_calls_ || !call->fetches);
  (passes ? news_.passed : news_.answered).push_back(call);
  proxied->hold_reply = true;
  const bool has_no_reply =
      awaits_commit || awaits_script || call->reply_was_lost || !call->sent.has_reply;
  if (passes || has_no_reply || (release.delivers && !is_unheld)) deliver(call);
}

void LiveSystem::closed(std::int64_t connection) {
  for (const auto& store : running_.stores().all())
    news_.freed.add(store->end_connection(connection));
}

void LiveSystem::send(int request) {
  const auto& entrant = entrants_.at(static_cast<std::size_t>(request));
  tickets_[request] = running_.send(*entrant.spec, entrant.buyer, entrant.node);
}

void LiveSystem::run(const CallPtr& call, Release release) {
  // Calls also pile up behind one that we hold on purpose. So only a connection that moves counts.
  const auto connection_of = [](const auto& row) { return row.first->connection; };
  if (pile_up_.keeps_growing(std::ranges::count(flights_, call->connection, connection_of), now()))
    refuse_pile_up();
  auto& flight = flights_.at(call);
  auto& proxied = *flight.proxied;
  const bool is_struck = proxied.fail || proxied.lose_reply || proxied.drop_client;
  flight.release = release;
  flight.let_go = steady_now();
  proxied.divide = release.divides && call->may_write && !is_struck &&
                   call->sent.scope == StoreCall::Scope::autocommit;
  running_.stores().of(call->sent).before_run(*call, proxied.session);
  call->stage = Call::Stage::running;
  proxied.hold_call = false;
}

void LiveSystem::deliver(const CallPtr& call) {
  call->stage = Call::Stage::ended;
  awaiting_script_.erase(call);
  if (const auto flight = flights_.extract(call)) flight.mapped().proxied->hold_reply = false;
}

void LiveSystem::refuse_pile_up() const {
  std::map<std::string, int> counts;  // by label
  for (const auto& [call, flight] : flights_) ++counts[call->label];
  const auto commonest =
      std::ranges::max_element(counts, {}, [](const auto& row) { return row.second; });
  throw Inconclusive(Message("doubt.calls-pile-up", {{"call", commonest->first}}));
}

void LiveSystem::gather() {
  if (flights_.size() > PileUp::most_calls) refuse_pile_up();
  std::erase_if(tickets_, [&](const auto& row) {
    auto response = running_.take(row.second);
    if (!response) return false;
    const auto request = static_cast<std::size_t>(row.first);
    const auto reply = running_.judge(*response, *entrants_[request].spec, entrants_[request].node);
    news_.replies.push_back({row.first, reply.outcome == Outcome::succeeded, response->timed_out});
    responses_[request] = std::move(*response);
    return true;
  });
  std::erase_if(flights_, [&](const auto& row) {
    if (!row.second.proxied->abandoned) return false;
    row.first->stage = Call::Stage::ended;
    awaiting_script_.erase(row.first);
    if (std::erase(news_.arrived, row.first) == 0) news_.abandoned.push_back(row.first);
    return true;
  });
  if (steady_now() < next_keep_alive_) return;
  next_keep_alive_ = steady_now() + 20ms;
  const auto runs_in_redis = [](const auto& row) {
    return row.first->stage == Call::Stage::running && row.first->sent.store == Store::redis &&
           !row.first->waits_for_work;
  };
  // Our own writes would be counted as that call's.
  if (std::ranges::none_of(flights_, runs_in_redis)) running_.redis().keep_alive(kept_alive_);
}

// Whether each call that has been let go is blocked.
bool LiveSystem::stores_rest() {
  if (running_.relay().awaits_server()) return false;
  for (const auto& proxied : running_.relay().calls_at_servers()) {
    if (proxied->node != 0 && !proxied->call.is_choice) return false;
  }
  return std::ranges::all_of(flights_, [&](const auto& row) {
    const auto& [call, flight] = row;
    if (call->stage != Call::Stage::running || awaiting_script_.contains(call) ||
        !flight.proxied->is_sent)
      return true;
    // Most calls are answered sooner than the server could say whether they are blocked.
    if (!call->waits_for_work && steady_now() - flight.let_go < 2ms) return false;
    const auto blockers =
        running_.stores().of(call->sent).blockers_of(*call, flight.proxied->session);
    call->blocked_by = blockers.value_or(call->blocked_by);
    return blockers.has_value();
  });
}

News LiveSystem::await_rest() {
  const auto deadline = steady_now() + longest_call;
  running_.await_rest([&] { return steady_now() > deadline || stores_rest(); }, [&] { gather(); });
  for (auto& [call, flight] : flights_) {
    // Whoever frees a blocked call must not also set its sender going.
    if (call->stage == Call::Stage::running) flight.release.delivers = false;
  }
  for (const auto& never_resent : std::set(awaiting_script_)) finish(never_resent);
  for (auto& [node, count] : messages_) {
    if (std::exchange(count, messages_to(node)) != count) news_.messaged.insert(node);
  }
  return std::exchange(news_, {});
}

News LiveSystem::await_news(Duration limit) {
  const bool has_news = running_.await(limit, [&] {
    gather();
    return !news_.empty();
  });
  return has_news ? await_rest() : News{};
}

void LiveSystem::kill_node(int node) {
  running_.kill_node(node);
  std::erase_if(tickets_, [&](const auto& row) {
    const auto request = static_cast<std::size_t>(row.first);
    if (entrants_[request].node != node) return false;
    running_.forget(row.second);
    take_back_reply(row.first);
    return true;
  });
}

void LiveSystem::take_back_reply(int request) {
  responses_.at(static_cast<std::size_t>(request)) = {0, "its node was killed"};
}

void LiveSystem::restart_nodes() {
  holds_calls_ = false;
  running_.start_nodes();
  holds_calls_ = true;
}

}  // namespace seckill::racing
