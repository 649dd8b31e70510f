# A project that uses an installed Assay:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(mlp LANGUAGES C CXX)

find_package(assay 0.1 REQUIRED)

add_executable(train_c train.c)
set_target_properties(train_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(train_c PRIVATE assay::assay m)

add_executable(train_cpp train.cpp)
target_link_libraries(train_cpp PRIVATE assay::assay)

enable_testing()
add_test(NAME train_c COMMAND train_c)
add_test(NAME train_cpp COMMAND train_cpp)

# Judges the ops that these programs count on, with this machine's libtorch.
assay_add_check(NAME ops SUITES golden OPS linear relu mse_loss clip_grad_norm JOBS 1)
