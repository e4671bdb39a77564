#include <saddle/vector.cuh>

#include "complex_test.cpp"
#include "hiop_test.cpp"
#include "large_test.cpp"
#include "listed_test.cpp"
#include "map_test.cpp"
#include "movement_test.cpp"
#include "number_test.cpp"
#include "reduction_test.cpp"
#include "scenario_test.cpp"
#include "step_test.cpp"
#include "stream_test.cuh"
