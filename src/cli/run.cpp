#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/job/progress.h"
#include "cli/job/verdicts.h"

namespace netc {
namespace {

void stream_through(Job& job, const Console& console) {
  Session session = job.start();
  Chunk chunk(job.network(), examples_per_chunk(job.network(), session, job.examples()));
  ProgressBar progress(console, job.examples());
  for (Index done = 0; done < job.examples();) {
    if (job.examples() - done < chunk.examples()) chunk.shrink(job.examples() - done);
    job.read(chunk);
    chunk.run(session);
    job.take(chunk);
    done += chunk.examples();
    progress.show(done);
  }
  job.finish();
}

/// Of the outputs that go to no file.
std::string previews_text(const Job& job) {
  std::string text;
  for (int output = 0; output < std::ssize(job.previews()); ++output) {
    const auto holds_it = [&](const Destination& file) { return std::ranges::count(file.outputs, output) > 0; };
    if (std::ranges::any_of(job.files().outputs, holds_it)) continue;
    const Result& result = job.previews()[output].result();
    text += formatted("{}: {} {}\n{}", result.name, to_string(result.shape), name_of(result.dtype),
                      job.previews()[output].text());
  }
  return text;
}

}  // namespace

int run_command(const Options& options, Console& console) {
  Job job(options, console);
  for (size_t port = 0; port < job.network().inputs().size(); ++port) {
    if (job.files().inputs[port]) continue;
    fail(Code::Usage, "the input `{0}` has no data: give it as `--input {0}=FILE.npy`",
         job.network().inputs()[port].name);
  }
  stream_through(job, console);
  return conclude(job, options.top ? "" : previews_text(job), {}, options, console);
}

}  // namespace netc
