#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "io/arrays/array_file.h"
#include "io/arrays/array_writer.h"
#include "io/files.h"

namespace netc::testing {
namespace {

std::vector<float> read_rows(ArrayReader& reader, Index rows) {
  Shape shape = reader.shape();
  shape[0] = rows;
  const Tensor tensor = Tensor::allocate(DType::Float32, shape);
  reader.read(rows, DType::Float32, tensor.data.get());
  return floats(tensor);
}

std::vector<float> read_file(const std::string& path, const std::string& member = "x") {
  const auto reader = ArrayFile(path).open(member);
  std::vector<float> values = read_rows(*reader, reader->shape()[0]);
  reader->finish();
  return values;
}

template <class T>
void check_both_byte_orders(char kind) {
  std::string bytes = raw<T>({0, 1, 2, 100});
  for (const char order : {'<', '>'}) {
    const std::string descr = formatted("{}{}{}", order, kind, sizeof(T));
    CAPTURE(descr);
    CHECK(read_file(save("x.npy", npy(descr, {2, 2}, bytes))) == std::vector<float>{0, 1, 2, 100});
    CHECK(floats(ArrayFile("x.npy").open()->read_all()) == std::vector<float>{0, 1, 2, 100});
    for (auto element = bytes.begin(); element != bytes.end(); element += sizeof(T)) {
      std::reverse(element, element + sizeof(T));
    }
  }
}

TEST_CASE_METHOD(Folder, "every real type is read by value, in either byte order") {
  check_both_byte_orders<std::int8_t>('i');
  check_both_byte_orders<std::int16_t>('i');
  check_both_byte_orders<std::int64_t>('i');
  check_both_byte_orders<std::uint32_t>('u');
  check_both_byte_orders<float>('f');
  check_both_byte_orders<double>('f');
  check_both_byte_orders<long double>('f');
  CHECK(read_file(save("x.npy", npy("<f2", {1, 2}, raw<std::uint16_t>({0x3C00, 0xC100})))) == std::vector{1.0F, -2.5F});
  CHECK(read_file(save("x.npy", npy("|b1", {1, 2}, raw<char>({0, 7})))) == std::vector{0.0F, 1.0F});
}

TEST_CASE_METHOD(Folder, "rows come the same from every container and order") {
  const Index rows = GENERATE(700, 4100);
  const Shape shape{rows, 5, 9};
  const std::vector<float> values = ramp(element_count(shape));
  const bool fortran = GENERATE(false, true);
  std::vector<double> stored(values.size());
  for (size_t at = 0; at < values.size(); ++at) {
    stored[fortran ? at / 45 + (at / 9 % 5 + at % 9 * 5) * rows : at] = values[at];
  }
  std::string bytes = npy("<f8", shape, raw(stored), fortran);
  const int container = GENERATE(0, 1, 2);
  if (container > 0) {
    bytes = contents(save_zip("made", {{"other.npy", npy("<f4", {0}, "")}, {"x.npy", bytes}}, container == 2));
  }
  const bool piped = GENERATE(false, true);
  CAPTURE(rows, fortran, container, piped);
  if (piped) REQUIRE(mkfifo("x", S_IRWXU) == 0);
  std::jthread writer([&] { save("x", bytes); });
  if (!piped) writer.join();

  const auto reader = ArrayFile("x").open("x");
  CHECK(reader->shape() == shape);
  reader->skip(3);
  CHECK(read_rows(*reader, 20) == std::vector(values.begin() + 135, values.begin() + 1035));
  CHECK(read_rows(*reader, rows - 23) == std::vector(values.begin() + 1035, values.end()));
  reader->finish();
}

TEST_CASE("headers as other writers spell them") {
  const NpyHeader header = parse_npy_header(R"({"shape":(5L,7L,),"fortran_order":True,"descr":">i2"}  )", {});
  CHECK(header.shape == Shape{5, 7});
  CHECK(header.dtype == DType::Int16);
  CHECK((header.big_endian && header.column_major));
}

TEST_CASE_METHOD(Folder, "what is not an array of real numbers is refused by name") {
  const std::string good = npy("<f4", {2, 2}, raw(ramp(4)));
  const auto [bytes, words] = GENERATE_COPY(table<std::string, std::string>({
      {"", "empty"},
      {"1.0,2.0\n", "does not begin"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {good.substr(0, 20), "within its header"},
      {good.substr(0, good.size() - 1), "cut short"},
      {"\x93NUMPY\x09" + good.substr(7), "version is 9.0"},
      {npy("<c8", {1}, ""), "complex"},
      {npy("|O", {1}, ""), "Python objects"},
      {npy("<f4", {-5, 7}, ""), "impossible shape"},
      {npy("<f4", {0, Index{1} << 40, Index{1} << 40}, ""), "impossible shape"},
      {npy("<f4', 'descr': '<i4", {1}, "1234"), "each key once"},
  }));
  save("x.npy", bytes);
  CHECK_FAILS(read_file("x.npy"), "E_DATA x.npy");
  CHECK_FAILS(read_file("x.npy"), words);
}

TEST_CASE_METHOD(Folder, "a file that cannot be opened is not the data's fault") {
  CHECK_FAILS(read_file("absent.npy"), "E_IO absent.npy");
  CHECK_FAILS(read_file("."), "E_IO .");
}

TEST_CASE_METHOD(Folder, "an integer port takes only the values that it can hold") {
  const double value = GENERATE(1.5, NAN, 1e30, 0x1p32);
  std::int32_t id = 0;
  ArrayFile(save("x.npy", npy("<f8", {1, 1}, raw<double>({-7})))).open()->read(1, DType::Int32, &id);
  CHECK(id == -7);
  save("x.npy", npy("<f8", {1, 1}, raw<double>({value})));
  CHECK_FAILS(ArrayFile("x.npy").open()->read(1, DType::Int32, &id), "cannot be taken as int32");
}

TEST_CASE_METHOD(Folder, "a pipe that ends early is an error") {
  REQUIRE(mkfifo("x.npy", S_IRWXU) == 0);
  const bool fortran = GENERATE(false, true);
  const std::jthread writer([=] { save("x.npy", npy("<f4", {100, 2}, raw(ramp(199)), fortran)); });
  CHECK_FAILS(read_file("x.npy"), "E_DATA x.npy");
}

TEST_CASE_METHOD(Folder, "bytes after an array are an error") {
  const std::string array = npy("<f4", {100, 2}, raw(ramp(200)), GENERATE(false, true));
  CHECK_FAILS(ArrayFile(save("x.npy", array + "\n")), "more bytes follow");
  CHECK_FAILS(read_file(save_zip("x.npz", {{"x.npy", array + array}}, true), "x"), "more bytes follow");
  REQUIRE(mkfifo("pipe", S_IRWXU) == 0);
  const std::jthread writer([=] { save("pipe", array + array); });
  CHECK_FAILS(ArrayFile("pipe").open()->finish(), "more bytes follow");
}

TEST_CASE_METHOD(Folder, "a damaged archive is an error, even where no row is read") {
  const bool compress = GENERATE(false, true);
  std::string bytes = contents(save_zip("x.npz", {{"x.npy", npy("<f4", {10'000, 2}, raw(ramp(20'000)))}}, compress));
  CHECK_FAILS(read_file("x.npz", "y"), "no array named `y`, only: x");
  CHECK_FAILS(read_file(save("x.npz", bytes.substr(0, 5000))), "cut short");
  bytes[compress ? bytes.rfind("PK\1\2") + 16 : 5000] ^= 1;  // The stated checksum, or the data.
  CHECK_FAILS(ArrayFile(save("x.npz", bytes)).open("x")->finish(), "checksum");
}

TEST_CASE_METHOD(Folder, "a file that shrinks after its header was read is an error") {
  const auto reader = ArrayFile(save("x.npy", npy("<f4", {1000, 2}, raw(ramp(2000))))).open();
  std::filesystem::resize_file("x.npy", 1000);
  CHECK_FAILS(read_rows(*reader, 1000), "shrank");
}

TEST_CASE_METHOD(Folder, "a written .npy is what NumPy writes") {
  const Tensor rows = ArrayFile(save("x.npy", npy("<f4", {1, 3}, raw(ramp(3))))).open()->read_all();
  ArrayWriter writer("y.npy", {{"", DType::BFloat16, {1, 3}}}, false);
  writer.append(0, to_row_major(rows, DType::BFloat16));
  writer.close();
  writer.commit();
  const std::string header = formatted("{:117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }");
  CHECK(contents("y.npy") == std::string("\x93NUMPY\1\0v\0", 10) + header + raw(ramp(3)));
}

TEST_CASE_METHOD(Folder, "members of an .npz may be written in turns, to a file or a pipe") {
  const Tensor rows = ArrayFile(save("x.npy", npy("<f4", {1, 2}, raw(ramp(2))))).open()->read_all();
  const bool piped = GENERATE(false, true);
  std::jthread reader;
  if (piped) {
    REQUIRE(mkfifo("pipe", S_IRWXU) == 0);
    reader = std::jthread([] { save("y.npz", contents("pipe")); });
  }
  {
    ArrayWriter writer(piped ? "pipe" : "y.npz", {{"a", DType::Float32, {2, 2}}, {"b", DType::Int64, {1, 2}}}, true);
    for (const size_t member : {0, 1, 0}) writer.append(member, rows);
    writer.close();
    writer.commit();
  }
  if (piped) reader.join();
  CHECK(read_file("y.npz", "a") == std::vector<float>{0, 1, 0, 1});
  CHECK(read_file("y.npz", "b") == std::vector<float>{0, 1});
  CHECK(names().size() == (piped ? 3 : 2));
}

TEST_CASE_METHOD(Folder, "an archive holds members of any size and name") {
  const Index count = GENERATE(0, 1, 200'000);
  const Tensor rows = ArrayFile(save("x.npy", npy("<f4", {count}, raw(ramp(count))))).open()->read_all();
  std::vector<ArrayWriter::Member> members;
  for (const std::string& name : {std::string(5000, 'a'), std::string("größe"), std::string("c")}) {
    members.push_back({name, DType::Float32, {count}});
  }
  ArrayWriter writer("y.npz", members, true);
  for (const size_t member : {2, 0, 1}) writer.append(member, rows);
  writer.close();
  writer.commit();
  for (const ArrayWriter::Member& member : members) CHECK(read_file("y.npz", member.name) == ramp(count));
  const std::string bytes = contents("y.npz");
  CHECK(bytes.rfind("PK\5\6") == bytes.size() - 22);  // Nothing follows the last record.
}

}  // namespace
}  // namespace netc::testing
