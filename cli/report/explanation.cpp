#include "cli/report/explanation.h"

#include <algorithm>
#include <span>

#include "store/base/messages.h"

namespace seckill {
namespace {

using Frame = Story::Frame;

// What happened up to the moment of the finding.
class Clues {
 public:
  Clues(const Story& story, Finding finding) : story_(story), frames_(story.frames) {
    const auto moment = std::ranges::find_if(
        frames_, [&](const Frame& f) { return std::ranges::count(f.wrong, finding) > 0; });
    if (moment != frames_.end()) frames_ = {frames_.begin(), moment + 1};
  }

  template <class Test>
  bool any(Test test) const {
    return std::ranges::any_of(frames_, test);
  }
  bool saw(Mark mark) const {
    return any([&](const Frame& f) { return f.mark == mark; });
  }
  bool saw(Step step) const {
    return any([&](const Frame& f) { return f.mark == Mark::call && f.step == step; });
  }
  bool struck(std::string_view kind) const {
    return any([&](const Frame& f) { return f.mark == Mark::fault && f.text == kind; });
  }
  bool lost_keys() const { return struck("restart") || struck("failover"); }
  bool used_redis_lock() const {
    return any([](const Frame& f) { return f.mark == Mark::call && f.key_change; });
  }
  bool fenced() const {
    return any([](const Frame& f) { return f.text.find(", fence ") != std::string::npos; });
  }
  bool lock_never_expires() const {
    auto ttl = ttl_no_key;
    for (const auto& frame : frames_) {
      if (frame.key_change && frame.mark == Mark::call) ttl = frame.key_change->ttl_after;
    }
    return ttl == ttl_forever;
  }
  bool committed_after_release() const {
    std::vector<bool> released(story_.lanes.size());
    return any([&](const Frame& f) {
      if (f.mark == Mark::leaving) released.at(static_cast<std::size_t>(f.lane)) = true;
      return f.places_order() && released.at(static_cast<std::size_t>(f.lane));
    });
  }

