# Finds the Python that runs the generators and the reference: Python3_EXECUTABLE, else the
# environment's ASSAY_PYTHON, else the environment that ./run makes, else the system's.
if(NOT Python3_EXECUTABLE)
  if(NOT "$ENV{ASSAY_PYTHON}" STREQUAL "")
    find_program(given_python "$ENV{ASSAY_PYTHON}" NO_CACHE)
    if(NOT given_python)
      message(FATAL_ERROR "ASSAY_PYTHON: $ENV{ASSAY_PYTHON} is not a program.")
    endif()
    set(Python3_EXECUTABLE "${given_python}")
  elseif(EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
    set(Python3_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  endif()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# pip installs a wheel's dependencies later.
if(ASSAY_WHEEL)
  return()
endif()

# Only a warning, because the library and the goldens do without these.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c [[
import importlib.util, sys
print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name)), end="")]]
    numpy scipy mpmath msgpack
  OUTPUT_VARIABLE missing_packages)
if(missing_packages)
  message(WARNING "Assay's reference cannot run, so only the stored answers can be checked. "
    "${Python3_EXECUTABLE} lacks these packages:\n  ${missing_packages}\n"
    "Install them with pip, or set Python3_EXECUTABLE to a Python that has them.")
endif()
