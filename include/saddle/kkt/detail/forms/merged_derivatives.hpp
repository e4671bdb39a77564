#pragma once

#include <concepts>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/kkt/detail/forms/long_rows.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/pattern/model_triplets.hpp>
#include <saddle/kkt/detail/pattern/problem.hpp>
#include <saddle/kkt/detail/pattern/stored_block.hpp>
#include <saddle/sparse/detail/shared/entry_rows.hpp>
#include <saddle/sparse/detail/shared/product_terms.hpp>
#include <saddle/sparse/detail/shared/summed_pattern.hpp>
#include <saddle/sparse/detail/shared/triplet_list.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/shape.hpp>

// The plans by which a product form merges the duplicates of each derivative. Their memory grows
// with the model alone.
namespace saddle::detail::newton {

template <memory_space Space, index_integer Index, index_integer Offset>
using merge_plan = summed_pattern<Offset, Space, Index, Offset>;

/// Plans to merge the `count` triplets that `place` gives.
template <index_integer Index, index_integer Offset, executor Executor, class Problem, class Place>
merge_plan<space_of<Executor>, Index, Offset> plan_merge(const Executor& exec, const Problem& model,
                                                         shape size, size_type count,
                                                         const Place& place,
                                                         bool reserve_diagonal) {
  require_countable<Offset>(count, model.call, "triplets");
  triplet_list<space_of<Executor>, Index> list{exec, size, count};
  list.append(exec, count, place);
  const assembly_options how{.skip_negative = true, .reserve_diagonal = reserve_diagonal};
  return {exec, list.pattern(), how, triplet_number{}, model.options.scenarios, model.call};
}

/// Moves the triplets that are off the diagonal down, below all the reserved slots.
template <index_integer ModelIndex>
struct place_after_diagonal {
  model_triplets<ModelIndex> hessian;
  size_type slots;

  SADDLE_HOST_DEVICE coordinates operator()(size_type k) const {
    const coordinates cell = hessian(k);
    return cell.row == cell.column ? cell : coordinates{slots + cell.row, cell.column};
  }
};

template <memory_space Space, index_integer Index, index_integer Offset>
stored_block<Space, Index, Offset> block_of_hessian(const merge_plan<Space, Index, Offset>& merge,
                                                    const sizes& size, size_type first_value = 0) {
  const size_type slots = size.variables + size.constraints;
  return {merge.pattern(),    false, slots, {size.variables, size.variables}, true,
          first_value - slots};
}

/// Its runs are those that `store_hessian_and_weights` expects.
template <index_integer Offset, executor Executor, std::floating_point T, index_integer Index,
          index_integer ModelIndex>
merge_plan<space_of<Executor>, Index, Offset> merge_hessian(
    const Executor& exec, const problem<T, Index, ModelIndex>& model) {
  const size_type slots = model.at.variables + model.at.constraints;
  auto merge = plan_merge<Index, Offset>(
      exec, model, {slots + model.at.variables, slots}, model.hessian.count,
      place_after_diagonal<ModelIndex>{model.hessian, slots}, true);
  require_no_lost_triplet(exec, model.hessian, block_of_hessian(merge, model.at), model.call);
  return merge;
}

template <index_integer ModelIndex>
struct place_in_g {
  model_triplets<ModelIndex> jacobian;
  bool transposed;

  SADDLE_HOST_DEVICE coordinates operator()(size_type k) const {
    const coordinates cell = jacobian(k);
    return transposed ? coordinates{cell.column, cell.row} : cell;
  }
};

template <class Rule, class Kinds, index_integer Index>
struct row_if_it_has_products {
  Kinds at;
  const Index* rows;
  bool dense;

  SADDLE_HOST_DEVICE Index operator()(size_type entry) const {
    return !dense && Rule::has_products(at, rows[entry]) ? rows[entry] : -1;
  }
};

/// G, which is the Jacobian or its transpose, and the count of its products.
template <class Rule, memory_space Space, index_integer Index, index_integer Offset>
struct merged_jacobian {
  template <executor_for<Space> Executor, std::floating_point T, index_integer ModelIndex>
  merged_jacobian(const Executor& exec, const problem<T, Index, ModelIndex>& model, bool dense)
      : terms{plan_merge<Index, Offset>(exec, model, shape_of_g(model.at), model.jacobian.count,
                                        place_in_g<ModelIndex>{model.jacobian, Rule::transposed},
                                        false)},
        rows{entry_rows(exec, terms.pattern(), terms.entry_count())},
        kept_out{exec, Rule{}, model.at, terms.pattern().row_offsets().data(), model.call},
        product_rows{tabulate<Index>(exec, rows.size(),
                                     row_if_it_has_products<Rule, kinds<T, Index>, Index>{
                                         kept_out.added_to(model.at), rows.data(), dense})},
        products{exec, terms.pattern().columns(), product_rows.data(), terms.pattern(), true} {}

  static shape shape_of_g(const sizes& size) {
    return Rule::transposed ? shape{size.variables, size.constraints}
                            : shape{size.constraints, size.variables};
  }

  merge_plan<Space, Index, Offset> terms;
  buffer<Index, Space> rows;
  long_rows<Space, Index> kept_out;
  buffer<Index, Space> product_rows;
  product_terms<Space, Index, Offset> products;
};

}  // namespace saddle::detail::newton
