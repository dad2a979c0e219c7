# Writes OUTPUT, a C++ file that defines embedded_files() from FILES (paths under ROOT).
set(rows "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" text)
  string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"store/base/embedded.h\"

std::span<const seckill::EmbeddedFile> seckill::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${rows}  };
  return files;
}
")
