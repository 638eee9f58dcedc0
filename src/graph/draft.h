#pragma once

// A graph on its way to being resolved. resolve.cpp lists the stages that it passes through.

#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/resolve.h"
#include "graph/signature.h"
#include "lang/diagnostic_list.h"
#include "lang/syntax.h"

namespace netc {

constexpr int kMinRank = 2;
constexpr int kMaxRank = 5;

/// One iteration of a loop, or one call of a macro.
struct Frame {
  int outer = -1;
  Span span;
  std::string_view macro;  ///< Empty for a loop.
  Index iteration = 0;
  Index repeats = 0;
};

/// An entry of `init`, `trainable` or `tie`. Its key is the path of one of the node's weights.
struct InitSetting {
  const Expr* entry;
  Initializer initializer;
};
struct Tie {
  const Expr* entry;
  int source = -1;  ///< The node, once it is found.

  [[nodiscard]] std::string_view source_name() const { return entry->text.substr(0, entry->text.find('.')); }
  [[nodiscard]] std::string_view source_path() const { return entry->text.substr(entry->text.find('.') + 1); }
};

/// What the stages need to know of a node, and reports do not.
struct NodeDraft {
  const Signature* signature = nullptr;
  int frame = -1;
  std::vector<Span> argument_spans;  ///< Where the call gives each of op->args, if it does.
  std::string_view variable;         ///< The first that was assigned one of its results.
  std::vector<InitSetting> init;
  std::vector<const Expr*> trainable;
  std::vector<Tie> ties;
  std::vector<std::pair<int, const Tie*>> tied_by;  ///< Other nodes, with their ties to this one.
  bool failed = false;                              ///< It has a diagnostic, so later stages leave it alone.
};

/// What a failed call gives. No node makes it and nothing is known of it, so it causes no further errors.
inline bool is_stand_in(const GraphTensor& tensor) { return tensor.port < 0; }

struct Draft {
  Contract contract;  ///< With at least one input and one output.
  Catalogue catalogue;
  Graph graph;
  std::vector<NodeDraft> nodes;  ///< Beside graph.nodes.
  std::vector<Frame> frames;
  std::unordered_map<const OpDef*, Signature> signatures;
  DiagnosticList diagnostics;
  /// A call failed to become a node, so its results are stand-ins.
  bool has_holes = false;

  /// Records a mistake in a call, with the loops and macros that led to it. The diagnostic stays on the call's line.
  void report(Diagnostic diagnostic, Span call, int frame);
  /// The same for a node, which has then failed.
  void report(Diagnostic diagnostic, int node);

  /// The declaration of one of graph.outputs.
  [[nodiscard]] const PortDecl& declared_output(const Link& output) const;

  /// For messages: "its input", "input `b`", "its result".
  [[nodiscard]] std::string port_text(int node, TensorId tensor) const;
};

/// For messages: "`--input B,32`".
std::string origin_text(const PortDecl& port);

/// Whether a node or a port of the network may have this name.
bool is_plain_name(std::string_view name);

}  // namespace netc