 private:
  const Story& story_;
  std::span<const Frame> frames_;
};

Explanation two_at_once(const Clues& clues) {
  const auto in_ledger =
      say("Let the ledger refuse the second order, by a unique index or by fencing",
          "让数据库自己拒绝第二张订单：加唯一索引，或使用 fencing 令牌");
  if (clues.saw(Step::reserve)) {
    return {say("Redis forgot that it had accepted this buyer, and accepted the buyer again.",
                "Redis 忘记了这个用户已经下过单，于是又接受了一次。"),
            in_ledger, "--unique-index"};
  }
  if (clues.committed_after_release()) {
    return {say("The lock was released before the order was committed, so the next holder counted "
                "no order.",
                "锁在事务提交之前就释放了，下一个持锁者查不到这张订单。"),
            say("Hold the lock until after the commit", "让锁包住整个事务，提交之后再释放"),
            "--flow standard"};
  }
  if (!clues.used_redis_lock()) {
    const auto cluster = say("Hold a lock that all nodes share", "改用所有节点共享的分布式锁");
    if (clues.saw(Mark::granted)) {
      return {say("Each node has a mutex of its own, so two nodes both let the buyer in and "
                  "counted no order.",
                  "每个 JVM 都有自己的锁监视器，两个节点各自放行，又都没有查到订单。"),
              cluster, "--lock lua"};
    }
    return {say("No lock kept the buyer's requests apart, so both counted no order before "
                "either committed.",
                "没有锁把同一用户的请求隔开，两个请求都在对方提交之前查到“没有订单”。"),
            cluster, "--lock lua"};
  }
  if (clues.lost_keys()) {
    return {say("Redis lost the lock while its holder was still at work, and granted it again.",
                "持锁者还在执行业务时 Redis 丢失了这把锁，于是又把它给了别人。"),
            in_ledger, "--unique-index"};
  }
  if (clues.saw(Mark::expire) && clues.fenced()) {
    return {
        say("The lease ended under its holder, and both holders counted before either wrote, so "
            "their numbers rose in order.",
            "锁超时释放后，两个持锁者都先查询再写入，令牌恰好按递增顺序提交，只检查写入拦不住。"),
        say("Fence the count as well as the commit", "让令牌同时保护查询和提交"), "--lock fenced"};
  }
  if (clues.saw(Mark::expire)) {
    return {say("The lease ended while its holder was still at work, so a second request took the "
                "lock and counted no order.",
                "业务还没执行完，锁就超时释放了；第二个请求拿到锁，同样没有查到订单。"),
            in_ledger, "--unique-index"};
  }
  return {say("The lock let a second request in before the first one's order could be seen.",
              "第一张订单还不可见时，锁就放进了第二个请求。"),
          say("Check that acquire refuses a held lock, and that release follows the commit",
              "检查加锁是否会拒绝已被持有的锁，以及是否在提交之后才释放"),
          "--lock lua"};
}

Explanation foreign_unlock(const Clues& clues) {
  const auto remedy = say("Compare the owner and delete in one Lua script",
                          "用 Lua 脚本把比对标识和删除合成一个原子操作");
  if (clues.saw(Step::check_owner)) {
    return {say("The lock changed hands between the GET that checked its owner and the DEL.",
                "GET 判断标识之后、DEL 之前，锁已经换了主人。"),
            remedy, "--lock lua"};
  }
  return {say("The release deleted the key without making sure, in the same stroke, that it was "
              "still its own.",
              "释放锁时没有原子地确认锁还是自己的，就把它删掉了。"),
          remedy, "--lock lua"};
}

Explanation stuck_lock(const Clues& clues) {
  if (!clues.saw(Mark::granted) && !clues.saw(Mark::fault) && clues.saw(Step::read_sale)) {
    return {say("Acquire made the key, but its reply was not 1 or OK, so the request took it for a "
                "refusal.",
                "加锁脚本写入了 key，却没有返回 1 或 OK，请求以为自己没有拿到锁。"),
            say("Return 1 for a grant, and 0 for a refusal", "加锁成功返回 1，失败返回 0"),
            "--lock lua"};
  }
  if (clues.lock_never_expires() && clues.saw(Mark::fault)) {
    return {
        say("The lock had no expiry when its holder was struck, so nothing will ever remove it.",
            "持锁者出事时锁还没有过期时间，从此没有人会释放它。"),
        say("Set the key and its lease in one command", "用一条 SET NX PX 同时加锁和设置过期时间"),
        "--lock lua"};
  }
  if (clues.saw(Mark::fault)) {
    return {say("After the fault only the lease frees the lock, and it has more than --max-lockout "
                "left.",
                "故障之后只能等锁过期，而剩余时间超过了 --max-lockout。"),
            say("Shorten the lease, and check its unit", "缩短过期时间，并检查时间单位"),
            "--lease 10s"};
  }
  return {
      say("Nothing struck the request, yet it ended without removing its lock.",
          "没有发生任何故障，请求结束时却没有删掉自己的锁。"),
      say("Check that release runs on every way out, and compares the value that acquire stored",
          "检查每条返回路径是否都释放了锁，比对的是否正是加锁时写入的标识"),
      "--lock lua"};
}

Explanation lost_order(const Clues& clues) {
  if (clues.lost_keys()) {
    return {say("Redis lost what it had accepted, so the ledger never got this order, or had no "
                "stock left for it.",
                "Redis 丢失了已经接受的数据，这张订单没能写入数据库。"),
            say("Answer the buyer only after the commit", "提交之后再答复用户"), "--flow standard"};
  }
  if (clues.struck("crash") && clues.saw(Step::reserve)) {
    return {say("The buyer was answered while the order was only in a node's memory, and the node "
                "died.",
                "答复用户时订单只存在于 JVM 的内存队列里，节点一宕机它就没了。"),
            say("Keep accepted orders in a Redis stream until they are committed",
                "改用 Redis Stream，提交之后再 XACK"),
            "--flow stream"};
  }
  return {say("The buyer was told of an order that the ledger never got, or rolled back.",
              "用户得到了订单号，订单却没有写入数据库，或被回滚了。"),
          say("Answer the buyer only after the commit", "提交之后再答复用户"), "--flow standard"};
}

}  // namespace

Explanation explain(const Story& story, Finding finding) {
  const Clues clues(story, finding);
  const auto guard = say("Decrement only where stock > 0, and refuse if no row changes",
                         "扣减时加上 stock > 0 的条件，没有更新到行就拒绝");
  const std::string standard = "--flow standard";
  switch (finding) {
    case Finding::duplicate_order:
    case Finding::two_holders:
      return two_at_once(clues);
    case Finding::foreign_unlock:
      return foreign_unlock(clues);
    case Finding::stuck_lock:
      return stuck_lock(clues);
    case Finding::lost_order:
      return lost_order(clues);
    case Finding::oversold:
      if (clues.any(
              [](const Frame& f) { return f.step == Step::take_stock && f.result != "OK"; })) {
        return {say("The decrement failed, and the request inserted its order all the same.",
                    "扣减库存失败了，请求却照样插入了订单。"),
                say("Return each refusal", "每个拒绝分支都要 return"), standard};
      }
      return {say("Two requests both saw the last unit, and the decrement did not look again.",
                  "多个请求都查到还有库存，扣减时又没有再判断。"),
              guard, "--stock-guard positive"};
    case Finding::undersold:
      if (clues.saw(Step::reserve)) {
        return {say("Redis's count of the stock no longer matches the ledger's.",
                    "Redis 里的库存与数据库不一致了。"),
                say("Check the stock in the ledger", "以数据库的库存为准"), standard};
      }
      return {say("The decrement failed because another buyer had changed the stock, though some "
                  "was left.",
                  "别的用户改动了库存，CAS 就失败了，其实库存还有剩余。"),
              guard, "--stock-guard positive"};
    case Finding::stock_leak:
      return {say("Stock was taken outside the order's transaction, and a request that placed no "
                  "order never gave it back.",
                  "库存在下单事务之外就被扣掉了，没有下成单的请求又不归还。"),
              say("Decrement and insert in one transaction", "把扣库存和插订单放进同一个事务"),
              standard};
    case Finding::outside_window:
      break;
  }
  return {say("The sale was not open, and the request went on all the same.",
              "秒杀不在进行中，请求却继续执行了。"),
          say("Return each refusal", "每个拒绝分支都要 return"), standard};
}

}  // namespace seckill
