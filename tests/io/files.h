#pragma once

// Makes the files that the tests read, byte by byte, without netc's own writers.

#include <zip.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "base/tensor.h"
#include "catch.h"

namespace netc::testing {

/// An empty folder, which is the working directory while this lives.
class Folder {
 public:
  Folder() {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
    std::filesystem::current_path(path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::current_path(previous_, ignored);
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) found.insert(entry.path().filename());
    return found;
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::string path_ = std::filesystem::temp_directory_path() / "netc-test-XXXXXX";
};

inline std::string save(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline std::string contents(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

inline std::vector<float> floats(const Tensor& tensor) {
  const Tensor dense = to_row_major(tensor, DType::Float32);
  return {dense.as<float>(), dense.as<float>() + element_count(dense.shape)};
}

inline std::string npy(std::string_view descr, const Shape& shape, const std::string& data, bool fortran = false) {
  const std::string header = formatted("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{})}}\n", descr,
                                       fortran ? "True" : "False", join(shape, ", "), shape.empty() ? "" : ",");
  return std::string("\x93NUMPY\1\0", 8) + raw<std::uint16_t>({static_cast<std::uint16_t>(header.size())}) + header +
         data;
}

inline std::string safetensors(const std::string& header, const std::string& data) {
  return raw<std::uint64_t>({header.size()}) + header + data;
}

using Members = std::vector<std::pair<std::string, std::string>>;

inline std::string save_zip(const std::string& path, const Members& members, bool compress = false) {
  zip_t* const archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const auto index =
        zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? 1 : 0);
  }
  REQUIRE(zip_close(archive) == 0);
  return path;
}

/// All that the Failure of `action` says, as "CODE file: message" and its notes.
inline std::string failure_of(const std::function<void()>& action) {
  std::string text;
  try {
    action();
  } catch (const Failure& failure) {
    for (const Diagnostic& diagnostic : failure.diagnostics) {
      text += formatted("{} {}: {}\n", name_of(diagnostic.code), diagnostic.file, diagnostic.message);
      for (const Note& note : diagnostic.notes) text += note.message + "\n";
    }
  }
  return text;
}

}  // namespace netc::testing

#define CHECK_FAILS(action, words)                                       \
  do {                                                                   \
    const std::string said = netc::testing::failure_of([&] { action; }); \
    CAPTURE(said);                                                       \
    CHECK(said.find(words) != std::string::npos);                        \
  } while (false)
