#include "store/base/messages.h"

#include "store/base/error.h"

namespace seckill {
namespace {

bool chinese = false;

std::string_view locale() {
  for (const char* name : {"LC_ALL", "LC_MESSAGES", "LANG"}) {
    if (const char* value = std::getenv(name); value && *value != '\0') return value;
  }
  return "C";
}

}  // namespace

void choose_language(std::string_view wanted) {
  if (!wanted.empty() && wanted != "en" && wanted != "zh") {
    throw UsageError("--lang: unknown language '{}'; choose from: en, zh", wanted);
  }
  chinese = (wanted.empty() ? locale() : wanted).starts_with("zh");
}

std::string_view language() { return chinese ? "zh" : "en"; }

}  // namespace seckill
