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
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace netc {

/// "MAJOR.MINOR.PATCH"
std::string_view version();

/// Those that this build and this CPU have, best first: "avx512", "avx2", "neon", "baseline".
std::vector<std::string_view> instruction_sets();

/// Any fault in a script, a file or a call. `what()` is the text that the command line would print.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string_view code) : std::runtime_error(message), code_(code) {}

  /// That of the first fault, such as "E_SYNTAX": see docs/errors.md.
  [[nodiscard]] std::string_view code() const { return code_; }

 private:
  std::string_view code_;
};

/// The fields up to `isa` are the command-line options of their names.
struct LoadOptions {
  std::vector<std::string> inputs = {};   ///< "B,32" or "ids=B,T:int64". By default, the script's contract.
  std::vector<std::string> outputs = {};  ///< "B,10", "scores=B,10" or "scores"
  std::vector<std::string> sizes = {};    ///< "T=128"
  std::string dtype = {};
  std::string weights = {};  ///< By default, the file beside the script.
  std::optional<std::uint64_t> seed = {};
  std::string isa = {};
  /// The batch to tune for, unless the shapes fix one. 0 is that of the first run. Any other batch runs too, unless
  /// the network mixes samples.
  std::int64_t batch = 0;
  /// They rewrite the weights' keys, in order: {"rename", "REGEX=TEXT"}, and likewise ignore, transpose and split.
  std::vector<std::pair<std::string, std::string>> rules = {};
};

struct PortInfo {
  std::string name;
  std::string dtype;                ///< "float32", "float16", "bfloat16", "int64", "int32" or "bool"
  std::vector<std::int64_t> shape;  ///< For a batch of one example.
  std::size_t elements = 0;         ///< The product of `shape`.
};

/// One step of a run. A step may do the work of several nodes, and a node may take several steps.
struct StepProfile {
  std::string kind;  ///< "conv 3x3 winograd", "copy", ...
  std::vector<std::string> nodes;
  double macs = 0;  ///< For one example.
  double seconds = 0;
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
  /// For elements whose type is known only at run time.
  BufferView(Void* first, std::size_t count, std::size_t bytes_each, bool floats)
      : data(first), elements(count), element_size(bytes_each), is_float(floats) {}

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
  /// Neither reads tensor data. The first Session does, or its first run if the batch is unknown until then. Later
  /// ones share the packed weights.
  static Network load(const std::string& path, const LoadOptions& options = {});
  static Network from_text(const std::string& script, const LoadOptions& options = {});

  [[nodiscard]] const std::vector<PortInfo>& inputs() const;
  [[nodiscard]] const std::vector<PortInfo>& outputs() const;
  [[nodiscard]] std::int64_t parameters() const;
  [[nodiscard]] std::int64_t macs() const;  ///< For one example.

  /// Whether an example's result depends on the rest of its batch.
  [[nodiscard]] bool mixes_samples() const;

  /// What `netc summarize` prints, as "text", "json", "markdown", "svg" or "mermaid".
  [[nodiscard]] std::string summary(bool with_costs = false, std::string_view format = "text") const;

  /// The same network with these nodes' results as further outputs. Where a node has several, write "node.port".
  [[nodiscard]] Network with_outputs(const std::vector<std::string>& nodes) const;

 private:
  friend class Session;
  friend struct Internals;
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

  /// The same run, timing each step. With several threads, a step's time is its share of the wall time.
  std::vector<StepProfile> profile(std::span<const InputView> inputs, std::span<const OutputView> outputs);

  [[nodiscard]] int threads() const;
  [[nodiscard]] std::string_view isa() const;
  /// Each thread takes this many examples at a time, or 0 while the batch is unknown. Cut a stream into multiples of
  /// it, and no work is wasted.
  [[nodiscard]] std::int64_t tile() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace netc

#pragma GCC visibility pop
