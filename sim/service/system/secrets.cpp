#include "sim/service/system/secrets.h"

#include <re2/re2.h>

#include <boost/beast/core/detail/base64.hpp>
#include <nlohmann/json.hpp>

#include "store/base/text.h"

namespace seckill::racing {
namespace {

// A shorter one would match every number.
constexpr std::size_t shortest_secret = 4, shortest_part = 8;
// A long value may have been cut, so we know it by its start too.
constexpr std::size_t telling_start = 24;
constexpr const char* usual_words =
    "postgres(ql)?|mysql|mariadb|redis|root|admin|guest|user|test|password|secret|true|false|none";
constexpr std::size_t most_learnt_spellings = 200'000;

bool is_token_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("-_.+/=%~").find(c) != std::string_view::npos;
}

std::size_t length_of_token(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_token_character) -
                                  text.begin());
}

bool is_name_of_secret(std::string_view name) {
  constexpr auto parts = std::to_array<std::string_view>(
      {"password", "passwd", "passphrase", "secret", "token", "authoriz", "authentic", "apikey",
       "accesskey", "privatekey", "credential", "session", "signature", "csrf", "xsrf", "jwt"});
  constexpr auto words = std::to_array<std::string_view>(
      {"key", "auth", "pass", "pwd", "pin", "otp", "sid", "sig", "sign", "tok"});
  const auto text = lower(name);
  if (text.find("idempoten") != std::string::npos) return false;
  const auto is_word = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string::npos; }) ||
         std::ranges::any_of(split(text, "-_.[]"), is_word);
}

// Spring Session sends its ids like this. Empty unless the text is the Base64 of a token.
std::string from_base64(std::string_view text) {
  namespace base64 = boost::beast::detail::base64;
  std::string bytes(text.size(), 0);
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  const auto is_plain = [](char c) { return is_token_character(c) || c == ':'; };
  return bytes.size() >= shortest_part && std::ranges::all_of(bytes, is_plain) ? bytes : "";
}

}  // namespace

Secrets::Secrets(const Service& service) {
  for (const auto& token : service.tokens) add(token);
  auto programs = service.processes;
  programs.push_back(service.node);
  for (const auto& program : programs) {
    for (const auto& [name, value] : program.environment) {
      // A value such as "postgres" is a word of every log too.
      if (!matches(lower(value), std::string(".*[{].*|/.*|[a-z]+://.*|[0-9]{1,5}|") + usual_words))
        add_field(name, value);
    }
  }
  const auto add_request = [&](const RequestSpec& spec) {
    learn_from(spec, {});
    for (const auto& [name, value] : spec.headers) header_values_ += value;
  };
  add_request(service.request);
  std::ranges::for_each(service.logins, add_request);
  for (const auto& race : service.races) {
    std::ranges::for_each(race.before, add_request);
    std::ranges::for_each(race.requests, add_request);
  }
  next_to_forget_ = lasting_ = spellings_.size();
  is_past_file_ = true;
}

void Secrets::learn_from(const RequestSpec& spec, const Placeholders& values) {
  buyer_ = values.contains("user") ? values.at("user") : "";
  for (const auto& [name, value] : spec.headers) {
    const auto text = filled(value, values);
    add_field(name, text);
    if (lower(name) != "cookie") continue;
    for (const auto cookie : split(text, ";")) add(cookie.substr(cookie.find('=') + 1));
  }
  for (const auto& [name, value] : spec.form) add_field(name, filled(value, values));
  if (const auto query = spec.path.find('?'); query != std::string::npos)
    add_fields(filled(spec.path.substr(query + 1), values, url_encoded));
  const auto body = filled(spec.body, values);
  body.starts_with('{') || body.starts_with('[') ? add_json(body) : add_fields(body);
}

void Secrets::learn_from(const Response& response) {
  for (const auto& [name, value] : response.cookies) add(value);
  for (const auto& [name, value] : response.headers) {
    if (lower(name) != "www-authenticate") add_field(name, value);
  }
  add_json(response.body);
}

