#pragma once

// The field numbers and enumerations of onnx.proto that netc writes.

#include "base/dtype.h"

namespace netc::onnx {

struct ModelProto {
  enum { IrVersion = 1, ProducerName = 2, Graph = 7, OpsetImport = 8 };
};
struct OperatorSetIdProto {
  enum { Version = 2 };
};
struct GraphProto {
  enum { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12 };
};
struct NodeProto {
  enum { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5 };
};
struct AttributeProto {
  enum { Name = 1, F = 2, I = 3, S = 4, G = 6, Ints = 8, Type = 20 };
};
struct AttributeType {
  enum { Float = 1, Int = 2, String = 3, Graph = 5, Ints = 7 };
};
struct TensorProto {
  enum { Dims = 1, DataType = 2, Name = 8, RawData = 9, ExternalData = 13, DataLocation = 14 };
};
struct StringStringEntryProto {
  enum { Key = 1, Value = 2 };
};
struct ValueInfoProto {
  enum { Name = 1, Type = 2 };
};
struct TypeProto {
  enum { TensorType = 1, ElemType = 1, Shape = 2 };
};
struct TensorShapeProto {
  enum { Dim = 1, DimValue = 1, DimParam = 2 };
};

/// TensorProto.DataType
inline Index type_code(DType dtype) {
  switch (dtype) {
    case DType::Int32: return 6;
    case DType::Int64: return 7;
    case DType::Bool: return 9;
    case DType::Float16: return 10;
    case DType::Float64: return 11;
    case DType::BFloat16: return 16;
    default: return 1;
  }
}

}  // namespace netc::onnx
