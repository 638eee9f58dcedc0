#include "model/port_files.h"

#include <algorithm>

namespace netc {
namespace {

/// An archive's only array serves a lone port whatever its name, since `np.savez(file, x)` calls it arr_0.
std::shared_ptr<ArrayReader> open_member(const ArrayFile& file, const PortFlag& port, bool takes_any) {
  const std::string name(name_of(port, Side::Input));
  if (!file.is_archive() || std::ranges::count(file.members(), name) > 0) return file.open(name);
  return takes_any && file.members().size() == 1 ? file.open(file.members()[0]) : nullptr;
}

[[noreturn]] void reject_archive(const std::string& path, const ArrayFile& file, const PortFlag& port) {
  fail(Code::Data, "{} has no array for the input `{}`: it holds {}", path, name_of(port, Side::Input),
       file.members().empty() ? "nothing" : join(file.members(), ", "));
}

/// With no ports declared, an archive's arrays are the ports.
void declare_members(const ArrayFile& file, PortList& ports) {
  for (const std::string& member : file.members()) {
    ports.push_back({.name = file.members().size() == 1 && member == "arr_0" ? "" : member});
  }
}

}  // namespace

std::vector<std::shared_ptr<ArrayReader>> open_inputs(PortList& ports, const PortList& flags) {
  std::vector<std::pair<std::string, ArrayFile>> archives;
  const bool declared = !ports.empty();
  for (const PortFlag& flag : flags) {
    if (!is_shared_file(flag)) continue;
    archives.emplace_back(flag.file, ArrayFile(flag.file));
    if (!declared) declare_members(archives.back().second, ports);
  }
  if (ports.empty()) ports.emplace_back();

  std::vector<std::shared_ptr<ArrayReader>> data;
  std::vector<bool> used(archives.size());
  for (const PortFlag& port : ports) {
    auto& reader = data.emplace_back();
    if (!port.file.empty()) {
      const ArrayFile file(port.file);
      reader = open_member(file, port, true);
      if (!reader) reject_archive(port.file, file, port);
      continue;
    }
    for (size_t i = 0; i < archives.size(); ++i) {
      const auto member = open_member(archives[i].second, port, ports.size() == 1);
      if (!member) continue;
      if (reader) fail(Code::Usage, "both {} and {} could be one input", reader->name(), member->name());
      reader = member;
      used[i] = true;
    }
    if (!reader && !archives.empty()) reject_archive(archives[0].first, archives[0].second, port);
  }
  for (size_t i = 0; i < archives.size(); ++i) {
    if (!used[i]) fail(Code::Usage, "no input takes its data from {}", archives[i].first);
  }
  return data;
}

std::vector<Destination> destinations_of(const PortList& ports, const PortList& flags) {
  std::vector<Destination> destinations;
  const auto add = [&](const std::string& path, int output) {
    auto found = std::ranges::find(destinations, path, &Destination::path);
    if (found == destinations.end()) found = destinations.insert(found, {path});
    if (std::ranges::count(found->outputs, output) == 0) found->outputs.push_back(output);
    if (found->outputs.size() > 1 && !holds_many(path)) {
      fail(Code::Usage, "{} cannot hold two outputs: give each its own file, or use an .npz", path);
    }
  };
  for (int output = 0; output < std::ssize(ports); ++output) {
    if (!ports[output].file.empty()) add(ports[output].file, output);
    for (const PortFlag& flag : flags) {
      if (is_shared_file(flag)) add(flag.file, output);
    }
  }
  return destinations;
}

}  // namespace netc
