#include "requests.hpp"

#include <algorithm>
#include <bitset>

#include "oclgrind.hpp"

namespace clperf::warps {
namespace {

constexpr std::size_t word_bytes = 4;
// Oclgrind's addresses hold a buffer's number above the offset.
constexpr unsigned global_offset_bits = 48, private_offset_bits = 32;
constexpr std::size_t private_buffers = std::size_t{0xFFFF} << global_offset_bits;
constexpr std::size_t lines_in_a_pass = 4, texels_in_a_pass = 4;

std::size_t round_up(std::size_t amount, std::size_t unit) { return (amount + unit - 1) / unit; }

/// The pieces of `bytes` that the accesses touch, in order and each once.
std::vector<std::size_t> pieces(const access* first, const access* last, std::size_t bytes,
                                bool merges = true) {
  std::vector<std::size_t> found;
  for (; first != last; ++first) {
    for (auto at = first->address / bytes; at * bytes < first->address + first->bytes; ++at) {
      found.push_back(at);
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(merges ? std::unique(found.begin(), found.end()) : found.end(), found.end());
  return found;
}

std::vector<std::size_t> pieces(const std::vector<access>& request, std::size_t bytes) {
  return pieces(request.data(), request.data() + request.size(), bytes);
}

// A warp's private arrays are interleaved word by word, so that equal indices lie side by side.
std::size_t interleaved(const access& each, std::size_t warp) {
  const std::size_t array = each.address >> private_offset_bits;
  const std::size_t word = (each.address & UINT32_MAX) / word_bytes;
  return private_buffers + (each.item / warp << 38U) + (array << 28U) +
         (word * warp + each.item % warp) * word_bytes;
}

}  // namespace

std::uint32_t cache::fetch(std::size_t line, std::uint32_t sectors) {
  auto [place, is_new] = places_.try_emplace(line);
  if (is_new) {
    place->second = recent_.emplace(recent_.begin(), line, 0);
  }
  recent_.splice(recent_.begin(), recent_, place->second);
  const std::uint32_t missed = sectors & ~recent_.front().second;
  recent_.front().second |= sectors;
  if (recent_.size() > room_) {
    places_.erase(recent_.back().first);
    recent_.pop_back();
  }
  return missed;
}

memory_system::memory_system(const card& target, const arguments& given, std::size_t resident,
                             std::size_t local_bytes,
                             const std::unordered_set<std::size_t>* neighbours)
    : card_(target),
      given_(given),
      neighbours_(neighbours),
      l1_((target.l1_bytes / resident - std::min(local_bytes, target.l1_bytes / resident)) /
          target.line_bytes),
      l2_(target.l2_bytes / (target.units * resident) / target.burst_bytes) {
  for (const auto& [number, each] : given.buffers) {
    all_bytes_ += each.bytes;
  }
}

std::size_t memory_system::deepest_bank(const access* first, const access* last,
                                        bool merges) const {
  std::vector<std::size_t> depths(card_.banks);
  for (const std::size_t word : pieces(first, last, word_bytes, merges)) {
    ++depths[word % card_.banks];
  }
  return *std::max_element(depths.begin(), depths.end());
}

// The banks give one word each in a pass. Wide requests are served a part of the warp at a time,
// unless the lanes mostly ask for the same words.
std::size_t memory_system::passes(const std::vector<access>& request) const {
  const access *first = request.data(), *last = first + request.size();
  const std::size_t words = round_up(first->bytes, word_bytes);
  if (const std::size_t together = deepest_bank(first, last, true); words == 1 || together == 1) {
    return std::max(together, words / 2);
  }
  const std::size_t lanes = std::max<std::size_t>(card_.banks / words, 1);
  std::size_t sum = 0;
  while (first != last) {
    const access* next = std::find_if(
        first, last, [&](const access& each) { return each.item / lanes != first->item / lanes; });
    sum += deepest_bank(first, next, true);
    first = next;
  }
  return sum;
}

void memory_system::to_memory(std::size_t sector, tally& into) {
  const std::size_t address = sector * card_.sector_bytes, place = address / card_.burst_bytes;
  if (address >= private_buffers) {
    return;
  }
  footprint::range& range = touched.ranges[into.buffer];
  range = {std::min(range.first, address), std::max(range.last, address)};
  // What is written goes to memory even if it was read from there, but can then be read back.
  if (l2_.fetch(place, into.writes ? 3 : 1) != 0) {
    const std::size_t key = 2 * place + (into.writes ? 1 : 0);
    touched.bursts.insert(key);
    ++into.counted[burst];
    if (neighbours_ != nullptr) {
      ++into.counted[paired_burst];
      into.counted[unshared_burst] += neighbours_->count(key) == 0 ? 1 : 0;
    }
  }
}

double memory_system::through_caches(const std::vector<access>& request, tally& into) {
  const auto found = given_.buffers.find(into.buffer);
  const std::size_t size = found != given_.buffers.end() ? found->second.bytes : 0;
  // The groups of a unit keep a small table in its cache for each other.
  const bool is_held = size > 0 && size <= card_.l1_bytes / 4 && !into.writes;
  const std::size_t in_line = card_.line_bytes / card_.sector_bytes;
  const std::vector<std::size_t> sectors = pieces(request, card_.sector_bytes);
  std::size_t lines = 0;
  bool has_missed = false;
  for (auto next = sectors.begin(); next != sectors.end(); ++lines) {
    const std::size_t line = *next / in_line;
    std::uint32_t wanted = 0;
    for (; next != sectors.end() && *next / in_line == line; ++next) {
      wanted |= 1U << (*next % in_line);
    }
    const std::uint32_t missed = is_held ? 0 : l1_.fetch(line, wanted);
    const std::bitset<32> moved = into.writes ? wanted : missed;
    into.counted[into.writes ? write_sector : read_sector] += static_cast<double>(moved.count());
    into.counted[into.writes ? write_line : read_line] += moved.any() ? 1 : 0;
    has_missed = has_missed || missed != 0;
    for (std::size_t k = 0; k < in_line; ++k) {
      if (moved[k]) {
        to_memory(line * in_line + k, into);
      }
    }
  }
  const std::size_t needed = pieces(request, std::min(request[0].bytes, word_bytes)).size() *
                             std::min(request[0].bytes, word_bytes);
  into.counted[sector] += static_cast<double>(sectors.size());
  into.counted[least_sector] += static_cast<double>(round_up(needed, card_.sector_bytes));
  into.counted[l1_line] += static_cast<double>(round_up(lines, lines_in_a_pass));
  const bool is_far = all_bytes_ > card_.l2_bytes * 3 / 4 && size > card_.l2_bytes / 4;
  return !has_missed ? card_.l1_ns : is_far ? card_.memory_ns : card_.l2_ns;
}

// Lanes that add to one and the same word are summed first. Otherwise each word takes its turns.
double memory_system::serve_atomic(const operation& done, const std::vector<access>& request,
                                   tally& into) {
  const access *first = request.data(), *last = first + request.size();
  const bool merges = done.does == role::atomic && pieces(request, word_bytes).size() == 1;
  if (into.space == oclgrind::AddrSpaceLocal) {
    const auto turns = static_cast<double>(deepest_bank(first, last, merges));
    into.counted[local_atomic] += turns;
    return card_.local_ns + turns * card_.step_ns;
  }
  const std::vector<std::size_t> words = pieces(first, last, word_bytes, merges);
  std::map<std::size_t, std::ptrdiff_t> turns;
  for (const std::size_t word : words) {
    std::ptrdiff_t& most = turns[word * word_bytes / card_.sector_bytes];
    most = std::max(most, std::count(words.begin(), words.end(), word));
  }
  for (const auto& [place, most] : turns) {
    into.counted[atomic] += static_cast<double>(most);
    touched.atomic_sectors[into.buffer].insert(place);
    to_memory(place, into);
  }
  return card_.l2_ns;
}

double memory_system::serve_request(const operation& done, std::vector<access>& request,
                                    tally& into) {
  into.space = request[0].space;
  into.writes = request[0].writes;
  const bool is_global = into.space == oclgrind::AddrSpaceGlobal;
  into.buffer = is_global ? request[0].address >> global_offset_bits : 0;
  ++into.counted[count::request];
  ++into.counted[instruction];
  if (done.does == role::atomic || done.does == role::exchange) {
    return serve_atomic(done, request, into);
  }
  const auto addresses = [&] {
    return static_cast<double>(pieces(request, request[0].bytes).size());
  };
  into.counted[constant_address] += done.is_constant ? addresses() : 0;
  if (is_global && given_.buffers.count(into.buffer) == 0) {
    // The source's own constants have a cache that serves one address at a time.
    const double turns = addresses();
    into.counted[constant_pass] += turns;
    return card_.local_ns + turns * card_.step_ns;
  }
  if (into.space == oclgrind::AddrSpacePrivate) {
    for (access& each : request) {
      each.address = interleaved(each, card_.warp);
    }
  }
  const auto turns = static_cast<double>(done.does == role::image ? card_.warp / texels_in_a_pass
                                                                  : passes(request));
  if (into.space == oclgrind::AddrSpaceLocal) {
    into.counted[local_pass] += turns;
    return card_.local_ns + (turns - 1) * card_.step_ns / 2;
  }
  const double before = into.counted[l1_line], wait = through_caches(request, into);
  into.counted[l1_line] = std::max(into.counted[l1_line], before + turns);
  return wait + (turns - 1) * card_.step_ns / 2;
}

// What is wider than its alignment allows takes several requests.
double memory_system::serve(const operation& done, const std::vector<access>& accesses, tally& into,
                            tally& of_copy) {
  const bool reads = std::any_of(accesses.begin(), accesses.end(),
                                 [](const access& each) { return !each.writes; });
  double longest = 0;
  std::vector<access> request;
  for (const bool writes : {false, true}) {
    for (std::size_t offset = 0;; offset += request[0].bytes) {
      request.clear();
      for (const access& each : accesses) {
        const bool is_private = each.space == oclgrind::AddrSpacePrivate;
        const std::size_t width = is_private ? word_bytes : done.width;
        if (each.writes == writes && offset < each.bytes) {
          request.push_back({each.item, each.address + offset, std::min(width, each.bytes - offset),
                             each.space, writes});
        }
      }
      if (request.empty()) {
        break;
      }
      longest = std::max(longest, serve_request(done, request, writes && reads ? of_copy : into));
    }
  }
  return longest;
}

}  // namespace clperf::warps
