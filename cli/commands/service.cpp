#include "cli/commands/commands.h"
#include "cli/config/service_file.h"
#include "cli/config/setting_reader.h"
#include "cli/report/terminal.h"

namespace seckill {
namespace {

Plan plan_for(const ServiceFile& file, const Settings& flags) {
  auto settings = overlay(flags, file.settings);
  const auto tokens = std::ssize(file.service.tokens);
  if (tokens > 0 && tokens < Sale{}.users)
    settings.try_emplace("users", SettingValue{{std::to_string(tokens)}});
  Plan plan(settings, Engine::service);
  const SettingReader in(settings);
  if (tokens > 0 && tokens < plan.sale.users)
    in.refuse("users", fmt::format("the tokens file has only {} tokens", tokens));
  for (const auto& fault : plan.sale.faults) {
    if (!row_of(fault.kind).in_service)
      in.refuse("fault", "a service takes " + faults_of_command("service"));
    if (fault.step && fault.step != Step::commit && fault.step != Step::release) {
      in.refuse("fault", "from outside a process, a fault can aim only at commit or release");
    }
  }
  return plan;
}

}  // namespace

int service_command(const Invocation& invocation) {
  const auto& path = invocation.operands.front();
  const auto file = ServiceFile::read(path);
  const auto plan = plan_for(file, invocation.flags);
  const ResultWriter writer(plan.outputs);
  const auto record = [&] {
    ProgressLine progress;
    return run_service(file.service, plan.sale, plan.redis.program,
                       [&](int done, int all) { progress.show(done, all, "requests"); });
  }();
  auto result = judge(record, plan.expectation, writer.excerpts(), nullptr);
  result.source = path;
  result.title = plan.title;
  const auto all = plan.sale_settings();
  for (const auto* name :
       {"nodes", "users", "attempts", "stock", "fault", "stall", "max-lockout"}) {
    if (all.contains(name)) result.config[name] = all.at(name);
  }
  result.repeat = command_line("service " + shell_word(path), invocation.flags);
  return writer.write(result, &record);
}

}  // namespace seckill
