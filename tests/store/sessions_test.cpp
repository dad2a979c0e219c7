// The explorer's MySQL and ZooKeeper, against the real servers.
#include "store/os/child.h"
#include "store/os/interrupt.h"
#include "store/session/lock_server.h"
#include "store/session/memory_sessions.h"
#include "tests/property.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

std::string text_of(const SessionAnswer& answer) {
  return fmt::format("{} holder={} gave_back={}", describe(answer.reply),
                     static_cast<int>(answer.holder), answer.gave_back);
}

// Sends each call to a real server and to the model. It has two processes, each with two threads.
class RealAndModel {
 public:
  RealAndModel(LockStore store, Duration timeout)
      : store_(store), server_(start_lock_server(store, {}, workspace_, timeout)) {}

  void call(const std::string& process, int thread, const std::string& lock,
            const Command& command) {
    auto& client = clients_[process];
    if (!client) client = server_->connect(process);
    const SessionCall call{command, lock, process, fmt::format("{}-{}", process, thread)};
    const auto real = client->call(call, outages_);
    const auto modelled = model_.call(call);
    if (command.words.front() == "create") nodes_.push_back(real.reply.text);
    if (text_of(real) != text_of(modelled))
      mismatches_ +=
          fmt::format("{}: {} is not {}\n", describe(command), text_of(modelled), text_of(real));
  }

  void any_call(const std::string& lock) {
    const auto process = one_of({"a", "b"});
    const int thread = between(1, 2);
    const auto folder = "/" + lock;
    const auto prefix = zookeeper_prefix(fmt::format("{}-{}", process, thread));
    const Command get{"SELECT", fmt::format("GET_LOCK('{}', 0)", lock)};
    const Command release{"SELECT", fmt::format("RELEASE_LOCK('{}')", lock)};
    const Command create{"create", "-e", "-s", folder + "/" + prefix};
    const auto command =
        store_ == LockStore::mysql
            ? one_of<Command>({get, get, get, release, release, release, {"QUIT"}})
            : one_of<Command>({create, {"ls", folder}, {"delete", folder + "/" + one_of(nodes_)}});
    call(process, thread, lock, command);
  }

  std::string new_lock() {
    nodes_ = {"a-1_0000000099"};
    return fmt::format("lock:{}", ++locks_);
  }

  // A process of its own takes the lock, and is then stopped or killed.
  void lose_holder(const std::string& lock, const Command& acquire, Duration timeout, bool dies) {
    require(clients_.empty(), "a process with a ZooKeeper client must not fork");
    const SessionCall call{acquire, lock, "c" + lock, "c-1"};
    const auto done = workspace_.path() / lock;
    auto holder = Child::fork([&] {
      const auto client = server_->connect(call.process);
      client->call(call, 0);
      std::filesystem::create_directory(done);
      return pause();
    });
    REQUIRE(poll_until(30s, [&] { return std::filesystem::exists(done); }));
    model_.call(call);
    dies ? holder.kill() : holder.stop();
    const auto ttl = ttl_after_silence(store_, timeout, dies);
    model_.fall_silent(call.process, ttl);
    if (ttl != ttl_forever) server_->await_end_of(call.process, {lock});
    model_.let_pass(in_ms(timeout));
    holders_.push_back(std::move(holder));
  }

  void restart() {
    server_->restart();
    ++outages_;
    if (!survives_restart(store_)) model_ = {};
  }

  std::string take_mismatches() { return std::exchange(mismatches_, ""); }

 private:
  LockStore store_;
  Workspace workspace_;
  std::unique_ptr<LockServer> server_;
  std::vector<Child> holders_;
  std::map<std::string, std::unique_ptr<SessionClient>> clients_;
  MemorySessions model_;
  std::vector<std::string> nodes_;
  std::string mismatches_;
  int outages_ = 0, locks_ = 0;
};

// Asks about the lock without changing it.
Command question_about(LockStore store, const std::string& lock) {
  if (store == LockStore::zookeeper) return {"ls", "/" + lock};
  return {"SELECT", fmt::format("RELEASE_LOCK('{}')", lock)};
}

Command acquire_of(LockStore store, const std::string& lock, const std::string& owner) {
  if (store == LockStore::mysql) return {"SELECT", fmt::format("GET_LOCK('{}', 0)", lock)};
  return {"create", "-e", "-s", fmt::format("/{}/{}", lock, zookeeper_prefix(owner))};
}

TEST_CASE("the models answer any calls as MySQL and ZooKeeper do, before and after a restart") {
  for (const auto store : {LockStore::mysql, LockStore::zookeeper}) {
    RealAndModel both(store, 60s);
    for (int life = 0; life < 2; ++life) {
      for_all(40, [&] {
        const auto lock = both.new_lock();
        for (int left = between(1, 25); left > 0; --left) both.any_call(lock);
        expect_same(both.take_mismatches(), "");
      });
      const auto kept = both.new_lock();
      both.call("a", 1, kept, acquire_of(store, kept, "a-1"));
      if (life == 0) both.restart();
      both.call("b", 1, kept, question_about(store, kept));
      both.call("a", 1, kept, question_about(store, kept));
      CHECK(both.take_mismatches() == "");
    }
  }
}

TEST_CASE("the models lose the lock of a stopped or dead process as MySQL and ZooKeeper do") {
  for (const auto store : {LockStore::mysql, LockStore::zookeeper}) {
    RealAndModel both(store, 1s);
    both.lose_holder("stopped", acquire_of(store, "stopped", "c-1"), 1s, false);
    both.lose_holder("dead", acquire_of(store, "dead", "c-1"), 1s, true);
    for (const std::string lock : {"stopped", "dead"})
      both.call("b", 1, lock, question_about(store, lock));
    CHECK(both.take_mismatches() == "");
  }
}

}  // namespace
}  // namespace seckill
