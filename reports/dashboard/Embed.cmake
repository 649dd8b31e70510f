# Writes OUTPUT, which defines page_files() with the text of FILES and of CHART_JS.
set(entries "")
function(add_entry name path)
  file(READ "${path}" text)
  set(entries "${entries}    {\"${name}\", R\"embedded(${text})embedded\"},\n" PARENT_SCOPE)
endfunction()

foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  add_entry("${name}" "${path}")
endforeach()
add_entry(chart.min.js "${CHART_JS}")

file(WRITE "${OUTPUT}" "#include \"reports/dashboard/page_files.hpp\"

std::span<const assay::reports::dashboard::PageFile> assay::reports::dashboard::page_files() {
  static const PageFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
