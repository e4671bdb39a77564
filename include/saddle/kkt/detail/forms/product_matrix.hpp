#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <saddle/batched/batch_view.hpp>
#include <saddle/batched/gemm.hpp>
#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/kkt/detail/forms/derivative_terms.hpp>
#include <saddle/kkt/detail/forms/long_rows.hpp>
#include <saddle/kkt/detail/forms/matrix_storage.hpp>
#include <saddle/kkt/detail/forms/merged_derivatives.hpp>
#include <saddle/kkt/detail/forms/point.hpp>
#include <saddle/kkt/detail/forms/product_factors.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/pattern/model_triplets.hpp>
#include <saddle/kkt/detail/pattern/problem.hpp>
#include <saddle/kkt/detail/pattern/stored_block.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/product_terms.hpp>
#include <saddle/sparse/detail/shared/row_terms.hpp>
#include <saddle/sparse/detail/shared/summed_pattern.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>
#include <saddle/sparse/product_size.hpp>

// A matrix with the term G^T (weights) G. A refresh is three folds. The first merges the Hessian
// and finds the weights, the second merges and weights G, and the third sums every entry's terms. A
// dense form leaves the product to GEMM.
namespace saddle::detail::newton {

template <class Kinds>
struct place_kept_row {
  Kinds at;

  SADDLE_HOST_DEVICE coordinates operator()(coordinates cell, size_type /*entry*/) const {
    const size_type row = at.kept_row(cell.row);
    return row >= 0 ? coordinates{row, cell.column} : coordinates::nowhere();
  }
};

struct place_diagonal {
  SADDLE_HOST_DEVICE coordinates operator()(size_type row) const { return {row, row}; }
};

template <index_integer ModelIndex>
struct is_off_diagonal {
  model_triplets<ModelIndex> triplets;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const {
    const coordinates cell = triplets(k);
    return cell.row != cell.column;
  }
};

template <class Rule, bool Dense, std::floating_point T, memory_space Space, index_integer Index,
          index_integer Offset>
class product_matrix {
 public:
  using point_type = point<T, Index>;
  using block_type = stored_block<Space, Index, Offset>;

  /// `order` is that without the long rows, which are found here.
  template <executor_for<Space> Executor, index_integer ModelIndex>
  product_matrix(const Executor& exec, const problem<T, Index, ModelIndex>& model, size_type order)
      : size_{model.at},
        scenarios_{model.options.scenarios},
        hessian_triplets_{model.hessian.count},
        jacobian_triplets_{model.jacobian.count} {
    if constexpr (Rule::transposed) {
      const size_type stray =
          first_where(exec, hessian_triplets_, is_off_diagonal<ModelIndex>{model.hessian});
      require(stray < 0, model.call, ": the normal equations need a diagonal Hessian, but triplet ",
              stray, " is off the diagonal");
    }
    hessian_ = merge_hessian<Offset>(exec, model);
    merged_jacobian<Rule, Space, Index, Offset> merged{exec, model, Dense};
    merged.products.template require_at_most<Offset>(
        model.options.term_limit, model.call,
        Rule::transposed ? "Jacobian column" : "Jacobian row");
    long_rows_ = std::move(merged.kept_out);
    order += long_rows_.inequalities().size();
    const csr_pattern<Space, Index, Offset> g = merged.terms.pattern();
    layout_ = work_layout::of(
        g.row_count(), order, hessian_.entry_count() - size_.variables - size_.constraints,
        Dense ? dense_entries({g.row_count(), g.column_count()}, model.options, model.call)
              : g.entry_count());
    require_countable<Offset>(layout_.end, model.call, "factors");
    if constexpr (Dense) {
      places_ = dense_places(exec, g, 0);
    }
    rows_ = std::move(merged.rows);
    plan_terms(exec, model, order, g, merged.products);
    storage_ = {exec, pattern(), model.options, model.call, Dense, size_.variables};
    work_ = zeros_for<T>(exec, layout_.end, scenarios_, model.call);
    jacobian_ = std::move(merged.terms);
  }

  template <executor_for<Space> Executor, index_integer ModelIndex>
  static product_size size(const Executor& exec, const problem<T, Index, ModelIndex>& model,
                           size_type order) {
    if (model.hessian.skips_upper()) {
      merge_hessian<Offset>(exec, model);  // for its check
    }
    const merged_jacobian<Rule, Space, Index, Offset> merged{exec, model, false};
    order += merged.kept_out.inequalities().size();
    const size_type side = merged.terms.pattern().column_count();
    const product_size product = merged.products.size({side, side});
    const size_type others =
        Rule::transposed ? 0 : model.hessian.count + merged.terms.entry_count();
    const size_type triangle = order <= largest<int> ? order * (order + 1) / 2 : largest<size_type>;
    return {product.terms, larger(product.least_entries, order),
            smaller(product.most_entries + others + order, triangle)};
  }

  [[nodiscard]] csr_pattern<Space, Index, Offset> pattern() const { return terms_.pattern(); }
  [[nodiscard]] array_view<const T, Space> values() const noexcept { return storage_.values(); }
  [[nodiscard]] size_type hessian_triplets() const noexcept { return hessian_triplets_; }
  [[nodiscard]] size_type jacobian_triplets() const noexcept { return jacobian_triplets_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return hessian_.bytes() + jacobian_.bytes() + rows_.bytes() + places_.bytes() + terms_.bytes() +
           work_.bytes() + storage_.bytes() + long_rows_.bytes();
  }
  [[nodiscard]] const long_rows<Space, Index>& kept_out() const noexcept { return long_rows_; }

