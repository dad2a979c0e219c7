#include "tests/fuzz/conversation.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace seckill;
  check_conversation(redis_protocol, {data, size}, Splits::may_show);
  return 0;
}
