#pragma once

// Newton's method on many cases at once. They share the Jacobian's pattern and its pivots, and each
// stops on its own.

#include <cstdint>
#include <span>
#include <vector>

#include <saddle/direct.hpp>
#include <saddle/vector.hpp>

#include "../replay.hpp"
#include "model.hpp"

namespace power_flow {

/// A case is solved once no bus's power is out by more than this.
inline constexpr double tolerance = 1e-8;
inline constexpr int most_steps = 15;

struct outcome {
  int outage;
  bool solved;
  int steps;
  double lowest_voltage;  ///< among the load buses
  int lowest_bus;
};

/// A case that is far beyond the grid's own powers, or NaN, will not come back.
struct goes_on {
  SADDLE_HOST_DEVICE bool operator()(double mismatch, int steps) const {
    return mismatch > tolerance && mismatch < 1e6 && steps < most_steps;
  }
};

template <bool Factored>
struct flagged_and_factored {
  SADDLE_HOST_DEVICE bool operator()(std::uint8_t flag, int status) const {
    return flag != 0 && (status == 0) == Factored;
  }
};

template <saddle::executor Executor>
class batched_newton {
 public:
  using space = saddle::space_of<Executor>;
  using solver = saddle::sparse_lu<double, space>;

  /// Takes up to `count` cases at a time, with the pivots that `direct` has now.
  batched_newton(const Executor& exec, const model<space>& physics, const solver& direct, int count)
      : exec_{exec},
        physics_{physics},
        factors_{direct.batch(exec, count)},
        cases_{exec, physics.numbering(), count},
        status_{exec, count},
        steps_{exec, count},
        norms_{exec, count},
        unfinished_{exec, count},
        moving_{exec, count},
        tallies_{exec, 2},
        workspace_{exec} {}

  /// Solves for each of the outages, from one start.
  std::vector<outcome> solve(std::span<const int> outages,
                             saddle::array_view<const double, space> start) {
    begin(outages, start);
    for (tally left = read_tally(); left.unfinished > 0;) {
      step_.run(exec_, [&] { step(); });
      left = read_tally();
      if (left.unfactored > 0) {
        repair();
        left = read_tally();
      }
    }
    return outcomes(outages);
  }

  /// The unknowns of one case of the last `solve`.
  [[nodiscard]] saddle::array_view<const double, space> solution(int in_case) const {
    const saddle::size_type order = physics_.numbering().order();
    return view(cases_.x).subview(in_case * order, order);
  }

  [[nodiscard]] saddle::size_type repairs() const { return repairs_; }
  [[nodiscard]] int captures() const { return step_.captures(); }

 private:
  using factored = flagged_and_factored<true>;
  using unfactored = flagged_and_factored<false>;

  struct tally {
    saddle::size_type unfinished;
    saddle::size_type unfactored;
  };

  void begin(std::span<const int> outages, saddle::array_view<const double, space> start) {
    const auto used = std::ssize(outages);
    saddle::copy(exec_, saddle::view(outages), view(cases_.outages).subview(0, used));
    saddle::copy(exec_, saddle::same_for_all{start}, view(cases_.x));
    saddle::fill(exec_, 0, view(status_));
    saddle::fill(exec_, 0, view(steps_));
    saddle::fill(exec_, 0, view(unfinished_));
    saddle::fill(exec_, 0, view(moving_));
    saddle::fill(exec_, 1, view(moving_).subview(0, used));
    measure();
  }

  /// It only enqueues, so on a GPU it is one graph.
  void step() {
    factors_.refactor(exec_, view(cases_.jacobians), view(status_), view(unfinished_));
    saddle::map(exec_, view(moving_), factored{}, view(unfinished_), view(status_));
    advance();
  }

  /// The cases that the shared pivots failed get their own, and catch up. A singular one gives up.
  void repair() {
    saddle::map(exec_, view(moving_), unfactored{}, view(unfinished_), view(status_));
    repairs_ += factors_.repair(exec_, view(status_)).repaired;
    saddle::map(exec_, view(moving_), factored{}, view(moving_), view(status_));
    saddle::map(exec_, view(unfinished_), factored{}, view(unfinished_), view(status_));
    advance();
  }

