#pragma once

// The Newton system of an interior-point method: its matrix in the form of the caller's choice, and
// the way from a right-hand side to the full step.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <saddle/batched/batch_view.hpp>
#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/kkt/bound_layout.hpp>
#include <saddle/kkt/detail/forms/matrix_for.hpp>
#include <saddle/kkt/detail/forms/strided_diagonal.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/pattern/problem.hpp>
#include <saddle/kkt/detail/pattern/structure.hpp>
#include <saddle/kkt/detail/steps/arguments.hpp>
#include <saddle/kkt/detail/steps/iterate_copy.hpp>
#include <saddle/kkt/detail/steps/step_plan.hpp>
#include <saddle/kkt/detail/steps/vectors_at.hpp>
#include <saddle/kkt/forms.hpp>
#include <saddle/kkt/iterate.hpp>
#include <saddle/kkt/model.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/product_size.hpp>

namespace saddle::kkt {

/// The Newton system of an interior-point method, reduced to one form:
///
///     [ H + rho   A^T     -I      I     ] [ dw   ]   [ r_w ]
///     [ A        -delta    0      0     ] [ dy   ] = [ r_y ]
///     [ z_l       0        w - l  0     ] [ dz_l ]   [ r_l ]
///     [-z_u       0        0      u - w ] [ dz_u ]   [ r_u ]
///
/// Only the constructor allocates and waits. Every other call only enqueues, can be captured into a
/// graph, and repeats bit for bit on one kind of executor at any host thread count. No call keeps a
/// pointer to an argument. The matrix never moves or changes its pattern. Move-only.
///
/// The `const` calls are safe to share between threads and streams. They take turns with the
/// system's scratch, unless each passes a `workspace` of `workspace_bytes()`, aligned for `T`.
template <formulation Form, std::floating_point T, memory_space Space,
          index_integer Index = std::int32_t, offset_for<Index> Offset = Index>
class newton_system {
 public:
  using value_type = T;
  using space = Space;
  using index_type = Index;
  using offset_type = Offset;

  /// The model's indices may be of another width than `Index`. Throws, naming the first triplet or
  /// bound at fault, or a product that is too large.
  template <executor_for<Space> Executor, index_integer ModelIndex>
  SADDLE_PER_TARGET newton_system(const Executor& exec, Form form,
                                  const model_pattern<Space, ModelIndex>& model,
                                  const bounds<T, Space>& limits, const options& how = {})
      : structure_{exec, form, model, limits, constructor},
        scenarios_{how.scenarios},
        matrix_{exec,
                detail::newton::problem{exec, model, structure_.classified(), how, constructor},
                detail::newton::order_of<Form>(structure_.size())},
        copy_{exec, structure_, classified(), scenarios_, constructor},
        steps_{exec, matrix_, structure_.size(), how, constructor} {
    if constexpr (detail::newton::product_rule<rule>) {
      matrix_.forget_blocks();
    }
    exec.synchronize();  // it may next be used on any stream
  }

  [[nodiscard]] const bound_layout<T, Space, Index>& layout() const {
    moved_.require_unmoved("kkt::newton_system::layout", "system");
    return structure_.layout();
  }
  [[nodiscard]] size_type scenario_count() const noexcept { return scenarios_; }

  /// The rows of one scenario's matrix.
  [[nodiscard]] size_type order() const noexcept {
    return detail::newton::order_of<Form>(structure_.size()) + long_rows().size();
  }

  /// The inequalities with more entries than the form's `longest_row`, ascending. The last rows of
  /// the matrix are theirs.
  [[nodiscard]] array_view<const Index, Space> long_rows() const noexcept {
    if constexpr (detail::newton::product_rule<rule>) {
      return matrix_.kept_out().inequalities();
    } else {
      return {};
    }
  }

  /// What the matrix has when the step is a descent direction. A fixed variable counts as positive.
  [[nodiscard]] inertia expected_inertia() const noexcept {
    inertia signs = rule::inertia(structure_.size());
    signs.negative += long_rows().size();
    return signs;
  }

  /// One scenario's matrix, with every diagonal entry stored.
  [[nodiscard]] csr_view<const T, Space, Index, Offset> matrix(size_type scenario = 0) const
    requires(!dense_formulation<Form>)
  {
    constexpr const char* call = "kkt::newton_system::matrix";
    moved_.require_unmoved(call, "system");
    detail::require(scenario >= 0 && scenario < scenarios_, call, ": scenario ", scenario,
                    " is not among the ", scenarios_);
    const size_type entries = matrix_.pattern().entry_count();
    return {matrix_.pattern(), matrix_.values().subview(scenario * entries, entries)};
  }

