// One box a row, in the script's order. A tensor that skips rows runs down a lane on the left, as a branch does in
// `git log --graph`. So the bars line up on the right, and the picture grows only in proportion to the graph.

#include "report/svg.h"

#include <algorithm>
#include <tuple>

#include "base/wording.h"
#include "report/escape.h"
#include "report/notation.h"

namespace netc {
namespace {

// In pixels. The font is monospaced, so that widths are known without measuring.
constexpr int kCharacter = 7;
constexpr int kMargin = 20;
constexpr int kTop = 72;
constexpr int kBoxHeight = 28;
constexpr int kRowGap = 24;
constexpr int kSlot = 15;  // Between the edges on a box's left side.
constexpr int kLane = 14;
constexpr int kBar = 100;
constexpr int kBarColumn = kBar + 60;
constexpr size_t kLongestLabel = 61;

constexpr std::string_view kStyle =
    "text{font:11.5px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1f2328}"
    ".dim{fill:#59636e}.bold{font-weight:bold}"
    ".box{fill:#f6f8fa;stroke:#8c959f}.weighted{fill:#ddf4ff;stroke:#54a0e8}.port{fill:#fff8c5;stroke:#c69a1b}"
    ".edge{fill:none;stroke:#6e7781;stroke-width:1.3}.lane{stroke:#8250df}.tip{marker-end:url(#tip)}"
    ".track{fill:#eef1f4}.parameters{fill:#2f81d6}.macs{fill:#e8833a}";

struct Box {
  std::string name;
  std::string call;  ///< Empty for a port of the network.
  const Node* node = nullptr;
  TensorId from_above = -1;  ///< The one input that comes straight down.
  int slots = 0;             ///< How many edges meet its left side.
  int top = 0;

  [[nodiscard]] int height() const { return std::max(kBoxHeight, (slots + 1) * kSlot - 6); }
  [[nodiscard]] int middle() const { return top + height() / 2; }
};

/// A place on a box's left side.
struct Stop {
  int row;
  int slot;
};

/// A tensor's way from its maker, the first stop, to each reader that is not right below it.
struct Route {
  TensorId tensor;
  std::vector<Stop> stops;
  int lane = 0;
};

std::string label(std::string_view text) { return shortened(text, kLongestLabel); }

int width_of(std::string_view text) { return static_cast<int>(text.size()) * kCharacter; }

class Picture {
 public:
  explicit Picture(const Graph& graph) : graph_(graph), routes_(graph.tensors.size()) {
    for (const Link& input : graph.inputs) boxes_.push_back({label(input.name)});
    for (const Node& node : graph.nodes) {
      boxes_.push_back({label(node.name), label(call_text(node)), &node});
      for (const Link& input : node.inputs) connect(input.tensor);
    }
    for (const Link& output : graph.outputs) {
      boxes_.push_back({label(output.name)});
      connect(output.tensor);
    }
    std::erase_if(routes_, [](const Route& route) { return route.stops.empty(); });
    place(assign_lanes());
  }

  [[nodiscard]] std::string draw() const {
    const std::string title = label(ports_text(graph_));
    const int width = std::max(bars_left() + 2 * kBarColumn, kMargin + width_of(title)) + kMargin;
    std::string svg = formatted(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
        "\n<title>{2}</title>\n<style>{3}</style>\n"
        R"(<defs><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">)"
        R"(<path d="M0 0L8 4L0 8z" fill="#6e7781"/></marker></defs>)"
        "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
        width, boxes_.back().top + boxes_.back().height() + kMargin, xml_text(title), kStyle);
    svg += text(kMargin, 28, "bold", title);
    svg += text(bars_left(), kTop - 12, "bold", abbreviated(graph_.costs.parameters) + " parameters");
    svg += text(bars_left() + kBarColumn, kTop - 12, "bold", abbreviated(graph_.costs.macs) + " MACs");
    for (const Route& route : routes_) svg += draw(route);
    for (const Box& box : boxes_) svg += draw(box);
    return svg + "</svg>\n";
  }

 private:
  /// Joins a tensor to the newest box.
  void connect(TensorId id) {
    const GraphTensor& tensor = graph_.tensors[id];
    const int maker = tensor.node < 0 ? tensor.port : static_cast<int>(graph_.inputs.size()) + tensor.node;
    const int reader = static_cast<int>(boxes_.size()) - 1;
    if (maker == reader - 1 && boxes_[reader].from_above < 0) {
      boxes_[reader].from_above = id;
      return;
    }
    Route& route = routes_[id];
    if (route.stops.empty()) route = {id, {{maker, boxes_[maker].slots++}}};
    route.stops.push_back({reader, boxes_[reader].slots++});
  }

