#include "tests/fuzz/conversation.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace seckill;
  check_conversation([] { return mysql_protocol("owner", "shop"); }, {data, size},
                     Splits::must_not_show);
  return 0;
}
