#pragma once

// A sparse LDL^T of triplets, as Ipopt gives them.

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <utility>

#include <saddle/direct.hpp>
#include <saddle/sparse.hpp>

namespace ma27 {

using triplet_pattern = saddle::coo_pattern<saddle::host_space, int>;

/// Whether solves are left for Ipopt to refine, or are refined here and may change the pivots.
enum class quality : bool { quick, careful };

class triplet_solver {
 public:
  /// The indices count from 1, and lie in either triangle.
  triplet_solver(triplet_pattern triplets, quality wanted)
      : assembly_{exec_,
                  triplets,
                  {.base = saddle::index_base::one, .triangle = saddle::triangle_rule::fold_lower}},
        entries_{exec_, assembly_.entry_count()} {
    analyse(wanted);
  }

  /// The number of negative eigenvalues, or nothing if the matrix is singular or not finite.
  std::optional<int> factor(saddle::host_view<const double> values, quality wanted) {
    if (wanted != quality_) {
      analyse(wanted);
    }
    assembly_.refresh(exec_, values, view(entries_));
    const saddle::csr_view lower{assembly_.pattern(), view(entries_)};
    if (direct_.factor(exec_, lower).status != saddle::factor_status::verified) {
      return std::nullopt;
    }
    return static_cast<int>(direct_.inertia().negative);
  }

  void solve_in_place(saddle::host_view<double> side) {
    if (quality_ == quality::careful) {
      direct_.solve(exec_, side, side);
    } else {
      direct_.solve_factored(exec_, side, side);
    }
  }

  [[nodiscard]] saddle::factor_statistics statistics() const { return direct_.statistics(); }

  [[nodiscard]] std::size_t bytes() const {
    return assembly_.bytes() + entries_.bytes() + statistics().bytes;
  }

 private:
  /// Ipopt is serial, and its users often run a process on each core, or fork. So there are threads
  /// only on request.
  static saddle::host_executor make_executor() {
    return std::getenv("OMP_NUM_THREADS") != nullptr ? saddle::host_executor{}
                                                     : saddle::host_executor{1};
  }

  void analyse(quality wanted) {
    saddle::ldlt_options options;
    if (wanted == quality::quick) {
      options.refinement_steps = 0;
    }
    saddle::sparse_ldlt fresh{exec_, options};
    fresh.analyse(exec_, assembly_.pattern());
    direct_ = std::move(fresh);
    quality_ = wanted;
  }

  saddle::host_executor exec_ = make_executor();
  saddle::assembly_plan<saddle::host_space> assembly_;
  saddle::buffer<double, saddle::host_space> entries_;
  saddle::sparse_ldlt<saddle::host_space> direct_{exec_};
  quality quality_ = quality::quick;
};

}  // namespace ma27
