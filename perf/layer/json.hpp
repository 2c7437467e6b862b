#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace clperf::layer {

/// A JSON object that is only ever written. Each byte of a text becomes one character, as in
/// Latin-1, so sources need not be valid Unicode.
class json {
 public:
  template <typename T>
  json& add(std::string_view name, const T& value) {
    fields_ += (fields_.empty() ? "" : ",") + written(name) + ':' + written(value);
    return *this;
  }

  [[nodiscard]] std::string text() const { return '{' + fields_ + '}'; }

 private:
  template <typename T>
  static std::string written(const T& value) {
    if constexpr (std::same_as<T, json>) {
      return value.text();
    } else if constexpr (std::integral<T>) {
      return std::to_string(value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      return quoted(value);
    } else {
      std::string items;
      for (const auto& item : value) {
        items += (items.empty() ? "" : ",") + written(item);
      }
      return '[' + items + ']';
    }
  }

  static std::string quoted(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "\"";
    for (const unsigned char byte : bytes) {
      if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
        text += {'\\', 'u', '0', '0', digits[byte / 16], digits[byte % 16]};
      } else {
        text += static_cast<char>(byte);
      }
    }
    return text + '"';
  }

  std::string fields_;
};

}  // namespace clperf::layer
