#include "pretrained/operator.h"

#include <algorithm>

#include "ops/catalogue.h"
#include "pretrained/checkpoint.h"
#include "pretrained/families.h"

namespace netc {
namespace pretrained {
namespace {

Output output_of(const Args& args) {
  if (args.is("output", "features") || args.is("output", "last_hidden_state")) return Output::Features;
  if (args.is("output", "pooled") || args.is("output", "pooler_output")) return Output::Pooled;
  if (args.is("output", "logits")) return Output::Logits;
  fail(Code::Pretrained, R"(output="{}" is not "features", "pooled" or "logits")", args.text("output"));
}

/// HNDL's other arguments load models that Python code builds, or that have two towers.
std::vector<Arg> refused_args() {
  constexpr std::string_view kHelp = "HNDL's. netc refuses it.";
  std::vector<Arg> args{arg::texts("layers", kHelp)};
  for (const std::string_view name : {"layer", "provider", "sha256", "readout", "component"}) {
    args.push_back(arg::text(name, kHelp).or_else(""));
  }
  return args;
}

void validate(const Args& args) {
  output_of(args);
  for (const Arg& refused : refused_args()) {
    if (args.value(refused.name) == refused.default_value()) continue;
    fail(Code::Pretrained, "`{}` is for {}, which netc cannot run", refused.name,
         refused.name == "component" ? "models with two towers" : "models that Python code builds");
  }
}

Value build_model(Builder& b, const Args& args, const Config& config, Value x) {
  const Family family = family_of(config);
  const Output output = output_of(args);
  const auto scope = b.scope("model");
  if (x.dtype() == DType::Int32) x = b.cast(x, DType::Int64);
  return family.lower({b, config, output, output == Output::Logits ? family.task_prefix : ""}, x);
}

void constrain_input(Rule& r, const Config& config) {
  const Family family = family_of(config);
  const bool tokens = family.image == nullptr;
  const Shape image = tokens ? Shape{} : family.image(config);
  const DType dtype = r.dtype(r.in());
  if (tokens ? dtype != DType::Int64 && dtype != DType::Int32 : dtype != r.dtype(r.out())) {
    r.reject(Code::Dtype, formatted("this model takes {}, not {}",
                                    tokens ? "int64 token ids" : "a floating-point image", name_of(dtype)));
  }
  r.set_rank(r.in(), tokens ? 2 : 4);
  if (tokens && r.rank(r.out()) == 3) r.equal(r.in()[1], r.out()[1]);
  for (Index axis = 0; axis < std::ssize(image); ++axis) {
    if (image[axis] > 0) r.set(r.in()[axis + 1], image[axis]);
  }
}

void rule(Rule& r) {
  const Checkpoint checkpoint(r);
  if (!r.has("revision")) r.settle("revision", checkpoint.commit());
  constrain_input(r, checkpoint.config());
  Shape input{1};
  for (int axis = 1; axis < r.rank(r.in()); ++axis) input.push_back(r.known(r.in()[axis]).value_or(0));
  if (std::ranges::count(input, 0) > 0) return;
  // A trial lowering gives the result's shape, so that no family has to state it twice.
  Program trial;
  Builder b(trial, DType::Float32);
  const Value result = build_model(b, r, checkpoint.config(), b.input("x", input, r.dtype(r.in())));
  r.set_rank(r.out(), result.rank());
  for (int axis = 1; axis < result.rank(); ++axis) r.set(r.out()[axis], result.extent(axis));
}

void assume_usual_size(Rule& r) {
  const Checkpoint checkpoint(r);
  const Family family = family_of(checkpoint.config());
  if (family.usual_size == nullptr) return;
  const Shape size = family.usual_size(checkpoint.config());
  for (const int axis : {2, 3}) {
    if (!r.known(r.in()[axis])) r.set(r.in()[axis], size[axis - 2]);
  }
}

Value lower(Lowering& n) {
  const Checkpoint checkpoint(n);
  if (const std::string& pinned = n.text("revision"); !pinned.empty()) {
    const std::string found = checkpoint.revision();
    if (found != pinned) fail(Code::Constraint, "the checkpoint's revision is {}, not the pinned {}", found, pinned);
  }
  return build_model(n.b, n, checkpoint.config(), n.in());
}

DType input_dtype(const Args& args, DType network) {
  try {
    return family_of(Checkpoint(args).config()).image == nullptr ? DType::Int64 : network;
  } catch (const Failure&) {
    return network;  // The rule meets the same fault, and reports it.
  }
}

OpDef define() {
  std::vector<Arg> args{
      arg::text("source", "`hf://[OWNER/]REPO[@REVISION]`, a directory, or a weights file.").positional(),
      arg::text("output", "`features`, `pooled` or `logits`.").or_else("features"),
      arg::text("config", "The config.json of a lone weights file.").or_else(""),
      arg::text("revision", "The commit, or HNDL's digest of local files, that the checkpoint must have.").inferable()};
  for (const Arg& refused : refused_args()) args.push_back(refused);
  return {
      .name = "pretrained",
      .family = "published",
      .summary = "A published ResNet, ViT, BERT, GPT-2 or Llama, with its weights.",
      .description =
          "Reads a timm or transformers checkpoint from disk or from the Hugging Face cache, as in "
          "`pretrained(\"hf://timm/resnet18.a1_in1k\", output=\"logits\")`. It never downloads. "
          "A setting or an adapter that would change the results is implemented, or refused by name. "
          "docs/checkpoints.md lists the families, their outputs and their settings.",
      .shape = "x:any -> out",
      .shape_note = "x is an image [B, C, H, W], or int64 token ids [B, T]. config.json settles the rest.",
      .args = std::move(args),
      .validate = validate,
      .input_dtype = input_dtype,
      .rule = rule,
      .assume = assume_usual_size,
      .lower = lower,
  };
}

}  // namespace
}  // namespace pretrained

Catalogue full_catalogue() {
  static const std::vector<OpDef> all = [] {
    std::vector<OpDef> operators = define_operators();
    operators.push_back(pretrained::define());
    return operators;
  }();
  return all;
}

}  // namespace netc
