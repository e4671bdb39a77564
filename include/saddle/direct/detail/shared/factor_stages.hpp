#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

// What every factorisation checks, and remembers between its calls.
namespace saddle::detail {

template <class Pattern>
struct row_leaves_triangle {
  Pattern pattern;
  kkt::triangle stored;

  SADDLE_HOST_DEVICE bool operator()(size_type row) const {
    const size_type first = pattern.row_offsets()[row];
    const size_type end = pattern.row_offsets()[row + 1];
    return first < end && (stored == kkt::triangle::lower ? pattern.columns()[end - 1] > row
                                                          : pattern.columns()[first] < row);
  }
};

struct is_not_finite {
  const double* values;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const { return !std::isfinite(values[k]); }
};

/// All its checks wait, so a fingerprint is enough to remember the pattern by. That ties it to no
/// memory space and no stream.
class factor_stages {
 public:
  /// Allocates and waits.
  template <class Executor, class Pattern>
  factor_stages(const Executor& exec, const Pattern& pattern, kkt::triangle stored,
                const char* call)
      : order_{pattern.row_count()}, entries_{pattern.entry_count()}, stored_{stored} {
    require(pattern.column_count() == order_, call, ": the matrix must be square, but is ", order_,
            " x ", pattern.column_count());
    fingerprint_ = fingerprint_of(checked_pattern(exec, pattern, call));
    if (stored != kkt::triangle::full) {
      const size_type row =
          first_where(exec, order_, row_leaves_triangle<Pattern>{pattern, stored});
      require(row < 0, call, ": row ", row, " has an entry outside the ",
              stored == kkt::triangle::lower ? "lower" : "upper",
              " triangle; give analyse the kkt::triangle that the matrix stores");
    }
  }

  [[nodiscard]] size_type order() const noexcept { return order_; }
  [[nodiscard]] size_type entry_count() const noexcept { return entries_; }
  [[nodiscard]] kkt::triangle stored() const noexcept { return stored_; }

  /// Allocates and waits.
  template <class Executor, class Pattern>
  void require_analysed(const Executor& exec, const Pattern& pattern, const char* call) const {
    require(pattern.row_count() == order_ && pattern.column_count() == order_ &&
                pattern.entry_count() == entries_,
            call, ": the matrix is ", pattern.row_count(), " x ", pattern.column_count(), " with ",
            pattern.entry_count(), " entries, but the analysed one is ", order_, " x ", order_,
            " with ", entries_);
    require(fingerprint_of(checked_pattern(exec, pattern, call)) == fingerprint_, call,
            ": the matrix has another pattern than the one that was analysed, though its sizes "
            "are the same");
  }

  /// Allocates and waits.
  template <class Executor, class Matrix>
  void require_symmetric_if_full(const Executor& exec, const Matrix& matrix,
                                 const char* call) const {
    if (stored_ == kkt::triangle::full) {
      require_symmetric(exec, matrix, call,
                        "if it is one triangle of a symmetric matrix, give analyse "
                        "kkt::triangle::lower or upper in place of full");
    }
  }

  /// Checks the matrix, and only then forgets the last factors. False if there is nothing to
  /// factor: the matrix has no entries or one that is not finite, and then every eigenvalue counts
  /// as zero. Allocates and waits.
  template <class Executor, class Space, class Index, class Offset>
  bool begin_factor(const Executor& exec, csr_view<const double, Space, Index, Offset> matrix,
                    const char* call) {
    require_analysed(exec, matrix.pattern(), call);
    const bool usable =
        entries_ > 0 && first_where(exec, entries_, is_not_finite{matrix.values().data()}) < 0;
    if (usable) {
      require_symmetric_if_full(exec, matrix, call);
    }
    forget_factors();
    if (!usable) {
      end_factor(0, order_);
    }
    return usable;
  }

  void forget_factors() noexcept { inertia_.reset(); }

  void end_factor(size_type negative, size_type zero) {
    inertia_ = {order_ - negative - zero, negative, zero};
  }

  [[nodiscard]] kkt::inertia inertia(const char* call, const char* advice = "") const {
    require(inertia_.has_value(), call, ": factor must come first", advice);
    return *inertia_;
  }

  void require_regular(const char* call) const {
    const size_type zero = inertia(call).zero;
    require(zero == 0, call, ": the matrix is singular or not finite; its inertia counts ", zero,
            " as zero");
  }

  template <class Executor, class Space>
  void check_solve(const Executor& exec, array_view<const double, Space> rhs,
                   array_view<double, Space> solution, const char* call) const {
    require_not_capturing(exec, call);
    require_regular(call);
    require_size(rhs, order_, call, "rhs");
    require_size(solution, order_, call, "solution");
  }

 private:
  size_type order_;
  size_type entries_;
  kkt::triangle stored_;
  std::uint64_t fingerprint_ = 0;
  std::optional<kkt::inertia> inertia_;
};

/// Holds what `analyse` made, for a solver that may not have analysed, or may have been moved from.
template <class Analysis>
class analysis_holder {
 public:
  void require_unmoved(const char* call) const { token_.require_unmoved(call, "solver"); }
  void keep(std::unique_ptr<Analysis> analysis) noexcept { analysis_ = std::move(analysis); }

  /// Null before the first `analyse`.
  [[nodiscard]] Analysis* find() const noexcept { return analysis_.get(); }

  [[nodiscard]] Analysis& get(const char* call) const {
    require_unmoved(call);
    require(analysis_ != nullptr, call, ": analyse must come first");
    return *analysis_;
  }

 private:
  std::unique_ptr<Analysis> analysis_;
  move_token token_;
};

}  // namespace saddle::detail
