#pragma once

// netc as a library: load a script and its weights, read its summary, and run it on your own buffers.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)

namespace netc {

/// "0.1.0"
std::string_view version();

/// Any fault in a script, a file or a call. `what()` is the text that the command line would print.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string_view code) : std::runtime_error(message), code_(code) {}

  /// That of the first fault, such as "E_SYNTAX": see docs/errors.md.
  [[nodiscard]] std::string_view code() const { return code_; }

 private:
  std::string_view code_;
};

/// Each field but the last is the command-line option of its name.
struct LoadOptions {
  std::vector<std::string> inputs = {};   ///< "B,32" or "ids=B,T:int64". By default, the script's contract.
  std::vector<std::string> outputs = {};  ///< "B,10", "scores=B,10" or "scores"
  std::vector<std::string> sizes = {};    ///< "T=128"
  std::string dtype = {};
  std::string weights = {};  ///< By default, the file beside the script.
  std::optional<std::uint64_t> seed = {};
  std::string isa = {};
  /// The batch to tune for, unless the shapes fix one. Any other runs too, unless the network mixes samples.
  std::int64_t batch = 1;
};

struct PortInfo {
  std::string name;
  std::string dtype;                ///< "float32", "float16", "bfloat16", "int64", "int32" or "bool"
  std::vector<std::int64_t> shape;  ///< For a batch of one example.
  std::size_t elements = 0;         ///< The product of `shape`.
};

/// A view of a caller's row-major elements: a vector, an array or a span. 16-bit floats may be any type of that size.
template <class Void>
struct BufferView {
  template <std::ranges::contiguous_range Range>
    requires std::is_convertible_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>*, Void*>
  BufferView(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): a view is not a range.
      : data(std::ranges::data(range)),
        elements(std::ranges::size(range)),
        element_size(sizeof(std::ranges::range_value_t<Range>)),
        is_float(std::is_floating_point_v<std::ranges::range_value_t<Range>>) {}

  Void* data;
  std::size_t elements;
  std::size_t element_size;
  bool is_float;
};
using InputView = BufferView<const void>;
using OutputView = BufferView<void>;

/// A resolved script. Copies share it, and any number of threads may use it at once.
class Network {
 public:
  /// Neither reads tensor data. The first Session does, and later ones share the packed weights.
  static Network load(const std::string& path, const LoadOptions& options = {});
  static Network from_text(const std::string& script, const LoadOptions& options = {});

  [[nodiscard]] const std::vector<PortInfo>& inputs() const;
  [[nodiscard]] const std::vector<PortInfo>& outputs() const;
  [[nodiscard]] std::int64_t parameters() const;
  [[nodiscard]] std::int64_t macs() const;  ///< For one example.

  /// The table of `netc summarize`.
  [[nodiscard]] std::string summary(bool with_costs = false) const;

 private:
  friend class Session;
  struct [[gnu::visibility("hidden")]] State;
  explicit Network(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// The working memory of one caller: make one for each thread that runs. After its first run it allocates nothing.
class Session {
 public:
  /// `threads` share each run, the caller among them. 0 is every core that the process may use.
  explicit Session(const Network& network, int threads = 1);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// One buffer for each port, all for the same number of examples. An output must not overlap another buffer.
  void run(std::span<const InputView> inputs, std::span<const OutputView> outputs);
  void run(std::initializer_list<InputView> inputs, std::initializer_list<OutputView> outputs) {
    run(std::span(inputs), std::span(outputs));
  }

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace netc

#pragma GCC visibility pop