  void advance() {
    const auto in_place = view(cases_.mismatches);
    factors_.solve_factored(exec_, in_place, in_place, view(moving_));
    saddle::axpy(exec_, -1, in_place, view(cases_.x),
                 saddle::where(saddle::per_scenario{view(moving_)}));
    saddle::axpy(exec_, 1, 1, view(steps_), saddle::where(view(moving_)));
    measure();
  }

  /// Evaluates the cases that have moved, and decides which of them go on.
  void measure() {
    namespace reduction = saddle::reduction;
    physics_.evaluate(exec_, cases_, view(moving_));
    saddle::evaluate(exec_, workspace_,
                     reduction::norm_inf(view(cases_.mismatches))
                         .where(saddle::per_scenario{view(moving_)})
                         .into(saddle::per_scenario{view(norms_)}));
    saddle::map(exec_, saddle::where(view(moving_)), view(unfinished_), goes_on{}, view(norms_),
                view(steps_));
    saddle::evaluate(
        exec_, workspace_,
        reduction::count(factored{}, view(unfinished_), 0).into(view(tallies_).subview(0, 1)),
        reduction::count(unfactored{}, view(unfinished_), view(status_))
            .into(view(tallies_).subview(1, 1)));
  }

  [[nodiscard]] tally read_tally() const {
    const auto both = saddle::to_host(exec_, tallies_);
    return {both[0], both[1]};
  }

  std::vector<outcome> outcomes(std::span<const int> outages) {
    const layout& numbering = physics_.numbering();
    std::vector<std::uint8_t> is_magnitude(numbering.order());
    std::vector<int> bus_of_magnitude(numbering.order());
    for (int bus = 0; bus < std::ssize(numbering.buses); ++bus) {
      if (const auto [first, count] = numbering.buses[bus].unknowns; count == 2) {
        is_magnitude[first + 1] = 1;
        bus_of_magnitude[first + 1] = bus;
      }
    }
    const auto mask = saddle::to_buffer(exec_, is_magnitude);
    const saddle::same_for_all magnitudes{view(mask)};
    auto lowest = saddle::make_buffer<double>(exec_, norms_.size());
    auto lowest_at = saddle::make_buffer<saddle::size_type>(exec_, norms_.size());
    saddle::evaluate(exec_, workspace_,
                     saddle::reduction::min(view(cases_.x))
                         .where(magnitudes)
                         .into(saddle::per_scenario{view(lowest)}),
                     saddle::reduction::min_index(view(cases_.x))
                         .where(magnitudes)
                         .into(saddle::per_scenario{view(lowest_at)}));

    const auto norms = saddle::to_host(exec_, norms_);
    const auto steps = saddle::to_host(exec_, steps_);
    const auto voltages = saddle::to_host(exec_, lowest);
    const auto places = saddle::to_host(exec_, lowest_at);
    std::vector<outcome> found;
    found.reserve(outages.size());
    for (int k = 0; k < std::ssize(outages); ++k) {
      // The equations also hold at points with a negative magnitude, which no grid runs at.
      found.push_back({outages[k], norms[k] <= tolerance && voltages[k] > 0, steps[k], voltages[k],
                       places[k] < 0 ? -1 : bus_of_magnitude[places[k]]});
    }
    return found;
  }

  Executor exec_;
  const model<space>& physics_;
  saddle::solver_batch<solver> factors_;
  case_arrays<space> cases_;
  saddle::buffer<int, space> status_;
  saddle::buffer<int, space> steps_;
  saddle::buffer<double, space> norms_;
  saddle::buffer<std::uint8_t, space> unfinished_;
  saddle::buffer<std::uint8_t, space> moving_;  ///< the cases that the next calls work on
  saddle::buffer<saddle::size_type, space> tallies_;
  saddle::vector_workspace<space> workspace_;
  example::replay<Executor> step_;
  saddle::size_type repairs_ = 0;
};

}  // namespace power_flow
