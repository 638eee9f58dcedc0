#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/bench_report.h"
#include "cli/commands.h"
#include "program/random.h"

namespace netc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kWarmUpShare = 0.1;
constexpr size_t kMostSamples = size_t{1} << 24;
constexpr size_t kMostProfiles = 201;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// Ids below this are in range for every table that the network looks its inputs up in.
Index id_bound(const Program& program) {
  std::optional<Index> bound;
  for (const Instruction& instruction : program.instructions) {
    const auto* gather = std::get_if<prim::Gather>(&instruction.primitive);
    if (gather == nullptr || !program.type(instruction.operands[1]).batched) continue;
    const Index extent = program.type(instruction.operands[0]).shape[gather->axis];
    bound = std::min(bound.value_or(extent), extent);
  }
  return bound.value_or(2);
}

void fill_randomly(const Tensor& tensor, Index bound, Random random) {
  std::vector<float> values(element_count(tensor.shape));
  if (is_float(tensor.dtype)) {
    random.normal(values, 0, 1);
  } else {
    constexpr Index kExactInFloat = Index{1} << 24;
    const auto count = static_cast<float>(tensor.dtype == DType::Bool ? 2 : std::min(bound, kExactInFloat));
    random.uniform(values, 0, count);
    for (float& value : values) value = std::min(std::floor(value), count - 1);
  }
  convert(DType::Float32, values.data(), tensor.dtype, tensor.data.get(), std::ssize(values));
}

/// Sorted times of single runs, in seconds.
std::vector<double> time_runs(Session& session, const Chunk& chunk, double seconds) {
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  do {
    const Clock::time_point before = Clock::now();
    chunk.run(session);
    times.push_back(seconds_since(before));
  } while (seconds_since(start) < seconds && times.size() < kMostSamples);
  std::ranges::sort(times);
  return times;
}

std::vector<StepProfile> median_profile(Session& session, const Chunk& chunk, double seconds) {
  std::vector<StepProfile> steps;
  std::vector<std::vector<double>> times;
  const Clock::time_point start = Clock::now();
  for (size_t runs = 0; runs == 0 || (runs < kMostProfiles && seconds_since(start) < seconds); ++runs) {
    steps = chunk.profile(session);
    times.resize(steps.size());
    for (size_t step = 0; step < steps.size(); ++step) times[step].push_back(steps[step].seconds);
  }
  for (size_t step = 0; step < steps.size(); ++step) {
    std::ranges::sort(times[step]);
    steps[step].seconds = times[step][times[step].size() / 2];
  }
  return steps;
}

}  // namespace

int bench_command(const Options& options, Console& console) {
  Job job(options, console);
  if (job.examples() == 0) fail(Code::Data, "the batch is empty, so there is nothing to time");
  const Chunk chunk(job.network(), job.examples());
  Session session = job.start();
  job.read(chunk);
  for (size_t port = 0; port < chunk.inputs().size(); ++port) {
    if (job.files().inputs[port]) continue;
    fill_randomly(chunk.inputs()[port], id_bound(job.model().program()),
                  Random(options.load.seed.value_or(0), job.network().inputs()[port].name));
  }

  time_runs(session, chunk, options.seconds * kWarmUpShare);
  const std::vector<double> times = time_runs(session, chunk, options.seconds);
  const auto percentile = [&](size_t rank) { return 1e6 * times[times.size() * rank / 100]; };
  Timing timing{percentile(50), percentile(0), percentile(99), std::ssize(times), session.threads(), session.isa()};
  if (options.profile) timing.steps = median_profile(session, chunk, options.seconds);
  job.take(chunk);
  job.finish();
  return report_bench(job, timing, options, console);
}

}  // namespace netc
