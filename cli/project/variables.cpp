#include "cli/project/variables.h"

#include "store/base/text.h"
#include "store/base/text_file.h"

namespace seckill::project {
namespace {

constexpr std::size_t longest_value = megabyte / 8;  // Linux passes no longer variable.
constexpr std::string_view name_letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

bool names_a_secret(const std::string& name) {
  if (has_match(name, "(^|_)(use|allow|enable|require)_")) return false;
  return has_match(name,
                   "(secret|password|passwd|passphrase|_pass|pwd|token|key|salt|credentials?|"
                   "_auth|_pin)(_?(base|base64|b64|hex|hash|id|[0-9]+))?$|^pass$|^secret_");
}

// It keeps the length and the padding, so that a key in hex or base64 can still be decoded.
std::string stand_in_for(const std::string& secret) {
  const auto letters = secret.find_last_not_of('=') + 1;
  return std::string(letters, 'a') + secret.substr(letters);
}

// For a variable that has no value. Any secret will do, and so will any login to our servers.
Value made_up_value(const std::string& name) {
  if (names_a_secret(name)) return {std::string(32, 'a'), "", true};
  const std::string store = "(^|_)(db|pg|postgres|mysql|database|redis|rabbitmq)_?";
  if (has_match(name, store + "(user|username|name|database)$|postgres_db$")) return {"shop"};
  if (has_match(name, store + "host$")) return {"localhost"};
  return {"", name};
}

// An example leaves its options empty, such as the key of an outside service. We fill in only what
// every set-up needs: the login to a store, and the secrets that the program signs with.
Value value_for_empty(const std::string& name) {
  const auto value = made_up_value(name);
  const bool is_needed =
      !value.is_stand_in ||
      has_match(name,
                "(^|_)(jwt|session|cookie|encryption|db|pg|postgres|mysql|database|rabbitmq)|"
                "^((app|auth|django|access|refresh)_)?(token_)?(secret|key|secret_key)$");
  return is_needed && value.unset.empty() ? value : Value{};
}

Value without_secrets(const std::string& name, Value value) {
  const auto original = value.text;
  if (names_a_secret(name) && !has_match(original, "^(true|false)$"))
    value.text = stand_in_for(original);
  // A password in a URL, a secret among its parameters, and any long word that looks random.
  for (const auto* pattern :
       {"^([a-z0-9+:]+://[^:/@]*:|[^:/@ ]+:)([^/].*)(@[^@]*)$",
        "^(.*(password|pwd|token|secret|key)=)([^&; ]+)(.*)$", "^(https?://)([^/@]+)(@.*)$"}) {
    const auto parts = groups_in(lower(value.text), pattern);
    if (parts.empty()) continue;
    const auto& secret = parts[parts.size() - 2];
    value.text.replace(parts[1].size(), secret.size(), stand_in_for(secret));
  }
  const auto text = value.text;
  for (const auto piece : split(text, " /:@?&=.,;_-\n")) {
    const std::string word(piece);
    if (word.size() >= 20 && (has_match(word, "[0-9]") || word.size() >= 24))
      value.text = replace_all(value.text, word, stand_in_for(word));
  }
  value.is_stand_in = value.is_stand_in || value.text != original;
  return value;
}

// The place of the brace that closes the one at the start.
std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{' && ++depth > 32) break;
    if (text[i] == '}' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

// `reference` is what stands between the braces.
Value value_for(std::string_view reference, const Variables& known) {
  const std::string name(reference.substr(0, reference.find_first_not_of(name_letters)));
  auto rule = reference.substr(name.size());
  const auto found = known.find(name);
  const bool needs_text = rule.starts_with(':');
  if (needs_text) rule.remove_prefix(1);
  const bool is_set = found != known.end() && !(needs_text && found->second.text.empty());
  if (rule.starts_with('+')) return is_set ? interpolated(rule.substr(1), known) : Value{};
  if (is_set) return found->second;
  if (rule.starts_with('-')) return interpolated(rule.substr(1), known);
  return made_up_value(name);
}

// Takes what follows the "=" of a line. In quotes, that may be several lines.
Value take_value(std::string_view& rest, const Variables& known) {
  const auto line = rest.substr(0, rest.find('\n'));
  const auto bare = trim(line);
  const char quote = bare.empty() ? ' ' : bare.front();
  if (quote != '"' && quote != '\'') {
    rest.remove_prefix(line.size());
    return interpolated(trim(line.substr(0, line.find(" #"))), known);
  }
  std::string text;
  for (rest.remove_prefix(rest.find(quote) + 1); !rest.empty() && rest.front() != quote;
       rest.remove_prefix(1)) {
    const bool escapes =
        rest.size() > 1 && rest[0] == '\\' &&
        (rest[1] == quote || (quote == '"' && (rest[1] == 'n' || rest[1] == '\\')));
    if (escapes) rest.remove_prefix(1);
    text += escapes && rest.front() == 'n' ? '\n' : rest.front();
  }
  return quote == '"' ? interpolated(text, known) : Value{text};
}

Path file_or_its_example(const Tree& tree, const Path& file) {
  if (tree.has_file(file)) return file;
  const auto name = file.filename().string();
  for (const auto& start : {name, std::string(".env")}) {
    for (const auto& other : tree.files_in(file.parent_path())) {
      const auto text = other.filename().string();
      if (text.find(start.substr(start.starts_with('.') ? 1 : 0)) != std::string::npos &&
          has_match(text, "example|sample|template|\\.dist$"))
        return other;
    }
  }
  return file;
}

}  // namespace

Value interpolated(std::string_view text, const Variables& known) {
  Value result;
  for (auto at = text.find('$'); at != std::string_view::npos && result.text.size() < longest_value;
       at = text.find('$')) {
    result.text += text.substr(0, at);
    text.remove_prefix(at + 1);
    const bool has_braces = text.starts_with('{');
    const auto end = has_braces ? closing_brace(text)
                                : std::min(text.size(), text.find_first_not_of(name_letters));
    if (end == 0 || end == std::string_view::npos || (text[0] >= '0' && text[0] <= '9')) {
      result.text += '$';
      if (text.starts_with('$')) text.remove_prefix(1);
      continue;
    }
    const auto part = value_for(has_braces ? text.substr(1, end - 1) : text.substr(0, end), known);
    text.remove_prefix(has_braces ? end + 1 : end);
    result.text += part.text;
    result.is_stand_in = result.is_stand_in || part.is_stand_in;
    if (result.unset.empty()) result.unset = part.unset;
  }
  result.text += text;
  return result;
}

Variables read_env_file(const Tree& tree, const Path& file, const Variables& known) {
  const auto chosen = file_or_its_example(tree, file);
  const bool is_example = has_match(chosen.filename().string(), "example|sample|template|\\.dist$");
  const auto text = tree.text(chosen);
  Variables own;
  auto visible = known;
  for (std::string_view rest = text; !rest.empty();
       rest.remove_prefix(std::min(rest.size() - 1, rest.find('\n')) + 1)) {
    const auto start = groups_in(std::string(rest.substr(0, rest.find('\n'))),
                                 "^[ \t]*(export +)?([A-Za-z_][A-Za-z0-9_.-]*)[ \t]*=");
    if (start.empty()) continue;
    const auto& name = start[2];
    rest.remove_prefix(start[0].size());
    auto value = take_value(rest, visible);
    if (!is_example) value = without_secrets(name, value);
    if (is_example && value.text.empty()) value = value_for_empty(name);
    own[name] = visible[name] = value;
    if (rest.empty()) break;
  }
  return own;
}

}  // namespace seckill::project
