#include <cstdio>
#include <exception>
#include <sstream>
#include <vector>

#include <saddle/saddle.hpp>

#ifdef PACKAGE_VERSION
static_assert(SADDLE_VERSION == PACKAGE_VERSION, "config.hpp and CMakeLists.txt disagree");
#endif

int main() try {
  const saddle::host_executor exec;
  std::printf("threads: %d\n", exec.threads());
  std::istringstream file{"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 7\n1 1 4\n"};
  const auto triplets = saddle::read_matrix_market<double>(exec, file);
  const auto values = saddle::to_host(exec, triplets.values());
  std::puts(values == std::vector{7.0, 7.0, 4.0} ? "right" : "wrong");
} catch (const std::exception& failure) {
  std::printf("error: %s\n", failure.what());
}
