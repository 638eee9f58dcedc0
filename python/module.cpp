// netc._netc: the public header, as Python sees it. python/netc/__init__.py has the functions that users call.
//
// Arrays cross by NumPy's C interface, which takes a fraction of the time of DLPack or the buffer protocol. For a small
// network, that time would be most of a call.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <netc/netc.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <unistd.h>

#include <algorithm>

namespace nb = nanobind;
using namespace nb::literals;

namespace {

/// An element type, under netc's name, NumPy's number, and DLPack's kind.
struct ElementType {
  std::string_view name;
  int numpy;
  nb::dlpack::dtype_code kind;
  int bits;
};

using Kind = nb::dlpack::dtype_code;
constexpr ElementType kElementTypes[] = {
    {"float32", NPY_FLOAT32, Kind::Float, 32},  {"int64", NPY_INT64, Kind::Int, 64},
    {"float64", NPY_FLOAT64, Kind::Float, 64},  {"float16", NPY_FLOAT16, Kind::Float, 16},
    {"int32", NPY_INT32, Kind::Int, 32},        {"bool", NPY_BOOL, Kind::Bool, 8},
    {"int16", NPY_INT16, Kind::Int, 16},        {"int8", NPY_INT8, Kind::Int, 8},
    {"uint64", NPY_UINT64, Kind::UInt, 64},     {"uint32", NPY_UINT32, Kind::UInt, 32},
    {"uint16", NPY_UINT16, Kind::UInt, 16},     {"uint8", NPY_UINT8, Kind::UInt, 8},
    {"bfloat16", NPY_NOTYPE, Kind::Bfloat, 16},
};

template <class Matches>
const ElementType* find_type(Matches matches) {
  const ElementType* const found = std::ranges::find_if(kElementTypes, matches);
  return found == std::end(kElementTypes) ? nullptr : found;
}

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// Row-major, aligned, and in this machine's byte order.
nb::object to_plain_array(std::string_view name, nb::handle value) {
  constexpr int kPlain = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED;
  nb::object array = nb::steal(PyArray_CheckFromAny(value.ptr(), nullptr, 0, 0, kPlain, nullptr));
  if (array) return array;
  if (!PyErr_ExceptionMatches(PyExc_ValueError) && !PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
  const nb::python_error reason;
  const std::string subject = name.empty() ? "an input" : "`" + std::string(name) + "`";
  throw netc::Error(subject + " is not an array: " + nb::str(reason.value()).c_str(), "E_DATA");
}

/// Views of Python's arrays, tensors and nested lists, with any copies that had to be made. The names and the
/// values must outlive it.
class ArrayViews {
 public:
  void add(std::string_view name, nb::handle value) {
    if (PyArray_Check(value.ptr()) || !nb::hasattr(value, "__dlpack__")) return add_array(name, value);
    // PyTorch refuses to export a tensor that has a gradient, and exports a lazily negated one without its sign.
    nb::object tensor = nb::borrow(value);
    for (const char* method : {"detach", "resolve_neg"}) {
      if (nb::hasattr(tensor, method)) tensor = tensor.attr(method)();
    }
    objects_.push_back(tensor);
    if (!add_tensor(name, tensor)) add_array(name, tensor);
  }

  [[nodiscard]] const std::vector<netc::ArrayView>& views() const { return views_; }

 private:
  using Tensor = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  /// By DLPack, since NumPy has no bfloat16.
  bool add_tensor(std::string_view name, nb::handle value) {
    Tensor tensor;
    if (!nb::try_cast(value, tensor)) return false;
    const nb::dlpack::dtype dtype = tensor.dtype();
    const ElementType* const type =
        find_type([&](const ElementType& each) { return each.kind == Kind{dtype.code} && each.bits == dtype.bits; });
    if (type == nullptr) return false;
    views_.push_back({name, type->name, {tensor.shape_ptr(), tensor.ndim()}, tensor.data()});
    tensors_.push_back(std::move(tensor));
    return true;
  }

  void add_array(std::string_view name, nb::handle value) {
    const bool is_plain = PyArray_Check(value.ptr()) && PyArray_ISCARRAY_RO(as_array(value));
    PyArrayObject* const array = as_array(is_plain ? value : objects_.emplace_back(to_plain_array(name, value)));
    const std::span shape(PyArray_DIMS(array), PyArray_NDIM(array));
    views_.push_back({name, name_of_type(array), shape, PyArray_DATA(array)});
  }

  std::string_view name_of_type(PyArrayObject* array) {
    const int number = PyArray_TYPE(array);
    if (const auto* type = find_type([&](const ElementType& each) { return each.numpy == number; })) return type->name;
    // The library takes or refuses any other type by its name.
    objects_.push_back(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(array))).attr("name"));
    return nb::cast<std::string_view>(objects_.back());
  }