  /// Every scenario's matrix, over their one pattern.
  [[nodiscard]] csr_batch_view<const T, Space, Index, Offset> matrices() const
    requires(!dense_formulation<Form>)
  {
    moved_.require_unmoved("kkt::newton_system::matrices", "system");
    return {matrix_.pattern(), matrix_.values(), scenarios_};
  }

  /// Every scenario's matrix, both triangles, as the batched solvers take them.
  [[nodiscard]] batch_view<const T, Space> matrix() const
    requires dense_formulation<Form>
  {
    moved_.require_unmoved("kkt::newton_system::matrix", "system");
    return {matrix_.values(), scenarios_, order(), order()};
  }

  /// The values of all the matrices, one after another.
  [[nodiscard]] array_view<const T, Space> values() const {
    moved_.require_unmoved("kkt::newton_system::values", "system");
    return matrix_.values();
  }

  /// The elements of a `newton_vector`, in all scenarios.
  [[nodiscard]] size_type vector_size() const noexcept {
    return scenarios_ * (3 * structure_.size().primals + structure_.size().constraints);
  }

  /// The four parts of an array of `vector_size()` elements, so that one call can update them all.
  template <detail::readable_as<T> U>
  [[nodiscard]] newton_vector<U, Space> split(array_view<U, Space> whole) const {
    constexpr const char* call = "kkt::newton_system::split";
    moved_.require_unmoved(call, "system");
    detail::require_size(whole, vector_size(), call, "the array");
    const size_type primals = scenarios_ * structure_.size().primals;
    const size_type duals = scenarios_ * structure_.size().constraints;
    return {whole.subview(0, primals), whole.subview(primals, duals),
            whole.subview(primals + duals, primals), whole.subview(2 * primals + duals, primals)};
  }

  /// All the memory that this holds, the matrix included.
  [[nodiscard]] std::size_t bytes() const noexcept {
    return structure_.bytes() + matrix_.bytes() + copy_.bytes() + steps_.bytes();
  }

  /// The size of a workspace for any call that takes one.
  [[nodiscard]] size_type workspace_bytes() const noexcept { return steps_.workspace_bytes(); }

  /// Rewrites the matrix, and keeps its own copy of what the other calls need.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void refresh(const Executor& exec, const iterate<T, Space>& at,
                                 const regularization<T, Space>& shifts = {}) {
    const arguments check = checker("kkt::newton_system::refresh");
    check.require_iterate(at, matrix_.hessian_triplets(), matrix_.jacobian_triplets());
    matrix_.refresh(exec, at.hessian.data(), at.jacobian.data(),
                    copy_.with(at, checked_shifts(check, shifts)));
    refreshed_ = true;
  }

