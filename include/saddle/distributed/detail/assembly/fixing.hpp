#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/assembly/fixed_unknowns.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/exchange.hpp>
#include <saddle/distributed/detail/halo.hpp>
#include <saddle/distributed/detail/matrix_checks.hpp>
#include <saddle/distributed/detail/split_pattern.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/sparse/detail/shared/fixing/cleared_values.hpp>
#include <saddle/sparse/detail/shared/product_checks.hpp>

// Fixing unknowns across ranks. These calls wait anyway, so the host decides what the serial plan
// leaves to kernels, and all misuse throws before anything is written.
namespace saddle::detail::ranks {

template <real_or_complex T>
struct pack_known {
  const int* sent;
  const int* places;
  const T* known;
  T* packed;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    const int place = places[sent[k]];
    packed[k] = place < 0 ? zero<T>() : known[place];
  }
};

struct fixed_state {
  int conflict = largest<int>;  // the first row that was given two values
  bool fresh = false;           // an entry that fixing clears is not cleared
  bool other_diagonal = false;  // a fixed row's diagonal is not the recorded one
};

struct merge_fixed_states {
  SADDLE_HOST_DEVICE fixed_state operator()(fixed_state a, fixed_state b) const {
    return {smaller(a.conflict, b.conflict), a.fresh || b.fresh,
            a.other_diagonal || b.other_diagonal};
  }
};

/// What the kernels of one call see. Their indices are the fixed values that this rank was sent as
/// an owner, and then the entries to clear.
template <real_or_complex T>
struct fixed_arrays {
  size_type count;
  const int* rows;
  const int* places;
  const int* diagonal_slots;
  const int* cleared_slots;
  const T* known;
  const T* values;
};

template <real_or_complex T>
struct inspect_rank {
  fixed_arrays<T> in;
  const T* recorded_diagonal;  // or null

  SADDLE_HOST_DEVICE fixed_state operator()(size_type k) const {
    fixed_state found;
    if (k >= in.count) {
      found.fresh = !is_cleared_value(in.values[in.cleared_slots[k - in.count]]);
      return found;
    }
    if (!(any_scalar::of(in.known[k]) == any_scalar::of(in.known[in.places[in.rows[k]]]))) {
      found.conflict = in.rows[k];
    }
    found.other_diagonal =
        recorded_diagonal != nullptr &&
        !(any_scalar::of(in.values[in.diagonal_slots[k]]) == any_scalar::of(*recorded_diagonal));
    return found;
  }
};

template <real_or_complex T, memory_space Space>
struct write_fixed_rows {
  fixed_arrays<T> in;
  coefficient<T, Space> diagonal;
  T* cleared_values;     // null where the matrix is to stay as it is
  T* recorded_diagonal;  // written along with the matrix
  T* rhs;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    if (k >= in.count) {
      cleared_values[in.cleared_slots[k - in.count]] = cleared_value<T>();
    } else if (in.places[in.rows[k]] == k) {
      rhs[in.rows[k]] = times(diagonal.get(), in.known[k]);
      if (cleared_values != nullptr) {
        cleared_values[in.diagonal_slots[k]] = diagonal.get();
        if (k == 0) {
          *recorded_diagonal = diagonal.get();
        }
      }
    }
  }
};

/// The inside of `mpi::fixing_plan`.
template <memory_space Space>
class rank_fixer {
 public:
  rank_fixer() = default;

