#include "cli/project/container_program.h"

#include <algorithm>

#include "cli/project/host_command.h"
#include "cli/project/image.h"
#include "cli/project/servers.h"
#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill::project {
namespace {

// Reads through `sh -c` and entry-point scripts, to the commands that they run.
class Unfolding {
 public:
  Unfolding(const Tree& tree, const Image& image) : tree_(tree), image_(image) {
    add(image.command(), 0);
  }

  std::vector<Words> steps;
  Path unclear_script;  // one that is missing, or that can start several things

 private:
  void add(const Words& words, int depth) {
    for (const auto& whole : steps_in(words)) {
      auto step = without_wrappers(whole);
      const bool is_shell = matches(program_of(step), "sh|bash|ash");
      if (step.empty() || depth > 4 || steps.size() > 100) continue;
      if (is_shell && matches(value_at(step, 1), "-[a-z]*c")) {
        add(words_in(value_at(step, 2)), depth + 1);
        continue;
      }
      if (is_shell) step = words_from(step, 1);
      if (is_shell || has_match(program_of(step), "\\.sh$|entrypoint$"))
        add_script(step, depth);
      else
        steps.push_back(step);
    }
  }

  void add_script(const Words& call, int depth) {
    if (has_match(program_of(call), "^wait")) return;
    auto file = image_.source_of(value_at(call, 0)).value_or("");
    for (const auto& mount : image_.mounts()) {
      if (!tree_.has_file(file) && mount.target.filename() == program_of(call)) file = mount.source;
    }
    std::vector<Words> starts;
    for (const auto& line : steps_in(words_in(tree_.text(file)))) {
      const auto step = without_wrappers(line);
      const bool runs_code = matches(program_of(step),
                                     "java|node|np[mx]|yarn|pnpm|python[0-9.]*|[gu]v?[a-z]*corn|"
                                     "daphne|celery|alembic|flask|uv|poetry|goose|prisma") ||
                             value_at(step, 0).starts_with("./");
      if (matches(value_at(step, 0), R"(\$\{?[@*]\}?)"))
        starts.push_back(words_from(call, 1));
      else if (runs_code && role_of_command(step) == Role::job)
        steps.push_back(step);
      else if (program_of(line) == "exec" ||
               (runs_code && !has_match(spelled(step), " -c | -$|<<|collectstatic|wait|generate")))
        starts.push_back(step);
    }
    if (starts.size() != 1) unclear_script = value_at(call, 0);
    add(starts.empty() ? words_from(call, 1) : starts.back(), depth + 1);
  }

