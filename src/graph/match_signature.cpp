#include "graph/match_signature.h"

#include <algorithm>

namespace netc {
namespace {

class Matcher {
 public:
  Matcher(Facts& facts, int node)
      : facts_(facts),
        index_(node),
        node_(facts.graph.nodes[node]),
        signature_(*facts.draft.nodes[node].signature),
        symbols_(signature_.symbols.size() + kMaxRank) {}

  void run() {
    measure_ellipsis();
    read_symbols();
    state_symbols();
  }

 private:
  struct Symbol {
    Index value = kUnknown;
    Provenance origin;
  };

  /// The first port with `...` and a rank says how many axes that covers.
  void measure_ellipsis() {
    for_each_port([&](const Signature::Port& port, TensorId tensor) {
      const Index rank = std::ssize(facts_.shape(tensor));
      if (ellipsis_from_ || port.ellipsis < 0 || rank == 0) return;
      ellipsis_axes_ = static_cast<int>(std::max<Index>(rank - std::ssize(port.pattern), 0));
      ellipsis_from_ = Dim{tensor, kRankAxis};
    });
  }

  /// Each symbol takes its value from its argument, or else from the first axis that has one.
  void read_symbols() {
    for_each_bound_argument([&](int argument, Symbol& symbol) {
      if (const Index* value = std::get_if<Index>(&node_.values[argument])) symbol = {*value, {index_, argument}};
    });
    for_each_axis([&](Dim dim, Signature::Extent extent) {
      const Index value = facts_.shape(dim.tensor)[dim.axis];
      if (extent.symbol < 0 || value == kUnknown || symbols_[extent.symbol].value != kUnknown) return;
      if (extent.scale > 1) Rule(facts_, index_).divisible(dim, extent.scale, std::to_string(extent.scale));
      symbols_[extent.symbol] = {value / extent.scale, {.node = index_, .from = dim}};
    });
  }

  void state_symbols() {
    for_each_axis([&](Dim dim, Signature::Extent extent) {
      const Symbol symbol = extent.symbol < 0 ? Symbol{1, {index_}} : symbols_[extent.symbol];
      if (symbol.value != kUnknown) facts_.state({dim, checked_multiply(symbol.value, extent.scale), symbol.origin});
    });
    for_each_bound_argument([&](int argument, const Symbol& symbol) {
      if (symbol.value != kUnknown) facts_.settle(index_, argument, symbol.value);
    });
  }

  template <class Visit>
  void for_each_port(Visit visit) const {
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) visit(signature_.input(i), node_.inputs[i].tensor);
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) visit(signature_.output(i), node_.outputs[i].tensor);
  }

  /// Visits the axes after the batch of each port whose rank the signature gives, and states that rank first.
  template <class Visit>
  void for_each_axis(Visit visit) {
    for_each_port([&](const Signature::Port& port, TensorId tensor) {
      const bool has_ellipsis = port.ellipsis >= 0;
      if (port.pattern.empty() || (has_ellipsis && !ellipsis_from_)) return;
      const int rank = static_cast<int>(port.pattern.size()) + (has_ellipsis ? ellipsis_axes_ : 0);
      Provenance origin{index_};
      if (has_ellipsis && ellipsis_from_->tensor != tensor) origin.from = ellipsis_from_;
      facts_.state({{tensor, kRankAxis}, rank, origin});
      for (int axis = 1; axis < rank; ++axis) visit(Dim{tensor, axis}, extent_at(port, axis));
    });
  }

  template <class Visit>
  void for_each_bound_argument(Visit visit) {
    const std::vector<std::string_view>& names = signature_.symbols;
    for (int argument = 0; argument < std::ssize(node_.values); ++argument) {
      const std::string_view name = node_.op->args[argument].symbol;
      if (!name.empty()) visit(argument, symbols_[std::ranges::find(names, name) - names.begin()]);
    }
  }

  [[nodiscard]] Signature::Extent extent_at(const Signature::Port& port, int axis) const {
    if (port.ellipsis < 0 || axis < port.ellipsis) return port.pattern[axis];
    if (axis >= port.ellipsis + ellipsis_axes_) return port.pattern[axis - ellipsis_axes_];
    return {static_cast<int>(signature_.symbols.size()) + axis - port.ellipsis};
  }

  Facts& facts_;
  int index_;
  const Node& node_;
  const Signature& signature_;
  std::vector<Symbol> symbols_;  ///< The named ones, then one for each axis that `...` covers.
  std::optional<Dim> ellipsis_from_;
  int ellipsis_axes_ = 0;
};

}  // namespace

void match_signature(Facts& facts, int node) { Matcher(facts, node).run(); }

}  // namespace netc
