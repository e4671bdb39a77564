// A mixed plan beside uniform batches, on as many threads as OpenMP would use.

#include <utility>

#include "batched/mixed_orders.hpp"
#include "support/plain_main.hpp"
#include "support/wall_clock.hpp"

int main(int argc, char** argv) {
  using namespace saddle::bench;
  return plain_main(argc, argv, [](command_line arguments) {
    compare_mixed_with_uniform(std::move(arguments), saddle::host_executor{}, wall_microseconds_of,
                               1 << 24, 9);
  });
}
