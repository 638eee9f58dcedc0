#include "report/reference.h"

#include <cctype>

#include "base/wording.h"
#include "report/table.h"

namespace netc {
namespace {

constexpr std::size_t kIndent = 4;

/// The same parts, in Markdown or for a terminal. Prose is Markdown as far as backticks go.
struct Page {
  bool markdown;
  std::string text;

  void block(std::string_view lines) { text.append(text.empty() ? "" : "\n").append(lines); }
  void heading(std::string_view title) { block(formatted("{}{}\n", markdown ? "## " : "", title)); }

  void prose(std::string_view paragraphs) {
    for (std::size_t end = 0; (end = paragraphs.find("\n\n")) != std::string_view::npos;
         paragraphs.remove_prefix(end + 2)) {
      block(wrapped(paragraphs.substr(0, end)));
    }
    block(wrapped(paragraphs));
  }

  /// Each of `lines` ends with a newline.
  void code(std::string_view lines, std::string_view language = "text") {
    if (markdown) return block(formatted("```{}\n{}```\n", language, lines));
    std::string indented;
    for (const char c : lines) {
      if (c != '\n' && (indented.empty() || indented.back() == '\n')) indented.append(kIndent, ' ');
      indented += c;
    }
    block(indented);
  }
};

std::string capitalized(std::string_view word) {
  return static_cast<char>(std::toupper(word[0])) + std::string(word.substr(1));
}

std::string default_text(const Arg& arg) {
  if (arg.presence == Arg::Defaulted) return to_string(arg.default_value());
  return arg.presence == Arg::Required ? "required" : "inferred";
}

std::string calling_note(const OpDef& op) {
  std::vector<std::string_view> names = op.positional_names();
  if (names.empty()) return "Arguments go by name.";
  if (const auto other = words_of(op.other_positional_order); !other.empty()) {
    names.resize(other.size() - 1);
    return formatted("{} positional values are {}, but {} are {}.", names.size(), quoted_list(names, "and"),
                     other.size(), quoted_list(other, "and"));
  }
  return formatted("{} may be given by position{}.", quoted_list(names, "and"),
                   names.size() > 1 ? ", in that order" : "");
}

void add_arguments(Page& page, const OpDef& op) {
  page.heading("Arguments");
  std::string rows = page.markdown ? "| Name | Default | Values | Meaning |\n| --- | --- | --- | --- |\n" : "";
  for (const Arg& arg : op.args) {
    const std::string otherwise = default_text(arg);
    const bool defaulted = arg.presence == Arg::Defaulted;
    if (page.markdown) {
      rows += formatted("| `{}` | {} | {} | {} |\n", arg.name, defaulted ? "`" + otherwise + "`" : otherwise,
                        arg.values_text(), arg.help);
    } else {
      const std::string title =
          defaulted ? formatted("{}={}", arg.name, otherwise) : formatted("{}, {}", arg.name, otherwise);
      rows += formatted("    {} ({})\n        {}", title, arg.values_text(), wrapped(arg.help, 2 * kIndent));
    }
  }
  page.block(rows);
  page.prose(calling_note(op));
  std::string policies;
  for (const Policy& policy : op.policies) {
    const auto spell = [](const Policy::Setting& setting) {
      return formatted("{}={}", setting.argument, setting.value);
    };
    policies += formatted("policy=\"{}\" means {}\n", policy.name, join(policy.settings, ", ", spell));
  }
  if (!policies.empty()) page.code(policies);
}

}  // namespace

std::string example_script(const Example& example) {
  return formatted("# netc: {}\n{}\n", example.ports, example.script);
}

std::string operator_list(Catalogue catalogue, bool markdown) {
  Page page{markdown};
  if (markdown) {
    page.block("# Operators\n");
    page.prose(
        "netc has the operators of [HNDL](https://pypi.org/project/hndl/) 0.10. These pages are what `netc ops NAME "
        "--format markdown` prints, from the definitions in `src/ops`: edit those, not the pages.");
  }
  for (auto op = catalogue.begin(); op != catalogue.end();) {
    const std::string_view family = op->family;
    page.heading(capitalized(family));
    if (markdown) page.block("| Operator | Summary |\n| --- | --- |\n");
    for (; op != catalogue.end() && op->family == family; ++op) {
      page.text += markdown ? formatted("| [`{0}`]({0}.md) | {1} |\n", op->name, op->summary)
                            : formatted("    {:23}{}\n", op->name, op->summary);
    }
  }
  if (!markdown) page.prose("`netc ops NAME` describes one.");
  return page.text;
}

std::string operator_page(const OpDef& op, std::span<const std::string> summaries, bool markdown) {
  Page page{markdown};
  page.block(markdown ? formatted("# `{}`\n\n{}\n", op.name, op.summary) : formatted("{}: {}\n", op.name, op.summary));
  page.prose(op.description);
  page.heading("Shapes");
  page.code(formatted("{}\n{}", op.shape, op.shape_note.empty() ? "" : wrapped(op.shape_note)));
  if (!op.args.empty()) add_arguments(page, op);
  if (!op.examples.empty()) page.heading(op.examples.size() > 1 ? "Examples" : "Example");
  for (std::size_t i = 0; i < op.examples.size(); ++i) {
    page.prose(op.examples[i].note);
    page.code(example_script(op.examples[i]), "python");
    page.code(summaries[i]);
  }
  return page.text;
}

}  // namespace netc
