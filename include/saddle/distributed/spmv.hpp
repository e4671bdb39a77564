#pragma once

// Products of a distributed matrix, or of its transpose, with a distributed vector.

#include <cstddef>
#include <memory>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/products.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/sparse/detail/shared/matrix_rows.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/spmv_plan.hpp>

namespace saddle::mpi {

/// y = alpha A x + beta y, as `saddle::spmv`. x is this rank's `a.owned_columns()` and y its
/// `a.owned_rows()`. The owned block's product runs while the ghosts travel.
///
/// Collective: a message for each neighbour, and one small reduction, or two with GPUs, by which a
/// failure on any rank throws on all. It waits for those, and y is then complete in the order of
/// the stream. Does not allocate. Repeats bit for bit for the same slices, on one kind of executor.
template <real_or_complex T, detail::readable_as<T> X, memory_space Space,
          executor_for<Space> Executor>
SADDLE_PER_TARGET void spmv(const Executor& exec, detail::coefficient_for<T, Space> alpha,
                            const matrix<T, Space>& a, array_view<X, Space> x,
                            detail::coefficient_for<T, Space> beta, array_view<T, Space> y) {
  namespace ranks = detail::ranks;
  constexpr const char* call = "mpi::spmv";
  const array_view<const T, Space> input{x};
  ranks::together(
      a.communicator(), call,
      [&] { ranks::require_product(exec, alpha, a, false, input, beta, y, call); },
      ranks::signature_of<T>(ranks::call_kind::product));
  ranks::multiply(exec, alpha, a, input.data(), beta, y.data());
  ranks::conclude(a.communicator(), call);
}

/// Products with the transpose of a distributed matrix, or its conjugate transpose. It holds no
/// values, and serves every matrix of one `assembly_plan`. Move-only.
template <memory_space Space>
class spmv_plan {
 public:
  using space = Space;

  spmv_plan() = default;

  /// `form` may also be `as_stored`, for which `mpi::spmv` needs no plan. Collective. Allocates and
  /// waits.
  template <executor_for<Space> Executor, real_or_complex T>
  SADDLE_PER_TARGET spmv_plan(const Executor& exec, const matrix<T, Space>& a,
                              matrix_form form = matrix_form::as_stored)
      : communicator_{a.communicator()}, transposed_{detail::is_transposed(form)} {
    const auto plan = [&] {
      detail::require(!detail::is_one_triangle(form),
                      "form must not be symmetric or hermitian; assemble the whole matrix, with "
                      "triangle_rule::mirror");
      pattern_ = pattern_of(a).shared_from_this();
      if (transposed_) {
        owned_ = {exec, pattern_->owned, form};
        ghost_ = {exec, pattern_->ghost, form};
      }
    };
    detail::ranks::together(communicator_, "mpi::spmv_plan", plan, static_cast<int>(form));
  }

  /// The memory that this rank's plan holds, apart from the matrix's pattern.
  [[nodiscard]] std::size_t bytes() const noexcept { return owned_.bytes() + ghost_.bytes(); }

  /// y = alpha A x + beta y, where A is the planned form of `a`. For a transpose, x is this rank's
  /// `a.owned_rows()` and y its `a.owned_columns()`, and the ranks' sums are added in rank order.
  /// It communicates, waits and repeats as `mpi::spmv` does, and does not allocate.
  template <executor_for<Space> Executor, real_or_complex T, detail::readable_as<T> X>
  SADDLE_PER_TARGET void multiply(const Executor& exec, detail::coefficient_for<T, Space> alpha,
                                  const matrix<T, Space>& a, array_view<X, Space> x,
                                  detail::coefficient_for<T, Space> beta,
                                  array_view<T, Space> y) const {
    namespace ranks = detail::ranks;
    constexpr const char* call = "mpi::spmv_plan::multiply";
    const array_view<const T, Space> input{x};
    const auto check = [&] {
      detail::require(pattern_ != nullptr, "the plan has been moved from");
      detail::require(&pattern_of(a) == pattern_.get(),
                      "the matrix comes from another assembly_plan than the one that was planned");
      ranks::require_product(exec, alpha, a, transposed_, input, beta, y, call);
    };
    ranks::together(communicator_, call, check,
                    ranks::signature_of<T>(transposed_ ? ranks::call_kind::transposed_product
                                                       : ranks::call_kind::product));
    if (transposed_) {
      const auto ghost_product = [&](T* sums) {
        ghost_.multiply(exec, 1, a.ghost_block(), input, 0,
                        array_view<T, Space>{sums, ghost_.row_count()});
      };
      pattern_->neighbours.template reverse<T>(
          exec, 1, ghost_product,
          [&] { owned_.multiply(exec, alpha, a.owned_block(), input, beta, y); },
          ranks::add_scaled<T, Space>{alpha, y.data()});
    } else {
      ranks::multiply(exec, alpha, a, input.data(), beta, y.data());
    }
    ranks::conclude(communicator_, call);
  }

 private:
  mpi::communicator communicator_;
  std::shared_ptr<const detail::ranks::split_pattern<Space>> pattern_;
  bool transposed_ = false;
  saddle::spmv_plan<Space> owned_;
  saddle::spmv_plan<Space> ghost_;
};

}  // namespace saddle::mpi
