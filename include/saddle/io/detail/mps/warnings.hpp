#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/document.hpp>
#include <saddle/io/detail/text/word_reader.hpp>

namespace saddle::detail::mps {

enum class doubt : std::uint8_t {
  sense_in_comment,
  free_row,
  rhs_set,
  range_set,
  bound_set,
  negative_upper,
  binary_by_default,
  text_after_end,
};

/// Keeps the first case of each kind of doubt, and counts the rest.
class warning_list {
 public:
  /// `subject` is a piece of the document.
  void add(doubt kind, size_type line, std::string_view subject) noexcept {
    cases& known = cases_[static_cast<std::size_t>(kind)];
    if (known.count++ == 0) {
      known.line = line;
      known.subject = subject;
    }
  }

  template <class Strings>
  void append_to(Strings& messages, const document& file) const {
    for (std::size_t kind = 0; kind < cases_.size(); ++kind) {
      if (const auto& [count, line, subject] = cases_[kind]; count > 0) {
        const std::string rest = count > 1 ? " (" + std::to_string(count) + " such cases)" : "";
        messages.push_back(file.name() + ", line " + std::to_string(line) + ": " + quote(subject) +
                           remarks[kind] + rest);
      }
    }
  }

 private:
  struct cases {
    size_type count = 0;
    size_type line = 0;
    std::string_view subject;
  };

  static constexpr std::array<const char*, 8> remarks{
      " is only a comment, so the objective is minimised; to maximise it, add OBJSENSE MAX",
      " is an N row but not the objective, and is left out",
      " is not the first set in RHS, and is left out",
      " is not the first set in RANGES, and is left out",
      " is not the first set in BOUNDS, and is left out",
      " has a negative upper bound and no lower one, so its lower bound is -inf and not 0",
      " is an integer with no bounds, so it lies between 0 and 1",
      " follows ENDATA, and is left out"};

  std::array<cases, remarks.size()> cases_{};
};

/// RHS, RANGES and BOUNDS may each hold several named sets, of which the first counts.
class first_set {
 public:
  explicit first_set(doubt kind) noexcept : kind_{kind} {}

  /// Whether a line of this set counts. One with no name continues the set of the line before.
  bool admits(std::string_view name, size_type line, warning_list& warnings) noexcept {
    if (first_.empty()) {
      first_ = name;
    }
    if (!name.empty()) {
      current_ = name;
    }
    if (current_ != first_) {
      warnings.add(kind_, line, current_);
    }
    return current_ == first_;
  }

 private:
  doubt kind_;
  std::string_view first_, current_;
};

}  // namespace saddle::detail::mps
