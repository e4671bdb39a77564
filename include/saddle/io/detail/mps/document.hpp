#pragma once

#include <algorithm>
#include <cstddef>
#include <ios>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/io/detail/text/compression.hpp>

namespace saddle::detail::mps {

/// The whole text of a file. It is kept because a pipe may have to be parsed twice.
class document {
 public:
  document(std::streambuf& source, std::string name) : name_{std::move(name)} {
    constexpr std::streamsize piece = 4096;
    bool has_more = append(source, piece);
    require_plain_text();
    while (has_more) {
      has_more = append(source, source.in_avail() + piece);
    }
    if (text_.starts_with(byte_order_mark)) {
      text_.erase(0, byte_order_mark.size());
    }
    text_.erase(text_.find_last_not_of(final_padding) + 1);
    text_ += '\n';
  }

  /// It ends in a line feed, so scanning a line needs no other test.
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  template <class... Parts>
  [[noreturn]] void fail_at(size_type line, const Parts&... parts) const {
    detail::fail(name_, ", line ", line, ": ", parts...);
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    fail_at(1, parts...);
  }

 private:
  static constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  static constexpr std::string_view final_padding{"\0\x1A\r\n", 4};

  /// False once the source has ended.
  bool append(std::streambuf& source, std::streamsize wanted) {
    const std::size_t before = text_.size();
    text_.resize(before + static_cast<std::size_t>(wanted));
    std::streamsize count = 0;
    try {
      count = source.sgetn(text_.data() + before, wanted);
    } catch (const std::ios_base::failure& failure) {
      fail_at(1 + std::count(text_.begin(), text_.end(), '\n'),
              "cannot read: ", failure.code().message());
    }
    text_.resize(before + static_cast<std::size_t>(count));
    return count == wanted;
  }

  void require_plain_text() const {
    require_uncompressed(*this, text_);
    if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF") || text_.find('\0') < 2) {
      fail("the file is UTF-16 or binary; save it as ASCII or UTF-8 text");
    }
  }

  std::string name_;
  std::string text_;
};

}  // namespace saddle::detail::mps