  template <executor_for<Space> Executor, class T, class Index>
  rank_fixer(const Executor& exec, const mpi::matrix<T, Space>& a,
             array_view<const Index, Space> fixed, const char* call)
      : team_{a.communicator()} {
    together(team_, call, [&] {
      require_not_capturing(exec, call);
      pattern_ = pattern_of(a).shared_from_this();
      require_square(a, "the matrix");
    });
    fixed_ = {exec, *pattern_, fixed, call};
  }

  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t total = fixed_.bytes();
    for (const record& kept : records_) {
      total += kept.values.bytes();
    }
    return total;
  }

  /// Clears the matrix too if `clears`, through `cleared_values`.
  template <executor_for<Space> Executor, real_or_complex T>
  void run(const Executor& exec, array_view<const T, Space> fixed_values,
           const mpi::matrix<T, Space>& a, bool clears, T* cleared_values, array_view<T, Space> rhs,
           coefficient<T, Space> diagonal, const char* call) const {
    const size_type couplings = fixed_.coupling_slots.size();
    buffer<T, Space> known;
    record fresh{identity_of(a), {}};
    const auto prepare = [&] {
      require_operands(exec, fixed_values, a, rhs, diagonal, call);
      fixed_.to_owners.messages().reserve(exec, sizeof(T));
      fixed_.to_owners.messages().announce();
      known = {exec, fixed_.rows.size() + pattern_->ghost_columns.size()};
      fresh.values = {exec, (couplings + 1) * size_type{sizeof(T)}};
      std::erase_if(records_, [](const record& kept) { return kept.matrix.expired(); });
      records_.reserve(records_.size() + 1);
    };
    together(team_, call, prepare,
             signature_of<T>(clears ? call_kind::fixing : call_kind::fixing_rhs));
    spread(exec, fixed_values.data(), view(known));

    const fixed_arrays<T> in{fixed_.rows.size(),
                             fixed_.rows.data(),
                             fixed_.places.data(),
                             fixed_.diagonal_slots.data(),
                             fixed_.cleared_slots.data(),
                             known.data(),
                             a.values().data()};
    const size_type touched = in.count + fixed_.cleared_slots.size();
    record* const kept = record_of(a);
    const bool reuses = inspect(exec, in, touched, kept, call);

    ranks::attempt(team_, [&] {
      T* const staged = (reuses ? *kept : fresh).template as<T>();
      if (!reuses) {
        saddle::for_each(exec, couplings,
                         pack_items<T>{fixed_.coupling_slots.data(), in.values, staged, 1});
      } else if (!clears) {
        diagonal = array_view<const T, Space>{staged + couplings, 1};
      }
      fixed_.couplings.add_product(exec, -1, fixed_.coupling_columns.data(), staged, in.known,
                                   rhs.data());
      saddle::for_each(
          exec, clears ? touched : in.count,
          write_fixed_rows<T, Space>{in, diagonal, cleared_values, staged + couplings, rhs.data()});
      if (clears && !reuses) {
        (kept != nullptr ? *kept : records_.emplace_back()) = std::move(fresh);
      }
    });
    conclude(team_, call);
  }

 private:
  /// The couplings that clearing erased from a matrix, and then the diagonal that it left.
  struct record {
    std::weak_ptr<const void> matrix;
    buffer<std::byte, Space> values;

    template <class T>
    T* as() {
      return reinterpret_cast<T*>(values.data());
    }
  };

  template <class T>
  record* record_of(const mpi::matrix<T, Space>& a) const {
    const auto found = std::ranges::find(records_, identity_of(a).lock(),
                                         [](const record& kept) { return kept.matrix.lock(); });
    return found != records_.end() ? &*found : nullptr;
  }

  template <class Executor, class T>
  void require_operands(const Executor& exec, array_view<const T, Space> fixed_values,
                        const mpi::matrix<T, Space>& a, array_view<T, Space> rhs,
                        const coefficient<T, Space>& diagonal, const char* call) const {
    require(pattern_ != nullptr, "the plan has been moved from");
    require_not_capturing(exec, call);
    require(&pattern_of(a) == pattern_.get(),
            "the matrix comes from another assembly_plan than the one that was planned");
    require_size(rhs, a.owned_row_count(), call, "rhs");
    require_apart(a.values(), rhs, call, "the matrix", "rhs");
    require_input(fixed_values, fixed_.to_owners.sent().size(), rhs, call, "fixed_values");
    require_coefficient(diagonal, rhs, call, "diagonal");
    require_coefficient(diagonal, a.values(), call, "diagonal");
  }

  /// Sends the fixed values to their owners, and those on to their neighbours.
  template <class Executor, class T>
  void spread(const Executor& exec, const T* fixed_values, array_view<T, Space> known) const {
    const halo<Space>& neighbours = pattern_->neighbours;
    const auto ghosts = known.subview(fixed_.rows.size(), neighbours.received_count());
    fixed_.to_owners.fetch(exec, fixed_values, known.data());
    const auto pack = [&](T* packed) {
      saddle::for_each(
          exec, neighbours.sent().size(),
          pack_known<T>{neighbours.sent().data(), fixed_.places.data(), known.data(), packed});
    };
    neighbours.messages().template run<T>(
        exec, direction::forward, 1, pack, no_work{}, [&](const T* arrived) {
          saddle::copy(exec, array_view<const T, Space>{arrived, ghosts.size()}, ghosts);
        });
  }

  /// Collective. Throws for misuse, and tells whether the matrix is as this plan left it.
  template <class Executor, class T>
  bool inspect(const Executor& exec, const fixed_arrays<T>& in, size_type touched, record* kept,
               const char* call) const {
    fixed_state found;
    ranks::attempt(team_, [&] {
      const T* diagonal =
          kept != nullptr ? kept->template as<T>() + fixed_.coupling_slots.size() : nullptr;
      found = saddle::reduce(exec, touched, fixed_state{}, inspect_rank<T>{in, diagonal},
                             merge_fixed_states{});
    });
    const bool cleared = !on_any_rank(team_, found.fresh);
    const bool recorded = !on_any_rank(team_, kept == nullptr || found.other_diagonal);
    together(team_, call, [&] {
      require(found.conflict == largest<int>, "unknown ",
              pattern_->rows.own().first + found.conflict,
              " is fixed more than once, at different values");
      require(!cleared || recorded || !fixed_.any_rank_has_couplings,
              "the fixed rows and columns of the matrix are already cleared, but this plan did not "
              "clear them, or their diagonal has changed since; refresh its values first");
    });
    return cleared && recorded;
  }

  mpi::communicator team_;
  std::shared_ptr<const split_pattern<Space>> pattern_;
  fixed_unknowns<Space> fixed_;
  mutable std::vector<record> records_;  // calls on one communicator come one at a time
};

}  // namespace saddle::detail::ranks