  const Tree& tree_;
  const Image& image_;
};

std::optional<Language> language_of(const Words& step, const std::string& base_image) {
  for (const auto& text : {program_of(step), base_image}) {
    if (has_match(text, "^(java|mvnw?|gradlew?)$|jdk|jre|temurin|corretto")) return Language::java;
    if (has_match(text, "^(node|np[mx]|yarn|pnpm)(:|$)")) return Language::node;
    if (has_match(text, "^python|corn$|^celery$")) return Language::python;
    if (has_match(text, "^go(lang.*)?$")) return Language::go;
  }
  return std::nullopt;
}

// The innermost application that holds the path, or else the only one inside it.
const Application* application_at(const Path& path, std::optional<Language> language,
                                  const std::vector<Application>& applications) {
  const Application* around = nullptr;
  std::vector<const Application*> inside;
  for (const auto& one : applications) {
    if (language && one.language != *language) continue;
    if (is_within(path, one.folder) && (!around || is_within(one.folder, around->folder)))
      around = &one;
    if (is_within(one.folder, path) && !one.entries.empty()) inside.push_back(&one);
  }
  return !around && inside.size() == 1 ? inside.front() : around;
}

// Sets the folder and the application from the file that the command names, and fits its path.
void locate(const Image& image, const Build& build, Words& step, Program& program,
            const std::vector<Application>& applications) {
  const auto language = language_of(step, image.base());
  const auto beside_dockerfile = joined(build.context, build.dockerfile).parent_path();
  program.folder = image.source_of("").value_or(build.context);
  program.application = application_at(program.folder, language, applications);
  const auto file = std::ranges::find_if(step, [](const Word& word) {
    return has_match(word.value, R"(^[^-].*\.([cm]?js|ts|py|[jw]ar)$|^(\./)?dist/)");
  });
  if (const auto source = file == step.end() ? std::nullopt : image.source_of(file->value)) {
    if (const auto* owner = application_at(*source, language, applications)) {
      program.application = owner;
      if (const auto maker = image.maker_of(*source))
        program.builds.push_back(build_in(maker->first, spelled(maker->second)));
      if (joined(program.folder, file->value) != *source) {
        program.folder = owner->folder;
        *file = word_of(("/" / *source).lexically_relative("/" / owner->folder).string());
      }
    }
  }
  if (!program.application) {
    program.application = application_at(beside_dockerfile, language, applications);
    if (program.application) program.folder = program.application->folder;
  }
  if (program.application && program.application->language == Language::java)
    program.folder = program.application->folder;
}

// A Go program is built from its package. So is one whose Dockerfile we could not follow, if the
// module has a package of that name, or only one.
void use_go_entry(const Image& image, Words& step, Program& program,
                  const std::vector<Application>& applications) {
  const auto package = image.go_package_of(value_at(step, 0));
  const auto* module =
      package ? application_at(*package, Language::go, applications) : program.application;
  if (!module || module->language != Language::go || program_of(step) == "go") return;
  const auto entry = std::ranges::find_if(module->entries, [&](const Entry& one) {
    if (package) return one.package == *package;
    return one.name == program_of(step) || one.name == program.name || module->entries.size() == 1;
  });
  if (entry == module->entries.end()) {
    program.doubt = say("init.no-command");
    return;
  }
  program.application = module;
  program.folder = module->folder;
  program.builds.push_back(build_in(module->folder, entry->build));
  if (program_of(step) == "air") step.resize(1);
  step = words_in(entry->command + " " + spelled(words_from(step, 1)));
}

// The image may install a server that the project's requirements lack, such as uWSGI.
bool needs_missing_server(const Words& step, const Program& program) {
  const auto* code = program.application;
  return code && code->language == Language::python && program.role == Role::server &&
         matches(program_of(step), "uwsgi|gunicorn|daphne|hypercorn|granian|waitress-serve") &&
         code->dependencies.find(split(program_of(step), "-").front()) == std::string::npos;
}

// What the command names by its place in the container has another place here.
void fit_paths(const Tree& tree, const Image& image, const Path& folder, Words& step) {
  for (auto& word : step) {
    const auto source = word.value.starts_with('/') ? image.source_of(word.value) : std::nullopt;
    if (source && tree.has_file(*source))
      word = word_of((&word == step.data() ? "./" : "") +
                     ("/" / *source).lexically_relative("/" / folder).string());
  }
}

Variables environment_of(const Container& container, const Image& image) {
  auto variables = container.environment;
  variables.insert(container.from_env_files.begin(), container.from_env_files.end());
  // An image's own paths and build settings mean nothing on this machine.
  for (const auto& [name, value] : image.environment()) {
    if (name == "PYTHONPATH" ||
        (value.text.find_first_of('/') != 0 &&
         !has_match(name, "^(pip|uv|poetry|cgo|npm|debian)_|^go[a-z0-9]+$")))
      variables.emplace(name, value);
  }
  variables.erase("PATH");
  const auto& home = image.working_folder();
  for (auto& [name, value] : variables) {
    if (home != "/" && is_within(value.text, home) && has_match(name, "path|dir|file|root|config"))
      value.text = "." + value.text.substr(home.string().size());
  }
  return variables;
}

}  // namespace

std::optional<Program> program_in(const Tree& tree, const Container& container,
                                  const std::vector<Application>& applications) {
  const Image image(tree, container);
  const bool runs_mounted_code = language_of({}, image.base()) && image.source_of("");
  if ((!container.build && !runs_mounted_code) || server_of_image(image.base()) ||
      has_match(image.base(), "nginx|caddy|httpd|haproxy|traefik|grafana|prometheus|flyway"))
    return std::nullopt;
  Program program;
  program.name = container.name;
  program.hosts = container.hosts;
  program.role = role_of_name(container.name);
  program.environment = environment_of(container, image);
  program.ports = container.ports;
  if (program.ports.empty() && image.exposed_port() != 0)
    program.ports.push_back({0, image.exposed_port()});

  Unfolding unfolding(tree, image);
  auto& steps = unfolding.steps;
  if (steps.empty() || (!unfolding.unclear_script.empty() && steps.size() == 1 &&
                        role_of_command(steps.back()) == Role::job))
    steps.emplace_back();
  locate(image, container.build.value_or(Build{}), steps.back(), program, applications);
  for (auto& step : steps) {
    if (&step == &steps.back() || step.front().value.find('/') != std::string::npos)
      use_go_entry(image, step, program, applications);
  }
  const auto* application = program.application;
  if (application && application->is_front_end) return std::nullopt;
  fit_paths(tree, image, program.folder, steps.back());
  if ((steps.back().empty() || needs_missing_server(steps.back(), program)) && application &&
      !application->entries.empty()) {
    steps.back() = words_in(application->entries.front().command);
    program.folder = application->folder;
  }
  run_on_host(steps, program);
  // A server behind a proxy need not declare its port.
  const bool seems_to_serve = !program.ports.empty() ||
                              has_match(program.name, "api|app|web|server|backend") ||
                              has_match(program.command, "corn |runserver");
  if (program.role == Role::server && !seems_to_serve) program.role = Role::worker;
  if (!unfolding.unclear_script.empty())
    program.doubt = say("init.unclear-script", {{"file", unfolding.unclear_script.string()}});
  if (program.command.empty()) program.doubt = say("init.no-command");
  return program;
}

}  // namespace seckill::project
