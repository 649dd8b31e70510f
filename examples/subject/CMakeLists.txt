cmake_minimum_required(VERSION 3.25)
project(tiny_tensor LANGUAGES C)

add_library(tiny_tensor SHARED tiny.c)
set_target_properties(tiny_tensor PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(tiny_tensor PRIVATE m)
