# Writes OUTPUT, a C++ file that defines WebAssets() from every file under DIRECTORY.

file(GLOB_RECURSE names RELATIVE ${DIRECTORY} ${DIRECTORY}/*)
set(source "#include \"server/api/web_assets.h\"\n\nnamespace warpline::server {\n")
set(entries "")
set(index 0)
foreach(name IN LISTS names)
  file(READ ${DIRECTORY}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND source "static const char kFile${index}[] = \"${bytes}\";\n")
  string(APPEND entries "      {\"/${name}\", {kFile${index}, sizeof kFile${index} - 1}},\n")
  math(EXPR index "${index} + 1")
endforeach()
string(APPEND source "
std::span<const WebAsset> WebAssets() {
  static const WebAsset kAssets[] = {\n${entries}  };
  return kAssets;
}
}  // namespace warpline::server
")
file(WRITE ${OUTPUT} "${source}")
