// Text for people. Each language is one catalogue file in messages/, and English is the reference.
// JSON's verdicts and JUnit's messages are always in English. Help and errors are written in
// English in the code, and phrases/ has their translations.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace seckill {

// A catalogue's name, such as "zh", or empty for the locale's. Call it before any report.
void choose_language(std::string_view wanted);
std::string_view language();
// The names of the catalogues, with `separator` between them.
std::string language_names(std::string_view separator);

// An entry of the catalogue with values for its {placeholders}, not yet put into a language.
struct Message {
  struct Argument {
    Argument(const char* its_name, std::string_view text) : name(its_name), value(text) {}
    template <std::integral Number>
    Argument(const char* its_name, Number number) : name(its_name), value(std::to_string(number)) {}

    const char* name;
    std::string value;
  };

  Message(std::string its_key, std::vector<Argument> values = {});
  // For text that exists in one language only.
  static Message verbatim(std::string_view text) { return {"verbatim", {{"text", text}}}; }

  // A key or a value that is missing is a broken invariant.
  std::string text() const;
  std::string english() const;
  bool operator==(const Message& other) const { return english() == other.english(); }

  std::string key;
  std::vector<Argument> arguments;
};

// What `make` gives in each language, in the order of language_names(). For the main thread.
std::vector<std::string> in_every_language(const std::function<std::string()>& make);

// In the chosen language.
std::string say(std::string key, std::initializer_list<Message::Argument> arguments = {});

}  // namespace seckill
