#pragma once

#include <boost/context/fiber.hpp>
#include <exception>
#include <functional>

namespace seckill {

// A stack on which one job after another can run, stop half way, and go on or be cancelled.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  ~Fiber();

  // Cancels the job in hand, if any, and runs this one until it yields. Throws what the job throws.
  void start(std::function<void()> job);
  void resume();
  // For the job. If the job is cancelled meanwhile, this throws, and its stack unwinds.
  void yield();

 private:
  void cancel();
  void enter();
  void leave();
  void serve();

  boost::context::stack_context stack_;
  boost::context::fiber inside_, outside_;
  std::function<void()> job_;
  std::exception_ptr failure_;
  bool cancelled_ = false;
  [[maybe_unused]] const void* outer_bottom_ = nullptr;  // for AddressSanitizer
  [[maybe_unused]] std::size_t outer_size_ = 0;
};

}  // namespace seckill
