#include "sim/audit/ledger_audit.h"

#include <algorithm>

namespace seckill {
namespace {

constexpr std::size_t most_shown = 8;

// Pairs of a key and a place in a list, sorted by the key.
using Index = std::vector<std::pair<std::int64_t, int>>;

class LedgerAudit {
 public:
  LedgerAudit(const LedgerState& state, const std::deque<RequestDigest>& requests, Findings& found)
      : state_(state), requests_(requests), found_(found) {
    by_user_.reserve(state.orders.size());
    for (int i = 0; i < std::ssize(state.orders); ++i) by_user_.emplace_back(order(i).user, i);
    std::ranges::sort(by_user_);
    for (int i = 0; i < std::ssize(requests); ++i) {
      if (request(i).outcome == Outcome::ordered) promised_.emplace_back(request(i).order_id, i);
    }
    std::ranges::sort(promised_);
  }

  OrderFacts run() {
    one_order_each();
    stock_adds_up();
    within_window();
    promises_kept();
    none_turned_away();
    return facts_;
  }

 private:
  void one_order_each() {
    for (auto first = by_user_.begin(); first != by_user_.end();) {
      const auto last = std::find_if(first, by_user_.end(),
                                     [&](const auto& row) { return row.first != first->first; });
      facts_.most_per_buyer = std::max(facts_.most_per_buyer, last - first);
      if (last - first > 1) {
        auto& evidence = found_[Finding::duplicate_order];
        const bool is_first = evidence.count == 0;
        evidence.count += last - first - 1;
        if (is_first) evidence.user = first->first;
        for (auto row = first; row != last; ++row) {
          show(order(row->second));
          if (is_first) involve(evidence, order(row->second));
        }
      }
      first = last;
    }
  }

  void stock_adds_up() {
    const auto sold = std::ssize(state_.orders);
    const auto excess = std::max(sold - state_.initial_stock, -state_.voucher.stock);
    if (excess > 0) {
      auto& evidence = found_[Finding::oversold] = {excess};
      // The order that took the last unit, and the first that found none.
      const auto last = std::clamp<std::int64_t>(state_.initial_stock - 1, 0, sold);
      const auto placed = in_order_of_reply();
      for (auto i = last; i < sold; ++i) {
        const auto& late = order(placed[static_cast<std::size_t>(i)].second);
        if (i >= state_.initial_stock) show(late);
        if (i <= state_.initial_stock) involve(evidence, late);
      }
    }
    const auto missing = state_.initial_stock - sold - state_.voucher.stock;
    if (missing > 0) {
      // The first request that got as far as the lock and still placed no order.
      auto& evidence = found_[Finding::stock_leak] = {missing};
      const auto refused = std::ranges::find_if(requests_, [](const auto& r) {
        return r.sent() && r.outcome != Outcome::ordered && r.outcome != Outcome::sold_out;
      });
      if (refused != requests_.end()) name(evidence, static_cast<int>(refused - requests_.begin()));
    }
  }

  void within_window() {
    for (const auto& row : state_.orders) {
      if (row.time >= state_.voucher.begin_time && row.time <= state_.voucher.end_time) continue;
      auto& evidence = found_[Finding::outside_window];
      if (evidence.count++ == 0) {
        evidence.user = row.user;
        involve(evidence, row);
      }
      show(row);
    }
  }

  // A row keeps the promise to one buyer. Telling that buyer the same id twice loses nothing.
  void promises_kept() {
    auto row = state_.orders.begin();
    const RequestDigest* first_told = nullptr;
    for (const auto& [id, number] : promised_) {
      while (row != state_.orders.end() && row->id < id) ++row;
      if (!first_told || first_told->order_id != id) first_told = &request(number);
      const bool exists = row != state_.orders.end() && row->id == id;
      if (exists && first_told->user == request(number).user) continue;
      if (auto& evidence = found_[Finding::lost_order]; evidence.count++ == 0)
        name(evidence, number);
    }
  }

  void none_turned_away() {
    if (state_.voucher.stock <= 0) return;
    int last_counted = 0;  // A buyer's requests have neighbouring numbers.
    for (int number = 0; number < std::ssize(requests_); ++number) {
      const auto& refused = request(number);
      if (refused.outcome != Outcome::sold_out || refused.user == last_counted) continue;
      if (find(by_user_, refused.user) != no_request) continue;
      last_counted = refused.user;
      auto& evidence = found_[Finding::undersold];
      if (evidence.count++ > 0) continue;
      if (!state_.orders.empty()) involve(evidence, order(in_order_of_reply().front().second));
      name(evidence, number);
    }
  }

  Index in_order_of_reply() const {
    Index placed;
    for (int i = 0; i < std::ssize(state_.orders); ++i) {
      const int number = find(promised_, order(i).id);
      placed.emplace_back(number == no_request ? 0 : request(number).end.count(), i);
    }
    std::ranges::sort(placed);
    return placed;
  }

  // Adds the request that placed `row`: the one that was told its id, or else one that died.
  void involve(Evidence& evidence, const Order& row) const {
    int number = find(promised_, row.id);
    for (int i = 0; number == no_request && i < std::ssize(requests_); ++i) {
      const auto& lost = request(i);
      if (lost.sent() && lost.user == row.user && lost.outcome == Outcome::unknown) number = i;
    }
    if (number == no_request || evidence.requests.size() >= most_shown) return;
    evidence.requests.push_back(number);
    std::ranges::sort(evidence.requests, {}, [&](int n) { return request(n).end; });
  }

  void name(Evidence& evidence, int number) const {
    evidence.user = request(number).user;
    evidence.requests.push_back(number);
  }

  void show(const Order& row) {
    auto& shown = facts_.offending;
    if (shown.size() < most_shown && std::ranges::find(shown, row) == shown.end())
      shown.push_back(row);
  }

  static int find(const Index& index, std::int64_t key) {
    const auto row = std::ranges::lower_bound(index, key, {}, &Index::value_type::first);
    return row != index.end() && row->first == key ? row->second : no_request;
  }
  const Order& order(int i) const { return state_.orders[static_cast<std::size_t>(i)]; }
  const RequestDigest& request(int i) const { return requests_[static_cast<std::size_t>(i)]; }

  const LedgerState& state_;
  const std::deque<RequestDigest>& requests_;
  Findings& found_;
  Index by_user_, promised_;
  OrderFacts facts_;
};

}  // namespace

OrderFacts audit_ledger(const LedgerState& state, const std::deque<RequestDigest>& requests,
                        Findings& found) {
  require(std::ranges::is_sorted(state.orders, {}, &Order::id), "a ledger lists its orders by id");
  return LedgerAudit(state, requests, found).run();
}

}  // namespace seckill