  std::vector<netc::ArrayView> views_;
  std::vector<nb::object> objects_;
  std::vector<Tensor> tensors_;
};

/// The array takes over the result's memory.
nb::object to_numpy(netc::Array& result) {
  const ElementType* const type = find_type([&](const ElementType& each) { return each.name == result.dtype; });
  nb::object array = nb::steal(PyArray_SimpleNewFromData(static_cast<int>(result.shape.size()), result.shape.begin(),
                                                         type->numpy, result.data.get()));
  if (!array) throw nb::python_error();
  nb::capsule owner(result.data.release(), [](void* memory) noexcept { netc::Array::Free()(memory); });
  PyArray_SetBaseObject(as_array(array), owner.release().ptr());
  return array;
}

/// A path in a message need not be UTF-8.
nb::object to_text(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

nb::object number_or_none(std::int64_t number) { return number > 0 ? nb::cast(number) : nb::none(); }

void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const netc::Error& error) {
    nb::list diagnostics;
    for (const netc::Fault& fault : error.diagnostics()) {
      nb::dict entry;
      entry["code"] = fault.code;
      entry["message"] = to_text(fault.message);
      entry["file"] = fault.file.empty() ? nb::none() : to_text(fault.file);
      entry["line"] = number_or_none(fault.line);
      entry["column"] = number_or_none(fault.column);
      diagnostics.append(entry);
    }
    const nb::object type = nb::module_::import_("netc").attr("Error");
    const nb::object raised = type(to_text(error.what()).attr("rstrip")());
    raised.attr("code") = error.code();
    raised.attr("diagnostics") = diagnostics;
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

/// As nb::gil_scoped_release. But if Python has begun to exit meanwhile, versions before 3.14 end a daemon thread by
/// unwinding it, which would abort the process from a destructor. This leaves the thread asleep, as later versions do.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

struct CallableNetwork {
  netc::Network network;
  netc::SessionPool sessions;
};

CallableNetwork open_network(const nb::bytes& script, bool is_text, std::vector<std::string> inputs,
                             std::vector<std::string> outputs, std::vector<std::string> sizes, const nb::bytes& weights,
                             const std::optional<nb::dict>& tensors,
                             std::vector<std::pair<std::string, std::string>> rules, std::optional<std::uint64_t> seed,
                             std::string dtype, int threads, std::string isa, std::int64_t batch) {
  netc::LoadOptions options{.inputs = std::move(inputs),
                            .outputs = std::move(outputs),
                            .sizes = std::move(sizes),
                            .dtype = std::move(dtype),
                            .weights = {weights.c_str(), weights.size()},
                            .seed = seed,
                            .isa = std::move(isa),
                            .batch = batch,
                            .rules = std::move(rules)};
  ArrayViews arrays;
  if (tensors) {
    for (const auto [key, value] : *tensors) {
      std::string_view name;
      if (!nb::try_cast(key, name)) throw nb::type_error("the keys of `weights` must be strings");
      arrays.add(name, value);
    }
    options.tensors = arrays.views();
  }
  const std::string source(script.c_str(), script.size());

  const WithoutGil released;
  const auto network = is_text ? netc::Network::from_text(source, options) : netc::Network::load(source, options);
  network.prepare();
  return {network, netc::SessionPool(network, threads)};
}

nb::object call(const CallableNetwork& self, const nb::args& by_position, const nb::kwargs& by_name) {
  ArrayViews inputs;
  for (const nb::handle value : by_position) inputs.add({}, value);
  for (const auto [key, value] : by_name) inputs.add(nb::cast<std::string_view>(key), value);
  std::vector<netc::Array> results;
  {
    const WithoutGil released;
    results = self.sessions.run(inputs.views());
  }
  if (results.size() == 1) return to_numpy(results[0]);
  nb::dict by_port;
  for (size_t port = 0; port < results.size(); ++port) {
    by_port[self.network.outputs()[port].name.c_str()] = to_numpy(results[port]);
  }
  return by_port;
}

nb::object shape_of(const netc::PortInfo& port) {
  if (port.shape.empty()) return nb::none();
  nb::list extents;
  for (const std::int64_t extent : port.shape) extents.append(number_or_none(extent));
  return nb::tuple(extents);
}

void define_port(nb::module_& module) {
  nb::class_<netc::PortInfo>(module, "Port", "An input or an output of a network.")
      .def_ro("name", &netc::PortInfo::name, "What a call, or the dict of its results, names it by.")
      .def_ro("dtype", &netc::PortInfo::dtype, "The type of its elements, such as 'float32'.")
      .def_prop_ro("shape", shape_of, nb::sig("def shape(self) -> tuple[int | None, ...] | None"),
                   "For a batch of one example. What only a call settles is None.")
      .def("__repr__", [](const netc::PortInfo& port) {
        return nb::str("Port(name={!r}, dtype={!r}, shape={})").format(port.name, port.dtype, shape_of(port));
      });
}

void define_network(nb::module_& module) {
  using Self = const CallableNetwork&;
  nb::class_<CallableNetwork>(
      module, "Network", nb::is_weak_referenceable(),
      "A script and its weights, from `load` or `from_text`. Any number of threads may call it.")
      .def("__call__", call, nb::sig("def __call__(self, /, *inputs: object, **by_name: object) -> typing.Any"),
           "Runs the network on arrays, CPU tensors or nested lists, given in the ports' order or by name.\n\n"
           "They may have any batch, and any value of a named size, and are converted by value. The result is a new\n"
           "NumPy array, or for several outputs, a dict of them in the ports' order. The call releases the GIL.")
      .def_prop_ro(
          "inputs", [](Self self) { return self.network.inputs(); }, "The inputs, in order.")
      .def_prop_ro(
          "outputs", [](Self self) { return self.network.outputs(); }, "The outputs, in order.")
      .def_prop_ro(
          "parameters", [](Self self) { return self.network.parameters(); }, "How many it has. Tied ones count once.")
      .def_prop_ro(
          "macs", [](Self self) { return self.network.macs(); },
          "The multiply-accumulates for one example. Named sizes need values: see `sizes` in `load`.")
      .def(
          "summary", [](Self self, bool costs, std::string_view format) { return self.network.summary(costs, format); },
          "costs"_a = false, "format"_a = "text",
          "What `netc summarize` prints, as 'text', 'json', 'markdown', 'svg' or 'mermaid'.")
      .def(
          "__repr__", [](Self self) { return nb::str(self.network.summary().c_str()).attr("rstrip")(); },
          nb::sig("def __repr__(self) -> str"))
      .def(
          "_repr_svg_", [](Self self) { return self.network.summary(false, "svg"); },
          "The drawing that a notebook shows.");
}

}  // namespace

NB_MODULE(_netc, module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  // A network that a daemon thread still holds at exit is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_error);

  define_port(module);
  define_network(module);
  module.def("version", netc::version, "MAJOR.MINOR.PATCH");
  module.def("instruction_sets", netc::instruction_sets, "Those that this build and this CPU have, best first.");
  module.def("open", open_network, "script"_a, "is_text"_a, "inputs"_a, "outputs"_a, "sizes"_a, "weights"_a,
             "tensors"_a.none(), "rules"_a, "seed"_a.none(), "dtype"_a, "threads"_a, "isa"_a, "batch"_a,
             "What `load` and `from_text` call, with their keywords spelt as on the command line.");
}
