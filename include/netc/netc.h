#pragma once

// netc as a library: load a script and its weights, read its summary, and run it on your own buffers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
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

/// One of the faults that an Error reports.
struct Fault {
  std::string_view code;  ///< Such as "E_SYNTAX": see docs/errors.md.
  std::string message;
  std::string file;  ///< Empty if no file is at fault.
  int line = 0;      ///< From 1, or 0 if the fault is at no place in a script.
  int column = 0;
};

/// Any fault in a script, a file or a call. `what()` is the text that the command line would print.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string_view code) : Error(message, std::vector<Fault>{{code, message, ""}}) {}
  /// There must be at least one fault.
  Error(const std::string& text, std::vector<Fault> faults)
      : std::runtime_error(text), faults_(std::make_shared<const std::vector<Fault>>(std::move(faults))) {}

  /// That of the first fault.
  [[nodiscard]] std::string_view code() const { return faults_->front().code; }
  [[nodiscard]] const std::vector<Fault>& diagnostics() const { return *faults_; }

 private:
  std::shared_ptr<const std::vector<Fault>> faults_;  // Shared, so that copying an exception cannot throw.
};

/// A row-major array in the caller's memory. Unlike a buffer, it need not have the type of its port or its weight: it
/// is converted by value, as a file is.
struct ArrayView {
  std::string_view name;
  std::string_view dtype;  ///< As NumPy names its real types, or "bfloat16".
  std::span<const std::int64_t> shape;
  const void* data = nullptr;
};

/// The fields up to `isa` are the command-line options of their names.
struct LoadOptions {
  std::vector<std::string> inputs = {};   ///< "B,32" or "ids=B,T:int64". By default, the script's contract.
  std::vector<std::string> outputs = {};  ///< "B,10", "scores=B,10" or "scores"
  std::vector<std::string> sizes = {};    ///< "T=128", for buffers that carry no shape, and for the summary.
  std::string dtype = {};
  std::string weights = {};  ///< By default, the file beside the script.
  std::optional<std::uint64_t> seed = {};
  std::string isa = {};
  /// Pins one plan: that of this batch, at the declared sizes. Any other batch runs on it too, unless the network
  /// mixes samples. With 0, each shape of input gets its own plan.
  std::int64_t batch = 0;
  /// They rewrite the weights' keys, in order: {"rename", "REGEX=TEXT"}, and likewise ignore, transpose and split.
  /// {"rules", PATH} stands for those in a file.
  std::vector<std::pair<std::string, std::string>> rules = {};
  /// Weights in memory, named by their keys, in place of a file. Loading copies them.
  std::optional<std::vector<ArrayView>> tensors = {};
};

struct PortInfo {
  std::string name;
  std::string dtype;                ///< "float32", "float16", "bfloat16", "int64", "int32" or "bool"
  std::vector<std::int64_t> shape;  ///< For a batch of one example. An open extent is 0, and an open rank is empty.
  std::size_t elements = 0;         ///< The product of `shape`, or 0 if that is open.
};

/// One step of a run. A step may do the work of several nodes, and a node may take several steps.
struct StepProfile {
  std::string kind;  ///< "conv 3x3 winograd", "copy", ...
  std::vector<std::string> nodes;
  double macs = 0;  ///< For one example.
  double seconds = 0;
};

/// A shape that needs no allocation.
class Extents {
 public:
  static constexpr std::size_t kMostAxes = 5;

  Extents() = default;
  /// Throws an Error if there are too many.
  explicit Extents(std::span<const std::int64_t> extents);
  Extents(std::initializer_list<std::int64_t> extents) : Extents(std::span(extents.begin(), extents.size())) {}

