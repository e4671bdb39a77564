#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <saddle/core/config.hpp>
#include <saddle/io/detail/mps/document.hpp>
#include <saddle/io/detail/text/word_reader.hpp>

namespace saddle::detail::mps {

/// Whether blanks or columns divide a line into fields. Only columns allow a blank in a name.
enum class layout : std::uint8_t { free, fixed };

/// Splits text into lines and fields, and knows the line for messages. Empty fields are left out,
/// so that both layouts give the same list. Lines end in LF, CRLF or CR.
class line_reader {
 public:
  line_reader(const document& file, layout format) noexcept
      : file_{file}, format_{format}, rest_{file.text()} {}

  /// Moves to the next line that is neither blank nor a comment, and splits it at its blanks.
  /// False if there is none.
  bool next() {
    size_ = 0;
    while (size_ == 0 && !rest_.empty()) {
      ++line_;
      const std::size_t length =
          rest_.front() == '*' ? rest_.find_first_of("\r\n") : split_at_blanks();
      text_ = rest_.substr(0, length);
      rest_.remove_prefix(length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1));
    }
    return size_ > 0;
  }

  /// The next line, whatever it holds. There must be one.
  std::string_view next_raw() noexcept {
    ++line_;
    text_ = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(text_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    return text_;
  }

  /// Takes this line as data: splits it as the layout says, and drops any comment.
  void split_data() {
    if (format_ == layout::fixed) {
      split_at_columns();
    }
    for (std::size_t k = 2; k < size_; ++k) {
      if (opens_comment(fields_[k])) {
        size_ = k;
      }
    }
  }

  /// A $ begins a comment only in a file where it begins no name.
  void note_name(std::string_view name) noexcept { has_dollar_names_ |= name.starts_with('$'); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Empty past the last field.
  [[nodiscard]] std::string_view operator[](std::size_t k) const noexcept {
    return k < size_ ? fields_[k] : std::string_view{};
  }

  [[nodiscard]] std::string_view whole() const noexcept { return trimmed(text_); }

  /// A header's line without its keyword.
  [[nodiscard]] std::string_view after_first() const noexcept {
    return trimmed(whole().substr(fields_[0].size()));
  }

  /// Whether fixed columns leave the first name blank, which repeats that of the line before.
  [[nodiscard]] bool repeats_name() const noexcept {
    return format_ == layout::fixed && trimmed(text_.substr(0, fixed_fields[1].end)).empty();
  }

  [[nodiscard]] bool is_indented() const noexcept { return is_blank(text_.front()); }
  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }
  [[nodiscard]] size_type line() const noexcept { return line_; }
  [[nodiscard]] const document& file() const noexcept { return file_; }

  void require_at_most(std::size_t count, const char* form) const {
    if (size_ > count) {
      fail("unexpected ", quote(fields_[count]), "; ", form);
    }
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    file_.fail_at(line_, parts...);
  }

  static std::string_view trimmed(std::string_view text) noexcept {
    while (!text.empty() && is_blank(text.front())) {
      text.remove_prefix(1);
    }
    while (!text.empty() && is_blank(text.back())) {
      text.remove_suffix(1);
    }
    return text;
  }

 private:
  struct fixed_field {
    std::size_t begin, end;
    bool is_number;
  };

  static constexpr std::array<fixed_field, 6> fixed_fields{{{1, 3, false},
                                                            {4, 12, false},
                                                            {14, 22, false},
                                                            {24, 36, true},
                                                            {39, 47, false},
                                                            {49, 61, true}}};
  static constexpr std::size_t card_width = 72;  // later columns numbered the punched cards

  static bool is_blank(char c) noexcept { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
  static bool is_in_word(char c) noexcept { return static_cast<unsigned char>(c) > ' '; }

  [[nodiscard]] bool opens_comment(std::string_view field) const noexcept {
    return field.starts_with('$') && !has_dollar_names_;
  }

  void add(std::string_view field) noexcept {
    if (size_ < fields_.size()) {
      fields_[size_++] = field;
    }
  }

  /// Returns the line's length.
  std::size_t split_at_blanks() {
    const char* next = rest_.data();
    while (*next != '\n' && *next != '\r') {
      if (is_in_word(*next)) {
        const char* const first = next;
        while (is_in_word(*next)) {
          ++next;
        }
        add({first, next});
      } else if (is_blank(*next)) {
        ++next;
      } else {
        fail("there is a control character, ", quote({next, 1}), "; the file is damaged");
      }
    }
    return static_cast<std::size_t>(next - rest_.data());
  }

  [[nodiscard]] std::string_view columns(std::size_t begin, std::size_t end) const noexcept {
    return begin < std::min(end, text_.size()) ? trimmed(text_.substr(begin, end - begin)) : "";
  }

  [[nodiscard]] bool comment_follows(std::size_t column) const noexcept {
    return size_ >= 2 && opens_comment(columns(column, card_width));
  }

  void require_gap(std::size_t begin, std::size_t end) const {
    if (const std::string_view stray = columns(begin, end); !stray.empty()) {
      fail(quote(stray), " is outside the fields, which start in columns 2, 5, 15, 25, 40 and 50");
    }
  }

  void split_at_columns() {
    size_ = 0;
    std::size_t done = 0;
    for (auto [begin, end, is_number] : fixed_fields) {
      if (comment_follows(done)) {
        return;
      }
      require_gap(done, begin);
      // Programs that print every digit overrun a number's field.
      while (is_number && end < text_.size() && is_in_word(text_[end - 1]) &&
             is_in_word(text_[end])) {
        ++end;
      }
      if (const std::string_view field = columns(std::max(begin, done), end); !field.empty()) {
        add(field);
      }
      done = std::max(done, end);
    }
    if (!comment_follows(done)) {
      require_gap(done, card_width);
    }
    if (size_ == 0) {
      fail("the line has text only past column ", card_width);
    }
  }

  const document& file_;
  layout format_;
  std::string_view rest_;
  std::string_view text_;
  std::array<std::string_view, 6> fields_;  // one more than any line may have
  std::size_t size_ = 0;
  size_type line_ = 0;
  bool has_dollar_names_ = false;
};

}  // namespace saddle::detail::mps
