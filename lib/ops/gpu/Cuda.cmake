# Finds the CUDA runtime and the NCCL that libtorch itself uses, and sets ASSAY_HAS_CUDA and
# ASSAY_HAS_NCCL. Sources that include their headers are added with assay_add_cuda_sources.

# libtorch's own folders come first: a zip's or a conda prefix's, then the wheels beside torch's.
# A zip has no CUDA headers, so a toolkit comes last.
file(GLOB own_roots LIST_DIRECTORIES true "${torch_prefix}/targets/*" "${torch_prefix}/../nvidia/*")
list(TRANSFORM own_roots REPLACE "/[^/]+/\\.\\./nvidia/" "/nvidia/")
set(cuda_roots "${torch_prefix}" ${own_roots} ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda /usr)

function(assay_find_cuda_header result header)
  find_path(folder "${header}" PATHS ${cuda_roots} PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# Wheels and conda have no unversioned link, and a zip adds a hash to the name.
function(assay_find_cuda_library result name)
  foreach(root ${cuda_roots})
    file(GLOB files "${root}/lib/lib${name}.so.*" "${root}/lib/lib${name}-*.so.*"
      "${root}/lib64/lib${name}.so.*" "${root}/lib/${CMAKE_LIBRARY_ARCHITECTURE}/lib${name}.so.*")
    if(files)
      list(GET files 0 shortest)
      set(${result} "${shortest}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(assay_add_cuda_sources)
  target_sources(assay_ops PRIVATE ${ARGN})
  list(TRANSFORM cuda_includes PREPEND -isystem OUTPUT_VARIABLE options)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS ${options})
endfunction()

set(ASSAY_HAS_CUDA OFF)
set(ASSAY_HAS_NCCL OFF)
set(cuda_includes "")
if(torch_cuda_library)
  foreach(header cuda_runtime_api.h crt/host_defines.h nv/target)
    assay_find_cuda_header(header_folder ${header})
    if(NOT header_folder)
      message(FATAL_ERROR "This libtorch has CUDA, but ${header} was not found. Install NVIDIA's "
        "wheels from cmake/requirements/torch.txt beside torch, or set CUDA_HOME to a CUDA toolkit.")
    endif()
    list(APPEND cuda_includes "${header_folder}")
  endforeach()
  assay_find_cuda_library(cudart_library cudart)
  if(NOT cudart_library)
    message(FATAL_ERROR "This libtorch has CUDA, but libcudart was not found. Set CUDA_HOME.")
  endif()
  set(ASSAY_HAS_CUDA ON)
  target_link_libraries(assay_ops PRIVATE "${torch_prefix}/lib/libc10_cuda.so" "${cudart_library}")
  message(STATUS "CUDA runtime: ${cudart_library}")

  # NVRTC, with which libtorch compiles some kernels at run time, opens this library by its bare
  # name. In a wheel it is on no search path, so it has to be loaded already.
  assay_find_cuda_library(nvrtc_builtins_library nvrtc-builtins)
  if(nvrtc_builtins_library)
    target_link_libraries(assay_ops PRIVATE
      "-Wl,--push-state,--no-as-needed" "${nvrtc_builtins_library}" "-Wl,--pop-state")
  endif()

  assay_find_cuda_header(nccl_folder nccl.h)
  assay_find_cuda_library(nccl_library nccl)
  if(nccl_folder AND nccl_library)
    set(ASSAY_HAS_NCCL ON)
    list(PREPEND cuda_includes "${nccl_folder}")
    target_link_libraries(assay_ops PRIVATE "${nccl_library}")
    message(STATUS "NCCL: ${nccl_library}")
  endif()
  list(REMOVE_DUPLICATES cuda_includes)
  # Naming the compiler's own folder again breaks libstdc++'s #include_next.
  list(REMOVE_ITEM cuda_includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
endif()

if(ASSAY_HAS_CUDA)
  assay_add_cuda_sources(gpu/cuda/backend.cpp)
else()
  target_sources(assay_ops PRIVATE gpu/absent/backend.cpp)
endif()
target_link_libraries(assay_ops PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# The stubs hold just the calls that the default libtorch makes.
if(ASSAY_BUILD_TESTS AND cudart_library MATCHES "\\.so\\.13$")
  file(GLOB default_wheel "${torch_prefix}-2.11.0*.dist-info")
  if(default_wheel)
    add_subdirectory(tests/stub_driver)
  endif()
endif()