void Secrets::learn_from_text(const std::string& text) {
  static const RE2 in_json(R"re("([^"]+)"\s*:\s*"([^"]+))re"),
      in_query(R"re(([\w.\[\]-]+)=([^&\s"]+))re");
  for (const auto* pattern : {&in_json, &in_query}) {
    re2::StringPiece rest(text);
    for (std::string name, value; RE2::FindAndConsume(&rest, *pattern, &name, &value);) {
      if (value.size() >= shortest_part) add_field(name, value);
    }
  }
}

void Secrets::learn_saved(const std::string& name, const std::string& value) {
  header_values_.find("{" + name + "}") != std::string::npos ? add(value) : add_field(name, value);
}

void Secrets::add_field(std::string_view name, std::string_view value) {
  // A switch, such as Access-Control-Allow-Credentials, is no secret.
  if (is_name_of_secret(name) && value != "true" && value != "false") add(value);
}

void Secrets::add_fields(std::string_view query) {
  for (const auto field : split(query, "&")) {
    if (const auto equals = field.find('='); equals != std::string_view::npos)
      add_field(field.substr(0, equals), field.substr(equals + 1));
  }
}

void Secrets::add_json(const std::string& text) {
  using Json = nlohmann::json;
  std::string name;
  const auto visit = [&](int /*depth*/, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::key) name = value.get<std::string>();
    if (event == Json::parse_event_t::value && value.is_string())
      add_field(name, value.get<std::string>());
    if (event == Json::parse_event_t::value && value.is_number_integer() &&
        matches(lower(name), "pin|otp|pass(word)?|pwd"))
      add(value.dump());
    return event != Json::parse_event_t::value;
  };
  if (text.starts_with('{') || text.starts_with('[')) std::ignore = Json::parse(text, visit, false);
}

void Secrets::add(std::string_view secret) {
  // The last word is the secret in "Bearer xyz".
  const auto word = replace_all(std::string(secret.substr(secret.rfind(' ') + 1)), "\"", "");
  const bool is_buyers_number = word == buyer_ && to_number(word);
  const bool lacks_value =
      !is_past_file_ && word.find('{') < word.find('}') && word.find('}') != std::string::npos;
  if (is_buyers_number || secrets_.contains(secret) || lacks_value) return;
  const auto decoded = url_decoded(word);
  for (const auto& whole : {std::string(secret), word, decoded, from_base64(decoded)}) {
    add_spelling(whole);
    add_spelling(url_encoded(whole));
    add_spelling(replace_all(url_encoded(whole), "%20", "+"));
    add_spelling(replace_all(whole, "'", "''"));  // as SQL spells it
    add_spelling(replace_all(whole, "'", "\\'"));
    // A signed cookie or a JWT has parts, and a store may hold one of them alone.
    for (const auto part : split(whole, ".:|")) {
      if (part.size() >= shortest_part) add_spelling(std::string(part));
    }
  }
}

void Secrets::add_spelling(std::string spelling) {
  if (spelling.size() < shortest_secret || secrets_.contains(spelling)) return;
  if (spelling.size() > 2 * telling_start) add_spelling(spelling.substr(0, telling_start));
  lengths_.insert(spelling.size());
  if (lasting_ + most_learnt_spellings > spellings_.size() || !is_past_file_) {
    secrets_.insert(spellings_.emplace_back(std::move(spelling)));
    return;
  }
  auto& oldest = spellings_[next_to_forget_];
  next_to_forget_ = next_to_forget_ + 1 < spellings_.size() ? next_to_forget_ + 1 : lasting_;
  secrets_.erase(oldest);
  secrets_.insert(oldest = std::move(spelling));
}

std::size_t Secrets::length_of_secret_at(std::string_view text) const {
  // A JWT's first two parts are JSON in Base64, which starts like this.
  if (text.starts_with("eyJ") && length_of_token(text) >= telling_start)
    return length_of_token(text);
  for (const auto length : lengths_) {
    if (length > text.size() || !secrets_.contains(text.substr(0, length))) continue;
    return length == telling_start ? length + length_of_token(text.substr(length)) : length;
  }
  return 0;
}

std::string Secrets::hide_in(std::string_view text) const {
  std::string result;
  while (!text.empty()) {
    const auto length = length_of_secret_at(text);
    result += length == 0 ? text.substr(0, 1) : "<token>";
    text.remove_prefix(std::max<std::size_t>(1, length));
  }
  return result;
}

}  // namespace seckill::racing
