#include "io/weights/pickle.h"

#include <charconv>
#include <unordered_map>

#include "io/bytes.h"

namespace netc {
namespace {

constexpr size_t kMostValues = size_t{1} << 23;
constexpr int kOther = 0;

enum class Opcode : std::uint8_t {
  Mark = '(',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Dup = '2',
  Float = 'F',
  Int = 'I',
  BinInt = 'J',
  BinInt1 = 'K',
  Long = 'L',
  BinInt2 = 'M',
  None = 'N',
  PersId = 'P',
  BinPersId = 'Q',
  Reduce = 'R',
  String = 'S',
  BinString = 'T',
  ShortBinString = 'U',
  Unicode = 'V',
  BinUnicode = 'X',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Dict = 'd',
  EmptyDict = '}',
  Appends = 'e',
  Get = 'g',
  BinGet = 'h',
  Inst = 'i',
  LongBinGet = 'j',
  List = 'l',
  EmptyList = ']',
  Obj = 'o',
  Put = 'p',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  EmptyTuple = ')',
  SetItems = 'u',
  BinFloat = 'G',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  Proto = 0x80,
  NewObj,
  Ext1,
  Ext2,
  Ext4,
  Tuple1,
  Tuple2,
  Tuple3,
  NewTrue,
  NewFalse,
  Long1,
  Long4,
  ShortBinUnicode,
  BinUnicode8,
  BinBytes8,
  EmptySet,
  AddItems,
  FrozenSet,
  NewObjEx,
  StackGlobal,
  Memoize,
  Frame,
  ByteArray8,
};

class Reader {
 public:
  Reader(std::string_view bytes, const Origin& origin) : bytes_(bytes), origin_(origin) {}

  Pickle read() {
    pickle_.values.emplace_back();
    for (Opcode opcode{}; (opcode = static_cast<Opcode>(number(1))) != Opcode::Stop;) {
      if (!push_scalar(opcode) && !build_container(opcode) && !record_call(opcode) && !manage_stack(opcode)) damaged();
      if (pickle_.values.size() + stack_.size() + marks_.size() + memo_.size() > kMostValues) {
        origin_.fail("its pickle holds too many objects; save the state dict alone");
      }
    }
    pickle_.root = pop();
    pickle_.length = position_;
    return std::move(pickle_);
  }

 private:
  using enum Opcode;

  // Each of these four carries out its own opcodes. It returns false for any other, or if the pickle is damaged.

  bool push_scalar(Opcode opcode) {
    switch (opcode) {
      case NewTrue:
      case NewFalse: return push_integer(opcode == NewTrue ? 1 : 0);
      case BinInt1: return push_integer(static_cast<Index>(number(1)));
      case BinInt2: return push_integer(static_cast<Index>(number(2)));
      case BinInt: return push_signed(take(4));
      case Long1: return push_signed(take(number(1)));
      case Long4: return push_signed(take(number(4)));
      case Int:
      case Long: return push_integer(decimal());
      case ShortBinString:
      case ShortBinBytes:
      case ShortBinUnicode: return push_text(take(number(1)));
      case BinString:
      case BinBytes:
      case BinUnicode: return push_text(take(number(4)));
      case BinUnicode8:
      case BinBytes8:
      case ByteArray8: return push_text(take(number(8)));
      case Unicode: return push_text(line());
      case String:
      case Float:
      case PersId: line(); return push(kOther);
      case BinFloat: take(8); return push(kOther);
      case Ext1: take(1); return push(kOther);
      case Ext2: take(2); return push(kOther);
      case Ext4: take(4); return push(kOther);
      case None: return push(kOther);
      default: return false;
    }
  }

  bool build_container(Opcode opcode) {
    switch (opcode) {
      case EmptyTuple:
      case EmptyList:
      case EmptySet: return push_new({.kind = PickleValue::Sequence});
      case Tuple1: return push_new({.kind = PickleValue::Sequence, .items = pop(1)});
      case Tuple2: return push_new({.kind = PickleValue::Sequence, .items = pop(2)});
      case Tuple3: return push_new({.kind = PickleValue::Sequence, .items = pop(3)});
      case Tuple:
      case List:
      case FrozenSet: return push_new({.kind = PickleValue::Sequence, .items = pop_to_mark()});
      case EmptyDict: return push_new({.kind = PickleValue::Dictionary});
      case Dict: return push_new({.kind = PickleValue::Dictionary, .items = pop_to_mark()});
      case Append: return extend(pop(1), false);
      case Appends:
      case AddItems: return extend(pop_to_mark(), false);
      case SetItem: return extend(pop(2), true);
      case SetItems: return extend(pop_to_mark(), true);
      default: return false;
    }
  }

