# assay_add_check(NAME <test>
#                 [SUBJECT <target or file>] [PREFIX <text>] [SETTINGS <file>] [KNOWN <file>...]
#                 [SUITES <name>...] [OPS <glob>...] [FAMILIES <name>...] [DTYPES <name>...]
#                 [DEVICE <name>] [SEED <n>] [CASES <n>] [JOBS <n>] [OUT <folder>]
#                 [LABELS <label>...] [TIMEOUT <seconds>] [ARGS <flag>...])
#
# Adds a test that runs `assay check`. docs/installing.md explains the arguments.
function(assay_add_check)
  set(plain_keys DEVICE SEED CASES JOBS)
  set(list_keys SUITES OPS FAMILIES DTYPES)
  set(list_flags --suite --op --family --dtype)
  cmake_parse_arguments(PARSE_ARGV 0 arg ""
    "NAME;SUBJECT;PREFIX;SETTINGS;OUT;TIMEOUT;${plain_keys}" "KNOWN;LABELS;ARGS;${list_keys}")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "[assay_add_check] expected a keyword but received ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "[assay_add_check] expected a value after ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_NAME)
    message(FATAL_ERROR "[assay_add_check] expected NAME and the name of the test")
  endif()

  assay_subject_flags(flags "${arg_SUBJECT}")
  if("PREFIX" IN_LIST ARGV)
    # The empty generator expression keeps an empty prefix in the command.
    list(APPEND flags --prefix "${arg_PREFIX}$<0:>")
  endif()
  assay_append_file_flags(flags --settings ${arg_SETTINGS})
  assay_append_file_flags(flags --known ${arg_KNOWN})
  foreach(key ${plain_keys})
    if(DEFINED arg_${key})
      string(TOLOWER "--${key}" flag)
      list(APPEND flags ${flag} "${arg_${key}}")
    endif()
  endforeach()
  foreach(key flag IN ZIP_LISTS list_keys list_flags)
    if(DEFINED arg_${key})
      list(JOIN arg_${key} "," items)
      list(APPEND flags ${flag} "${items}")
    endif()
  endforeach()
  if(NOT DEFINED arg_OUT)
    set(arg_OUT "assay-results/${arg_NAME}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  add_test(NAME "${arg_NAME}" COMMAND assay::cli check ${flags} --out "${arg_OUT}" ${arg_ARGS})
  set_property(TEST "${arg_NAME}" PROPERTY LABELS assay ${arg_LABELS})
  set_property(TEST "${arg_NAME}" PROPERTY PROCESSORS ${arg_JOBS})
  set_property(TEST "${arg_NAME}" PROPERTY TIMEOUT ${arg_TIMEOUT})

  # A project that adds Assay with EXCLUDE_FROM_ALL still needs the program.
  if(TARGET assay_cli AND NOT TARGET assay_for_tests)
    add_custom_target(assay_for_tests ALL)
    add_dependencies(assay_for_tests assay_cli)
  endif()
endfunction()

# Appends the flag to the list once for each file. Relative paths start at the caller's sources.
function(assay_append_file_flags list flag)
  foreach(file IN LISTS ARGN)
    if(NOT file MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    endif()
    list(APPEND ${list} ${flag} "${file}")
  endforeach()
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

function(assay_subject_flags result subject)
  if(TARGET "${subject}")
    get_target_property(type "${subject}" TYPE)
    if(NOT type MATCHES "^(SHARED|MODULE|UNKNOWN)_LIBRARY$")
      message(FATAL_ERROR
        "[assay_add_check] expected a SHARED or MODULE library but ${subject} is a ${type}")
    endif()
    set(subject "$<TARGET_FILE:${subject}>")
  elseif(subject STREQUAL "" AND NOT TARGET assay::assay)
    message(FATAL_ERROR "[assay_add_check] expected a SUBJECT, as this Assay has no op library")
  endif()
  set(subject_flags "")
  assay_append_file_flags(subject_flags --subject ${subject})
  set(${result} "${subject_flags}" PARENT_SCOPE)
endfunction()
