#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <iomanip>
#include <string_view>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/operator_calls.hpp>
#include <saddle/solver/detail/operator_checks.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/operators.hpp>

// The checks that come before a solve across ranks. Each is collective, and throws on every rank.
namespace saddle::detail {

/// Whatever shapes a solve's messages. Ranks that differed in any of it would wait for ever.
class shared_settings {
 public:
  /// For a setting that is no number. Twenty bits are exact in a double.
  static double code_of(std::string_view name) {
    return static_cast<double>(std::hash<std::string_view>{}(name) % (1U << 20));
  }

  template <class Value>
  void add(const char* name, Value value) {
    settings_.at(count_++) = {name, static_cast<double>(value), false};
  }

  /// For a value that would mean nothing to the caller.
  template <class Value>
  void add_code(const char* name, Value value) {
    settings_.at(count_++) = {name, static_cast<double>(value), true};
  }

  template <class Team>
  void require_same(Team& team) const {
    std::array<double, most> first{};
    for (std::size_t k = 0; k < count_ && team.rank() == 0; ++k) {
      first[k] = settings_[k].value;
    }
    team.sum(first);
    team.together([&] {
      for (std::size_t k = 0; k < count_; ++k) {
        const auto& [name, value, is_code] = settings_[k];
        require(value == first[k] || !is_code, name, " is not the same as on rank 0");
        require(value == first[k], std::setprecision(15), name, " is ", value,
                ", but on rank 0 it is ", first[k]);
      }
    });
  }

  static constexpr std::size_t most = 12;

 private:
  struct setting {
    const char* name;
    double value;
    bool is_code;
  };

  std::array<setting, most> settings_{};
  std::size_t count_ = 0;
};

/// Operators with the same code bring the same sums with them.
template <class Operator, class T, class Space>
constexpr int operator_code() {
  return (distributed_operator<Operator> ? 1 : 0) +
         (distributed_matrix<Operator, T, Space> ? 2 : 0) +
         (diagonal_preconditioner<Operator> ? 4 : 0) +
         (std::same_as<Operator, krylov::no_preconditioner> ? 8 : 0);
}

/// `seems_asymmetric` for a distributed matrix, with the probes of the whole one.
template <class Executor, class Team, class Matrix, class T, class Space>
bool seems_asymmetric_across(const Executor& exec, Team& team, const Matrix& a,
                             const probe_scratch<T, Space>& scratch) {
  team.guard([&] {
    saddle::for_each(
        exec, scratch.x.size(),
        write_probes<decltype(a.owned_block()), T>{a.owned_block(), scratch.x.data(),
                                                   scratch.y.data(), a.owned_rows().first});
  });
  std::array<double, 2> forms{};
  team.guard([&] { forms[0] = bilinear_form(exec, a, scratch.x, scratch.y, scratch); });
  team.guard([&] { forms[1] = bilinear_form(exec, a, scratch.y, scratch.x, scratch); });
  team.sum(forms);
  return std::fabs(forms[0] - forms[1]) > probe_rounding<T>(a.global_row_count());
}

/// `checked_operator` across ranks. It allocates only if a matrix seems not to be symmetric.
template <bool Symmetric, class Executor, class Team, class Operator, class T, class Space>
void check_operator_across(const Executor& exec, Team& team, Operator& op,
                           const probe_scratch<T, Space>& scratch, const char* call,
                           const char* name) {
  if constexpr (!distributed_matrix<Operator, T, Space>) {
    team.guard(
        [&] { static_cast<void>(checked_operator<Symmetric>(exec, op, scratch, call, name)); });
  } else if constexpr (Symmetric) {
    if (seems_asymmetric_across(exec, team, op, scratch)) {
      team.require_symmetric(exec, op, name);
    }
  }
}

}  // namespace saddle::detail
