#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program/program.h"

namespace netc {

/// The instruction sets that this build and this CPU have, best first. docs/accuracy.md lists their names.
std::vector<std::string_view> available_isas();

/// Throws a Failure with E_USAGE unless `isa` is one of them, or empty.
void require_isa(std::string_view isa);

namespace engine {
struct Overrides;
struct Plan;
class SharedWeights;
class WeightStore;
}  // namespace engine

/// A program compiled for one instruction set, with its weights packed. Threads may share it.
class Engine {
 public:
  /// `batch` is the B to tune for; any other works too, unless the program mixes samples. An empty `isa` is the best.
  /// Throws a Failure if the run cannot fit in memory, before it loads any weight.
  Engine(const Program& program, const WeightLoader& weights, Index batch, std::string_view isa = {},
         const engine::Overrides* overrides = nullptr);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Examples go through the network this many at a time: the whole batch, if the program mixes samples.
  [[nodiscard]] Index tile() const;
  /// About how much memory it takes, beside the weights that every plan of its network can share.
  [[nodiscard]] Index own_bytes() const;

 private:
  friend class Compiler;
  friend class Runner;
  Engine(engine::WeightStore store, engine::Plan plan);

  std::unique_ptr<const engine::WeightStore> store_;
  std::unique_ptr<const engine::Plan> plan_;
};

/// Makes one program's engines for many batches. The program must outlive it, but the engines need neither.
class Compiler {
 public:
  Compiler(const Program& program, std::string_view isa, const engine::Overrides* overrides = nullptr);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  /// Batches that have the same tile have the same engine. Throws a Failure if the run cannot fit in memory.
  [[nodiscard]] Index tile_for(Index batch) const;
  /// It loads only those weights that `shared`, if there is one, lacks in the format that it needs.
  [[nodiscard]] Engine compile(Index tile, const WeightLoader& weights, engine::SharedWeights* shared = nullptr) const;
  /// Only packs the layers' weights as `compile` would. `shared` has them for as long as the result lives.
  [[nodiscard]] engine::WeightStore pack(Index tile, const WeightLoader& weights, engine::SharedWeights& shared) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

struct StepTime {
  std::string kind;        ///< "conv 3x3", "winograd 2-D F(4,3)", "copy", ...
  std::vector<int> nodes;  ///< Into Program::nodes: those whose work the step does.
  double macs = 0;         ///< For one example, as the script counts them.
  double seconds = 0;
};

/// The working memory and threads of one caller. Runs allocate nothing after the first. The engine must outlive them.
class Runner {
 public:
  Runner(const Engine& engine, int threads);
  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  /// Changes the engine, and keeps the threads and the memory. It allocates nothing for one that it has had before.
  void use(const Engine& engine);

  /// One buffer per port: row-major, in the port's dtype (bfloat16 as 16 bits), with k * `batch` rows, aligned to its
  /// element, and not overlapping an output. Throws a Failure with E_DATA for an id that is out of range.
  void run(std::span<const void* const> inputs, std::span<void* const> outputs, Index batch);

  /// The same run, timing each step. With several threads, a step's time is its share of the wall time.
  std::vector<StepTime> profile(std::span<const void* const> inputs, std::span<void* const> outputs, Index batch);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace netc
