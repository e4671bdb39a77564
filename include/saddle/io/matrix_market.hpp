#pragma once

// Reads and writes sparse matrices as Matrix Market text.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <ios>
#include <istream>
#include <ostream>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/io/detail/arguments.hpp>
#include <saddle/io/detail/matrix_market/entry_reader.hpp>
#include <saddle/io/detail/matrix_market/entry_writer.hpp>
#include <saddle/io/detail/matrix_market/header.hpp>
#include <saddle/io/detail/text/source.hpp>
#include <saddle/io/detail/text/word_reader.hpp>
#include <saddle/io/detail/text/write_file.hpp>
#include <saddle/sparse/convert.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

namespace saddle {

/// A Matrix Market file whose header has been read and whose entries have not. Use it in place of
/// `read_matrix_market` to choose types by the header. Errors name the line. Neither copied nor
/// moved.
class matrix_market_reader {
 public:
  /// Also throws if the file is too short for the entries that it declares.
  explicit matrix_market_reader(const std::filesystem::path& path)
      : words_{detail::open_to_read(file_, path), path.string()},
        header_{detail::matrix_market::read_header(words_)} {
    std::error_code unknown;  // as for a pipe
    const std::uintmax_t bytes = std::filesystem::file_size(path, unknown);
    count_is_plausible_ = !unknown;
    if (count_is_plausible_ &&
        std::cmp_greater(header_.entries, bytes / header_.least_bytes_per_entry())) {
      words_.fail("the size line declares ", header_.entries, " entries, but the file has only ",
                  bytes, " bytes");
    }
  }

  /// The stream must outlive the reader, which takes the rest of it and ignores its locale.
  explicit matrix_market_reader(std::istream& in)
      : words_{detail::buffer_of(in, "Matrix Market stream"), "Matrix Market stream"},
        header_{detail::matrix_market::read_header(words_)} {}

  matrix_market_reader(const matrix_market_reader&) = delete;
  matrix_market_reader& operator=(const matrix_market_reader&) = delete;

  [[nodiscard]] size_type row_count() const noexcept { return header_.rows; }
  [[nodiscard]] size_type column_count() const noexcept { return header_.columns; }
  [[nodiscard]] bool is_complex() const noexcept {
    return header_.field == detail::matrix_market::field::complex;
  }
  [[nodiscard]] bool is_integer() const noexcept {
    return header_.field == detail::matrix_market::field::integer;
  }

  /// The entries, as `read_matrix_market` gives them. It can be called once. Allocates and waits.
  template <detail::file_number T = double, index_integer Index = std::int32_t, executor Executor>
  [[nodiscard]] SADDLE_PER_TARGET coo_matrix<T, space_of<Executor>, Index> read(
      const Executor& exec) {
    require_not_capturing(exec, "read_matrix_market");
    detail::require(!std::exchange(consumed_, true),
                    "matrix_market_reader: the entries can be read only once");
    auto entries =
        detail::matrix_market::entry_reader<T, Index>{words_, header_}.read(count_is_plausible_);
    // Each array is freed as soon as it has been copied.
    const auto hand_over = [&exec](auto& array) {
      return saddle::to_buffer(exec, std::decay_t<decltype(array)>(std::move(array)));
    };
    auto rows = hand_over(entries.rows);
    auto columns = hand_over(entries.columns);
    return {row_count(), column_count(), std::move(rows), std::move(columns),
            hand_over(entries.values)};
  }

 private:
  std::filebuf file_;
  detail::word_reader words_;
  detail::matrix_market::header header_;
  bool count_is_plausible_ = false;
  bool consumed_ = false;
};

/// Reads a path or a stream into zero-based triplets in the executor's space. They keep the file's
/// order, duplicates and zeros. Under a symmetry each entry off the diagonal is followed by its
/// mirror image; an array gives a triplet for every element; a pattern's values are 1. Throws,
/// naming the line, if the file is broken or does not fit the types: the values of an `integer`
/// file are never rounded. Allocates and waits.
template <detail::file_number T = double, index_integer Index = std::int32_t, executor Executor,
          detail::path_or<std::istream> Source>
[[nodiscard]] SADDLE_PER_TARGET coo_matrix<T, space_of<Executor>, Index> read_matrix_market(
    const Executor& exec, Source&& source) {
  return matrix_market_reader{source}.read<T, Index>(exec);
}

/// Writes triplets to a path or a stream, in their order, as `coordinate real general` (or
/// `integer`, or `complex`). Values read back bit for bit, but for a NaN's payload. A file is
/// replaced only once the new one is complete, and keeps its access rights. A name for an open
/// descriptor, such as /dev/stdout, is written through that descriptor.
///
/// Throws, naming the first triplet that is outside the matrix. Allocates and waits.
template <detail::file_number T, memory_space Space, index_integer Index,
          executor_for<Space> Executor, detail::path_or<std::ostream> Destination>
SADDLE_PER_TARGET void write_matrix_market(const Executor& exec, Destination&& destination,
                                           coo_view<T, Space, Index> triplets) {
  const detail::matrix_market::entry_writer<std::remove_const_t<T>, Index> text{exec, triplets};
  if constexpr (std::convertible_to<Destination, std::filesystem::path>) {
    detail::write_file(destination, text);
  } else {
    text([&destination](std::string_view piece) {
      detail::require(!destination.write(piece.data(), static_cast<std::streamsize>(piece.size()))
                           .flush()
                           .fail(),
                      "write_matrix_market: the stream has failed");
    });
  }
}

/// The same for the entries of a CSR matrix, in CSR order. Throws if adopted arrays are not
/// canonical CSR, naming the call that repairs them.
template <detail::file_number T, memory_space Space, index_integer Index, index_integer Offset,
          executor_for<Space> Executor, detail::path_or<std::ostream> Destination>
SADDLE_PER_TARGET void write_matrix_market(const Executor& exec, Destination&& destination,
                                           csr_view<T, Space, Index, Offset> matrix) {
  const auto pattern = detail::checked_pattern(exec, matrix.pattern(), "write_matrix_market");
  const auto triplets = saddle::to_coo(exec, csr_view{pattern, matrix.values()});
  saddle::write_matrix_market(exec, destination, view(triplets));
}

}  // namespace saddle
