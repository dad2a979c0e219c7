#include "sim/service/discover/recorder.h"

#include <poll.h>

#include <list>
#include <numeric>

#include "store/base/text.h"
#include "store/base/text_file.h"
#include "store/os/find_program.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

// Each state is a copy of the stores.
constexpr int most_states = 300;
constexpr std::size_t most_exchanges = 5000;
constexpr int mark_of_command = 4094;

// Such a header describes one connection, or an encoding that we have undone.
bool is_of_connection(std::string_view name) {
  return matches(lower(name),
                 "(proxy-)?connection|keep-alive|content-length|transfer-encoding|te|expect|"
                 "upgrade|http2-settings|accept-encoding");
}

RequestSpec spec_of(const HttpRequest& request) {
  RequestSpec spec;
  spec.method = request.method;
  spec.path = request.target;
  spec.body = request.body;
  spec.is_recorded = true;
  for (const auto& [name, value] : request.headers) {
    if (!is_of_connection(name)) spec.headers[name] = value;
  }
  auto& statuses = spec.ok.emplace().statuses = std::vector<long>(200);
  std::iota(statuses.begin(), statuses.end(), 200);
  return spec;
}

HttpReply reply_of(const Response& response) {
  if (response.status == 0) return {502, {}, response.body};
  HttpReply reply{response.status, response.headers, response.body};
  std::erase_if(reply.headers, [](const auto& header) {
    return is_of_connection(header.first) || lower(header.first) == "content-encoding";
  });
  return reply;
}

bool has_line_on_input() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  std::array<char, 256> line{};
  return poll(&input, 1, 0) > 0 && read(STDIN_FILENO, line.data(), line.size()) >= 0;
}

class Recorder {
 public:
  explicit Recorder(ServiceRun& run) : run_(run) {}

  std::vector<Exchange> record(const std::vector<std::string>& command) {
    const auto url = listen_for("");
    std::vector<std::string> addresses{"SERVICE_URL=" + url};
    for (const auto& process : run_.context.service.processes) {
      if (process.serves_http && process.name != "service")
        addresses.push_back(
            fmt::format("{}_URL={}", upper(process.name), listen_for(process.name)));
    }
    if (command.empty()) {
      run_.context.listener.records_at(
          addresses.size() == 1 ? url : fmt::to_string(fmt::join(addresses, " ")));
      serve_until(has_line_on_input);
    } else {
      run_command(command, addresses);
    }
    if (left_out_ > 0)
      run_.context.gaps.push_back(
          {Gap::Kind::not_run,
           Message("doubt.too-many-recorded",
                   {{"count", left_out_}, {"most", most_exchanges}, {"writes", most_states}})});
    return std::move(exchanges_);
  }

 private:
  // Returns the address at which we record the requests to this process, or else to the nodes.
  std::string listen_for(const std::string& process) {
    const auto& server = servers_.emplace_back(HttpServer{
        Store::http, [](const HttpRequest&) { return ""; },
        [this, process](const HttpRequest& request) { return answer(request, process); }});
    return fmt::format("http://127.0.0.1:{}", front_.listen(
                                                  0, [] { return Relay::Server(); },
                                                  [&server] { return http_protocol(server); }));
  }

  void serve_until(const std::function<bool()>& has_ended) {
    while (front_.serve() || !has_ended()) {
      run_.context.listener.progress(std::ssize(exchanges_), 0, say("progress.recorded"));
      run_.running.let_pass(1ms);
    }
  }

  void run_command(std::vector<std::string> words, const std::vector<std::string>& addresses) {
    words.front() = std::filesystem::absolute(find_program(words.front()).value_or(""));
    const auto log = run_.workspace->path() / "command.log";
    Program command{words, std::filesystem::current_path(), log, log, addresses};
    command.mark = {run_.workspace->run_mark(), mark_of_command};
    const auto child = Child::spawn(command);
    serve_until([&] { return child.ending().has_value(); });
    const auto output = std::filesystem::file_size(log) > 0
                            ? Message("reason.last-output", {{"output", tail_of(log)}})
                            : Message::verbatim("");
    if (!child.succeeded())
      run_.context.gaps.push_back(
          {Gap::Kind::not_run,
           Message("doubt.command-failed",
                   {{"ending", child.ending().value_or("")}, {"output", output}})});
    end_processes_with(command.mark);
  }

  HttpReply answer(const HttpRequest& request, const std::string& process) {
    if (lower(header_in(request.headers, "Upgrade").value_or("")) == "websocket") {
      run_.context.note(Message("note.websocket"));
      return {501};
    }
    auto spec = spec_of(request);
    spec.to = process;
    const int node = run_.running.roster().find(process, 1);
    if (states_ >= most_states || exchanges_.size() >= most_exchanges) {
      ++left_out_;
      return reply_of(run_.running.exchange(spec, 1, node));
    }
    if (exchanges_.empty() || !exchanges_.back().changed.empty())
      run_.state.save(fmt::format("recorded {}", ++states_));
    auto& exchange = exchanges_.emplace_back(Exchange{spec, fmt::format("recorded {}", states_)});
    exchange.note_run(run_.stage.run_alone({&exchange.request, 1, node}, 5ms));
    name_user_of_last(exchanges_);
    auto reply = reply_of(exchange.response);
    if (exchange.response.body.size() > megabyte) exchange.response.body = {};
    return reply;
  }

  ServiceRun& run_;
  std::list<HttpServer> servers_;
  Relay front_;
  std::vector<Exchange> exchanges_;
  int states_ = 0, left_out_ = 0;
};

}  // namespace

std::vector<Exchange> record_requests(ServiceRun& run, const std::vector<std::string>& command) {
  return Recorder(run).record(command);
}

}  // namespace seckill::racing
