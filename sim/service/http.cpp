#include "sim/service/http.h"

#include <curl/curl.h>

#include <nlohmann/json.hpp>

#include "store/base/text.h"

namespace seckill {
namespace {

constexpr long timeout_s = 20;

std::size_t collect(const char* bytes, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& body = *static_cast<std::string*>(opaque);
  body.append(bytes, size);
  return body.size() > megabyte ? 0 : size;
}

std::string for_url(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(nullptr, text.c_str(), 0),
                                                       curl_free);
  return escaped.get();
}

std::string for_json(const std::string& text) {
  const auto quoted =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

struct HttpClient::Transfer {
  Response response;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle{curl_easy_init(), curl_easy_cleanup};
};

HttpClient::HttpClient(const Service& service)
    : service_(service),
      multi_(curl_multi_init(), [](void* multi) { curl_multi_cleanup(multi); }) {}

HttpClient::~HttpClient() = default;

void HttpClient::send(int request, int user, int port) {
  const auto token = service_.tokens.empty()
                         ? std::to_string(user)
                         : service_.tokens.at(static_cast<std::size_t>(user - 1));
  auto transfer = std::make_unique<Transfer>();
  transfer->response.request = request;
  const auto add_header = [&](const std::string& line) {
    transfer->headers.reset(curl_slist_append(transfer->headers.release(), line.c_str()));
  };
  const auto& body = service_.body;
  const bool is_json =
      body.starts_with('[') || (body.starts_with('{') && !body.starts_with("{user}"));
  bool has_type = false;
  for (const auto& [name, value] : service_.headers) {
    add_header(name + ": " + replace_all(value, "{user}", token));
    has_type = has_type || lower(name) == "content-type";
  }
  if (is_json && !has_type) add_header("Content-Type: application/json");

  auto* handle = transfer->handle.get();
  const auto url = fmt::format("http://127.0.0.1:{}{}", port,
                               replace_all(service_.path, "{user}", for_url(token)));
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROXY, "");
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, service_.method.c_str());
  if (service_.method != "GET" || !body.empty()) {
    curl_easy_setopt(
        handle, CURLOPT_COPYPOSTFIELDS,
        replace_all(body, "{user}", is_json ? for_json(token) : for_url(token)).c_str());
  }
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers.get());
  curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, timeout_s);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer->response.body);
  curl_multi_add_handle(multi_.get(), handle);
  transfers_[handle] = std::move(transfer);
}

std::vector<Response> HttpClient::poll() {
  std::vector<Response> responses;
  int left = 0;
  curl_multi_perform(multi_.get(), &left);
  while (const auto* message = curl_multi_info_read(multi_.get(), &left)) {
    auto* handle = message->easy_handle;
    auto& response = responses.emplace_back(std::move(transfers_.at(handle)->response));
    if (const auto result = message->data.result; result == CURLE_OK) {
      curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
    } else {
      response.body = curl_easy_strerror(result);
      response.timed_out = result == CURLE_OPERATION_TIMEDOUT;
    }
    curl_multi_remove_handle(multi_.get(), handle);
    transfers_.erase(handle);
  }
  return responses;
}

}  // namespace seckill
