// Numbers as people type them. Each parser throws a `usage_error` that names `what`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace clperf {

/// A positive whole number: 4096, 4k, 16M, 1G, 1e6 or 2^20.
std::size_t parse_count(const std::string& text, const std::string& what);
/// A count of trials, runs or threads, which is far smaller than a size can be.
std::size_t parse_repeats(const std::string& text, const std::string& what);
/// Plain digits, 0 included.
std::uint64_t parse_whole(const std::string& text, const std::string& what);

}  // namespace clperf
