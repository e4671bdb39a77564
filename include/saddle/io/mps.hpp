#pragma once

// Reads linear and quadratic programs from MPS and QPS text.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <istream>

#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/io/detail/arguments.hpp>
#include <saddle/io/detail/mps/parser.hpp>
#include <saddle/io/detail/text/source.hpp>
#include <saddle/io/mps_model.hpp>

namespace saddle {

/// Reads a path, or the rest of a stream, in free or fixed format. The locale has no effect. Time
/// and memory are in proportion to the text, all of which is held while it is read.
///
/// Throws, naming the line and the cause, if the file is broken, is compressed, has more than
/// `Index` can count, or has something that the model cannot express. Allocates, on the host only.
template <index_integer Index = std::int32_t, detail::path_or<std::istream> Source>
[[nodiscard]] SADDLE_PER_TARGET mps_model<Index> read_mps(Source&& source) {
  if constexpr (std::convertible_to<Source, std::filesystem::path>) {
    const std::filesystem::path& path = source;
    std::filebuf file;
    return detail::mps::read_model<Index>(detail::open_to_read(file, path), path.string());
  } else {
    return detail::mps::read_model<Index>(detail::buffer_of(source, "MPS stream"), "MPS stream");
  }
}

}  // namespace saddle