  /// A route that ends sooner goes further in, so that nested skips do not cross. Gives the number of lanes.
  int assign_lanes() {
    constexpr int kLanesSearched = 64;
    std::ranges::sort(routes_, {}, [](const Route& route) {
      return std::tuple(route.stops.back().row, -route.stops.front().row, route.tensor);
    });
    std::vector<int> busy_until;
    for (Route& route : routes_) {
      const auto searched = busy_until.begin() + std::min<Index>(std::ssize(busy_until), kLanesSearched);
      auto lane = std::find_if(busy_until.begin(), searched, [&](int row) { return row <= route.stops.front().row; });
      if (lane == searched) lane = busy_until.emplace(busy_until.end());
      *lane = route.stops.back().row;
      route.lane = static_cast<int>(lane - busy_until.begin());
    }
    return static_cast<int>(busy_until.size());
  }

  void place(int lanes) {
    for (const Route& route : routes_) {
      label_room_ = std::max(label_room_, width_of(graph_.shape_text(route.tensor)) + 24);
    }
    left_ = kMargin + lanes * kLane + label_room_;
    int top = kTop;
    for (Box& box : boxes_) {
      box.top = top;
      top += box.height() + kRowGap;
      width_ = std::max(width_, width_of(box.name) + width_of(box.call) + 40);
    }
  }

  [[nodiscard]] int bars_left() const { return left_ + width_ + kMargin; }

  [[nodiscard]] int height_of(Stop stop) const {
    const Box& box = boxes_[stop.row];
    return box.middle() + (2 * stop.slot + 1 - box.slots) * kSlot / 2;
  }

  static std::string text(int x, int y, std::string_view style, std::string_view words,
                          std::string_view anchor = "start") {
    return formatted("<text x=\"{}\" y=\"{}\" class=\"{}\" text-anchor=\"{}\">{}</text>\n", x, y, style, anchor,
                     xml_text(words));
  }

  [[nodiscard]] std::string draw(const Route& route) const {
    const int x = left_ - label_room_ - route.lane * kLane;
    std::string svg = formatted("<path class=\"edge lane\" d=\"M{} {}H{}q-6 0 -6 6V{}\"/>\n", left_,
                                height_of(route.stops.front()), x + 6, height_of(route.stops.back()) - 6);
    for (const Stop stop : std::span(route.stops).subspan(1)) {
      svg += formatted("<path class=\"edge lane tip\" d=\"M{} {}q0 6 6 6H{}\"/>\n", x, height_of(stop) - 6, left_);
      svg += text(left_ - 12, height_of(stop) - 4, "dim", graph_.shape_text(route.tensor), "end");
    }
    return svg;
  }

  static std::string bar(int x, int y, std::string_view style, Index part, Index whole) {
    if (part == 0) return "";
    const double share = static_cast<double>(part) / static_cast<double>(whole);
    return formatted(R"(<rect class="track" x="{0}" y="{1}" width="{2}" height="10"/>)"
                     R"(<rect class="{3}" x="{0}" y="{1}" width="{4:.1f}" height="10"><title>{5:.1f}%</title></rect>)",
                     x, y - 5, kBar, style, std::max(share * kBar, 1.0), 100 * share) +
           text(x + kBar + 6, y + 4, "dim", abbreviated(part));
  }

  [[nodiscard]] std::string draw(const Box& box) const {
    const int centre = left_ + width_ / 2;
    const int baseline = box.middle() + 4;
    const bool is_port = box.node == nullptr;
    const std::string_view style = is_port ? "port" : (box.node->costs.parameters > 0 ? "weighted" : "box");
    std::string svg = formatted("<rect class=\"{}\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"{}\"/>\n", style,
                                left_, box.top, width_, box.height(), is_port ? kBoxHeight / 2 : 4);
    if (box.from_above >= 0) {
      svg += formatted("<path class=\"edge tip\" d=\"M{} {}v{}\"/>\n", centre, box.top - kRowGap, kRowGap);
      svg += text(centre + 10, box.top - 8, "dim", graph_.shape_text(box.from_above));
    }
    if (is_port) return svg + text(centre, baseline, "bold", box.name, "middle");
    svg += text(left_ + 10, baseline, "call", box.call) + text(left_ + width_ - 10, baseline, "dim", box.name, "end");
    return svg + bar(bars_left(), box.middle(), "parameters", box.node->costs.parameters, graph_.costs.parameters) +
           bar(bars_left() + kBarColumn, box.middle(), "macs", box.node->costs.macs, graph_.costs.macs);
  }

  const Graph& graph_;
  std::vector<Box> boxes_;
  std::vector<Route> routes_;
  int label_room_ = 0;  ///< Between the lanes and the boxes.
  int left_ = 0;        ///< Of every box.
  int width_ = 260;
};

}  // namespace

std::string summary_svg(const Graph& graph) { return Picture(graph).draw(); }

}  // namespace netc
