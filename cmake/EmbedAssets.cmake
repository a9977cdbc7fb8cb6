# A script that writes OUTPUT, the body of server/assets.hpp, from the FILES under FOLDER.
set(body "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${FOLDER} ${file})
  file(SIZE ${file} size)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND body "  if (path == \"/${path}\") return std::string_view{\"${escaped}\", ${size}};\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/assets.hpp\"

std::optional<std::string_view> weir::server::find_asset([[maybe_unused]] std::string_view path) {
${body}  return std::nullopt;
}
")
