# Writes OUTPUT, which defines page_files() with the text of FILES.
set(entries "")
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(READ "${path}" text)
  set(entries "${entries}    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"reports/dashboard/page_files.hpp\"

std::span<const assay::reports::dashboard::PageFile> assay::reports::dashboard::page_files() {
  static const PageFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
