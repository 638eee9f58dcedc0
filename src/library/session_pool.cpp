#include <algorithm>
#include <new>

#include "base/wording.h"
#include "io/origin.h"
#include "library/session_state.h"

namespace netc {
namespace {

std::string names_of(const std::vector<PortInfo>& ports) {
  return join(ports, ", ", [](const PortInfo& port) { return code_quote(port.name); });
}

size_t port_named(std::string_view name, const std::vector<PortInfo>& ports) {
  const auto found = std::ranges::find(ports, name, &PortInfo::name);
  if (found == ports.end()) {
    fail(Code::Usage, "the network has no input named `{}`: it takes {}", printable(name), names_of(ports));
  }
  return found - ports.begin();
}

/// Fills `by_port` with one array for each port.
void match_to_ports(std::span<const ArrayView> arrays, const std::vector<PortInfo>& ports,
                    std::vector<const ArrayView*>& by_port) {
  by_port.assign(ports.size(), nullptr);
  size_t unnamed = 0;
  for (const ArrayView& array : arrays) {
    const size_t port = array.name.empty() ? unnamed : port_named(array.name, ports);
    if (array.name.empty()) ++unnamed;
    if (port >= ports.size()) {
      fail(Code::Usage, "the call has {} inputs, but the network takes only {}", arrays.size(), names_of(ports));
    }
    if (by_port[port] != nullptr) fail(Code::Usage, "the input `{}` was given twice", ports[port].name);
    by_port[port] = &array;
  }
  for (size_t port = 0; port < ports.size(); ++port) {
    if (by_port[port] != nullptr) continue;
    fail(Code::Usage, "the call lacks the input `{}`: the network takes {}", ports[port].name, names_of(ports));
  }
}

/// As a buffer of its own type.
InputView view_of(const ArrayView& array, DType dtype, const PortInfo& port) {
  if (array.shape.size() < 2 || array.shape.size() > Extents::kMostAxes) {
    fail(Code::Data, "the array for `{}` is {}, but an input is a batch axis and then from one to {} more", port.name,
         to_string(Shape(array.shape.begin(), array.shape.end())), Extents::kMostAxes - 1);
  }
  Index count = 1;
  for (const Index extent : array.shape) count = checked_multiply(count, extent);
  return {array.data, static_cast<size_t>(count), static_cast<size_t>(size_of(dtype)), is_float(dtype),
          Extents(array.shape)};
}

/// A large one is aligned, so that no vector's store straddles two cache lines. For a small one that costs more than it
/// saves.
std::unique_ptr<void, Array::Free> allocate(size_t count, DType dtype) {
  constexpr Index kCacheLine = 64;
  constexpr Index kSmall = 1024;
  const Index bytes = std::max<Index>(checked_multiply(static_cast<Index>(count), size_of(dtype)), 1);
  void* const memory =
      bytes <= kSmall ? std::malloc(bytes) : std::aligned_alloc(kCacheLine, round_up(bytes, kCacheLine));
  if (memory == nullptr) throw std::bad_alloc();
  return std::unique_ptr<void, Array::Free>(memory);
}

/// Points `view` at a copy of its elements as `to`, which it returns.
std::unique_ptr<void, Array::Free> convert_input(InputView& view, DType from, DType to, const PortInfo& port) {
  const StandardFloatMode float_mode;
  auto copy = allocate(view.elements, to);
  if (const auto lost = convert_by_value(from, view.data, to, copy.get(), static_cast<Index>(view.elements))) {
    fail(Code::Data, "the array for `{}` holds the value {}, which cannot be taken as {}", port.name, *lost,
         port.dtype);
  }
  view = {copy.get(), view.elements, static_cast<size_t>(size_of(to)), is_float(to), view.shape};
  return copy;
}

}  // namespace

struct SessionPool::State {
  /// A session, and the lists that it needs for each call.
  class Caller {
   public:
    Caller(const std::shared_ptr<Network::State>& network, int threads) : session_(network, threads) {}

    std::vector<Array> run(std::span<const ArrayView> arrays) {
      view_inputs(arrays);
      const Index batch = session_.choose_plan(inputs_);
      const auto converted = convert_inputs();
      std::vector<Array> results = allocate_results(batch);
      session_.accept(inputs_, outputs_, batch);
      session_.run(batch);
      widen_bfloat16(results);
      return results;
    }

   private:
    void view_inputs(std::span<const ArrayView> arrays) {
      const std::vector<PortInfo>& ports = session_.network->inputs;
      match_to_ports(arrays, ports, by_port_);
      types_.clear();
      inputs_.clear();
      for (size_t port = 0; port < ports.size(); ++port) {
        const ArrayView& array = *by_port_[port];
        const std::optional<DType> dtype = dtype_of(array);
        if (!dtype) {
          fail(Code::Data, "the array for `{}` holds {}, not real numbers", ports[port].name, printable(array.dtype));
        }
        types_.push_back(*dtype);
        inputs_.push_back(view_of(array, *dtype, ports[port]));
      }
    }

