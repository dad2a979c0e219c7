#include "cli/project/compose.h"

#include <algorithm>

#include "cli/project/servers.h"
#include "cli/project/yaml_file.h"
#include "store/base/error.h"
#include "store/base/text.h"

namespace seckill::project {
namespace {

class ComposeReader {
 public:
  ComposeReader(const Tree& tree, const Path& folder) : tree_(tree) {
    variables_ = read_env_file(tree, folder / ".env");
    variables_.merge(read_env_file(tree, ".env"));
    variables_.try_emplace("PWD", Value{"."});
  }

  // A later file changes the containers of an earlier one.
  void add(const Path& file, Compose& compose) {
    if (std::ranges::count(compose.files, file) > 0) return;
    compose.files.push_back(file);
    const auto& top = document(file);
    for (const auto& entry : items_of(member(top, "include"))) {
      for (const auto& path : items_of(entry.is_object() ? member(entry, "path") : entry))
        add(joined(file.parent_path(), filled(path)), compose);
    }
    for (const auto& [name, service] : services_of(top).items()) {
      auto& all = compose.containers;
      const auto known = std::ranges::find(all, name, &Container::name);
      auto& container = known == all.end() ? all.emplace_back() : *known;
      container.name = name;
      container.hosts.push_back(name);
      apply(service, file, container, 0);
    }
  }

 private:
  // The first version of the format had no `services`.
  static const Document& services_of(const Document& top) {
    return top.contains("services") || top.contains("include") ? member(top, "services") : top;
  }

  const Document& document(const Path& file) {
    if (!documents_.contains(file)) {
      const auto all = yaml_documents(tree_.text(file), tree_.shown(file));
      const auto& top = documents_[file] = all.empty() ? Document() : all.front();
      if (!services_of(top).is_object() && !services_of(top).is_null())
        throw UsageError("error.compose-without-services", {{"file", tree_.shown(file)}});
    }
    return documents_.at(file);
  }

  std::string filled(const Document& value) const {
    return interpolated(text_of(value), variables_).text;
  }

  void apply(const Document& service, const Path& file, Container& container, int depth) {
    const auto folder = file.parent_path();
    if (const auto& base = member(service, "extends"); !base.is_null() && depth < 8) {
      const auto home = base.contains("file") ? joined(folder, filled(base.at("file"))) : file;
      const auto name = filled(base.is_object() ? member(base, "service") : base);
      apply(member(services_of(document(home)), name), home, container, depth + 1);
    }
    if (service.contains("image")) container.image = filled(service.at("image"));
    if (service.contains("build")) apply_build(service.at("build"), folder, container);
    if (service.contains("entrypoint")) container.entrypoint = command_in(service.at("entrypoint"));
    if (!member(service, "command").is_null())
      container.command = command_in(service.at("command"));
    if (service.contains("working_dir"))
      container.working_folder = filled(service.at("working_dir"));
    if (!items_of(member(service, "profiles")).empty()) container.is_optional = true;
    for (const auto* key : {"container_name", "hostname"}) {
      if (service.contains(key)) container.hosts.push_back(filled(service.at(key)));
    }
    for (const auto& entry : items_of(member(service, "env_file"))) {
      const auto path = joined(folder, filled(entry.is_object() ? member(entry, "path") : entry));
      for (const auto& [name, value] : read_env_file(tree_, path, variables_))
        container.from_env_files[name] = value;
    }
    add_variables(member(service, "environment"), container.environment);
    for (const auto* key : {"ports", "expose"}) {
      for (const auto& entry : items_of(member(service, key)))
        container.ports.push_back(mapping_in(entry));
    }
    for (const auto& entry : items_of(member(service, "volumes")))
      add_mount(entry, folder, container);
  }

  void apply_build(const Document& entry, const Path& folder, Container& container) const {
    const auto& context = entry.is_object() ? member(entry, "context") : entry;
    auto build = container.build.value_or(Build{folder, "Dockerfile"});
    if (!context.is_null()) build.context = joined(folder, filled(context));
    if (entry.contains("dockerfile")) build.dockerfile = filled(entry.at("dockerfile"));
    if (entry.contains("target")) build.target = filled(entry.at("target"));
    add_variables(member(entry, "args"), build.arguments);
    container.build = build;
  }