  /// Gives the bits that the last `refresh` would have given with these shifts, so they never
  /// accumulate. It rewrites the diagonal alone, unless the form has products.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void regularize(const Executor& exec, const regularization<T, Space>& shifts) {
    const arguments check = checker_after_refresh("kkt::newton_system::regularize");
    matrix_.regularize(exec, copy_.with(checked_shifts(check, shifts)));
  }

  /// Writes the right-hand side for the matrix: `order()` elements for each scenario.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void reduce(const Executor& exec, const newton_vector<const T, Space>& rhs,
                                array_view<T, Space> reduced,
                                std::optional<array_view<std::byte, Space>> workspace = {}) const {
    const arguments check = checker_after_refresh("kkt::newton_system::reduce", workspace);
    vectors_type v{copy_.held(), order(), check.parts_of(rhs, arguments::rhs)};
    v.reduced = check.beside(reduced, v.order, rhs, "reduced");
    steps_.reduce(exec, v, workspace, check.call);
  }

  /// Writes the full step, given the same `rhs` and the solution for what `reduce` made of it.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void recover(const Executor& exec, const newton_vector<const T, Space>& rhs,
                                 std::type_identity_t<array_view<const T, Space>> solution,
                                 const newton_vector<T, Space>& step,
                                 std::optional<array_view<std::byte, Space>> workspace = {}) const {
    const arguments check = checker_after_refresh("kkt::newton_system::recover", workspace);
    vectors_type v{copy_.held(), order(), check.parts_of(rhs, arguments::rhs),
                   check.output_parts(step, rhs, arguments::step)};
    v.solution = check.beside(solution, v.order, step, "solution");
    steps_.recover(exec, v, workspace, check.call);
  }

  /// Writes the full Newton matrix, with its shifts, times `step`. The right-hand side minus this
  /// is the residual for iterative refinement. Throws under `options::omit_multiply`.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void multiply(
      const Executor& exec, const newton_vector<const T, Space>& step,
      const newton_vector<T, Space>& product,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    const arguments check = checker_after_refresh("kkt::newton_system::multiply", workspace);
    const vectors_type v{copy_.held(), order(), check.parts_of(step, arguments::step),
                         check.output_parts(product, step, arguments::product)};
    steps_.multiply(exec, v, workspace, check.call);
  }

  /// Writes A^T y, an element for each of w, with the Jacobian of the last `refresh`. A fixed
  /// variable's is 0. Throws under `options::omit_multiply`.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void multiply_transposed(
      const Executor& exec, array_view<const T, Space> y, array_view<T, Space> product,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    const arguments check =
        checker_after_refresh("kkt::newton_system::multiply_transposed", workspace);
    steps_.dual_residual(exec, {copy_.held()},
                         {.size = check.size,
                          .y = check.beside(y, check.size.constraints, product, "y"),
                          .residual = check.over_w(product, "product")},
                         workspace, check.call);
  }

  /// Writes gradient + A^T y - z_l + z_u, with the Jacobian of the last `refresh`. The gradient has
  /// an element for each variable, and the residual one for each of w. A fixed variable's is 0, and
  /// the multiplier of an absent bound is not read. Throws under `options::omit_multiply`.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void dual_residual(
      const Executor& exec, array_view<const T, Space> gradient, array_view<const T, Space> y,
      array_view<const T, Space> z_lower, array_view<const T, Space> z_upper,
      array_view<T, Space> residual,
      std::optional<array_view<std::byte, Space>> workspace = {}) const {
    const arguments check = checker_after_refresh("kkt::newton_system::dual_residual", workspace);
    const detail::newton::sizes& size = check.size;
    steps_.dual_residual(exec, {copy_.held()},
                         {size, check.beside(gradient, size.variables, residual, "gradient"),
                          check.beside(y, size.constraints, residual, "y"),
                          check.beside(z_lower, size.primals, residual, "z_lower"),
                          check.beside(z_upper, size.primals, residual, "z_upper"),
                          check.over_w(residual, "residual")},
                         workspace, check.call);
  }

 private:
  using rule = detail::newton::rule_for<Form>;
  using vectors_type = detail::newton::vectors_at<T, Index>;
  using arguments = detail::newton::arguments<T, Space>;

  static constexpr const char* constructor = "kkt::newton_system";

  [[nodiscard]] detail::newton::kinds<T, Index> classified() const {
    if constexpr (detail::newton::product_rule<rule>) {
      return matrix_.kept_out().added_to(structure_.classified());
    } else {
      return structure_.classified();
    }
  }

  [[nodiscard]] arguments checker(const char* call) const {
    moved_.require_unmoved(call, "system");
    return {structure_.size(), scenarios_, matrix_.values(), call};
  }

  arguments checker_after_refresh(const char* call,
                                  detail::optional_workspace<Space> workspace = {}) const {
    arguments check = checker(call);
    detail::require(refreshed_, call, ": refresh must come first");
    check.workspace = workspace.value_or(array_view<std::byte, Space>{});
    detail::require_apart(check.workspace, check.matrix, call, "workspace", "the matrix");
    return check;
  }

  static detail::newton::strided_shifts<T> checked_shifts(const arguments& check,
                                                          const regularization<T, Space>& shifts) {
    return {check.shift(shifts.primal, check.size.primals, "the primal shift"),
            check.shift(shifts.dual, check.size.constraints, "the dual shift")};
  }

  detail::newton::structure<T, Space, Index> structure_;
  size_type scenarios_;
  detail::newton::matrix_for<Form, T, Space, Index, Offset> matrix_;
  detail::newton::iterate_copy<T, Space, Index> copy_;
  detail::newton::step_plan<rule, T, Space, Index, Offset> steps_;
  bool refreshed_ = false;
  detail::move_token moved_;
};

template <executor Executor, class Form, class Space, class Index, class T>
newton_system(const Executor&, Form, const model_pattern<Space, Index>&, const bounds<T, Space>&,
              const options& = {}) -> newton_system<Form, T, Space, Index>;

/// The products, and bounds on the entries in one triangle, that a `newton_system` of this form
/// would have. Its memory grows with the model alone. Allocates and waits.
template <product_formulation Form, std::floating_point T, memory_space Space, index_integer Index,
          executor_for<Space> Executor>
[[nodiscard]] SADDLE_PER_TARGET product_size
size_of_matrix(const Executor& exec, Form form, const model_pattern<Space, Index>& model,
               const bounds<T, Space>& limits, const options& how = {}) {
  using namespace detail::newton;
  constexpr const char* call = "kkt::size_of_matrix";
  const structure<T, Space, Index> of_bounds{exec, form, model, limits, call};
  const problem checked{exec, model, of_bounds.classified(), how, call};
  return matrix_for<Form, T, Space, Index, Index>::size(exec, checked, order_of<Form>(checked.at));
}

}  // namespace saddle::kkt
