#include "cli/report/sentences.h"

#include "store/base/messages.h"

namespace seckill {
namespace {

const char* ledger_sentence(const Operation& operation) {
  if (operation.answer == Answer::sold_out) return "sentence.no-stock";
  if (operation.answer == Answer::fenced_off) return "sentence.fenced-off";
  if (operation.answer != Answer::done) return "sentence.index-refuses";
  if (operation.reads_stock()) return "sentence.reads-stock";
  if (operation.counts_orders()) return "sentence.counts";
  if (!operation.inserts_order()) return "sentence.takes-stock";
  return operation.decrements() ? "sentence.commits" : "sentence.inserts";
}

const char* node_sentence(const Operation& operation) {
  if (operation.subject == Subject::lock)
    return operation.access == Access::lock ? "sentence.enters" : "sentence.leaves";
  if (operation.access == Access::write) return "sentence.enqueues";
  return operation.order != 0 ? "sentence.takes-entry" : "sentence.finds-nothing";
}

const char* lock_sentence(Step step, const Operation& operation, const KeyChange& change) {
  if (step == Step::acquire && change.took_key())
    return change.existed() ? "sentence.reenters" : "sentence.locks";
  if (step == Step::acquire)
    return operation.reply == "1" ? "sentence.reenters" : "sentence.is-refused";
  if (step == Step::set_expiry) return "sentence.sets-expiry";
  if (step == Step::check_owner) return "sentence.checks-owner";
  if (step == Step::renew)
    return change.existed() && operation.answer != Answer::zero ? "sentence.renews"
                                                                : "sentence.cannot-renew";
  if (change.removed_key()) return "sentence.unlocks";
  return change.exists() ? "sentence.leaves-key" : "sentence.finds-no-key";
}

const char* redis_sentence(const Event& event, const Operation& operation) {
  if (operation.answer == Answer::failed) return "sentence.gets-error";
  if (operation.answer == Answer::lost) return "sentence.hears-nothing";
  if (!event.step) return nullptr;
  if (operation.key_change) return lock_sentence(*event.step, operation, *operation.key_change);
  if (event.step == Step::next_id) return "sentence.draws-id";
  if (event.step == Step::reserve)
    return operation.answer == Answer::zero ? "sentence.reserves" : "sentence.is-turned-down";
  if (event.step == Step::take) return "sentence.reads-stream";
  return event.step == Step::ack ? "sentence.acknowledges" : nullptr;
}

}  // namespace

std::string sentence_of(const std::string& who, const Actor& actor, const Event& event) {
  if (const auto* ended = event.as<Ended>()) {
    const auto outcome = ended->told.outcome;
    return say(outcome == Outcome::unknown ? "sentence.ends-unanswered" : "sentence.ends",
               {{"who", who}, {"outcome", say(fmt::format("outcome.{}", name_of(outcome)))}});
  }
  const auto* operation = event.as<Operation>();
  if (!operation) return "";
  const char* key = nullptr;
  if (operation->store == Store::ledger) key = ledger_sentence(*operation);
  if (operation->store == Store::node) key = node_sentence(*operation);
  if (operation->store == Store::redis) key = redis_sentence(event, *operation);
  return key ? say(key, {{"who", who},
                         {"node", actor.node},
                         {"buyer", actor.user},
                         {"number", operation->number}})
             : "";
}

std::vector<std::string> FirstMentions::explain(std::string_view caption) {
  constexpr auto terms =
      std::to_array<std::pair<std::string_view, const char*>>({{" NX PX ", "term.px"},
                                                               {"EVALSHA ", "term.evalsha"},
                                                               {"INCR icr:", "term.incr"},
                                                               {" ..", "term.short-id"},
                                                               {"#2 ", "term.masters"}});
  std::vector<std::string> notes;
  for (const auto& [word, key] : terms) {
    if (caption.find(word) != std::string_view::npos && explained_.insert(word).second)
      notes.push_back(say(key));
  }
  return notes;
}

}  // namespace seckill
