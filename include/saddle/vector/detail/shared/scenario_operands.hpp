#pragma once

#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scenarios.hpp>

// What `per_scenario` and `same_for_all` become: operands with an element at each position of the
// whole vector, so that any kernel can read them.
namespace saddle::detail::vec {

template <class T, class Space>
struct scenario_values {
  array_view<const T, Space> values;
  fixed_divisor length;

  SADDLE_HOST_DEVICE T operator[](size_type position) const {
    return values[length.quotient(position)];
  }
};

template <class T, class Space>
struct shared_values {
  array_view<const T, Space> values;
  fixed_divisor length;

  SADDLE_HOST_DEVICE T operator[](size_type position) const {
    return values[length.remainder(position)];
  }
};

/// Whether an operand or a selection divides the vector into scenarios.
template <class Argument>
inline constexpr bool has_scenarios = false;

template <class T, class Space>
inline constexpr bool has_scenarios<scenario_values<T, Space>> = true;

template <class T, class Space>
inline constexpr bool has_scenarios<shared_values<T, Space>> = true;

/// An argument as it applies to a vector of `size`. Sizes that do not fit are refused later.
template <class Argument>
const Argument& laid_over(const Argument& argument, size_type /*size*/) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the expression
}

template <class T, class Space>
scenario_values<std::remove_const_t<T>, Space> laid_over(const per_scenario<T, Space>& each,
                                                         size_type size) {
  return {each.values, fixed_divisor{larger(size / larger(each.values.size(), 1), 1)}};
}

template <class T, class Space>
shared_values<std::remove_const_t<T>, Space> laid_over(const same_for_all<T, Space>& all,
                                                       size_type /*size*/) {
  return {all.values, fixed_divisor{larger(all.values.size(), 1)}};
}

/// Works out the number of scenarios from a call's arguments, and throws unless they agree on it.
class scenario_count {
 public:
  scenario_count(size_type size, const char* call) : size_{size}, call_{call} {}

  /// 0 if no argument has told it, as with vectors of no elements.
  [[nodiscard]] size_type get() const { return count_; }

  template <class T, class Space>
  void note(const scenario_values<T, Space>& each, const char* name) {
    require_size(each.values, each.values.size(), call_, name);
    note_count(each.values.size(), name);
  }

  template <class T, class Space>
  void note(const shared_values<T, Space>& all, const char* name) {
    require_size(all.values, all.values.size(), call_, name);
    note_length(all.values.size(), name);
  }

  template <class Argument>
  void note([[maybe_unused]] const Argument& argument, [[maybe_unused]] const char* name) {
    if constexpr (has_scenarios<Argument>) {
      argument.tell(*this);
    }
  }

  void note_count(size_type count, const char* name) {
    require(divides(count), call_, ": ", name, " has an element for each of ", count,
            " scenarios, but a vector of ", size_, " elements does not divide into so many");
    require(source_ == nullptr || count == count_, call_, ": ", name, " is for ", count,
            " scenarios, but ", source_, " is for ", count_, ", in a vector of ", size_,
            " elements");
    count_ = count;
    source_ = name;
  }

 private:
  [[nodiscard]] bool divides(size_type part) const {
    return part > 0 ? size_ % part == 0 : size_ == 0;
  }

  void note_length(size_type length, const char* name) {
    require(divides(length), call_, ": ", name, " has ", length,
            " elements for all scenarios, but a vector of ", size_,
            " elements does not divide into scenarios of that length");
    if (length > 0) {
      note_count(size_ / length, name);
    }
  }

  size_type size_;
  const char* call_;
  size_type count_ = 0;
  const char* source_ = nullptr;
};

}  // namespace saddle::detail::vec
