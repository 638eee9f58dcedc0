#include "base/diagnostic.h"

namespace netc {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::Syntax: return "E_SYNTAX";
    case Code::Name: return "E_NAME";
    case Code::Argument: return "E_ARGUMENT";
    case Code::PolicyConflict: return "E_POLICY_CONFLICT";
    case Code::Binding: return "E_BINDING";
    case Code::Capture: return "E_CAPTURE";
    case Code::Current: return "E_CURRENT";
    case Code::Output: return "E_OUTPUT";
    case Code::OutputArity: return "E_OUTPUT_ARITY";
    case Code::Dtype: return "E_DTYPE";
    case Code::Constraint: return "E_CONSTRAINT";
    case Code::Reshape: return "E_RESHAPE";
    case Code::Ambiguous: return "E_AMBIGUOUS";
    case Code::Schema: return "E_SCHEMA";
    case Code::Initialization: return "E_INITIALIZATION";
    case Code::Trainability: return "E_TRAINABILITY";
    case Code::StateVersion: return "E_STATE_VERSION";
    case Code::Pretrained: return "E_PRETRAINED";
    case Code::Resource: return "E_RESOURCE";
    case Code::Data: return "E_DATA";
    case Code::Weights: return "E_WEIGHTS";
    case Code::Budget: return "E_BUDGET";
    case Code::Usage: return "E_USAGE";
    case Code::Io: return "E_IO";
  }
  return {};
}

Diagnostic& Diagnostic::note(std::string text, Span at) {
  notes.push_back({std::move(text), at});
  return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
  if (!text.empty()) notes.push_back({std::move(text), {}, true});
  return *this;
}

void fail_at(Span span, Code code, std::string message, std::string_view help) {
  throw Failure(Diagnostic{code, std::move(message), {}, span}.help(std::string(help)));
}

}  // namespace netc
