# Prefers the environment that ./run makes, unless Python3_EXECUTABLE names another.
if(NOT Python3_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(Python3_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python" CACHE FILEPATH
    "The Python that runs the generators and the reference")
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
