#include "base/wording.h"
#include "cli/commands.h"
#include "lang/spelling.h"
#include "pretrained/operator.h"
#include "report/json.h"
#include "report/reference.h"

namespace netc {
namespace {

const OpDef& operator_named(std::string_view name) {
  if (const OpDef* op = find_op(full_catalogue(), name)) return *op;
  const std::string suggestion = did_you_mean_in_catalogue(name, words_in(full_catalogue(), &OpDef::name));
  fail(Code::Usage, "there is no operator {}{}", code_quote(name),
       suggestion.empty() ? "; `netc ops` lists them" : suggestion);
}

std::string page_of(const OpDef& op, bool markdown) {
  std::vector<std::string> summaries;
  summaries.reserve(op.examples.size());
  for (const Example& example : op.examples) {
    summaries.push_back(Network::from_text(example_script(example)).summary());
  }
  return operator_page(op, summaries, markdown);
}

}  // namespace

int ops_command(const Options& options, Console& console) {
  if (options.operands.size() > 1) fail(Code::Usage, "`netc ops` takes one name at most");
  const OpDef* op = options.operands.empty() ? nullptr : &operator_named(options.operands[0]);
  const bool markdown = options.format == Format::Markdown;
  if (options.format == Format::Json) {
    console.print(operators_json(op != nullptr ? Catalogue(op, 1) : full_catalogue()));
  } else {
    console.print(op != nullptr ? page_of(*op, markdown) : operator_list(full_catalogue(), markdown));
  }
  return 0;
}

}  // namespace netc
