#include "support/text.hpp"

namespace clperf {

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return text;
}

std::string trimmed(const std::string& text) {
  const std::string blank(" \t\r\n\0", 5);
  const std::size_t first = text.find_first_not_of(blank);
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string slug(const std::string& text) {
  std::string result;
  bool gap = false;
  for (const char letter : lower_case(text)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      result += gap && !result.empty() ? "-" : "";
      result += letter;
      gap = false;
    } else {
      gap = true;
    }
  }
  return result;
}

std::string join(const std::vector<std::string>& parts, const std::string& separator) {
  std::string result;
  for (const auto& part : parts) {
    result += (&part == parts.data() ? "" : separator) + part;
  }
  return result;
}

}  // namespace clperf
