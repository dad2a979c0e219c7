// What a container would hold and run, from its Dockerfile and its entry in the compose file.
#pragma once

#include "cli/project/compose.h"

namespace seckill::project {

class Image {
 public:
  Image(const Tree& tree, const Container& container);

  // The image that its last stage starts from.
  const std::string& base() const { return last().base; }
  const Path& working_folder() const { return last().folder; }
  const Variables& environment() const { return last().environment; }
  int exposed_port() const { return last().port; }
  // The entry point, followed by the command.
  Words command() const;
  // What is copied or mounted straight from the project.
  std::vector<Mount> mounts() const;
  // Where a path of the container is in the project, or will be after a build.
  std::optional<Path> source_of(const Path& path) const;
  // The folder of the package that a `go build` makes this program from.
  std::optional<Path> go_package_of(const Path& program) const;
  // A command of the Dockerfile that names this file as its output, with its folder in the project.
  std::optional<std::pair<Path, Words>> maker_of(const Path& file) const;

 private:
  struct Copy {
    Path source, target;
    std::optional<std::size_t> stage;  // the earlier stage that it is from, if not the project
  };
  struct Stage {
    std::string name, base;
    Path folder = "/";
    Variables environment, arguments;
    Words entrypoint, command;
    std::vector<Copy> copies;
    std::vector<std::pair<Path, Words>> runs;  // each step of each RUN, after its folder
    int port = 0;
  };
  // A path in a stage.
  using Place = std::pair<std::size_t, Path>;

  const Stage& last() const { return stages_.back(); }
  std::optional<std::size_t> stage_named(const std::string& name) const;
  void read(const Build& build);
  void begin_stage(const Words& words);
  void follow(const std::string& instruction, const std::string& text, const Build& build);
  void add_copies(Words words, const Path& context);
  void add_runs(const Words& words);
  Place origin_of(Place place) const;
  std::optional<Path> copied_from(const Place& place) const;
  std::optional<Path> source_at(const Place& place) const;

  const Tree& tree_;
  std::vector<Stage> stages_;  // The first holds what comes before any FROM.
};

}  // namespace seckill::project
