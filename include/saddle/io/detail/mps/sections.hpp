#pragma once

// The sections of a file, and how their headers are told from data.

#include <array>
#include <cstdint>
#include <string_view>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/fields.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>

namespace saddle::detail::mps {

enum class section : std::uint8_t {
  none,
  name,
  sense,
  objective_name,
  rows,
  columns,
  rhs,
  ranges,
  bounds,
  quadratic,
  end,
  unsupported,
};

struct section_header {
  std::string_view keyword;
  section opens;
  std::string_view holds{};  // of an unsupported section
};

inline constexpr std::array<section_header, 22> section_headers{{
    {"NAME", section::name},
    {"OBJSENSE", section::sense},
    {"OBJSENS", section::sense},
    {"OBJNAME", section::objective_name},
    {"ROWS", section::rows},
    {"COLUMNS", section::columns},
    {"RHS", section::rhs},
    {"RANGES", section::ranges},
    {"BOUNDS", section::bounds},
    {"QUADOBJ", section::quadratic},
    {"QMATRIX", section::quadratic},
    {"QSECTION", section::quadratic},
    {"ENDATA", section::end},
    {"QCMATRIX", section::unsupported, "quadratic constraints"},
    {"CSECTION", section::unsupported, "cones"},
    {"SOS", section::unsupported, "special ordered sets"},
    {"SETS", section::unsupported, "special ordered sets"},
    {"INDICATORS", section::unsupported, "indicator constraints"},
    {"GENCONS", section::unsupported, "general constraints"},
    {"PWLOBJ", section::unsupported, "piecewise-linear objectives"},
    {"LAZYCONS", section::unsupported, "lazy constraints"},
    {"USERCUTS", section::unsupported, "user cuts"},
}};

/// Null if there is none.
inline const section_header* header_named(std::string_view word) noexcept {
  for (const section_header& header : section_headers) {
    if (is_keyword(word, header.keyword)) {
      return &header;
    }
  }
  return nullptr;
}

/// The header that this line is, or null for data. A column or a set may have a keyword for its
/// name, and people indent headers or fail to indent data, so the number of fields counts too.
inline const section_header* header_of(const line_reader& in, section current) noexcept {
  if (current == section::none) {
    return header_named(in[0]);
  }
  if (in.is_indented()) {
    return in.size() == 1 && current != section::objective_name ? header_named(in[0]) : nullptr;
  }
  const section_header* const header = header_named(in[0]);
  const bool may_be_data = in.size() > 2 && current >= section::columns;
  return header != nullptr && may_be_data && header->opens != section::unsupported ? nullptr
                                                                                   : header;
}

}  // namespace saddle::detail::mps
