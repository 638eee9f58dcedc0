#include <algorithm>

#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/run_report.h"

namespace netc {
namespace {

void stream_through(Job& job, const Console& console) {
  const Engine engine = job.start();
  Runner runner(engine, job.threads());
  Chunk chunk = job.allocate(job.examples_per_chunk(engine));
  ProgressBar progress(console, job.examples());
  for (Index done = 0; done < job.examples();) {
    chunk.examples = std::min(chunk.examples, job.examples() - done);
    job.read(chunk);
    runner.run(chunk.input_data, chunk.output_data, chunk.examples);
    job.take(chunk);
    done += chunk.examples;
    progress.show(done);
  }
  job.finish();
}

}  // namespace

int run_command(const Options& options, Console& console) {
  Job job(options);
  for (size_t port = 0; port < job.program().inputs.size(); ++port) {
    if (job.model().input_data()[port]) continue;
    fail(Code::Usage, "the input `{0}` has no data: give it as `--input {0}=FILE.npy`",
         job.program().inputs[port].name);
  }
  stream_through(job, console);
  return report_run(job, options, console);
}

}  // namespace netc