  /// The array that holds both blocks.
  [[nodiscard]] vectors<const T> merged_values() const noexcept {
    return {work_.data(), layout_.end};
  }
  [[nodiscard]] block_type hessian_block() const {
    return block_of_hessian(hessian_, size_, layout_.hessian);
  }
  [[nodiscard]] block_type jacobian_block() const {
    return {jacobian_.pattern(), Rule::transposed, 0, {size_.constraints, size_.variables}, false,
            layout_.merged,      places_.data()};
  }

  /// Frees the patterns of the blocks, which only planning reads.
  void forget_blocks() noexcept {
    hessian_.forget_pattern();
    jacobian_.forget_pattern();
  }

  template <executor_for<Space> Executor>
  void refresh(const Executor& exec, const T* hessian, const T* jacobian, const point_type& at) {
    hessian_.sums().template sum<T>(exec, triplet_values(hessian_, hessian, hessian_triplets_),
                                    store_hessian_and_weights<Rule, T, Index>{at, {work()}},
                                    scenarios_);
    weigh_long_rows(exec, at);
    jacobian_.sums().template sum<T>(exec, triplet_values(jacobian_, jacobian, jacobian_triplets_),
                                     factors(), scenarios_);
    sum_terms(exec);
  }

  /// The shifts change the weights, and so every entry. Only the merging is saved.
  template <executor_for<Space> Executor>
  void regularize(const Executor& exec, const point_type& at) {
    for_each_in_scenarios(exec, scenarios_, size_.variables + size_.constraints, at,
                          write_weights<Rule, T>{work()});
    weigh_long_rows(exec, at);
    for_each_in_scenarios(exec, scenarios_, rows_.size(), work(), factors());
    sum_terms(exec);
  }

 private:
  using merge_type = merge_plan<Space, Index, Offset>;

  template <class Executor, class Problem>
  void plan_terms(const Executor& exec, const Problem& model, size_type order,
                  csr_pattern<Space, Index, Offset> g,
                  const product_terms<Space, Index, Offset>& products) {
    const kinds<T, Index> at = long_rows_.added_to(model.at);
    const bool has_hessian = layout_.merged > layout_.hessian;
    const bool keeps_rows = order > g.column_count();
    const size_type hessian_end = has_hessian ? hessian_.entry_count() : 0;
    const size_type product_end = hessian_end + products.count();
    const size_type entry_end = product_end + (keeps_rows ? g.entry_count() : 0);
    require_countable<Offset>(entry_end + order, model.call, "terms");

    triplet_list<Space, Index> list{exec, {order, order}, entry_end + order};
    if (has_hessian) {
      list.append_entries(exec, hessian_.pattern(), hessian_block());
    }
    list.append(exec, products.count(), products.finder());
    if (keeps_rows) {
      list.append_entries(exec, g, place_kept_row<kinds<T, Index>>{at});
    }
    list.append(exec, order, place_diagonal{});
    const factors_of_triplet<Index, Offset> describe{
        hessian_end,       product_end,    entry_end,    layout_,
        products.finder(), places_.data(), rows_.data(), at.long_flags};
    terms_ = {exec,     list.pattern(), symmetric_output(model.options, Dense),
              describe, scenarios_,     model.call};
  }

  static gather_derivative<T, Offset> triplet_values(const merge_type& merge, const T* values,
                                                     size_type triplets) {
    return {merge.sources(), values, values, 0, static_cast<Offset>(triplets)};
  }

  work_array<T> work() { return {layout_, work_.data()}; }
  store_factors<T, Index> factors() { return {work(), rows_.data(), places_.data()}; }

  template <class Executor>
  void weigh_long_rows([[maybe_unused]] const Executor& exec,
                       [[maybe_unused]] const point_type& at) {
    if constexpr (!Rule::transposed && !Dense) {
      if (at.long_flags != nullptr) {
        for_each_in_scenarios(exec, scenarios_, size_.constraints, at,
                              write_long_weights<Rule, T>{work()});
      }
    }
  }

  template <class Executor>
  void sum_terms(const Executor& exec) {
    if constexpr (Dense) {
      const auto factor = [&](size_type first) {
        return batch_view{view(work_).subview(first, work_.size() - first), scenarios_,
                          size_.constraints, size_.variables,
                          batch_format{batch_layout::column_major, 0, layout_.end}};
      };
      const size_type order = pattern().row_count();
      const batch_view leading{storage_.values(), scenarios_, size_.variables, size_.variables,
                               batch_format{batch_layout::column_major, order, order * order}};
      batched::gemm(exec, 1, factor(layout_.merged), factor(layout_.weighted), 0, leading,
                    {.transpose_a = batched::transpose::yes});
    }
    const factor_term<T, Offset> term{terms_.sources(), work_.data(), layout_.end};
    terms_.sums().template sum<T>(exec, term, storage_.store(), scenarios_);
  }

  sizes size_;
  size_type scenarios_;
  size_type hessian_triplets_;
  size_type jacobian_triplets_;
  work_layout layout_;
  merge_type hessian_;
  merge_type jacobian_;
  buffer<Index, Space> rows_;
  long_rows<Space, Index> long_rows_;
  buffer<size_type, Space> places_;
  summed_pattern<factor_pair<Offset>, Space, Index, Offset> terms_;
  buffer<T, Space> work_;
  matrix_storage<T, Space> storage_;
};

}  // namespace saddle::detail::newton
