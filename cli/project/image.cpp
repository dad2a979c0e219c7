#include "cli/project/image.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "cli/project/yaml_file.h"
#include "store/base/text.h"

namespace seckill::project {
namespace {

std::vector<std::string> instructions_in(const std::string& dockerfile) {
  std::vector<std::string> instructions(1);
  for (auto line : split(dockerfile, "\n")) {
    if (line.empty() || line.starts_with('#')) continue;
    const bool goes_on = line.ends_with('\\');
    if (goes_on) line.remove_suffix(1);
    instructions.back().append(line).append(" ");
    if (!goes_on) instructions.emplace_back();
  }
  return instructions;
}

// The words of an instruction that is written as a JSON list.
std::optional<Words> listed_words(const std::string& text) {
  const auto list = Document::parse(text, nullptr, false);
  if (!list.is_array()) return std::nullopt;
  Words words;
  for (const auto& item : list) words.push_back(word_of(text_of(item)));
  return words;
}

Variables assignments_in(const Words& words) {
  Variables variables;
  for (const auto& word : words) {
    if (const auto sign = word.value.find('='); sign != std::string::npos)
      variables[word.value.substr(0, sign)] = {word.value.substr(sign + 1)};
  }
  return variables;
}

}  // namespace

Image::Image(const Tree& tree, const Container& container) : tree_(tree), stages_(1) {
  stages_.back().base = container.image;
  if (container.build) read(*container.build);
  auto& stage = stages_.back();
  if (container.entrypoint) {
    stage.entrypoint = *container.entrypoint;
    stage.command.clear();
  }
  if (container.command) stage.command = *container.command;
  stage.folder = joined(stage.folder, container.working_folder);
  for (const auto& mount : container.mounts)
    stage.copies.push_back({mount.source, mount.target, {}});
}

std::optional<std::size_t> Image::stage_named(const std::string& name) const {
  for (std::size_t i = 1; i + 1 < stages_.size(); ++i) {
    if (stages_[i].name == lower(name) || std::to_string(i - 1) == name) return i;
  }
  return std::nullopt;
}

void Image::read(const Build& build) {
  for (const auto& line : instructions_in(tree_.text(joined(build.context, build.dockerfile)))) {
    const auto end = std::min(line.size(), line.find_first_of(" \t"));
    const auto instruction = upper(line.substr(0, end));
    if (instruction == "FROM" && !build.target.empty() && last().name == lower(build.target)) break;
    follow(instruction, std::string(trim(line.substr(end))), build);
  }
}

void Image::begin_stage(const Words& words) {
  stages_.emplace_back().base = value_at(words, 0);
  if (const auto parent = stage_named(value_at(words, 0))) stages_.back() = stages_[*parent];
  stages_.back().name = lower(value_at(words, 2));
}

void Image::follow(const std::string& instruction, const std::string& text, const Build& build) {
  auto& stage = stages_.back();
  auto known = stage.environment;
  known.insert(stage.arguments.begin(), stage.arguments.end());
  known.insert(build.arguments.begin(), build.arguments.end());
  known.insert(stages_.front().arguments.begin(), stages_.front().arguments.end());
  const auto filled = interpolated(text, known).text;
  const auto words = listed_words(filled).value_or(words_in(filled));
  const auto first = value_at(words, 0);
  if (instruction == "FROM") {
    begin_stage(words_from(words, first.starts_with("--") ? 1 : 0));
  } else if (instruction == "WORKDIR") {
    stage.folder = joined(stage.folder, first);
  } else if (instruction == "EXPOSE" && stage.port == 0) {
    stage.port = to_number<std::uint16_t>(split(first, "/").front()).value_or(0);
  } else if (instruction == "ARG") {
    for (const auto& [name, value] : assignments_in(words))
      stage.arguments[name] = build.arguments.contains(name) ? build.arguments.at(name) : value;
  } else if (instruction == "ENV" && first.find('=') == std::string::npos) {
    stage.environment[first] = {words.size() == 2 ? words[1].value : spelled(words_from(words, 1))};
  } else if (instruction == "ENV") {
    for (const auto& [name, value] : assignments_in(words)) stage.environment[name] = value;
  } else if (instruction == "COPY" || instruction == "ADD") {
    add_copies(words, build.context);
  } else if (instruction == "RUN") {
    add_runs(words);
  } else if (instruction == "CMD" || instruction == "ENTRYPOINT") {
    (instruction == "CMD" ? stage.command : stage.entrypoint) =
        listed_words(text).value_or(Words{word_of("sh"), word_of("-c"), word_of(text)});
  }
}

void Image::add_copies(Words words, const Path& context) {
  std::optional<std::size_t> from;
  for (; value_at(words, 0).starts_with("--"); words = words_from(words, 1)) {
    if (!words[0].value.starts_with("--from=")) continue;
    from = stage_named(words[0].value.substr(7));
    if (!from) return;  // It is from another image.
  }
  if (words.size() < 2) return;
  auto& stage = stages_.back();
  const auto target = joined(stage.folder, words.back().value);
  const bool is_into_folder = words.back().value.ends_with('/') || target == stage.folder;
  words.pop_back();
  for (const auto& word : words) {
    const auto source = joined(from ? Path("/") : context, Path(word.value).relative_path());
    // Of a path in another stage we cannot tell whether it is a file, so both readings are kept.
    const bool is_folder = from ? source == stages_[*from].folder : tree_.has_folder(source);
    if (!is_into_folder || is_folder || from) stage.copies.push_back({source, target, from});
    if (is_into_folder && !is_folder)
      stage.copies.push_back({source, target / source.filename(), from});
  }
}

void Image::add_runs(const Words& words) {
  auto& stage = stages_.back();
  auto folder = stage.folder;
  for (const auto& step : steps_in(words)) {
    if (program_of(step) == "cd") folder = joined(folder, value_at(step, 1));
    stage.runs.emplace_back(folder, step);
  }
}

Words Image::command() const {
  auto words = last().entrypoint;
  words.insert(words.end(), last().command.begin(), last().command.end());
  return words;
}

std::vector<Mount> Image::mounts() const {
  std::vector<Mount> all;
  for (const auto& copy : last().copies) {
    if (!copy.stage) all.push_back({copy.source, copy.target});
  }
  return all;
}

// Follows a path back through the stages that it was copied from. The closest copy counts.
Image::Place Image::origin_of(Place place) const {
  const Copy* best = nullptr;
  for (const auto& copy : stages_[place.first].copies) {
    if (fnmatch(copy.target.c_str(), place.second.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0 &&
        (!best || std::ranges::distance(copy.target) >= std::ranges::distance(best->target)))
      best = &copy;
  }
  if (!best || !best->stage) return place;
  auto source = best->source;
  for (const auto& part : place.second | std::views::drop(std::ranges::distance(best->target)))
    source /= part;
  return origin_of({*best->stage, source});
}

// The file or folder of the project that was copied to exactly this place.
std::optional<Path> Image::copied_from(const Place& place) const {
  for (const auto& copy : std::views::reverse(stages_[place.first].copies)) {
    if (copy.stage || !is_within(place.second, copy.target)) continue;
    auto source = joined(copy.source, place.second.lexically_relative(copy.target));
    if (place.second == copy.target || tree_.has_file(source) || tree_.has_folder(source))
      return source;
  }
  return std::nullopt;
}

// A build's output is not in the project yet, so we look for a folder above it that is.
std::optional<Path> Image::source_at(const Place& place) const {
  const auto& [stage, path] = place;
  for (auto above = path;; above = above.parent_path()) {
    auto source = copied_from({stage, above});
    for (const auto* name : {"pom.xml", "package.json", "package*.json", "go.mod", "src"}) {
      const auto beside = source ? std::nullopt : copied_from({stage, above / name});
      if (beside) source = beside->parent_path();
    }
    if (source) return joined(*source, path.lexically_relative(above));
    if (!above.has_relative_path()) return std::nullopt;
  }
}

std::optional<Path> Image::source_of(const Path& path) const {
  const Place place{stages_.size() - 1, joined(last().folder, path)};
  const auto origin = origin_of(place);
  if (auto source = copied_from(origin)) return source;
  if (auto source = copied_from(place)) return source;
  if (auto source = source_at(origin)) return source;
  return source_at(place);
}

std::optional<Path> Image::go_package_of(const Path& program) const {
  const auto origin = origin_of({stages_.size() - 1, joined(last().folder, program)}).second;
  for (const auto& wanted : {origin, program}) {
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      for (const auto& [folder, step] : stages_[stage].runs) {
        const auto flag = std::ranges::find(step, "-o", &Word::value);
        if (!has_match(spelled(step), "(^| )go build ") || step.end() - flag < 2 ||
            joined(folder, flag[1].value).filename() != wanted.filename())
          continue;
        const bool names_package = step.end() - flag > 2 && !step.back().value.starts_with('-');
        const auto package = joined(folder, names_package ? step.back().value : "");
        return source_at({stage, package.extension() == ".go" ? package.parent_path() : package});
      }
    }
  }
  return std::nullopt;
}

std::optional<std::pair<Path, Words>> Image::maker_of(const Path& file) const {
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    for (const auto& [folder, step] : stages_[stage].runs) {
      const auto output = groups_in(spelled(step), " (--out-?file|--output|-o)[ =]([^ ]+)");
      const auto source = source_at({stage, folder});
      if (source && !output.empty() && Path(output[2]).filename() == file.filename())
        return std::pair(*source, step);
    }
  }
  return std::nullopt;
}

}  // namespace seckill::project
