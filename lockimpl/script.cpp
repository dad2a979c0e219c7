// The user's own Lua. Where a script is not given, it does as the lua lock does.
#include "lockimpl/lock.h"

namespace seckill {
namespace {

class ScriptLock final : public Lock {
 public:
  using Lock::Lock;

  Acquired acquire() override {
    host_.step(Step::acquire);
    const auto result = acquired(
        settings_.acquire ? run(*settings_.acquire)
                          : host_.redis().call({"SET", key_, owner_, "NX", "PX", lease_ms_}));
    if (result == Acquired::yes && settings_.renew)
      keep_renewing([this](Redis& redis) {
        return !redis.eval(*settings_.renew, {key_}, {owner_, lease_ms_}).is(0);
      });
    return result;
  }

  void release() override {
    host_.step(Step::release);
    host_.stop_timer();
    run(settings_.release ? *settings_.release : unlock_script());
  }

 private:
  Reply run(const Script& script) {
    return host_.redis().eval(script, {key_}, {owner_, lease_ms_});
  }
};

}  // namespace

LockKind script_lock() {
  return {"script",
          "your own Lua: --acquire, --release, --renew",
          {Step::acquire, Step::release},
          1,
          make_lock<ScriptLock>};
}

}  // namespace seckill
