#include "cli/commands.h"

#include <cmath>

#include "cli/values.h"

namespace netc {
namespace {

using Text = std::string_view;

constexpr OptionDef kText{"--text", 'e', "TEXT", "The script itself, in place of a file", [](Options& o, Text v) {
                            o.scripts.push_back({std::string(v), true});
                          }};

constexpr OptionDef kPorts[] = {
    {"--input", 'i', "[NAME=]VALUE", "An input's shape (B,32 or B,T:int64) or data (.npy, .npz, -); repeatable",
     [](Options& o, Text v) { o.load.inputs.emplace_back(v); }, true},
    {"--output", 'o', "[NAME=]VALUE", "An output's shape, its name, or the file to write; repeatable",
     [](Options& o, Text v) { o.load.outputs.emplace_back(v); }, true},
    {"--size", 0, "LETTER=N", "What a letter in a shape stands for, when no data settles it",
     [](Options& o, Text v) { o.load.sizes.emplace_back(v); }},
    {"--dtype", 0, "float32|float16|bfloat16", "The precision of weights, inputs and outputs (default: float32)",
     [](Options& o, Text v) { o.load.dtype = v; }},
};

constexpr OptionDef kWeights[] = {
    {"--weights", 'w', "FILE", "A .safetensors, .npz or PyTorch file (default: the one beside the script)",
     [](Options& o, Text v) { o.load.weights = v; }, true},
    {"--rename", 0, "REGEX=TEXT", "Rewrite the file's keys; \\1 is a group. Rules repeat, and act in order",
     [](Options& o, Text v) { o.load.rules.emplace_back("rename", v); }},
    {"--ignore", 0, "REGEX", "Drop the tensors whose keys match",
     [](Options& o, Text v) { o.load.rules.emplace_back("ignore", v); }},
    {"--transpose", 0, "REGEX", "Transpose the matrices whose keys match",
     [](Options& o, Text v) { o.load.rules.emplace_back("transpose", v); }},
    {"--split", 0, "REGEX=A,B,C", "Cut axis 0 into equal parts; each name replaces the match",
     [](Options& o, Text v) { o.load.rules.emplace_back("split", v); }},
    {"--rules", 0, "FILE", "Read such rules from a file, one a line, with shell quoting and # comments",
     [](Options& o, Text v) {
       for (const KeyRule& rule : read_rules(std::string(v))) {
         o.load.rules.emplace_back(kRuleNames[rule.kind], rule.text);
       }
     },
     true},
};

constexpr OptionDef kSeed{"--seed", 0, "N", "Draw fresh random weights from this seed",
                          [](Options& o, Text v) { o.load.seed = parse_seed(v); }};

constexpr OptionDef kMachine[] = {
    {"--threads", 0, "N", "How many threads to use (default: the cores that netc may use)",
     [](Options& o, Text v) { o.threads = static_cast<int>(parse_whole("--threads", v, 1, kMostThreads)); }},
    {"--isa", 0, "NAME", "The kernels: baseline, avx2, avx2-zen, avx512, avx512-zen or neon (default: the best here)",
     [](Options& o, Text v) { o.load.isa = v; }},
};

constexpr OptionDef kRows[] = {
    {"--rows", 0, "A:B", "Run only rows A to B - 1 of the batch", [](Options& o, Text v) { o.rows = parse_rows(v); }},
    {"--shard", 0, "K/N", "Run only the K-th of N equal parts of the batch, from 0",
     [](Options& o, Text v) { o.shard = parse_shard(v); }},
};

constexpr OptionDef kVerdicts[] = {
    {"--expect", 0, "[NAME=]FILE", "Compare an output with a .npy, or nodes with an .npz; repeatable",
     [](Options& o, Text v) { o.expect.push_back(split_name(v)); }, true},
    {"--rtol", 0, "X", "The relative tolerance of --expect (default: 1e-4)",
     [](Options& o, Text v) { o.rtol = parse_real("--rtol", v, INFINITY); }},
    {"--atol", 0, "X", "The absolute tolerance of --expect (default: 1e-4)",
     [](Options& o, Text v) { o.atol = parse_real("--atol", v, INFINITY); }},
    {"--dump", 0, "FILE", "Keep every node's output in an .npz", [](Options& o, Text v) { o.dump = v; }, true},
    {"--labels", 0, "[NAME=]FILE", "Score the argmax of an output's last axis against these classes",
     [](Options& o, Text v) { o.labels = split_name(v); }, true},
    {"--min-accuracy", 0, "F", "Fail if the share of right answers is below F",
     [](Options& o, Text v) { o.min_accuracy = parse_real("--min-accuracy", v, 1); }},
    {"--threshold", 0, "X", "For --labels on a single score: the class is 1 above X, and otherwise 0",
     [](Options& o, Text v) { o.threshold = parse_threshold(v); }},
    {"--top", 0, "[NAME=]K", "Print a line for each example: its K best classes, each followed by its score",
     [](Options& o, Text v) { o.top = parse_top(v); }},
    {"--classes", 0, "FILE", "The names that --top gives the classes, one a line",
     [](Options& o, Text v) { o.classes = v; }, true},
};

constexpr OptionDef kCosts{"--costs", 0, "", "Add each node's parameters, multiply-accumulates and memory",
                           [](Options& o, Text) { o.costs = true; }};

constexpr OptionDef kTiming[] = {
    {"--seconds", 0, "S", "How long to measure (default: 1)",
     [](Options& o, Text v) { o.seconds = parse_real("--seconds", v, INFINITY); }},
    {"--profile", 0, "", "Split the time by step", [](Options& o, Text) { o.profile = true; }},
};

constexpr OptionDef kBudgets[] = {
    {"--max-parameters", 0, "N", "Fail a network that has more parameters; K, M and G are powers of 1000",
     [](Options& o, Text v) { o.max_parameters = parse_budget("--max-parameters", v); }},
    {"--max-macs", 0, "N", "Fail a network that takes more multiply-accumulates for one example",
     [](Options& o, Text v) { o.max_macs = parse_budget("--max-macs", v); }},
};

constexpr OptionDef kExitCode{"--exit-code", 0, "", "Exit with 1 if the networks differ",
                              [](Options& o, Text) { o.exit_code = true; }};

constexpr OptionDef kForce{"--force", 0, "", "Replace the file if it exists", [](Options& o, Text) { o.force = true; }};

constexpr OptionDef formats(Text choices) {
  return {"--format", 0, choices, "The form of the result (default: text)",
          [](Options& o, Text v) { o.format = parse_format(v); }};
}

/// Options, alone or in the groups above, as one list.
struct Group : std::vector<OptionDef> {
  Group(const OptionDef& option) : vector{option} {}
  template <size_t kCount>
  Group(const OptionDef (&options)[kCount]) : vector(options, options + kCount) {}
};

std::vector<OptionDef> gather(std::initializer_list<Group> groups) {
  std::vector<OptionDef> all;
  for (const Group& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<CommandDef> define_commands() {
  return {
      {"summarize",
       "SCRIPT",
       "Print a network's shapes, parameters and costs",
       "Infers every shape, forwards and backwards, and reads no tensor data. If inference fails, the table is still "
       "printed, with ? for what is unknown.",
       Operands::Script,
       gather({kText, kPorts, kCosts, formats("text|json|markdown|svg|mermaid"), kWeights}),
       {{"The last width comes from the output", "netc summarize -e 'linear(64) / relu() / linear()' -i B,32 -o B,10"},
        {"Where the parameters and the arithmetic are", "netc summarize samples/digits.net --costs"},
        {"Draw it", "netc summarize samples/digits.net --format svg > digits.svg"}},
       summarize_command},
      {"run",
       "SCRIPT [X.npy]",
       "Run a network on NumPy arrays",
       "Computes what PyTorch computes in eval mode. The batch streams through, so it may be larger than memory. With "
       "no output file, it prints the first and last values.",
       Operands::ScriptAndArrays,
       gather({kText, kPorts, kWeights, kSeed, kVerdicts, kRows, kMachine, formats("text|json")}),
       {{"Use the weights beside the script", "netc run samples/digits.net samples/digits-images.npy -o scores.npy"},
        {"Compare with known results", "netc run samples/digits.net samples/digits-images.npy --expect scores.npy"},
        {"Print each image's best two classes", "netc run samples/digits.net samples/digits-images.npy --top 2"},
        {"Hold an accuracy",
         "netc run samples/digits.net samples/digits-images.npy --labels samples/digits-labels.npy --min-accuracy "
         "0.97"}},
       run_command},
      {"bench",
       "SCRIPT [X.npy]",
       "Measure a network's latency and throughput",
       "One timed run goes from inputs in memory to outputs in memory, through the same code as run. Give it data, or "
       "shapes with a concrete batch.",
       Operands::ScriptAndArrays,
       gather({kText, kPorts, kWeights, kSeed, kTiming, kVerdicts, kRows, kMachine, formats("text|json")}),
       {{"Time a network that has no weights yet", "netc bench -e 'linear(512) / gelu()' -i 256,512 --seed 0"},
        {"Find the slow step", "netc bench samples/digits.net samples/digits-images.npy --profile"}},
       bench_command},
      {"check",
       "PATH...",
       "Check that scripts resolve, weights fit and budgets hold",
       "Folders are searched at any depth for *.net and *.hndl. Each script must resolve, fit the weights beside it "
       "and keep to the budgets. Finding no script is an error.",
       Operands::Other,
       gather({kText, kPorts, kBudgets, formats("text|json|github|junit"), kWeights}),
       {{"Check a folder", "netc check samples"},
        {"Hold a budget, and annotate the pull request",
         "netc check samples/digits.net --max-parameters 50K --format github"}},
       check_command},
      {"diff",
       "OLD NEW",
       "Show what changed between two networks",
       "Nodes are aligned by name, and unnamed ones by content, so one inserted layer is one change.",
       Operands::Other,
       gather({kText, kPorts, kExitCode, formats("text|json|markdown")}),
       {{"Try a change", "netc diff -e 'linear(64) / linear(10)' -e 'linear(64) / relu() / linear(10)' -i B,32"},
        {"Describe an edit, for a pull request",
         "sed s/relu/gelu/ samples/digits.net | netc diff samples/digits.net - --format markdown"}},
       diff_command},
      {"ops",
       "[NAME]",
       "List the operators, or describe one",
       "An operator's page has its shapes, arguments and examples.",
       Operands::Other,
       gather({formats("text|json|markdown")}),
       {{"List them all", "netc ops"}, {"Read one page", "netc ops conv"}},
       ops_command},
      {"init",
       "SCRIPT --seed N -o W.safetensors",
       "Write fresh weights for training",
       "The weights come from the same distributions as HNDL's, under the keys that its PyTorch modules load. "
       "No file is replaced without --force.",
       Operands::Script,
       gather({kText, kPorts, kSeed, kForce, formats("text|json")}),
       {{"Start from seed 0", "netc init samples/digits.net --seed 0 -o fresh.safetensors"}},
       init_command},
      {"export",
       "SCRIPT -o FILE",
       "Write a network as ONNX or HNDL, or its weights as safetensors",
       "An .onnx file holds the network and its weights, with the batch and any named sizes dynamic. A .hndl file "
       "holds the script as HNDL "
       "reads it, for training in PyTorch, and comes with a .json of its ports. A .safetensors file holds the bound "
       "weights under HNDL's keys.",
       Operands::Script,
       gather({kText, kPorts, kWeights, kSeed, formats("text|json")}),
       {{"Take a network to another runtime", "netc export samples/digits.net -o digits.onnx"},
        {"Take it to PyTorch, to train it", "netc export samples/digits.net -o digits.hndl"},
        {"Store its weights at half precision", "netc export samples/digits.net --dtype float16 -o half.safetensors"}},
       export_command},
      {"completion",
       "bash|zsh|fish",
       "Print a shell's completion script",
       "The packages install these already.",
       Operands::Other,
       {},
       {{"Keep one for bash to source", "netc completion bash > netc.bash"}},
       completion_command},
      {"man",
       "",
       "Print the manual page",
       "It is in roff, for man -l. The packages install it already.",
       Operands::Other,
       {},
       {{"Keep it", "netc man > netc.1"}},
       man_command},
  };
}

}  // namespace

std::span<const CommandDef> commands() {
  static const std::vector<CommandDef> all = define_commands();
  return all;
}

std::vector<std::string_view> choices_of(std::string_view value) {
  std::vector<std::string_view> words;
  if (value.find('|') == std::string_view::npos) return words;
  for (size_t start = 0; start <= value.size(); start += words.back().size() + 1) {
    words.push_back(value.substr(start, value.find('|', start) - start));
  }
  return words;
}

}  // namespace netc
