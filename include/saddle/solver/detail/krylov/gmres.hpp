#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/for_each_block.hpp>
#include <saddle/core/index_range.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/arnoldi.hpp>
#include <saddle/solver/detail/krylov/driver.hpp>
#include <saddle/solver/detail/krylov/host/project.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/projection.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>

// Saad and Schultz's GMRES, preconditioned on the right, and Saad's flexible form of it. The
// vectors are the basis, and then M v: of the newest v, or in the flexible form of each.
namespace saddle::detail::krylov {

template <real_or_complex T>
struct gmres_correct {
  const T* correction;
  T* x;

  SADDLE_HOST_DEVICE void operator()(size_type i, const gmres_scalars& now) const {
    if (now.correcting) {
      x[i] = narrow<T>(widen(x[i]) + widen(correction[i]));
    }
  }
};

template <real_or_complex T, memory_space Space>
class gmres_recurrence {
 public:
  using value_type = T;
  using scalars = gmres_scalars;

  static constexpr method_names names{"gmres", "gmres::solve", "gmres::iterate"};
  static constexpr bool symmetric = false;
  static constexpr first_vectors at_start{.copies = 0, .zeros = 0};

  template <class Executor>
  gmres_recurrence(const Executor& exec, size_type size, const gmres_options& options)
      : restart_{checked_restart(options.restart)},
        flexible_{options.flexible},
        arrays_{exec, arnoldi_arrays<T>::size_for(order())},
        partials_{exec, projection_shares(size) * order()} {}

  [[nodiscard]] size_type vector_count() const { return order() + (flexible_ ? restart_ : 1); }
  [[nodiscard]] size_type cycle_length() const { return restart_; }
  [[nodiscard]] bool is_flexible() const { return flexible_; }

  template <class Context>
  void begin(const Context& on) {
    saddle::for_each(on.exec, 1, begin_arnoldi<T>{arrays(on)});
  }

  template <class Context>
  void step(const Context& on, size_type j) {
    if constexpr (Context::kind == preconditioning::none) {
      on.multiply(on.vectors[j], on.vectors[j + 1]);
    } else {
      const auto m_v = on.vectors[order() + (keeps_each<Context>() ? j : 0)];
      on.precondition(on.vectors[j], m_v);
      // A diagonal that is finite once needs no more screening.
      if (Context::kind == preconditioning::general || j == 0) {
        on.screen_before_sum(m_v);
      }
      on.multiply(m_v, on.vectors[j + 1]);
    }
    const auto count = static_cast<int>(j + 1);
    measure(on, count, nullptr);
    run_block(on, plan_subtraction<T>{arrays(on)});
    measure(on, count, arrays(on).coefficients());
    run_block(on, extend_arnoldi<T>{arrays(on)});
  }

  /// Adds the cycle's correction to x, unless it is not finite.
  template <class Context>
  void end(const Context& on) {
    const bool kept = keeps_each<Context>();
    auto correction = on.vectors[restart_];  // the last vector has no part in it
    run_block(on, plan_correction<T>{arrays(on)});
    on.clear(correction);
    sweep(on, kept ? order() : 0, restart_, correction.data(), arrays(on).coefficients(), nullptr);
    on.screen(correction, krylov_status::not_finite);
    if constexpr (Context::kind != preconditioning::none) {
      if (!kept) {
        on.precondition(correction, on.vectors[order()]);
        correction = on.vectors[order()];
        on.screen(correction, Context::kind == preconditioning::general
                                  ? krylov_status::bad_preconditioner
                                  : krylov_status::not_finite);
      }
    }
    on.update(gmres_correct<T>{correction.data(), on.x.data()});
  }

 private:
  static int checked_restart(size_type restart) {
    constexpr size_type most = 4096;
    require(restart >= 1 && restart <= most, "gmres: restart must be from 1 to ", most, ", but is ",
            restart);
    return static_cast<int>(restart);
  }

  [[nodiscard]] int order() const { return restart_ + 1; }

  template <class Context>
  [[nodiscard]] bool keeps_each() const {
    return flexible_ && Context::kind == preconditioning::general;
  }

  template <class Context>
  arnoldi_arrays<T> arrays(const Context& on) {
    return {on.scalars, arrays_.data(), order()};
  }

  template <class Context, class Body>
  static void run_block(const Context& on, const Body& body) {
    saddle::for_each_block<arnoldi_scratch, 128>(on.exec, extent{1}, body);
  }

  template <class Context>
  void sweep(const Context& on, int first, int most, T* w, const wide<T>* coefficients,
             wide<T>* sums) {
    project(on.exec, projection<T>{&on.scalars->sweep, most, on.data(first), on.vectors.stride(),
                                   on.x.size(), w, coefficients, sums, partials_.data()});
  }

  /// Sweeps the vector that follows the first `count`, and leaves its inner products in `sums()`.
  template <class Context>
  void measure(const Context& on, int count, const wide<T>* coefficients) {
    const array_view<wide<T>, Space> sums{arrays(on).sums(), count + 1};
    on.reducer.attempt([&] { sweep(on, 0, count, on.data(count), coefficients, sums.data()); });
    on.reducer.complete(on.exec, sums);
  }

  int restart_;
  bool flexible_;
  buffer<wide<T>, Space> arrays_;
  buffer<wide<T>, Space> partials_;
};

}  // namespace saddle::detail::krylov
