#pragma once

#include <set>

#include "sim/service/judge/ran_schedule.h"

namespace seckill::racing {

// A request that the user's own client has sent, and what came of it.
struct Exchange {
  RequestSpec request;
  std::string state;  // names what the stores held before it
  Response response = {};
  Footprint touched = {}, changed = {};
  std::set<std::string> writes = {};            // the shapes of those calls
  std::map<std::string, Footprint> calls = {};  // what those of each form touch
  int user = 0;                                 // as far as its cookies and tokens tell

  // Its method and path, without a query.
  std::string title() const;
  // Likewise, and the same for paths that differ only in their ids.
  std::string route() const;
  // Whether their paths name the same thing.
  bool shares_id_with(const Exchange& other) const;
  // Takes in the schedule that ran it.
  void note_run(const RanSchedule& ran);
};

// The values that a reply hands out for later requests, each under a name for its place: cookies,
// headers, JSON and hidden fields of forms.
std::map<std::string, std::string> values_given_in(const Response& response);
// Gives the last exchange its user: that of an earlier one which had, or was given, its cookies and
// tokens.
void name_user_of_last(std::vector<Exchange>& exchanges);
// Whether every client sends a header of this name, so that it says nothing of a request.
bool is_routine_header(std::string_view name);

}  // namespace seckill::racing
