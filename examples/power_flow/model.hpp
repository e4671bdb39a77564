#pragma once

// A grid in an executor's memory, and the example's one kernel: the physics of a bus in a case.

#include <cstdint>
#include <vector>

#include <saddle/core.hpp>
#include <saddle/sparse/csr.hpp>

#include "equations.hpp"
#include "grid.hpp"

namespace power_flow {

/// The arrays hold the cases one after another.
struct evaluate_bus {
  equations physics;
  saddle::size_type order;
  saddle::size_type entries;
  const int* outages;
  const std::uint8_t* wanted;
  const double* x;
  double* mismatches;
  double* jacobians;

  SADDLE_HOST_DEVICE void operator()(int bus, int in_case) const {
    if (wanted[in_case] != 0) {
      physics.evaluate(bus, outages[in_case], x + in_case * order, mismatches + in_case * order,
                       jacobians + in_case * entries);
    }
  }
};

/// The voltages of some cases, each with its own line out, and what the physics makes of them.
template <saddle::memory_space Space>
struct case_arrays {
  template <saddle::executor_for<Space> Executor>
  case_arrays(const Executor& exec, const layout& numbering, int count)
      : outages{exec, count},
        x{exec, saddle::size_type{count} * numbering.order()},
        mismatches{exec, x.size()},
        jacobians{exec, saddle::size_type{count} * numbering.entry_count()} {}

  static double bytes_for_each(const layout& numbering) {
    return sizeof(double) * (2.0 * numbering.order() + numbering.entry_count());
  }

  saddle::buffer<int, Space> outages;
  saddle::buffer<double, Space> x;
  saddle::buffer<double, Space> mismatches;
  saddle::buffer<double, Space> jacobians;
};

template <saddle::memory_space Space>
class model {
 public:
  template <saddle::executor_for<Space> Executor>
  model(const Executor& exec, const grid& network)
      : numbering_{network},
        buses_{saddle::to_buffer(exec, network.buses)},
        lines_{saddle::to_buffer(exec, network.lines)},
        layouts_{saddle::to_buffer(exec, numbering_.buses)},
        ends_{saddle::to_buffer(exec, numbering_.ends)},
        offsets_{saddle::to_buffer(exec, numbering_.offsets)},
        columns_{saddle::to_buffer(exec, numbering_.columns)} {}

  [[nodiscard]] const layout& numbering() const { return numbering_; }

  /// The Jacobian's, in every case.
  [[nodiscard]] saddle::csr_pattern<Space> pattern() const {
    return {numbering_.order(), numbering_.order(), view(offsets_), view(columns_)};
  }

  /// Writes the mismatch and the Jacobian of each wanted case. Only enqueues.
  template <saddle::executor_for<Space> Executor>
  void evaluate(const Executor& exec, case_arrays<Space>& cases,
                saddle::array_view<const std::uint8_t, Space> wanted) const {
    const equations physics{buses_.data(), lines_.data(), layouts_.data(), ends_.data()};
    saddle::for_each(
        exec, saddle::extent{static_cast<int>(buses_.size()), static_cast<int>(wanted.size())},
        evaluate_bus{physics, numbering_.order(), numbering_.entry_count(), cases.outages.data(),
                     wanted.data(), cases.x.data(), cases.mismatches.data(),
                     cases.jacobians.data()});
  }

 private:
  layout numbering_;
  saddle::buffer<bus, Space> buses_;
  saddle::buffer<line, Space> lines_;
  saddle::buffer<bus_layout, Space> layouts_;
  saddle::buffer<placed_end, Space> ends_;
  saddle::buffer<int, Space> offsets_;
  saddle::buffer<int, Space> columns_;
};

}  // namespace power_flow
