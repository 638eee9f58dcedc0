#pragma once

// One rule for each primitive, which adds its ONNX operators to a graph and names the result. The short ones are in
// translate.cpp.

#include "io/onnx/step.h"

namespace netc::onnx {

// spatial.cpp
Name rule(const Step& step, const prim::Conv& conv);
Name rule(const Step& step, const prim::Pool& pool);
Name rule(const Step& step, const prim::Sample& sample);

// sequence.cpp
/// A literal whose length varies.
Name position_table(const Step& step, const prim::PositionRows& rows, DType dtype);
Name rule(const Step& step, const prim::Attention& attention);
Name rule(const Step& step, const prim::Scan& scan);
Name rule(const Step& step, const prim::Route& route);

}  // namespace netc::onnx
