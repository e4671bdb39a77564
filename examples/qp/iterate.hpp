#pragma once

#include <saddle/vector.hpp>

#include "model.hpp"
#include "newton_form.hpp"
#include "point.hpp"
#include "solve.hpp"

namespace qp {

/// Owns the memory of a `point`.
template <saddle::executor Executor>
class iterate {
 public:
  using space = saddle::space_of<Executor>;

  iterate(const Executor& exec, const model<Executor>& qp, const newton_form<Executor>& system)
      : exec_{exec}, qp_{qp}, system_{system} {
    const auto& layout = system.layout();
    values_ = zeros(exec, 6 * layout.primal_count() + qp.n + 2 * qp.m);
    size_type used = 0;
    const auto next = [&](size_type size) {
      used += size;
      return view(values_).subview(used - size, size);
    };
    at_ = {.q = view(qp.q),
           .targets = view(qp.l),
           .lower = layout.lower(),
           .upper = layout.upper(),
           .has_lower = layout.has_lower(),
           .has_upper = layout.has_upper(),
           .is_fixed = layout.is_fixed(),
           .slack_rows = layout.slack_rows(),
           .row_places = layout.row_places(),
           .w = next(layout.primal_count()),
           .y = next(qp.m),
           .z = next(2 * layout.primal_count()),
           .gap = next(2 * layout.primal_count()),
           .px = next(qp.n),
           .ax = next(qp.m),
           .aty = next(layout.primal_count())};
  }

  [[nodiscard]] const point<space>& at() const { return at_; }

  /// Brings the products up to date, and writes the residuals into the right-hand side `rhs`. The
  /// system must have been refreshed once, which gives it A.
  measures measure(view_on<Executor> rhs) {
    qp_.p.multiply(exec_, at_.x(), at_.px);
    qp_.a.multiply(exec_, at_.x(), at_.ax);
    system_.multiply_transposed(at_.y, at_.aty);
    return gather(exec_, at_.first_z(), measure_point<space>{at_, rhs});
  }

  /// The last point that was measured, with the scaling undone.
  [[nodiscard]] solution unscaled(double objective) const {
    const auto on_host = [&](view_on<Executor> values, const vector_on<Executor>& scales,
                             double factor, bool divides) {
      vector_on<Executor> result = zeros(exec_, values.size());
      divides ? saddle::add_quotient(exec_, factor, values, view(scales), view(result))
              : saddle::add_product(exec_, factor, values, view(scales), view(result));
      return to_host(exec_, result);
    };
    // The Newton system leaves out the fixed variables, whose duals are wanted too.
    vector_on<Executor> reduced_costs{exec_, qp_.n};
    qp_.a_transposed.multiply(exec_, at_.y, view(reduced_costs));
    saddle::axpy(exec_, 1.0, at_.q, view(reduced_costs));
    saddle::axpy(exec_, 1.0, at_.px, view(reduced_costs));
    return {.objective = (objective + qp_.constant) / qp_.c,
            .variables = on_host(at_.x(), qp_.d, 1, false),
            .variable_duals = on_host(view(reduced_costs), qp_.d, 1 / qp_.c, true),
            .activities = on_host(at_.ax, qp_.e, 1, true),
            .constraint_duals = on_host(at_.y, qp_.e, -1 / qp_.c, false)};
  }

 private:
  Executor exec_;
  const model<Executor>& qp_;
  const newton_form<Executor>& system_;
  vector_on<Executor> values_;
  point<space> at_;
};

}  // namespace qp
