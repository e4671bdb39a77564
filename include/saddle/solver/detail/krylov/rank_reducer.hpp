#pragma once

#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/reduction.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/evaluation.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/pass.hpp>

namespace saddle::detail::krylov {

/// Ends a pass whose state has been summed over the ranks.
template <class Pass, class Output>
struct finish_pass {
  Pass pass;
  typename Pass::state total;
  Output output;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const { output.store(pass, total); }
};

template <class Scalars>
struct reject_preconditioner {
  Scalars* shared;

  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    shared->reject(krylov_status::bad_preconditioner);
  }
};

/// `local_reducer` for vectors that are spread over ranks, made for one solve. Every rank gets the
/// same sums, so every rank takes the same branches. Each sum waits.
///
/// What an operator throws is held back. The rank goes on, with whatever its vectors hold, to the
/// next sum, where all throw before x changes again.
template <class Team, class Scalars, memory_space Space>
class rank_reducer {
 public:
  static constexpr bool waits = true;

  rank_reducer(Team team, array_view<std::byte, Space> scratch)
      : team_{std::move(team)}, scratch_{scratch} {}

  /// Room for any pass, and for the checks before a solve.
  static constexpr size_type most_doubles = 12;

  /// Makes room for that, and for `complete` with this many complex sums.
  void reserve(size_type sums) {
    const size_type count = most_doubles + 2 * sums;
    sums_.resize(count + 1);
    team_.reserve(count + 1);
  }

  /// The state of each of the methods' reductions is doubles that add.
  template <class Executor, class... Reductions, class... Results>
  void evaluate(const Executor& exec, const vec::placed_reduction<Reductions, Results>&... placed) {
    using output = vec::output_of<Reductions...>;
    const auto pass = vec::make_pass(placed.reduction.work...);
    auto total = pass.identity();
    const void* const sums = sum(exec, run<output>(exec, pass, 0), sizeof(total));
    std::memcpy(&total, sums, sizeof(total));
    saddle::for_each(exec, 1,
                     finish_pass<decltype(pass), output>{
                         pass, total, {nullptr, vec::make_record(placed.result.data()...)}});
  }

  /// This rank's finding rides the next sum.
  template <class Executor, class Reduction>
  void screen(const Executor& exec, const vec::placed_reduction<Reduction, Scalars>& placed) {
    screened_ = placed.result.data();
    finding_ = run<vec::output_of<Reduction>>(exec, vec::make_pass(placed.reduction.work), 1);
  }

  template <class Executor, class Sum>
  void complete(const Executor& exec, array_view<Sum, Space> sums) {
    copy_bytes(exec, sum(exec, sums.data(), bytes_of(sums)), sums.data(), bytes_of(sums));
  }

  /// Runs even after a failure, since other ranks may be waiting for an operator's messages.
  template <class Work>
  void attempt(const Work& work) {
    team_.guard(work);
  }

  [[nodiscard]] int rank() const { return team_.rank(); }
  [[nodiscard]] Team& team() { return team_; }

 private:
  /// Leaves this rank's state in one of two places at the end of the scratch.
  template <class Output, class Executor, class Pass>
  const void* run(const Executor& exec, const Pass& pass, int place) {
    using state = typename Pass::state;
    static_assert(sizeof(state) % sizeof(double) == 0 &&
                  sizeof(state) <= most_doubles * sizeof(double));
    auto* const own =
        reinterpret_cast<state*>(scratch_.end() - (place + 1) * vec::most_state_bytes);
    team_.guard([&] {
      run_pass(exec, pass, scratch_as<state>(scratch_, reduce_partials, "evaluate"),
               Output{own, {}});
    });
    return own;
  }

  /// Brings doubles to the host, and gives their sums over the ranks. Only the stream writes to
  /// those until it has been waited for, so a copy of them may still be in flight.
  template <class Executor>
  const void* sum(const Executor& exec, const void* own, std::size_t bytes) {
    double& finding = sums_[0];
    finding = 0;
    team_.guard([&] {
      copy_bytes(exec, own, &sums_[1], bytes);
      if (screened_ != nullptr) {
        copy_bytes(exec, finding_, &finding, sizeof(finding));
      }
      exec.synchronize();
    });
    team_.sum({sums_.data(), bytes / sizeof(double) + 1});
    if constexpr (requires { screened_->reject(krylov_status{}); }) {
      if (finding != 0) {
        saddle::for_each(exec, 1, reject_preconditioner<Scalars>{screened_});
      }
    }
    screened_ = nullptr;
    return &sums_[1];
  }

  Team team_;
  array_view<std::byte, Space> scratch_;
  std::vector<double> sums_;  // after that of the screening
  Scalars* screened_ = nullptr;
  const void* finding_ = nullptr;
};

}  // namespace saddle::detail::krylov
