#include <sys/resource.h>

#include "io/files.h"
#include "io/weights/safetensors.h"
#include "io/weights/weights_file.h"

namespace netc::testing {
namespace {

using namespace std::string_literals;
using Keys = std::vector<std::string>;

Keys keys_of(const std::string& path) {
  Keys keys;
  for (const StoredTensor& tensor : open_weights(path).tensors) keys.push_back(tensor.key);
  return keys;
}

std::vector<float> load(const std::string& path, size_t index = 0) {
  return floats(open_weights(path).tensors.at(index).load());
}

std::string entry(std::string_view key, std::string_view dtype, Index count, Index begin, Index end) {
  return formatted(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", key, dtype, count, begin, end);
}

// Pieces of a pickle, in the opcodes that torch.save uses.
std::string text(const std::string& value) { return "X" + raw<int>({static_cast<int>(value.size())}) + value; }
std::string number(Index value) { return "\x8a\x08" + raw<Index>({value}); }
std::string tuple(const Shape& values) {
  std::string items;
  for (const Index value : values) items += number(value);
  return "(" + items + "t";
}
std::string dict(const Members& entries) {
  std::string items;
  for (const auto& [key, value] : entries) items += text(key) + value;
  return "ccollections\nOrderedDict\n)R(" + items + "u";
}
std::string tensor(const Shape& shape, const Strides& strides, Index offset = 0, const std::string& type = "Float") {
  const std::string storage =
      "(" + text("storage") + "ctorch\n" + type + "Storage\n" + text("0") + text("cpu") + number(6) + "NtQ";
  return "ctorch._utils\n_rebuild_tensor_v2\n(" + storage + number(offset) + tuple(shape) + tuple(strides) + "\x89}tR";
}
std::string old_pickles(const std::string& state) {
  const std::string preamble = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19." + number(1001) + ".}.";
  return preamble + state + ".]" + text("0") + "a.";
}
std::string save_pt(const std::string& pickle, size_t elements = 6, bool compress = false) {
  return save_zip("w.pt", {{"old/data.pkl", "\x80\x02" + pickle + "."}, {"old/data/0", raw(ramp(elements))}}, compress);
}

TEST_CASE_METHOD(Folder, "safetensors are read at any alignment, past any metadata") {
  const std::string header =
      R"({"__metadata__":{"shape":"}\""},)" + entry("b", "BF16", 1, 8, 10) + "," + entry("a", "F32", 2, 0, 8) + "}";
  save("w", safetensors(header + std::string(GENERATE(0, 1, 2), ' '), raw(ramp(2)) + raw<std::uint16_t>({0x4040})));
  CHECK(keys_of("w") == Keys{"a", "b"});
  CHECK(load("w", 0) == ramp(2));
  CHECK(load("w", 1) == std::vector{3.0F});
}

