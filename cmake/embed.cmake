# Writes OUTPUT, a C++ file that defines WebAssets() from every file under DIRECTORY.

file(GLOB_RECURSE names RELATIVE ${DIRECTORY} ${DIRECTORY}/*)
set(source "#include \"server/api/web_assets.h\"\n\nnamespace warpline::server {\n")
set(entries "")
set(index 0)

# Defines the bytes of the file at `path` as `symbol`, and sets `view` to a string_view of them.
function(embed path symbol view)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  set(source "${source}static const char ${symbol}[] = \"${bytes}\";\n" PARENT_SCOPE)
  set(${view} "{${symbol}, sizeof ${symbol} - 1}" PARENT_SCOPE)
endfunction()

foreach(name IN LISTS names)
  embed(${DIRECTORY}/${name} kFile${index} data)
  set(gzipped "{}")
  if(name MATCHES "[.](html|js|css|svg)$")
    execute_process(COMMAND gzip -9 --no-name INPUT_FILE ${DIRECTORY}/${name}
                    OUTPUT_FILE ${OUTPUT}.gz COMMAND_ERROR_IS_FATAL ANY)
    embed(${OUTPUT}.gz kGzipped${index} gzipped)
    file(REMOVE ${OUTPUT}.gz)
  endif()
  string(APPEND entries "      {\"/${name}\", ${data}, ${gzipped}},\n")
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