    std::vector<std::unique_ptr<void, Array::Free>> convert_inputs() {
      const Variant& variant = *session_.plan.variant;
      std::vector<std::unique_ptr<void, Array::Free>> copies;
      for (size_t port = 0; port < inputs_.size(); ++port) {
        const DType wanted = variant.input_types[port];
        const bool is_aligned = reinterpret_cast<std::uintptr_t>(inputs_[port].data) % size_of(wanted) == 0;
        // A bool's byte may be any number.
        if (types_[port] == wanted && wanted != DType::Bool && is_aligned) continue;
        copies.push_back(convert_input(inputs_[port], types_[port], wanted, variant.inputs[port]));
      }
      return copies;
    }

    std::vector<Array> allocate_results(Index batch) {
      const Variant& variant = *session_.plan.variant;
      std::vector<Array> results;
      results.reserve(variant.outputs.size());
      outputs_.clear();
      for (size_t port = 0; port < variant.outputs.size(); ++port) {
        const DType dtype = variant.output_types[port];
        const auto count =
            static_cast<size_t>(checked_multiply(static_cast<Index>(variant.outputs[port].elements), batch));
        shape_ = variant.outputs[port].shape;
        shape_[0] *= batch;
        const Array& result = results.emplace_back(Array{name_of(dtype), Extents(shape_), allocate(count, dtype)});
        outputs_.emplace_back(result.data.get(), count, static_cast<size_t>(size_of(dtype)), is_float(dtype));
      }
      return results;
    }

    void widen_bfloat16(std::vector<Array>& results) const {
      for (size_t port = 0; port < results.size(); ++port) {
        if (session_.plan.variant->output_types[port] != DType::BFloat16) continue;
        const size_t count = outputs_[port].elements;
        auto wide = allocate(count, DType::Float32);
        convert(DType::BFloat16, results[port].data.get(), DType::Float32, wide.get(), static_cast<Index>(count));
        results[port].dtype = name_of(DType::Float32);
        results[port].data = std::move(wide);
      }
    }

    Session::State session_;
    std::vector<const ArrayView*> by_port_;
    std::vector<DType> types_;
    std::vector<InputView> inputs_;
    std::vector<OutputView> outputs_;
    Shape shape_;
  };

  /// Takes the first caller that is free, and gives it back. The n-th has an n-th of the threads, so that many calls at
  /// once start few more threads than there are cores.
  class Loan {
   public:
    explicit Loan(State& pool) : pool_(pool) {
      const std::scoped_lock lock(pool.mutex);
      // What a parent process had lent out at a fork is never given back here, so its slot is free.
      const auto is_free = [depth = fork_depth()](const Slot& slot) { return slot.lent_at != depth; };
      slot_ = std::ranges::find_if(pool.slots, is_free) - pool.slots.begin();
      if (slot_ == pool.slots.size()) pool.slots.emplace_back();
      pool.slots[slot_].lent_at = fork_depth();
      caller_ = std::move(pool.slots[slot_].caller);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(pool_.mutex);
      pool_.slots[slot_] = {.caller = std::move(caller_)};
    }

    Caller& caller() {
      if (!caller_) {
        const StandardFloatMode float_mode;
        caller_ = std::make_unique<Caller>(pool_.network, std::max(pool_.threads / static_cast<int>(slot_ + 1), 1));
      }
      return *caller_;
    }

   private:
    State& pool_;
    size_t slot_;
    std::unique_ptr<Caller> caller_;
  };

  struct Slot {
    std::unique_ptr<Caller> caller;
    std::optional<int> lent_at;  // The fork_depth() of the process that has it.
  };

  std::shared_ptr<Network::State> network;
  int threads = 1;
  ForkSafeMutex mutex;
  std::vector<Slot> slots;
};

SessionPool::SessionPool(const Network& network, int threads) : state_(std::make_unique<State>()) {
  guarded([&] {
    if (threads < 0 || threads > kMostThreads) {
      fail(Code::Usage, "`threads` is {}, but must be from 1 to {}, or 0 for every core", threads, kMostThreads);
    }
  });
  state_->network = network.state_;
  state_->threads = thread_count(threads);
}
SessionPool::SessionPool(SessionPool&&) noexcept = default;
SessionPool& SessionPool::operator=(SessionPool&&) noexcept = default;
SessionPool::~SessionPool() = default;

std::vector<Array> SessionPool::run(std::span<const ArrayView> inputs) const {
  return guarded([&] { return State::Loan(*state_).caller().run(inputs); });
}

}  // namespace netc
