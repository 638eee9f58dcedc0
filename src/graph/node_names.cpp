#include "graph/node_names.h"

#include "base/wording.h"
#include "graph/draft.h"

namespace netc {
namespace {

constexpr std::string_view kNameForm = "use lower-case letters, digits and `_`, and start with a letter";

void require_free(const std::string& name, const std::unordered_map<std::string, Span>& used, Span span) {
  const auto found = used.find(name);
  if (found == used.end()) return;
  throw Failure(Diagnostic{Code::Name, "there is already a node named " + code_quote(name), {}, span}
                    .note("this call has the name", found->second)
                    .help("give each node its own name; `tie=` is what shares weights"));
}

}  // namespace

std::string NodeNames::with_iterations(const Given& name) {
  const Span span = name.written->span;
  if (!name.value.holds(Expr::Text)) {
    fail_at(span, Code::Name, "`name` must be a string, not " + describe(name.value));
  }
  std::string result(name.value.literal->text);
  if (!is_plain_name(result)) {
    fail_at(span, Code::Name, "a node cannot be named " + code_quote(result), kNameForm);
  }

  // HNDL makes these two checks without the prefix.
  if (iterations.empty()) {
    require_free(result, made_in_loops_, span);
    return result;
  }
  if (result.back() >= '0' && result.back() <= '9') result += '_';
  result += join(iterations, "_");
  require_free(result, taken_, span);
  made_in_loops_.emplace(result, span);
  return result;
}

std::string NodeNames::claim(const std::optional<Given>& name, Index position, Span span) {
  std::string result = prefix + (name ? with_iterations(*name) : "n" + std::to_string(position));
  if (!is_plain_name(result)) {
    fail_at(span, Code::Name, "a node cannot be named " + code_quote(result),
            formatted("it is named after its macro, so there too {}", kNameForm));
  }
  require_free(result, taken_, name ? name->written->span : span);
  taken_.emplace(result, span);
  return result;
}

}  // namespace netc
