#include "sim/explore/fiber.h"

#include <boost/context/protected_fixedsize_stack.hpp>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define TELL_ASAN(call) call
#else
#define TELL_ASAN(call)
#endif

namespace seckill {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_size = std::size_t{256} * 1024;

struct Cancelled {};

}  // namespace

Fiber::Fiber() : stack_(context::protected_fixedsize_stack(stack_size).allocate()) {
  inside_ = context::fiber(
      std::allocator_arg, context::preallocated(stack_.sp, stack_.size, stack_),
      context::protected_fixedsize_stack(stack_size), [this](context::fiber&& caller) {
        outside_ = std::move(caller);
        serve();
        return std::move(outside_);
      });
}

Fiber::~Fiber() {
  cancel();
  enter();  // With no job, serve() returns and the stack is freed.
  TELL_ASAN(ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(stack_.sp) - stack_.size, stack_.size));
}

void Fiber::start(std::function<void()> job) {
  cancel();
  job_ = std::move(job);
  resume();
}

void Fiber::resume() {
  enter();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Fiber::yield() {
  leave();
  if (cancelled_) throw Cancelled{};
}

void Fiber::cancel() {
  if (!job_) return;
  cancelled_ = true;
  enter();
  cancelled_ = false;
}

void Fiber::serve() {
  TELL_ASAN(__sanitizer_finish_switch_fiber(nullptr, &outer_bottom_, &outer_size_));
  while (job_) {
    try {
      job_();
    } catch (...) {
      if (!cancelled_) failure_ = std::current_exception();
    }
    job_ = nullptr;
    leave();
  }
  TELL_ASAN(__sanitizer_start_switch_fiber(nullptr, outer_bottom_, outer_size_));
}

void Fiber::enter() {
  [[maybe_unused]] void* frames = nullptr;
  TELL_ASAN(__sanitizer_start_switch_fiber(&frames, static_cast<char*>(stack_.sp) - stack_.size,
                                           stack_.size));
  inside_ = std::move(inside_).resume();
  TELL_ASAN(__sanitizer_finish_switch_fiber(frames, nullptr, nullptr));
}

void Fiber::leave() {
  [[maybe_unused]] void* frames = nullptr;
  TELL_ASAN(__sanitizer_start_switch_fiber(&frames, outer_bottom_, outer_size_));
  outside_ = std::move(outside_).resume();
  TELL_ASAN(__sanitizer_finish_switch_fiber(frames, &outer_bottom_, &outer_size_));
}

}  // namespace seckill