  Words command_in(const Document& entry) const {
    auto words = words_in(filled(entry));
    std::erase_if(words, [](const Word& word) { return word.spelling == "\n"; });
    if (!entry.is_array()) return words;
    for (const auto& item : entry) words.push_back(word_of(filled(item)));
    return words;
  }

  // A name without a value takes that of the .env file, if it has one.
  void add_variables(const Document& entries, Variables& into) const {
    for (const auto& [key, entry] : entries.items()) {
      const auto text = text_of(entry);
      const auto sign = text.find('=');
      const auto name = entries.is_object() ? key : text.substr(0, sign);
      if (entries.is_object() ? entry.is_string() : sign != std::string::npos)
        into[name] = interpolated(entries.is_object() ? text : text.substr(sign + 1), variables_);
      else if (variables_.contains(name))
        into[name] = variables_.at(name);
    }
  }

  PortMapping mapping_in(const Document& entry) const {
    const auto first_number = [](std::string_view text) {
      return to_number<std::uint16_t>(split(text, "-/").front()).value_or(0);
    };
    if (entry.is_object())
      return {first_number(filled(member(entry, "published"))),
              first_number(filled(member(entry, "target")))};
    const auto text = filled(entry);
    const auto parts = split(text, ":");
    return {parts.size() > 1 ? first_number(parts[parts.size() - 2]) : 0,
            first_number(parts.back())};
  }

  void add_mount(const Document& entry, const Path& folder, Container& container) const {
    const auto text = filled(entry) + ":";
    const auto parts = split(text, ":");
    const auto source = entry.is_object() ? filled(member(entry, "source")) : std::string(parts[0]);
    const auto target = entry.is_object() ? filled(member(entry, "target")) : std::string(parts[1]);
    if (!target.empty() && (source.starts_with('.') || text_of(member(entry, "type")) == "bind"))
      container.mounts.push_back({joined(folder, source), joined("/", target)});
  }

  const Tree& tree_;
  Variables variables_;
  std::map<Path, Document> documents_;
};

// Such as "dev" for docker-compose.dev.yml. It is empty for the file that compose itself would
// read.
std::string variant_of(const Path& file) {
  return groups_in(file.stem().string(), "compose[._-]?(.*)$").at(1);
}

bool is_built(const Container& container) { return container.build.has_value(); }

bool is_database(const Container& container) {
  const auto* kind = server_of_image(container.image);
  return kind && (kind->store == Store::postgres || kind->store == Store::mysql);
}

}  // namespace

Compose read_compose(const Tree& tree) {
  auto files = tree.named(R"((docker-)?compose([._-].*)?\.ya?ml)");
  std::erase_if(files, [](const Path& file) { return has_match(variant_of(file), "test|^ci$"); });
  if (files.empty()) return {};
  std::ranges::stable_sort(files, {}, [](const Path& file) {
    const auto variant = variant_of(file);
    return std::tuple(has_match(file.string(), "monitor|observ|grafana|telemetry"),
                      std::ranges::distance(file), !variant.empty(), variant == "override",
                      !has_match(variant, "app|dev|local"));
  });
  const auto folder = files.front().parent_path();
  Compose compose;
  ComposeReader reader(tree, folder);
  reader.add(files.front(), compose);
  std::erase_if(files, [&](const Path& file) { return file.parent_path() != folder; });
  for (const auto& file : files) {
    if (variant_of(file) == "override") reader.add(file, compose);
  }
  // Many projects keep their own code in a second file, or have one for each kind of database.
  for (const auto is_wanted : {is_built, is_database}) {
    for (const auto& file : files) {
      if (std::ranges::any_of(compose.containers, is_wanted)) break;
      auto larger = compose;
      reader.add(file, larger);
      if (std::ranges::any_of(larger.containers, is_wanted)) compose = larger;
    }
  }
  return compose;
}

}  // namespace seckill::project
