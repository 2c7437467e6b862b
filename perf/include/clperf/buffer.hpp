#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "clperf/element_type.hpp"
#include "clperf/input.hpp"

namespace clperf {

/// What outputs hold before the run that is verified. A NaN as float and, repeated, as double.
inline constexpr std::uint32_t poison_word = 0xFFF5A5A5U;

/// One allocation of a backend. Every call has completed when it returns.
class memory {
 public:
  virtual ~memory() = default;
  virtual void write(std::size_t offset, const void* from, std::size_t bytes) = 0;
  virtual void read(std::size_t offset, void* to, std::size_t bytes) = 0;
  /// `source` belongs to the same backend.
  virtual void copy(memory& source, std::size_t bytes) = 0;
  /// `bytes` is a multiple of 4.
  virtual void fill(std::uint32_t word, std::size_t bytes) = 0;
  /// A `cl_mem` for OpenCL, otherwise the address.
  virtual void* handle() = 0;
};

/// An array where the variant computes. Copies refer to the same memory.
class any_buffer {
 public:
  any_buffer() = default;
  any_buffer(std::shared_ptr<memory> storage, element_type type, std::size_t size)
      : storage_(std::move(storage)), type_(type), size_(size) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * type_.bytes; }
  [[nodiscard]] element_type type() const { return type_; }
  [[nodiscard]] memory& storage() const { return *storage_; }
  [[nodiscard]] void* handle() const { return storage_ ? storage_->handle() : nullptr; }
  /// The first element, for host and CUDA variants.
  template <typename T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(handle());
  }
  /// The same memory as `count` elements of another type.
  [[nodiscard]] any_buffer as(element_type type, std::size_t count) const {
    return {storage_, type, count};
  }
  explicit operator bool() const { return storage_ != nullptr; }

  /// `elements` points at element `begin`; the range ends before `end`.
  using range_function = std::function<void(void* elements, std::size_t begin, std::size_t end)>;
  /// Has `produce` fill every range, in parallel, through a staging area of bounded size.
  void write_ranges(const range_function& produce) const;
  /// Shows `consume` every range likewise. The lowest range's exception is passed on.
  void read_ranges(const range_function& consume) const;

 private:
  std::shared_ptr<memory> storage_;
  element_type type_{};
  std::size_t size_ = 0;
};

template <typename T>
class buffer : public any_buffer {
 public:
  buffer() = default;
  explicit buffer(any_buffer untyped) : any_buffer(std::move(untyped)) {}

  /// Replaces the contents with an input of the same size.
  template <typename Input>
  void write(const Input& input) const {
    if (input.size() != size()) {
      throw std::length_error("an input of " + std::to_string(input.size()) +
                              " elements cannot fill a buffer of " + std::to_string(size()));
    }
    write_ranges([&](void* elements, std::size_t begin, std::size_t end) {
      if constexpr (is_drawn_in_bulk<Input, T>) {
        if (input.function().choice.is_usual()) {
          draw_usual(input.function().start, static_cast<T*>(elements), begin, end);
          return;
        }
      }
      for (std::size_t i = begin; i < end; ++i) {
        static_cast<T*>(elements)[i - begin] = input[i];
      }
    });
  }

  void set(std::size_t index, T value) const {
    storage().write(index * sizeof(T), &value, sizeof(T));
  }

  [[nodiscard]] T get(std::size_t index) const {
    T value{};
    storage().read(index * sizeof(T), &value, sizeof(T));
    return value;
  }
};

}  // namespace clperf
