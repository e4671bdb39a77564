#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/batch/lane_factors.hpp>
#include <saddle/direct/detail/batch/plan/batch_plan.hpp>
#include <saddle/direct/detail/batch/plan/read_plan.hpp>
#include <saddle/direct/detail/batch/repairs.hpp>
#include <saddle/direct/detail/solver/adaptive_factors.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct::batch {

/// A batch's calls, with the checks of their arguments. `Solver` is a `checked_solver`.
template <class Solver>
class checked_batch {
 public:
  using factors = typename Solver::factors;
  using space = typename Solver::space;
  using number = typename Solver::number;
  using mask = std::optional<array_view<const unsigned char, space>>;

  static constexpr bool is_symmetric = factors::elimination::is_symmetric;

  template <executor_for<space> Executor>
  checked_batch(const Executor& exec, const Solver& solver, size_type count)
      : shared_{solver.current_plan(exec)} {
    const char* const call = shared_.setup.calls->batch;
    with_plan(shared_, solver, [&](const source& from, const batch_plan& plan) {
      bytes_ = plan.bytes(count, call);
      entries_ = from.entries;
      places_ = plan.places();
      slot_scales_ = from.slot_scales;
      const auto refuse = [&](const auto&... reason) {
        fail(call, ": ", count, " members need ", bytes_, " bytes, but ", reason...);
      };
      if (bytes_ > shared_.setup.options.memory_limit) {
        refuse("memory_limit is ", shared_.setup.options.memory_limit);
      }
      try {
        lanes_.emplace(exec, plan, count);
      } catch (const std::exception& cause) {
        refuse("they could not be had: ", cause.what());
      }
    });
  }

  template <executor_for<space> Executor>
  static std::size_t bytes_for(const Executor& exec, const Solver& solver, size_type count) {
    const host_plan shared = solver.current_plan(exec);
    return with_plan(shared, solver, [&](const source& /*from*/, const batch_plan& plan) {
      return plan.bytes(count, shared.setup.calls->batch);
    });
  }

  [[nodiscard]] const batch_arrays& arrays() const { return lanes_->arrays(); }
  [[nodiscard]] size_type count() const { return arrays().member_count; }
  [[nodiscard]] std::size_t bytes() const { return bytes_ + repairs_.bytes(); }

  template <executor_for<space> Executor, class T>
  void refactor(const Executor& exec, array_view<const T, space> values,
                array_view<int, space> status, const mask& active, const char* call) {
    require_size(values, count() * arrays().plan.slot_count, call, "values");
    require_size(status, count(), call, "status");
    require_apart(values, status, call, "values", "status");
    lanes_->refactor(exec, reinterpret_cast<const double*>(values.data()), status.data(),
                     checked_mask(active, status, call, "status"));
    if (!active && !is_capturing(exec)) {
      repairs_.stop_solving();
    }
  }

  template <executor_for<space> Executor, class T>
  void solve(const Executor& exec, array_view<const T, space> rhs, array_view<T, space> solutions,
             matrix_form form, const mask& active, const char* call) {
    require_size(rhs, count() * arrays().plan.order, call, "rhs");
    require_size(solutions, rhs.size(), call, "solutions");
    require(rhs.data() == solutions.data() || !overlap(rhs, solutions), call,
            ": rhs and solutions overlap, but are not the same array");
    require(form <= matrix_form::conjugate_transposed, call,
            ": form must be as_stored, transposed or conjugate_transposed, but is ",
            static_cast<int>(form));
    const unsigned char* const flags = checked_mask(active, solutions, call, "solutions");
    repairs_.solve(exec, reinterpret_cast<const number*>(rhs.data()), form, call);
    lanes_->solve(
        exec,
        {reinterpret_cast<const double*>(rhs.data()), reinterpret_cast<double*>(solutions.data()),
         form != matrix_form::as_stored, form == matrix_form::conjugate_transposed},
        flags);
    repairs_.adopt_solutions(exec, arrays(), flags, reinterpret_cast<number*>(solutions.data()));
  }

