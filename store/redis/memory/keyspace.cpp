#include "store/redis/memory/keyspace.h"

#include <bit>

namespace seckill {
namespace {

// Each text is written with its length, so that no two values run together alike.
struct IdentityWriter {
  std::string out;

  void operator()(std::int64_t number) { out.append(std::to_string(number)).append(" "); }
  void operator()(double score) { (*this)(std::bit_cast<std::int64_t>(score)); }
  void operator()(const std::string& text) {
    (*this)(std::ssize(text));
    out += text;
  }
  template <class First, class Second>
  void operator()(const std::pair<First, Second>& pair) {
    (*this)(pair.first);
    (*this)(pair.second);
  }
  template <std::ranges::sized_range Range>
  void operator()(const Range& range) {
    (*this)(std::ssize(range));
    for (const auto& item : range) (*this)(item);
  }
  void operator()(const Stream::Group& group) {
    (*this)(group.delivered);
    (*this)(group.pending);
  }
  void operator()(const Stream& stream) {
    (*this)(stream.entries);
    (*this)(stream.groups);
  }
  void operator()(const Keyspace::Entry& entry) {
    (*this)(entry.ttl);
    (*this)(static_cast<std::int64_t>(entry.value.index()));
    std::visit(*this, entry.value);
  }
};

}  // namespace

std::int64_t Keyspace::ttl_of(const std::string& key) const {
  const auto found = entries.find(key);
  return found == entries.end() ? ttl_no_key : found->second.ttl;
}

const std::string* Keyspace::text_of(const std::string& key) const {
  const auto found = entries.find(key);
  return found == entries.end() ? nullptr : std::get_if<std::string>(&found->second.value);
}

std::int64_t Keyspace::next_expiry() const {
  std::int64_t soonest = ttl_forever;
  for (const auto& [key, entry] : entries) {
    if (entry.ttl > 0 && (soonest < 0 || entry.ttl < soonest)) soonest = entry.ttl;
  }
  return soonest;
}

void Keyspace::let_pass(std::int64_t ms) {
  if (clock_read_) now_ += ms;
  std::erase_if(entries,
                [&](const auto& row) { return row.second.ttl > 0 && row.second.ttl <= ms; });
  for (auto& [key, entry] : entries) {
    if (entry.ttl > 0) entry.ttl -= ms;
  }
}

std::int64_t Keyspace::read_clock() {
  clock_read_ = true;
  return now_;
}

std::string Keyspace::identity() const {
  IdentityWriter write;
  write(clock_read_ ? now_ : 0);
  write(entries);
  return std::move(write.out);
}

}  // namespace seckill
