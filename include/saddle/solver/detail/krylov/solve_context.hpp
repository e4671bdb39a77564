#pragma once

#include <concepts>
#include <cstdint>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/solver/detail/krylov/passes.hpp>
#include <saddle/solver/detail/krylov/vector_set.hpp>
#include <saddle/solver/detail/operator_calls.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/pass.hpp>

namespace saddle::detail::krylov {

struct no_preconditioner {};

/// How a recurrence applies M: not at all, within its own passes, or by calling it.
enum class preconditioning : std::uint8_t { none, diagonal, general };

/// One solve, as a recurrence sees it. Every call only enqueues, unless an operator or the
/// reducer waits.
template <real_or_complex T, class Scalars, class Executor, class Reducer, class Operator,
          class Preconditioner>
struct solve_context {
  using input = array_view<const T, space_of<Executor>>;
  using output = array_view<T, space_of<Executor>>;

  static constexpr preconditioning kind =
      std::same_as<Preconditioner, no_preconditioner> ? preconditioning::none
      : diagonal_preconditioner<Preconditioner>       ? preconditioning::diagonal
                                                      : preconditioning::general;

  const Executor& exec;
  Reducer& reducer;
  Operator& a;
  Preconditioner& m;
  input b;
  output x;
  vector_set<T, space_of<Executor>>& vectors;
  Scalars* scalars;
  const char* call;

  [[nodiscard]] input read(size_type k) const { return vectors[k]; }
  [[nodiscard]] T* data(size_type k) const { return vectors[k].data(); }

  void multiply(output from, output to) const {
    reducer.attempt([&] { apply_operator(exec, a, from, to); });
  }

  void precondition(output from, output to) const {
    reducer.attempt([&] { apply_operator(exec, m, from, to); });
  }

  void clear(output vector) const {
    if (!vector.empty()) {
      set_bytes(exec, vector.data(), 0, bytes_of(vector));
    }
  }

  /// M's diagonal if that is all of it, and otherwise 1.
  [[nodiscard]] auto weights() const {
    if constexpr (kind == preconditioning::diagonal) {
      return input{m.inverse_diagonal()};
    } else {
      return real_of<T>{1};
    }
  }

  /// Runs a pass that sums, and then changes the scalars.
  template <class Pass, class... Operands>
  void decide(const Pass& pass, output first, const Operands&... others) const {
    reducer.evaluate(exec, placed(pass, first, others...));
  }

  template <class Step>
  void update(const Step& step) const {
    krylov::update_rows(exec, x.size(), scalars, step);
  }

  /// Stops the method if a vector is not finite.
  void screen(output vector, krylov_status cause = krylov_status::bad_preconditioner) const {
    decide(screen_pass{cause}, vector);
  }

  /// The same for M's product, where a sum comes before the next decision. Ranks then meet once.
  void screen_before_sum(output vector) const {
    reducer.screen(exec, placed(screen_pass{krylov_status::bad_preconditioner}, vector));
  }

 private:
  template <class Pass, class... Operands>
  auto placed(const Pass& pass, output first, const Operands&... others) const {
    return vec::describe({call}, summing_rule<Pass, Scalars>{pass, scalars}, first, others...)
        .into(array_view<Scalars, space_of<Executor>>{scalars, 1});
  }
};

}  // namespace saddle::detail::krylov