  [[nodiscard]] const std::int64_t* begin() const { return extents_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return extents_.data() + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::int64_t operator[](std::size_t axis) const { return extents_[axis]; }

 private:
  std::array<std::int64_t, kMostAxes> extents_{};
  std::size_t size_ = 0;
};

/// A view of a caller's row-major elements: a vector, an array or a span. 16-bit floats may be any type of that size.
/// With a shape, as in `{samples, {1, 320}}`, it settles the batch and any named size. Without one, it holds a whole
/// number of examples of its port's shape.
template <class Void>
struct BufferView {
  template <std::ranges::contiguous_range Range>
    requires std::is_convertible_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>*, Void*>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a view is not a range.
  BufferView(Range&& range, Extents extents = {})
      : data(std::ranges::data(range)),
        elements(std::ranges::size(range)),
        element_size(sizeof(std::ranges::range_value_t<Range>)),
        is_float(std::is_floating_point_v<std::ranges::range_value_t<Range>>),
        shape(extents) {}
  /// For elements whose type is known only at run time.
  BufferView(Void* first, std::size_t count, std::size_t bytes_each, bool floats, Extents extents = {})
      : data(first), elements(count), element_size(bytes_each), is_float(floats), shape(extents) {}

  Void* data;
  std::size_t elements;
  std::size_t element_size;
  bool is_float;
  Extents shape;  ///< Empty if it carries none.
};
using InputView = BufferView<const void>;
using OutputView = BufferView<void>;

/// A script and its weights, for inputs of any shape that the script allows. It makes a plan for each shape when it
/// first meets it. Copies share all that, and any number of threads may use it at once.
class Network {
 public:
  /// Neither reads a file's tensor data. The first Session does, or `prepare`.
  static Network load(const std::string& path, const LoadOptions& options = {});
  static Network from_text(const std::string& script, const LoadOptions& options = {});

  /// Reads the weights now, if any were given. If the network has named sizes and is not huge, it also packs them for
  /// short and for long inputs, so that no first run has to.
  void prepare() const;

  // These describe the network at its declared sizes. A count that depends on an open size is an Error.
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
  friend class SessionPool;
  friend struct Internals;
  struct [[gnu::visibility("hidden")]] State;
  explicit Network(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// The working memory of one caller: make one for each thread that runs. A run with shapes that it has
/// met allocates nothing.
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

  /// The outputs that these inputs would give, to size their buffers by. The result lasts until the next call.
  const std::vector<PortInfo>& outputs_for(std::span<const InputView> inputs);
  const std::vector<PortInfo>& outputs_for(std::initializer_list<InputView> inputs) {
    return outputs_for(std::span(inputs));
  }

  /// The same run, timing each step. With several threads, a step's time is its share of the wall time.
  std::vector<StepProfile> profile(std::span<const InputView> inputs, std::span<const OutputView> outputs);

  [[nodiscard]] int threads() const;
  [[nodiscard]] std::string_view isa() const;
  /// On the latest plan, each thread takes this many examples at a time. It is 0 before there is a plan. Cut a stream
  /// into multiples of a pinned plan's, and no work is wasted.
  [[nodiscard]] std::int64_t tile() const;

 private:
  friend class SessionPool;
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// A result that owns its row-major elements.
struct Array {
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::string_view dtype;  ///< Its port's, except that bfloat16 is widened to "float32", as in a file.
  Extents shape;
  std::unique_ptr<void, Free> data;
};

/// Runs a network for any number of threads at once, lending each call a Session. It converts the inputs and
/// allocates the results, which suits a server, or another language's binding.
class SessionPool {
 public:
  /// A call that has the pool to itself gets `threads`, as a Session does. Calls that overlap it get fewer.
  explicit SessionPool(const Network& network, int threads = 1);
  SessionPool(SessionPool&&) noexcept;
  SessionPool& operator=(SessionPool&&) noexcept;
  ~SessionPool();

  /// Inputs with a name go to that port, and those without go to the first ports, in order. It gives one array for
  /// each output.
  [[nodiscard]] std::vector<Array> run(std::span<const ArrayView> inputs) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace netc

#pragma GCC visibility pop
