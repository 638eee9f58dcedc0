#include "cli/overwrites.h"

#include <algorithm>
#include <vector>

#include "io/output_file.h"

namespace netc {

void reject_overwrites(std::span<const std::string> results, const ReadLog& files_read) {
  const OutputTarget nowhere = output_target("/dev/null");
  std::vector<OutputTarget> targets;
  for (const std::string& path : results) {
    const OutputTarget target = output_target(path);
    if (const auto name = files_read.name_of(target.file)) {
      fail(Code::Usage, "a result would replace {}, which this command reads{}; write it to another file", path,
           name == path ? "" : " as " + *name);
    }
    const size_t earlier = std::ranges::find(targets, target) - targets.begin();
    if (earlier < targets.size() && target != nowhere) {
      fail(Code::Usage, "{} would be written twice{}", path,
           results[earlier] == path ? "" : ": it is the same file as " + results[earlier]);
    }
    targets.push_back(target);
  }
}

}  // namespace netc