  template <executor_for<space> Executor>
  batch_repair repair(const Executor& exec, array_view<int, space> status, const char* call) {
    require_not_capturing(exec, call);
    require_size(status, count(), call, "status");
    const std::vector<member_state> states =
        to_host(exec, array_view<const member_state, space>{arrays().states, count()});
    repairs_.prune(states);
    batch_repair result{0, 0};
    for (size_type member = 0; member < count() && shared_.setup.may_search(); ++member) {
      if (states[member].may_be_repaired) {
        const std::optional<factor_status> found = with_host_memory(call, "repair a member", [&] {
          return repair_member(exec, member, states[member].status, status.data(), call);
        });
        result.repaired += found == factor_status::verified ? 1 : 0;
        result.singular += found == factor_status::singular ? 1 : 0;
      }
    }
    return result;
  }

 private:
  using host_plan = typename factors::host_plan;
  using kind = family<is_symmetric, complex_scalar<number>>;

  template <class Use>
  static auto with_plan(const host_plan& shared, const Solver& solver, const Use& use) {
    const char* const call = shared.setup.calls->batch;
    require_indexable(solver.statistics().factor_entries / (is_symmetric ? 1 : 2), "entries in L",
                      call);
    return with_host_memory(call, "plan a batch", [&] {
      const source from = source_of(shared, solver.stored(), call);
      const rules how = rules_of(shared.setup, from, factors::elimination::componentwise_allowance);
      return use(from, batch_plan{from, how, kind::parts, backend<space>::tuned, call});
    });
  }

  template <class T>
  const unsigned char* checked_mask(const mask& active, array_view<T, space> output,
                                    const char* call, const char* output_name) const {
    if (!active) {
      return nullptr;
    }
    require_size(*active, count(), call, "active");
    require_apart(*active, output, call, "active", output_name);
    return active->data();
  }

  /// In the caller's slots and scale. Empty if one is not finite, or if an LU's shared scales have
  /// cost one its digits.
  template <class Executor>
  std::optional<std::vector<number>> values_of(const Executor& exec, size_type member) const {
    const batch_arrays& batch = arrays();
    const std::vector<double> kept =
        lanes_->fetch(exec, member, batch.layout.matrix, std::ssize(places_) * kind::parts);
    const auto is_whole = [](double part) {
      return is_symmetric ? std::isfinite(part) : part == 0 || std::isnormal(part);
    };
    if (!std::ranges::all_of(kept, is_whole)) {
      return std::nullopt;
    }
    const std::vector<double> scales = lanes_->fetch(
        exec, member, batch.layout.scales, batch.how.scales_members ? batch.plan.order : 0);
    std::vector<number> values(batch.plan.slot_count);
    for (size_type k = 0; k < std::ssize(places_); ++k) {
      const auto [row, column, slot] = entries_[k];
      const double scale = is_symmetric ? scales[row] * scales[column] : slot_scales_[slot];
      for (int part = 0; part < kind::parts; ++part) {
        reinterpret_cast<double*>(&values[slot])[part] =
            kept[size_type{places_[k]} * kind::parts + part] / scale;
      }
    }
    return values;
  }

  /// Empty if the member stays as it is.
  template <class Executor>
  std::optional<factor_status> repair_member(const Executor& exec, size_type member,
                                             factor_status in_lane, int* status, const char* call) {
    const batch_arrays& batch = arrays();
    const auto values = values_of(exec, member);
    if (!values) {
      return std::nullopt;
    }
    const bool has_stalled = in_lane == factor_status::verified;
    const factor_summary found =
        repairs_.factor(exec, member, shared_, batch.plan.order, *values, has_stalled, call);
    const member_state state{in_lane, false, found.status == factor_status::verified};
    copy_bytes(exec, &state, batch.states + member, sizeof(state));
    if (has_stalled && !state.is_repaired) {
      exec.synchronize();
      return std::nullopt;
    }
    copy_bytes(exec, &found.status, status + member, sizeof(int));
    if constexpr (is_symmetric) {
      copy_bytes(exec, &found.inertia, batch.inertias + member, sizeof(found.inertia));
    }
    exec.synchronize();
    return found.status;
  }

  host_plan shared_;
  std::size_t bytes_ = 0;
  // These three take a member's values back out of its lane.
  std::vector<ordered_entry> entries_;
  std::vector<int> places_;
  std::vector<double> slot_scales_;
  std::optional<lane_factors<kind, space>> lanes_;
  repairs<factors> repairs_;
};

}  // namespace saddle::detail::direct::batch
