#pragma once

#include <concepts>
#include <filesystem>
#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/scalar.hpp>

namespace saddle::detail {

template <class T>
concept file_number = (std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                      (complex_scalar<std::remove_const_t<T>> && sizeof(T) <= 16);

template <class T, class Stream>
concept path_or = std::derived_from<std::remove_reference_t<T>, Stream> ||
                  std::convertible_to<T, std::filesystem::path>;

}  // namespace saddle::detail
