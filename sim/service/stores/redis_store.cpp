#include "sim/service/stores/redis_store.h"

#include "sim/service/stores/key_names.h"
#include "sim/service/wire/redis_commands.h"
#include "store/base/text.h"
#include "store/os/interrupt.h"

namespace seckill::racing {
namespace {

using Use = Footprint::Use;

// A service may select any database that its own Redis has.
constexpr int most_databases = 256;
// A key with a shorter expiry is meant to go at once, as when a release cuts a lease to 1 ms.
constexpr std::int64_t shortest_kept_ttl = 50, longest_schedule_ms = 300'000;

const RedisAddress& ready_address(const RedisServer& server) {
  server.await_ready();
  return server.address();
}

std::string name_of_key(int database, std::string_view key) {
  return fmt::format("key {} {}", database, without_random_parts(key));
}

Footprint footprint_of(const StoreCall& command, bool writes) {
  if (command.touches_any_key && writes) return Footprint::everything();
  Footprint footprint;
  for (const auto& key : command.keys)
    footprint.add(name_of_key(command.database, key), writes ? Use::write : Use::read);
  for (const auto& key : command.watched)
    footprint.add(name_of_key(command.database, key), Use::read);
  if (command.touches_any_key) footprint.add("any key", Use::read);
  if (writes) footprint.add("any key", Use::add);
  if (command.verb.ends_with("publish")) footprint.add("channels", Use::write);
  return footprint;
}

// The words of a line of MONITOR, each of which is in quotes, with escapes as in C.
std::vector<std::string> monitored_words(std::string_view line) {
  std::vector<std::string> words;
  for (auto at = line.find('"'); at < line.size(); at = line.find('"', at + 1)) {
    auto& word = words.emplace_back();
    for (++at; at < line.size() && line[at] != '"'; ++at) {
      if (line[at] != '\\') {
        word += line[at];
      } else if (line.at(++at) == 'x') {
        word += static_cast<char>(std::stoi(std::string(line.substr(at + 1, 2)), nullptr, 16));
        at += 2;
      } else {
        const auto known = std::string_view("nrtab").find(line[at]);
        word += known == std::string_view::npos ? line[at] : "\n\r\t\a\b"[known];
      }
    }
  }
  return words;
}

}  // namespace

std::optional<std::int64_t> ms_until(std::string_view time) {
  const std::chrono::duration<double, std::milli> now =
      std::chrono::system_clock::now().time_since_epoch();
  for (const double unit : {1000.0, 1.0}) {
    const double left = to_number<double>(time).value_or(0) * unit - now.count();
    if (std::abs(left) < 86'400'000) return static_cast<std::int64_t>(left);
  }
  return std::nullopt;
}

RedisStore::RedisStore(const std::string& program, const Workspace& workspace)
    : server_(find_redis_server(program), workspace.short_path(), "redis", most_databases),
      admin_(ready_address(server_), std::chrono::seconds(30)) {}

std::map<std::string, std::string> RedisStore::addresses(int port) const {
  return {{"redis_host", "127.0.0.1"},
          {"redis_port", std::to_string(port)},
          {"redis_url", fmt::format("redis://127.0.0.1:{}", port)}};
}

RedisConnection& RedisStore::admin(int database) {
  admin_.demand({"SELECT", std::to_string(database)});
  return admin_;
}

Footprint RedisStore::reads_of(const std::vector<std::string>& words, int database) {
  const std::vector<std::string_view> views(words.begin(), words.end());
  const auto call = redis_call(views, database);
  return call && !call->runs_script ? footprint_of(*call, false) : Footprint::everything();
}

void RedisStore::describe(Call& call) {
  const auto& sent = call.sent;
  const auto first_key = sent.keys.empty() ? "" : sent.keys.front();
  call.shape = sent.verb;
  call.form = sent.signature + " " + pattern_of(first_key);
  call.label =
      sent.signature + (sent.keys.empty() ? "" : " " + escaped_bytes(family_of(first_key)));
  // A lock's retries may each bring a new token, so a value makes no difference.
  call.digest =
      std::hash<std::string>()(fmt::format("{} {}", sent.signature, fmt::join(sent.keys, " ")));
  call.may_write = sent.access != Access::read;
  call.footprint = footprint_of(sent, call.may_write);
  call.fetches = sent.fetches;
  call.is_one_way = sent.is_one_way;
  call.waits_for_work = sent.fetches && (sent.verb.starts_with('b') ||
                                         upper(sent.text).find(" BLOCK ") != std::string::npos);
  call.shares_connection = true;
}

RedisStore::KeyState RedisStore::read(const RedisKey& key) {
  admin_.queue({"SELECT", std::to_string(key.first)});
  admin_.queue({"PTTL", key.second});
  admin_.queue({"GETRANGE", key.second, "0", "255"});
  admin_.next_reply();
  KeyState state{admin_.next_reply().number, admin_.next_reply()};
  if (state.ttl == ttl_forever && deadline_patterns_.contains(pattern_of(key.second))) {
    if (const auto left = ms_until(state.value.text)) state.ttl = *left > 0 ? *left : ttl_no_key;
  }
  return state.ttl == ttl_no_key ? KeyState{} : state;
}

std::int64_t RedisStore::changes_so_far() {
  constexpr std::string_view field = "rdb_changes_since_last_save:";
  const auto info = admin_.demand({"INFO", "persistence"}).text;
  return std::stoll(info.substr(info.find(field) + field.size(), 20));
}

void RedisStore::before_run(const Call& call, std::int64_t /*session*/) {
  running_ = &call;
  before_.clear();
  started_ = steady_now();
  for (const auto& key : call.sent.keys) before_[{call.sent.database, key}] = {};
  // A script may build its keys. Any key that is not among these is still as it was at the start.
  for (const auto& key : call.sent.runs_script ? touched_ : std::set<RedisKey>{}) before_[key] = {};
  for (auto& [key, state] : before_) state = read(key);
  if (call.may_write) changes_before_ = changes_so_far();
  monitor_.reset();
  if (call.sent.runs_script) monitor_.emplace(server_.address()).demand({"MONITOR"});
}

std::vector<StoreCall> RedisStore::monitored_commands() {
  std::vector<StoreCall> commands;
  if (!monitor_) return commands;
  const std::string end = "seckill-sim has read this far";
  admin_.demand({"ECHO", end});
  // A line reads as: 1700000000.123456 [0 lua] "get" "key"
  for (auto line = monitor_->next_reply().text; !line.ends_with(end + '"');
       line = monitor_->next_reply().text) {
    const auto sender = split(std::string_view(line).substr(0, line.find(']')), "[ ");
    if (sender.back() != "lua") continue;
    const auto words = monitored_words(line);
    const std::vector<std::string_view> views(words.begin(), words.end());
    if (auto command = redis_call(views, to_number<int>(sender.at(2)).value_or(0)))
      commands.push_back(std::move(*command));
  }
  monitor_.reset();
  return commands;
}

void RedisStore::read_keys_after(Call& call, const std::vector<StoreCall>& commands,
                                 bool has_written) {
  for (const auto& command : commands) {
    const bool writes = has_written && command.access != Access::read;
    for (const auto& name : command.keys) {
      const RedisKey key{command.database, name};
      auto reading = std::ranges::find(call.keys, key, &KeyReading::key);
      if (reading == call.keys.end()) reading = call.keys.insert(reading, {key, {}});
      reading->was_changed = reading->was_changed || writes;
    }
  }
  for (auto& [key, change, was_changed] : call.keys) {
    const auto after = read(key);
    const auto known = before_.find(key);
    const auto first_ttl = start_ ? start_->ttl_of(key.first, key.second) : ttl_no_key;
    const auto before =
        known != before_.end() ? known->second : KeyState{was_changed ? first_ttl : after.ttl};
    change = {next_place(), before.ttl, after.ttl};
    // From outside, a write to a hash cannot be told from a refusal, so only strings change hands.
    if (!after.value.failed()) change.value = value_change(before.value, after.value, false);
    change.allow_for_expiry(steady_now() - started_);
    touched_.insert(key);
    if (change.took_key()) call.effect.created.insert(name_of_key(key.first, key.second));
    if (!change.exists()) call.effect.removed.insert(name_of_key(key.first, key.second));
  }
}

void RedisStore::after_run(Call& call) {
  const auto& result = call.result;
  auto& effect = call.effect;
  const bool is_of_stream = call.fetches && call.sent.verb.starts_with('x');
  effect.failed = result.failed;
  // A stream's reply names the stream even when it has no entry.
  effect.has_rows = is_of_stream ? !result.entry.empty() && result.rows >= 3 : result.rows > 0;
  effect.item = is_of_stream ? result.entry : result.reply;
  if (effect.item.starts_with('(')) effect.item.clear();  // It says only how many items came.
  // One that was blocked, or that we did not hold, has no readings from just before it.
  const bool was_watched = running_ == &call && !call.fetches;
  if (running_ == &call) running_ = nullptr;
  effect.has_written =
      call.may_write && (was_watched ? changes_so_far() != changes_before_
                                     : !result.failed && (!call.fetches || effect.has_rows));
  auto commands = was_watched ? monitored_commands() : std::vector<StoreCall>{};
  commands.insert(commands.begin(), call.sent);
  if (was_watched && call.sent.verb == "eval") commands.front().access = Access::read;
  for (const auto& command : commands) {
    // A call that changed nothing, such as a refused SET NX, has only read its keys.
    const bool writes = (effect.has_written || call.fetches) && command.access != Access::read;
    effect.touched.add(footprint_of(command, writes));
  }
  if (effect.has_written) effect.changed = effect.touched.writes();
  if (!was_watched) return;
  read_keys_after(call, commands, effect.has_written);
  effect.only_renewed =
      effect.has_written && std::ranges::all_of(call.keys, [](const KeyReading& one) {
        return !one.was_changed || (one.change.extended() && one.change.value == ValueChange::none);
      });
}

std::optional<std::vector<std::int64_t>> RedisStore::blockers_of(const Call& call,
                                                                 std::int64_t /*session*/) {
  if (!call.waits_for_work) return std::nullopt;
  // Redis has one thread. By its second answer to us, it has sent every reply that was due before
  // the first.
  admin_.demand({"PING"});
  admin_.demand({"PING"});
  return std::vector<std::int64_t>{};
}

void RedisStore::save(const std::string& name) {
  saved_.erase(name);
  start_ = &saved_.try_emplace(name, admin(), server_.address()).first->second;
  touched_.clear();
  short_lived_.clear();
  for (const auto& key : start_->expiring_keys()) {
    const auto ttl = start_->ttl_of(key.first, key.second);
    if (ttl < longest_schedule_ms) short_lived_[key] = ttl;
  }
}

void RedisStore::restore(const std::string& name) {
  start_ = &saved_.at(name);
  start_->restore(admin());
  touched_.clear();
}

void RedisStore::keep_alive(const std::vector<CallPtr>& calls) {
  static const auto script = Script::built_in("sim/service/stores/keep_alive.lua");
  auto ttls = short_lived_;
  for (const auto& call : calls) {
    for (const auto& [key, change, was_changed] : call->keys) {
      if (was_changed) ttls[key] = change.ttl_after;
    }
  }
  std::vector<std::string> arguments;
  for (const auto& [key, ttl] : ttls) {
    if (ttl >= shortest_kept_ttl)
      arguments.insert(arguments.end(), {std::to_string(key.first), key.second,
                                         std::to_string(std::min<std::int64_t>(ttl, 1000))});
  }
  if (!arguments.empty()) admin_.eval(script.call({}, arguments));
}

}  // namespace seckill::racing