  bool record_call(Opcode opcode) {
    switch (opcode) {
      case Global: {
        const std::string_view module = line();
        return push_new({.kind = PickleValue::Global, .text = line(), .module = module});
      }
      case StackGlobal: {
        const auto names = pop(2);
        return push_new(
            {.kind = PickleValue::Global, .text = pickle_[names[1]].text, .module = pickle_[names[0]].text});
      }
      case Reduce:
      case NewObj:
      case NewObjEx: {
        const auto parts = pop(opcode == NewObjEx ? 3 : 2);
        return push_new({.kind = PickleValue::Call, .callee = parts[0], .arguments = parts[1]});
      }
      case Inst:
        line();
        line();
        [[fallthrough]];
      case Obj: pop_to_mark(); return push(kOther);
      case Build: {
        const int state = pop();
        if (PickleValue& object = pickle_.values[top()]; object.kind == PickleValue::Call) object.state = state;
        return true;
      }
      case BinPersId: return push_new({.kind = PickleValue::Persistent, .arguments = pop()});
      default: return false;
    }
  }

  bool manage_stack(Opcode opcode) {
    switch (opcode) {
      case Proto: take(1); return true;
      case Frame: take(8); return true;
      case Mark: marks_.push_back(stack_.size()); return true;
      case Pop: available() > 0 ? pop(1) : pop_to_mark(); return true;
      case PopMark: pop_to_mark(); return true;
      case Dup: return push(top());
      case Put: return remember(decimal());
      case BinPut: return remember(number(1));
      case LongBinPut: return remember(number(4));
      case Memoize: return remember(memo_.size());
      case Get: return recall(decimal());
      case BinGet: return recall(number(1));
      case LongBinGet: return recall(number(4));
      default: return false;
    }
  }

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size() - position_) damaged();
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }

  std::uint64_t number(size_t width) { return little_endian(take(width)); }

  std::string_view line() {
    const std::string_view text = take(bytes_.find('\n', position_) - position_);
    take(1);
    return text;
  }

  /// -1 if it does not fit, which no size or index may be.
  Index decimal() {
    const std::string_view text = line();
    Index value = -1;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  }

  bool push(int value) {
    stack_.push_back(value);
    return true;
  }

  bool push_new(PickleValue value) {
    pickle_.values.push_back(std::move(value));
    return push(static_cast<int>(pickle_.values.size() - 1));
  }

  bool push_text(std::string_view text) { return push_new({.kind = PickleValue::Text, .text = text}); }
  bool push_integer(Index value) { return push_new({.kind = PickleValue::Integer, .integer = value}); }

  bool push_signed(std::string_view bytes) {
    if (bytes.size() > sizeof(Index)) return push(kOther);
    const size_t spare = bytes.empty() ? 0 : 8 * (sizeof(Index) - bytes.size());
    return push_integer(static_cast<Index>(little_endian(bytes) << spare) >> spare);
  }

  /// How many values lie above the latest mark.
  [[nodiscard]] size_t available() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  [[nodiscard]] int top() const {
    if (available() == 0) damaged();
    return stack_.back();
  }

  int pop() { return pop(1)[0]; }

  std::vector<int> pop(size_t count) {
    if (count > available()) damaged();
    std::vector<int> values(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<int> pop_to_mark() {
    if (marks_.empty()) damaged();
    std::vector<int> values = pop(available());
    marks_.pop_back();
    return values;
  }

  bool extend(const std::vector<int>& items, bool pairs) {
    PickleValue& container = pickle_.values[top()];
    const bool is_mapping = container.kind == PickleValue::Dictionary || container.kind == PickleValue::Call;
    if (pairs ? is_mapping : container.kind == PickleValue::Sequence) {
      container.items.insert(container.items.end(), items.begin(), items.end());
    }
    return !pairs || items.size() % 2 == 0;
  }

  bool remember(std::uint64_t key) {
    memo_[key] = top();
    return true;
  }

  bool recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    return found != memo_.end() && push(found->second);
  }

  [[noreturn]] void damaged() const { origin_.fail("its pickle is damaged, at byte {}", position_); }

  std::string_view bytes_;
  const Origin& origin_;
  size_t position_ = 0;
  Pickle pickle_;
  std::vector<int> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<std::uint64_t, int> memo_;
};

}  // namespace

Pickle read_pickle(std::string_view bytes, const Origin& origin) { return Reader(bytes, origin).read(); }

}  // namespace netc
