saddle_host_benchmark(vector_host_benchmark vector_host.cpp)
find_library(SADDLE_OPENBLAS_LIBRARY openblas)
if(SADDLE_OPENBLAS_LIBRARY)
  target_link_libraries(vector_host_benchmark PRIVATE "${SADDLE_OPENBLAS_LIBRARY}")
  target_compile_definitions(vector_host_benchmark PRIVATE SADDLE_HAS_OPENBLAS)
endif()

saddle_cuda_benchmark(vector_cuda_benchmark vector_cuda.cu)
if(TARGET vector_cuda_benchmark)
  target_link_libraries(vector_cuda_benchmark PRIVATE CUDA::cublas)
endif()

saddle_host_benchmark(scenarios_host_benchmark scenarios_host.cpp)
saddle_cuda_benchmark(scenarios_cuda_benchmark scenarios_cuda.cu)
