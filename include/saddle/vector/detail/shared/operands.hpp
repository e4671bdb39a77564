#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/shared/scenario_operands.hpp>

namespace saddle::detail::vec {

template <number T>
inline constexpr T highest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();

template <number T>
inline constexpr T lowest =
    std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::min();

template <std::size_t I, class T>
struct record_field {
  T value;
};

template <class Indices, class... T>
struct indexed_record;

template <std::size_t... I, class... T>
struct indexed_record<std::index_sequence<I...>, T...> : record_field<I, T>... {};

/// A tuple that is trivially copyable, and that kernels can read.
template <class... T>
using record = indexed_record<std::index_sequence_for<T...>, T...>;

template <class... T>
SADDLE_HOST_DEVICE constexpr record<T...> make_record(const T&... values) {
  return {{values}...};
}

template <std::size_t I, class T>
SADDLE_HOST_DEVICE constexpr const T& field(const record_field<I, T>& from) {
  return from.value;
}

template <class Operand>
inline constexpr bool is_vector = false;

template <class T, class Space>
inline constexpr bool is_vector<array_view<T, Space>> = true;

template <class Operand, class Space>
inline constexpr bool lies_in = std::is_arithmetic_v<Operand>;

template <class T, class Space>
inline constexpr bool lies_in<array_view<T, Space>, Space> = true;

template <class T, class Space>
inline constexpr bool lies_in<coefficient<T, Space>, Space> = true;

template <class T, class Space>
inline constexpr bool lies_in<per_scenario<T, Space>, Space> = true;

template <class T, class Space>
inline constexpr bool lies_in<same_for_all<T, Space>, Space> = true;

/// An operand whose element i is i.
struct own_position {
  SADDLE_HOST_DEVICE size_type operator[](size_type position) const { return position; }
};

template <class T>
struct uniform {
  T value;

  SADDLE_HOST_DEVICE T operator[](size_type /*position*/) const { return value; }
};

/// What gives an operand's element at each position. Made where the work runs.
template <class Operand>
SADDLE_HOST_DEVICE auto reader(const Operand& operand) {
  if constexpr (std::is_arithmetic_v<Operand>) {
    return uniform<Operand>{operand};
  } else {
    return operand;
  }
}

template <class T, class Space>
SADDLE_HOST_DEVICE uniform<T> reader(const coefficient<T, Space>& operand) {
  return {operand.get()};
}

/// An operand that is one value in the executor's memory, of a type that no `coefficient` holds.
template <class T>
struct stored_value {
  const T* place;
};

template <class T>
SADDLE_HOST_DEVICE uniform<T> reader(const stored_value<T>& operand) {
  return {*operand.place};
}

template <class Operand>
struct operand_value : std::remove_cvref<decltype(vec::reader(Operand{})[0])> {};

template <class T, class Space>
struct operand_value<per_scenario<T, Space>> : std::remove_const<T> {};

template <class T, class Space>
struct operand_value<same_for_all<T, Space>> : std::remove_const<T> {};

template <class Operand>
using value_of = typename operand_value<Operand>::type;

inline constexpr std::size_t most_operands = 8;

/// What error messages call a function and its operands.
struct call_names {
  const char* call;
  std::array<const char*, most_operands> operands = {"operand 1", "operand 2", "operand 3",
                                                     "operand 4", "operand 5", "operand 6",
                                                     "operand 7", "operand 8"};
};

template <class Operand>
void check_operand(const Operand& operand, size_type size, const char* call, const char* name) {
  if constexpr (is_vector<Operand>) {
    require_size(operand, size, call, name);
  } else if constexpr (requires { operand.is_view(); }) {
    if (operand.is_view()) {
      require_size(operand.values(), 1, call, name);
    }
  }
}

template <class T, class Space, class Operand>
bool overlaps_operand([[maybe_unused]] array_view<T, Space> output,
                      [[maybe_unused]] const Operand& operand) {
  if constexpr (is_vector<Operand>) {
    return overlap(output, operand);
  } else if constexpr (has_scenarios<Operand>) {
    return overlap(output, operand.values);
  } else if constexpr (requires { operand.is_view(); }) {
    return overlap(output, operand.values());
  } else {
    return false;
  }
}

/// An output may be an operand, but any other overlap would let threads read each other's writes.
template <class T, class Space, class Operand>
void check_aliasing(array_view<T, Space> output, const Operand& operand, const char* call,
                    const char* name) {
  if constexpr (is_vector<Operand>) {
    const bool same = static_cast<const void*>(operand.data()) == output.data() &&
                      bytes_of(operand) == bytes_of(output);
    require(same || !overlap(output, operand), call, ": ", name, " partly overlaps the output");
  } else {
    require(!vec::overlaps_operand(output, operand), call, ": ", name, " lies in the output");
  }
}

}  // namespace saddle::detail::vec
