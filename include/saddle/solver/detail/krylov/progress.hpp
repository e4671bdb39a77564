#pragma once

#include <cstdint>
#include <limits>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>

// What every method keeps in the executor's memory, and the kernels that begin and end a solve.
namespace saddle::detail::krylov {

/// The member `run` of each recurrence's scalars. Once `running` is false no step changes x, so the
/// host may enqueue too many.
struct progress {
  double unit;           // what the vectors are in multiples of
  double length;         // of the residual at the start, in units
  double goal;           // for the square of that length
  double gain;           // the most that A M has stretched a vector
  size_type iterations;  // steps that x has taken
  krylov_status status;  // `converged` is only the recurrence's claim
  bool running;

  SADDLE_HOST_DEVICE void stop(krylov_status why) {
    status = why;
    running = false;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE bool failed() const {
    return status != krylov_status::converged && status != krylov_status::iteration_limit;
  }

  /// Whether A M stretches a vector by so little that the product is all rounding error.
  template <real_or_complex T>
  [[nodiscard]] SADDLE_HOST_DEVICE bool annihilates(double stretch) const {
    return stretch <= 4 * epsilon<T> * gain;
  }
};

/// |b - A x| and |b|, from the last product with x.
template <real_scalar Real>
struct norms {
  Real residual;
  Real rhs;

  [[nodiscard]] SADDLE_HOST_DEVICE bool finite() const {
    return is_finite(residual) && is_finite(rhs);
  }

  [[nodiscard]] SADDLE_HOST_DEVICE double target(krylov_tolerances given) const {
    return larger(given.relative_tolerance * rhs, given.absolute_tolerance);
  }

  /// Whether x must be set to zero, since no iteration would meet a relative tolerance.
  [[nodiscard]] SADDLE_HOST_DEVICE bool asks_for_zero() const { return rhs == 0 && residual > 0; }

  /// The recurrences scale the residual to about unit length, so that no square overflows or
  /// underflows whatever the size of b. The scale is a power of two, so it adds no rounding error.
  [[nodiscard]] SADDLE_HOST_DEVICE double unit() const {
    constexpr std::uint64_t exponent = 0x7ffULL << 52;
    const auto bits = __builtin_bit_cast(std::uint64_t, double{residual});
    return larger(__builtin_bit_cast(double, bits& exponent), least_unit);
  }

 private:
  static constexpr double least_unit = 2 * double{std::numeric_limits<Real>::min()};
};

/// Turns A x into b - A x.
template <real_or_complex T>
struct subtract_from_rhs {
  const T* b;
  T* r;

  SADDLE_HOST_DEVICE void operator()(size_type i) const {
    r[i] = narrow<T>(widen(b[i]) - widen(r[i]));
  }
};

/// How a cycle of iterations starts from the true residual.
struct cycle_start {
  krylov_tolerances tolerances;
  bool resumes = false;  // whether an earlier cycle of this solve has left its progress
  bool retries = false;  // whether the recurrence has stopped too soon, and so aims lower

  /// The goal is at least epsilon times the starting residual: below that, an updated residual
  /// stops tracking b - A x.
  template <real_scalar Real>
  [[nodiscard]] SADDLE_HOST_DEVICE progress first(const norms<Real>& now,
                                                  const progress* before) const {
    progress run = resumes ? *before : progress{};
    if (run.failed() && !retries) {
      return run;
    }
    const double target = now.target(tolerances);
    run.unit = now.unit();
    run.length = now.residual / run.unit;
    run.goal =
        square(larger((retries ? target / 2 : target) / run.unit, run.length * epsilon<Real>));
    run.status = krylov_status::iteration_limit;
    run.running = true;
    if (now.asks_for_zero() || (now.finite() && now.residual <= target)) {
      run.stop(krylov_status::converged);
    } else if (!now.finite()) {
      run.stop(krylov_status::not_finite);
    }
    return run;
  }
};

/// How a recurrence wants its vectors at a start. The residual comes first, then so many copies of
/// it, and then so many zero vectors.
struct first_vectors {
  int copies;
  int zeros;
};

/// Puts the residual in multiples of the unit, and resets the other vectors and the scalars. Index
/// 0 is visited even if there are no rows.
template <real_or_complex T, class Scalars>
struct start_cycle {
  cycle_start start;
  first_vectors wanted;
  const norms<real_of<T>>* now;
  Scalars* shared;
  T* vectors;
  size_type stride;
  T* x;
  size_type size;

  SADDLE_HOST_DEVICE void operator()(size_type i) const {
    if (i == 0) {
      Scalars first{};
      first.run = start.first(*now, &shared->run);
      *shared = first;
    }
    if (i == size) {
      return;
    }
    if (now->asks_for_zero()) {
      x[i] = zero<T>();
    }
    const T scaled = narrow<T>(widen(vectors[i]) / now->unit());
    for (int k = 0; k <= wanted.copies + wanted.zeros; ++k) {
      vectors[k * stride + i] = k <= wanted.copies ? scaled : zero<T>();
    }
  }
};

/// Judges enqueued iterations by the true residual that they left.
template <real_scalar Real>
struct conclude {
  const norms<Real>* now;
  const progress* run;
  krylov_tolerances tolerances;
  size_type allowed;
  krylov_summary* summary;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    *summary = {status(), run->iterations, now->residual};
  }

 private:
  [[nodiscard]] SADDLE_HOST_DEVICE krylov_status status() const {
    if (!now->finite()) {
      return krylov_status::not_finite;
    }
    if (now->residual <= now->target(tolerances)) {
      return krylov_status::converged;
    }
    if (run->failed()) {
      return run->status;
    }
    return run->iterations == allowed ? krylov_status::iteration_limit : krylov_status::stagnated;
  }
};

/// Keeps a summary that has judged nothing yet from reading as converged.
struct clear_summary {
  krylov_summary* summary;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    *summary = {krylov_status::iteration_limit, 0, vec::highest<double>};
  }
};

}  // namespace saddle::detail::krylov