TEST_CASE_METHOD(Folder, "a damaged weights file is refused, with the cause") {
  const auto with = [](const std::string& entries) { return safetensors("{" + entries + "}", raw(ramp(2))); };
  const auto [bytes, words] = GENERATE_COPY(table<std::string, std::string>({
      {"", "empty"},
      {"<!DOCTYPE html>", "web page"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\x80\x02\x8a\x0a", "bare pickle"},
      {std::string(8, '\xff') + "{}", "claims"},
      {with(entry("a", "F32", 2, 0, 8)).substr(0, 20), "within its header"},
      {with(entry("a", "F32", 3, 0, 12)), "cut short"},
      {with(entry("a", "F32", 1, 0, 4)), "describes 4 bytes"},
      {with(entry("a", "F64", 2, 0, 8)), "not 8 bytes"},
      {with(entry("a", "F32", 2, 8, 0)), "`a` needs"},
      {with(entry("a", "F32", -2, 0, 8)), "`a` needs"},
      {with(entry("a", "F32", 2, 0, 8) + "," + entry("b", "F32", 1, 4, 8)), "`b` begins"},
      {with(R"("__metadata__":)" + std::string(100'000, '[')), "damaged"},
      {with("\"a\""), "JSON"},
  }));
  save("w", bytes);
  CHECK_FAILS(open_weights("w"), "E_WEIGHTS w");
  CHECK_FAILS(open_weights("w"), words);
}

TEST_CASE_METHOD(Folder, "a key that a header repeats is kept twice, for binding to report") {
  save("w", safetensors("{" + entry("a", "F32", 1, 0, 4) + "," + entry("a", "F32", 1, 4, 8) + "}", raw(ramp(2))));
  CHECK(keys_of("w") == Keys{"a", "a"});
}

TEST_CASE_METHOD(Folder, "written safetensors read back, converted and aligned") {
  const auto source = open_weights(save_pt(dict({{"t", tensor({3, 2}, {1, 3})}}))).tensors[0];
  OutputFile file("w");
  write_safetensors(file, {{"half \"", {3, 2}, DType::Float16, "", source.load}, source});
  file.commit();
  CHECK(keys_of("w") == Keys{"t", "half \""});
  CHECK(open_weights("w").tensors[1].dtype == DType::Float16);
  CHECK(load("w", 1) == std::vector<float>{0, 3, 1, 4, 2, 5});
}

TEST_CASE_METHOD(Folder, "shards are found beside their index") {
  std::filesystem::create_directory("hub");
  for (const std::string key : {"a", "b"}) {
    save("hub/" + key, safetensors("{" + entry(key, "F32", 2, 0, 8) + "}", raw(ramp(2))));
  }
  const auto index = [](const std::string& map) { return save("blob", R"( {"weight_map": {)" + map + "}}"); };
  std::filesystem::create_symlink("../blob", "hub/index");
  index(R"("a": "a", "b": "b")");
  CHECK(keys_of("hub/index") == Keys{"a", "b"});
  index(R"("c": "c")");
  CHECK_FAILS(open_weights("hub/index"), "E_IO hub/c");
  index(R"("c": "a")");
  CHECK_FAILS(open_weights("hub/index"), "lacks it");
  index(R"("a": "x/../../hub/a")");
  CHECK_FAILS(open_weights("hub/index"), "outside");
}

TEST_CASE_METHOD(Folder, "an .npz gives its arrays, and names what it cannot") {
  save_zip("w", {{"a.npy", npy("<f4", {2, 3}, raw(ramp(6)), true)}, {"note.npy", npy("<U1", {}, "x   ")}},
           GENERATE(false, true));
  CHECK(load("w") == std::vector<float>{0, 2, 4, 1, 3, 5});
  CHECK(open_weights("w").tensors[1].foreign_dtype.find("text") != std::string::npos);
}

TEST_CASE_METHOD(Folder, "PyTorch tensors keep their offsets and strides in a shared storage") {
  const std::string parameter = "ctorch._utils\n_rebuild_parameter\n(" + tensor({2}, {0}, 5) + "\x88}tR";
  save_pt(dict({{"a", tensor({2, 2}, {1, 3}, 1)},
                {"b", parameter},
                {"c", tensor({50'000}, {1}, 7)},
                {"d", tensor({1}, {1}, 0, "ComplexFloat")}}),
          50'007, GENERATE(false, true));
  CHECK(load("w.pt", 0) == std::vector<float>{1, 4, 2, 5});
  CHECK(load("w.pt", 1) == std::vector<float>{5, 5});
  CHECK(load("w.pt", 2).back() == 50'006);
  CHECK(open_weights("w.pt").tensors[3].foreign_dtype == "ComplexFloatStorage");
}

TEST_CASE_METHOD(Folder, "a tensor that is not dense is listed as unreadable") {
  const std::string function = GENERATE("_rebuild_sparse_tensor", "_rebuild_");
  save_pt(dict({{"a", "ctorch._utils\n" + function + "\n)R"}}));
  CHECK(open_weights("w.pt").tensors.at(0).foreign_dtype == "the result of " + function);
}

TEST_CASE_METHOD(Folder, "PyTorch's files from before its zip format are read too") {
  const std::string pickles = old_pickles(dict({{"a", tensor({2}, {2}, 1)}}));
  CHECK(load(save("w", pickles + raw<Index>({6}) + raw(ramp(6)))) == std::vector<float>{1, 3});
  const Index claimed = GENERATE(as<Index>(), 3, 7, -1, Index{1} << 62);
  CHECK_FAILS(load(save("w", pickles + raw<Index>({claimed}) + raw(ramp(6)))), "cut short");
}

TEST_CASE_METHOD(Folder, "an old PyTorch file may begin with long pickles") {
  const std::string checkpoint = dict({{"log", text(std::string(300'000, 'x'))}, {"a", tensor({2}, {2}, 1)}});
  const std::string whole = old_pickles(checkpoint) + raw<Index>({6}) + raw(ramp(6));
  CHECK(load(save("w", whole)) == std::vector<float>{1, 3});
  CHECK_FAILS(load(save("w", whole.substr(0, 200'000))), "pickle is damaged");
}

TEST_CASE_METHOD(Folder, "without the signal handlers, a loaded tensor outlives its file's contents") {
  const std::vector<float> values = ramp(50'000);
  const std::string state = dict({{"a", tensor({50'000}, {1})}});
  const std::string path = GENERATE("w.safetensors", "w.npz", "w.pt", "old.pt");
  save("w.safetensors", safetensors("{" + entry("a", "F32", 50'000, 0, 200'000) + "}", raw(values)));
  save_zip("w.npz", {{"a.npy", npy("<f4", {50'000}, raw(values))}});
  save_pt(state, 50'000);
  save("old.pt", old_pickles(state) + raw<Index>({50'000}) + raw(values));
  const Tensor loaded = open_weights(path).tensors[0].load();
  save(path, std::string(100'000, 'x'));
  CHECK(floats(loaded) == values);
}

TEST_CASE_METHOD(Folder, "a checkpoint's state dict is found among its other contents") {
  const std::string state = dict({{"fc.weight", tensor({2, 3}, {3, 1})}});
  const std::string optimizer = dict({{"state", dict({{"fc", state}})}, {"param_groups", "]"}});
  const std::string scaler = dict({{"mean", tensor({3}, {1})}});
  CHECK(keys_of(save_pt(dict({{"loss", tensor({}, {})}, {"opt", optimizer}, {"scaler", scaler}, {"net", state}}))) ==
        Keys{"fc.weight"});
  CHECK(keys_of(save_pt(dict({{"net", state}, {"ema", state}}))) == Keys{"net.fc.weight", "ema.fc.weight"});
  CHECK(keys_of(save_pt(dict({{GENERATE("net", "state"), state}, {"param_groups", "]"}}))) == Keys{"fc.weight"});
}

TEST_CASE_METHOD(Folder, "a state dict is not taken in silence from beside another model") {
  const auto module = [](const Members& parameters, const Members& children) {
    return "cmine\nNet\n)\x81" + dict({{"_parameters", dict(parameters)}, {"_modules", dict(children)}}) + "b";
  };
  const std::string weight = tensor({2}, {1});
  std::string elsewhere = weight;
  elsewhere.replace(elsewhere.find(text("0")), text("0").size(), text("1"));
  const auto beside = [&](const std::string& other) {
    return keys_of(save_pt(dict({{"model", other}, {"ema", dict({{"fc.weight", weight}})}})));
  };
  CHECK(beside(module({}, {{"fc", module({{"weight", elsewhere}}, {})}})) == Keys{"model", "ema.fc.weight"});
  CHECK(open_weights("w.pt").tensors[0].foreign_dtype.starts_with("a whole mine.Net"));
  CHECK(beside(dict({{"weight", weight}})) == Keys{"model.weight", "ema.fc.weight"});
  CHECK(beside("}" + number(3) + dict({{"fc.weight", weight}}) + "s") == Keys{"model.3.fc.weight", "ema.fc.weight"});
  // A loss function, and the very model that the state dict came from.
  CHECK(beside(module({}, {})) == Keys{"fc.weight"});
  CHECK(beside(module({{"weight", weight}}, {})) == Keys{"fc.weight"});
}

TEST_CASE_METHOD(Folder, "there may be more shards than open files") {
  constexpr int kShards = 1500;
  const bool are_pytorch = GENERATE(false, true);
  std::vector<std::string> map;
  for (int shard = 0; shard < kShards; ++shard) {
    const std::string key = formatted("{:04}", shard);
    const std::string values = raw<float>({static_cast<float>(shard)});
    if (are_pytorch) {
      save_zip(key, {{"m/data.pkl", dict({{key, tensor({1}, {1})}}) + "."}, {"m/data/0", values}});
    } else {
      save(key, safetensors("{" + entry(key, "F32", 1, 0, 4) + "}", values));
    }
    map.push_back(formatted(R"("{0}": "{0}")", key));
  }
  save("index.json", R"({"weight_map": {)" + join(map, ",") + "}}");
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &before) == 0);
  const rlimit few{256, before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
  WeightsFile weights;
  std::vector<float> values;
  const std::string failure = failure_of([&] {
    weights = open_weights("index.json");
    for (const StoredTensor& each : weights.tensors) values.push_back(floats(each.load())[0]);
    check_unchanged(weights);
  });
  setrlimit(RLIMIT_NOFILE, &before);
  CHECK(failure.empty());
  CHECK(values == ramp(kShards));
  std::filesystem::resize_file("1000", 10);
  CHECK_FAILS(check_unchanged(weights), "1000: the file shrank");
}

TEST_CASE_METHOD(Folder, "a pickle that is not a sound state dict is refused, and nothing in it is called") {
  const auto [pickle, words] = GENERATE(table<std::string, std::string>({
      {dict({{"fc.weight", "cposix\nmkdir\n(" + text("ran") + "tR"}}), "no state dict"},
      {"ctorch.nn\nLinear\n)\x81}b", "a whole torch.nn.Linear"},
      {tensor({2}, {1}), "bare tensor"},
      {"}q\0"s + text("self") + "h\0s"s, "no state dict"},
      {dict({{"a", tensor({7}, {1})}}), "cut short"},
      {dict({{"a", tensor({2}, {-1}, 1)}}), "`a` is damaged"},
      {dict({{"a", tensor({3}, {Index{1} << 62})}}), "`a` is damaged"},
      {dict({{"a", tensor({2, 2}, {1})}}), "`a` is damaged"},
      {"R", "pickle is damaged"},
      {"h\x05", "pickle is damaged"},
      {"X\xff\xff\xff\xff", "pickle is damaged"},
  }));
  save_pt(pickle);
  CHECK_FAILS(open_weights("w.pt"), words);
  CHECK(names() == std::set<std::string>{"w.pt"});
}

TEST_CASE_METHOD(Folder, "a flipped bit in a storage is caught by its checksum") {
  std::string bytes = contents(save_pt(dict({{"a", tensor({2}, {1})}}), 50'000));
  bytes[100'000] ^= 1;
  CHECK_FAILS(load(save("w.pt", bytes)), "checksum");
}

TEST_CASE_METHOD(Folder, "a compressed storage must match what the archive's directory says of it") {
  std::string bytes = contents(save_pt(dict({{"a", tensor({2}, {1})}}), 50'000, true));
  // Places in a directory's record: of the checksum, the compressed size and the size.
  const auto [field, words] = GENERATE(table<size_t, std::string>({{16, "checksum"}, {21, "damaged"}, {24, "size"}}));
  bytes[bytes.rfind("PK\1\2") + field] -= 1;
  CHECK_FAILS(load(save("w.pt", bytes)), words);
}

}  // namespace
}  // namespace netc::testing
