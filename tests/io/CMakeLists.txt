saddle_host_test(io_host_test files_test.cpp mps_test.cpp reading_test.cpp round_trip_test.cpp)
saddle_cuda_test(io_cuda_test round_trip.cu)
