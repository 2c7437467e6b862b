// Boost 1.86 changed the type of a SHA-1 digest, and for some releases Boost.Compute, which names
// its cached programs by one, did not compile. This file is found ahead of Boost's own.
#pragma once
#pragma GCC system_header

#include <boost/version.hpp>

#if BOOST_VERSION < 108600 || BOOST_VERSION >= 109100
#include_next <boost/compute/detail/sha1.hpp>
#else

#include <boost/uuid/detail/sha1.hpp>
#include <iomanip>
#include <sstream>
#include <string>

namespace boost::compute::detail {

class sha1 {
 public:
  sha1(const std::string& text = {}) { process(text); }

  sha1& process(const std::string& text) {
    hash_.process_bytes(text.data(), text.size());
    return *this;
  }

  operator std::string() {
    uuids::detail::sha1::digest_type bytes;
    hash_.get_digest(bytes);
    std::string hex;
    for (const unsigned byte : bytes) {
      hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    return hex;
  }

 private:
  uuids::detail::sha1 hash_;
};

}  // namespace boost::compute::detail

#endif
