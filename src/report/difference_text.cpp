#include "report/difference_text.h"

#include <algorithm>

#include "base/wording.h"
#include "report/colour.h"
#include "report/escape.h"
#include "report/notation.h"
#include "report/table.h"

namespace netc {
namespace {

/// A comment on a pull request holds 65,536 characters.
constexpr size_t kMarkdownRows = 200;

struct Mark {
  char sign;
  std::string_view word;
  std::string_view tint;
};
constexpr Mark kAdded{'+', "added", style::kGreen};
constexpr Mark kRemoved{'-', "removed", style::kRed};
constexpr Mark kChanged{'~', "changed", style::kYellow};

struct Line {
  Mark mark;
  std::string name;
  std::string detail;
};

std::string change_text(const FieldChange& change, std::string_view arrow) {
  const auto or_none = [](const std::string& text) { return text.empty() ? "none" : text; };
  return formatted("{} {} {}", or_none(change.before), arrow, or_none(change.after));
}

Line whole_node(Mark mark, const Graph& graph, const Node& node, std::string_view arrow) {
  std::string detail = formatted("{} {} {}", call_text(node), arrow, graph.shape_text(node.outputs[0].tensor));
  if (node.costs.parameters > 0) detail += formatted(", {} parameters", with_commas(node.costs.parameters));
  return {mark, node.name, detail};
}

std::vector<Line> lines_of(const Difference& difference, std::string_view arrow) {
  std::vector<Line> lines;
  lines.reserve(difference.ports.size() + difference.nodes.size());
  for (const FieldChange& port : difference.ports) {
    lines.push_back(port.before.empty()  ? Line{kAdded, port.field, port.after}
                    : port.after.empty() ? Line{kRemoved, port.field, port.before}
                                         : Line{kChanged, port.field, change_text(port, arrow)});
  }
  for (const auto& [before, after, fields] : difference.nodes) {
    if (before == nullptr || after == nullptr) {
      lines.push_back(after != nullptr ? whole_node(kAdded, difference.after, *after, arrow)
                                       : whole_node(kRemoved, difference.before, *before, arrow));
      continue;
    }
    const auto field_text = [&](const FieldChange& field) { return field.field + " " + change_text(field, arrow); };
    lines.push_back({kChanged, after->name + (before->name == after->name ? "" : " (was " + before->name + ")"),
                     formatted("{}: {}", after->op->name, join(fields, "; ", field_text))});
  }
  return lines;
}

/// "+2,752 (+99.6%)"
std::string growth(Index before, Index after) {
  if (before == after) return "0";
  std::string amount = (after > before ? "+" : "") + with_commas(after - before);
  if (before == 0) return amount;
  return formatted("{} ({:+.1f}%)", amount, 100 * static_cast<double>(after - before) / static_cast<double>(before));
}

Table totals(const Difference& difference) {
  const auto row = [](std::string name, Index before, Index after) {
    return std::vector{std::move(name), with_commas(before), with_commas(after), growth(before, after)};
  };
  const Costs before = difference.before.costs;
  const Costs after = difference.after.costs;
  return {{{"", "old", "new", "change"},
           row("Nodes", std::ssize(difference.before.nodes), std::ssize(difference.after.nodes)),
           row("Parameters", before.parameters, after.parameters),
           row("MACs", before.macs, after.macs)},
          1};
}

}  // namespace

std::string difference_text(const Difference& difference, std::string_view old_name, std::string_view new_name,
                            bool colour) {
  if (difference.empty()) return "The networks are the same.\n";
  Table table;
  for (const auto& [mark, name, detail] : lines_of(difference, "->")) {
    table.rows.push_back({painted(formatted("{} {}", mark.sign, name), mark.tint, colour),
                          painted(line_text(detail), mark.tint, colour)});
  }
  return formatted("--- {}\n+++ {}\n{}\n{}", line_text(old_name), line_text(new_name), table.text(),
                   totals(difference).text());
}

std::string difference_markdown(const Difference& difference, std::string_view old_name, std::string_view new_name) {
  const std::string title = formatted("### {} → {}\n\n", markdown_text(old_name), markdown_text(new_name));
  if (difference.empty()) return title + "The networks are the same.\n";
  const std::vector<Line> lines = lines_of(difference, "→");
  Table table{{{"", "name", "detail"}}};
  for (const auto& [mark, name, detail] : std::span(lines).first(std::min(lines.size(), kMarkdownRows))) {
    table.rows.push_back({std::string(mark.word), name, detail});
  }
  const Index rest = std::ssize(lines) - static_cast<Index>(kMarkdownRows);
  return formatted("{}{}\n{}{}", title, totals(difference).markdown(), table.markdown(),
                   rest > 0 ? formatted("\n… and {} more.\n", with_commas(rest)) : "");
}

}  // namespace netc
