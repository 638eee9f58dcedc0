#include "base/diagnostic.h"

namespace netc {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::Resource: return "E_RESOURCE";
    case Code::Data: return "E_DATA";
    case Code::Weights: return "E_WEIGHTS";
    case Code::Usage: return "E_USAGE";
    case Code::Io: return "E_IO";
  }
  return {};
}

}  // namespace netc
