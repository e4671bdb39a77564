#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/detail/solver/factor_plan.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

namespace saddle::detail::direct {

/// Owns a solver's plans, and the summary that they all write.
///
/// A graph may outlive the plan that it captured. Such a plan is retired, not destroyed: its gate
/// is shut and its fronts are freed, and the rest stays for the graph to find that it is stale.
template <class Elimination>
class plan_keeper {
 public:
  using space = typename Elimination::space;
  using plan_type = factor_plan<Elimination>;
  using plan_pointer = std::unique_ptr<plan_type>;

  template <executor_for<space> Executor>
  plan_keeper(const Executor& exec, const settings& setup) : setup_{setup}, summary_{exec, 1} {}

  [[nodiscard]] const settings& setup() const { return setup_; }
  [[nodiscard]] size_type replans() const { return replans_; }
  [[nodiscard]] plan_type& plan() const { return *current_; }
  [[nodiscard]] array_view<const factor_summary, space> summary() const { return view(summary_); }

  [[nodiscard]] const planned_pattern<space>& pattern() const { return pattern_; }

  /// With what the current plan has still to allocate.
  [[nodiscard]] std::size_t bytes() const {
    return summary_.bytes() + retired_bytes_ + pattern_.bytes() + current_->bytes();
  }

  template <executor_for<space> Executor, class Analysis>
  [[nodiscard]] plan_pointer make_plan(const Executor& exec, Analysis from) {
    return std::make_unique<plan_type>(exec, std::move(from), setup_, summary_.data());
  }

  template <executor_for<space> Executor>
  void allocate(const Executor& exec, const char* call) {
    if (!current_->is_allocated()) {
      allocate_within_limit(exec, *current_, bytes(), call);
    }
  }

  /// Allocates for a plan that may replace the current one.
  template <executor_for<space> Executor>
  void allocate_beside(const Executor& exec, plan_type& next, const char* call) {
    const std::size_t released = current_->is_allocated() ? 0 : current_->front_bytes();
    allocate_within_limit(exec, next, bytes() - released + next.bytes(), call);
  }

  /// The current plan, for work that a graph may capture.
  template <executor_for<space> Executor>
  plan_type& plan_to_enqueue(const Executor& exec, const char* call) {
    require(current_->is_allocated(), call, ": factor must come first");
    is_captured_ = is_captured_ || is_capturing(exec);
    return *current_;
  }

  /// Makes room for another plan's fronts, unless a graph may still use these.
  void release_fronts_if_free() {
    if (!is_captured_) {
      current_->release_fronts();
    }
  }

  /// Waits.
  template <executor_for<space> Executor>
  void replace_plan(const Executor& exec, plan_pointer next) {
    retired_.reserve(retired_.size() + 1);
    if (is_captured_) {
      set_bytes(exec, &current_->control()->is_current, 0, sizeof(int));
    }
    exec.synchronize();
    if (std::exchange(is_captured_, false)) {
      current_->release_fronts();
      retired_bytes_ += current_->bytes() - current_->front_bytes();
      retired_.push_back(std::move(current_));
    }
    current_ = std::move(next);
  }

  /// The same with a new pattern. A graph may read the old one, to check its matrix.
  template <executor_for<space> Executor>
  void replace_plan(const Executor& exec, plan_pointer next, planned_pattern<space> pattern) {
    retired_patterns_.reserve(retired_patterns_.size() + 1);
    replace_plan(exec, std::move(next));
    if (!retired_.empty()) {
      retired_bytes_ += pattern_.bytes();
      retired_patterns_.push_back(std::move(pattern_));
    }
    pattern_ = std::move(pattern);
    replans_ = 0;
  }

  /// The same for new pivots, which the caller is told of.
  template <executor_for<space> Executor>
  void replan(const Executor& exec, plan_pointer next) {
    replace_plan(exec, std::move(next));
    ++replans_;
  }

  /// Waits.
  template <executor_for<space> Executor>
  [[nodiscard]] factor_summary read_summary(const Executor& exec) const {
    return read_value(exec, summary_.data());
  }

  /// Waits.
  template <executor_for<space> Executor>
  void write_summary(const Executor& exec, const factor_summary& summary) {
    copy_bytes(exec, &summary, summary_.data(), sizeof(summary));
    exec.synchronize();
  }

  /// No factors: solves give NaN.
  template <executor_for<space> Executor>
  void mark_stale(const Executor& exec) {
    write_summary(exec,
                  failure(factor_status::stale, Elimination::is_symmetric ? current_->order() : 0));
  }

 private:
  template <class Executor>
  void allocate_within_limit(const Executor& exec, plan_type& plan, std::size_t total,
                             const char* call) const {
    const auto refuse = [&](const auto&... reason) {
      fail(call, ": a factor of ", plan.size().entries, " entries needs ", total,
           " bytes in all, but ", reason...);
    };
    if (total > setup_.options.memory_limit) {
      refuse("memory_limit is ", setup_.options.memory_limit);
    }
    try {
      plan.allocate(exec);
    } catch (const std::exception& cause) {
      refuse("they could not be had: ", cause.what());
    }
  }

  settings setup_;
  size_type replans_ = 0;
  buffer<factor_summary, space> summary_;
  planned_pattern<space> pattern_;
  plan_pointer current_;
  bool is_captured_ = false;
  std::vector<plan_pointer> retired_;
  std::vector<planned_pattern<space>> retired_patterns_;
  std::size_t retired_bytes_ = 0;
};

}  // namespace saddle::detail::direct
