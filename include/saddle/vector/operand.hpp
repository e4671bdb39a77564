#pragma once

// What may be an input of an element-wise call or of a reduction.

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

namespace saddle {

/// An argument of an element-wise call: a view with an element for each position, or a host number
/// or a `coefficient`, which stands at every position. Where the vectors hold several scenarios, it
/// may also be `per_scenario` or `same_for_all`.
template <class Operand, class Space>
concept operand_in = detail::vec::lies_in<Operand, Space>;

}  // namespace saddle
