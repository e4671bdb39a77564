#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/direct/detail/batch/backend.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/detail/batch/host/backend.hpp>
#include <saddle/direct/detail/batch/plan/batch_plan.hpp>
#include <saddle/direct/detail/batch/refinement.hpp>

namespace saddle::detail::direct::batch {

struct start_member {
  member_state* states;
  kkt::inertia* inertias;
  double* backward_errors;
  size_type order;

  SADDLE_HOST_DEVICE void operator()(size_type member) const {
    states[member] = {factor_status::stale, false, false};
    backward_errors[member] = not_a_number;
    if (inertias != nullptr) {
      inertias[member] = {0, 0, order};
    }
  }
};

struct extract_lane {
  const double* first;
  double* values;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { values[k] = first[k * group_width]; }
};

/// The factors of all members by the shared plan, and the memory for them. The arguments have been
/// checked.
template <class Family, memory_space Space>
class lane_factors {
 public:
  /// Allocates and waits.
  template <executor_for<Space> Executor>
  lane_factors(const Executor& exec, const batch_plan& plan, size_type count)
      : launch_offsets_{plan.launch_offsets()},
        memory_{make_zeroed<double>(exec, ceil_div(count, group_width) * plan.layout().size)},
        states_{exec, count},
        inertias_{exec, Family::is_symmetric ? count : 0},
        backward_errors_{exec, count} {
    const tables placed = plan.place([&](std::span<const std::byte> table) {
      const host_view<const std::byte> bytes{table.data(), std::ssize(table)};
      return tables_.emplace_back(to_buffer(exec, bytes)).data();
    });
    arrays_ = {placed,         plan.how(),       plan.layout(),           memory_.data(),
               states_.data(), inertias_.data(), backward_errors_.data(), count,
               nullptr};
    saddle::for_each(
        exec, count,
        start_member{states_.data(), inertias_.data(), backward_errors_.data(), placed.order});
    exec.synchronize();
  }

  [[nodiscard]] const batch_arrays& arrays() const { return arrays_; }

  template <executor_for<Space> Executor>
  void refactor(const Executor& exec, const double* values, int* status,
                const unsigned char* active) {
    const batch_arrays batch = masked(active);
    backend<Space>::template run<Family>(
        exec, batch, refactor_program<Family>{batch, launch_offsets_, values, status});
  }

  template <executor_for<Space> Executor>
  void solve(const Executor& exec, const solve_members& step, const unsigned char* active) {
    backend<Space>::template run<Family>(exec, masked(active),
                                         [&](const auto& take) { take(step, 1); });
  }

  /// A member's doubles in one of its group's arrays. Allocates and waits.
  template <executor_for<Space> Executor>
  [[nodiscard]] std::vector<double> fetch(const Executor& exec, size_type member, size_type array,
                                          size_type count) const {
    buffer<double, Space> values{exec, count};
    const size_type first = member / group_width * arrays_.layout.size + member % group_width;
    saddle::for_each(exec, count, extract_lane{memory_.data() + first + array, values.data()});
    return to_host(exec, values);
  }

 private:
  [[nodiscard]] batch_arrays masked(const unsigned char* active) const {
    batch_arrays batch = arrays_;
    batch.active = active;
    return batch;
  }

  std::vector<int> launch_offsets_;
  buffer<double, Space> memory_;
  buffer<member_state, Space> states_;
  buffer<kkt::inertia, Space> inertias_;
  buffer<double, Space> backward_errors_;
  std::vector<buffer<std::byte, Space>> tables_;
  batch_arrays arrays_{};
};

}  // namespace saddle::detail::direct::batch
