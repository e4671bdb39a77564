#pragma once

#include <concepts>
#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/shared_scratch.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/kkt/detail/forms/point.hpp>
#include <saddle/kkt/detail/forms/product_rules.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/steps/derivatives.hpp>
#include <saddle/kkt/detail/steps/steps.hpp>
#include <saddle/kkt/detail/steps/vectors_at.hpp>
#include <saddle/kkt/model.hpp>
#include <saddle/sparse/detail/shared/plan_triplets.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>

namespace saddle::detail::newton {

/// Reduces, recovers and multiplies for one matrix, whose merged values it reads. Its calls only
/// enqueue, and are safe to share.
template <class Rule, std::floating_point T, memory_space Space, index_integer Index,
          index_integer Offset>
class step_plan {
 public:
  using vectors_type = vectors_at<T, Index>;

  /// Allocates and waits.
  template <executor_for<Space> Executor, class Matrix>
  step_plan(const Executor& exec, const Matrix& matrix, const sizes& size,
            const kkt::options& options, const char* call)
      : scenarios_{options.scenarios},
        multiplies_{!options.omit_multiply},
        merged_{matrix.merged_values()} {
    if (!multiplies_ && !product_rule<Rule>) {
      return;
    }
    require_countable<Offset>(merged_.set_stride, call, "values");
    if (multiplies_) {
      products_.hessian = {exec, matrix.hessian_block(), orientation::by_rows, scenarios_, call};
    }
    products_.jacobian = {exec, matrix.jacobian_block(), orientation::by_rows, scenarios_, call};
    products_.transposed = {exec, matrix.jacobian_block(), orientation::by_columns, scenarios_,
                            call};
    vector_bytes_ = scenarios_ * (size.variables + size.constraints) * size_type{sizeof(T)};
    scratch_ = {exec, vector_bytes_ + products_.workspace_bytes()};
  }

  [[nodiscard]] size_type workspace_bytes() const noexcept { return scratch_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return products_.bytes() + static_cast<std::size_t>(scratch_.size());
  }

  template <executor_for<Space> Executor>
  void reduce(const Executor& exec, vectors_type v, optional_workspace<Space> workspace,
              const char* call) const {
    with_scratch(exec, product_rule<Rule>, v, workspace, call,
                 [&]([[maybe_unused]] bytes_view sums) {
                   if constexpr (product_rule<Rule>) {
                     const size_type rows = Rule::transposed ? v.variables : v.constraints;
                     for_each_in_scenarios(exec, scenarios_, rows, v, write_operand<Rule>{});
                     multiply_jacobian(exec, !Rule::transposed,
                                       {Rule::transposed ? v.by_variable : v.by_constraint, rows},
                                       v, sums, call);
                   }
                   for_each_in_scenarios(exec, scenarios_, v.order, v, write_reduced<Rule>{});
                 });
  }

  template <executor_for<Space> Executor>
  void recover(const Executor& exec, vectors_type v, optional_workspace<Space> workspace,
               const char* call) const {
    with_scratch(
        exec, product_rule<Rule>, v, workspace, call, [&]([[maybe_unused]] bytes_view sums) {
          if constexpr (product_rule<Rule>) {
            multiply_jacobian(exec, Rule::transposed, {v.solution, v.order}, v, sums, call);
          }
          for_each_in_scenarios(exec, scenarios_, v.primals + v.constraints, v, write_step<Rule>{});
        });
  }

  template <executor_for<Space> Executor>
  void multiply(const Executor& exec, vectors_type v, optional_workspace<Space> workspace,
                const char* call) const {
    require(multiplies_, call, ": the system was planned with options::omit_multiply");
    with_scratch(exec, true, v, workspace, call, [&](bytes_view sums) {
      multiply_jacobian(exec, false, {v.in.primal, v.primals}, v, sums, call);
      multiply_jacobian(exec, true, {v.in.dual, v.constraints}, v, sums, call);
      if (!products_.hessian.empty()) {
        products_.hessian.multiply(exec, merged_, {v.in.primal, v.primals}, 1,
                                   {v.by_variable, v.variables}, sums, call);
      }
      for_each_in_scenarios(exec, scenarios_, v.primals + v.constraints, v, write_newton_product{});
    });
  }

  template <executor_for<Space> Executor>
  void dual_residual(const Executor& exec, vectors_type v, const write_dual_residual<T>& write,
                     optional_workspace<Space> workspace, const char* call) const {
    require(multiplies_, call, ": the system was planned with options::omit_multiply");
    with_scratch(exec, true, v, workspace, call, [&](bytes_view sums) {
      multiply_jacobian(exec, true, {write.y, v.constraints}, v, sums, call);
      for_each_in_scenarios(exec, scenarios_, v.primals, v, write);
    });
  }

 private:
  using bytes_view = array_view<std::byte, Space>;

  /// Points `v` into the scratch, and calls `work` with the rest of it, for the sums of long rows.
  /// Work that does not need it waits for no other call.
  template <class Executor, class Work>
  void with_scratch(const Executor& exec, bool needed, vectors_type& v,
                    optional_workspace<Space> workspace, const char* call, const Work& work) const {
    if (!needed) {
      work(bytes_view{});
      return;
    }
    scratch_.lend(exec, workspace, call, [&](bytes_view bytes) {
      v.by_variable = scratch_as<T>(bytes, scenarios_ * (v.variables + v.constraints), call);
      v.by_constraint = v.by_variable + scenarios_ * v.variables;
      work(bytes.subview(vector_bytes_, products_.workspace_bytes()));
    });
  }

  /// Leaves J x in `v.by_constraint`, or J^T x in `v.by_variable`.
  template <class Executor>
  void multiply_jacobian(const Executor& exec, bool transposed, vectors<const T> x,
                         const vectors_type& v, bytes_view sums, const char* call) const {
    if (transposed) {
      products_.transposed.multiply(exec, merged_, x, 0, {v.by_variable, v.variables}, sums, call);
    } else {
      products_.jacobian.multiply(exec, merged_, x, 0, {v.by_constraint, v.constraints}, sums,
                                  call);
    }
  }

  size_type scenarios_;
  bool multiplies_;
  vectors<const T> merged_;
  derivative_products<T, Space, Index, Offset> products_;
  size_type vector_bytes_ = 0;
  shared_scratch<Space> scratch_;
};

}  // namespace saddle::detail::newton
