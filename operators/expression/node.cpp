#include "operators/expression/node.h"

#include <algorithm>

#include "api/error.h"
#include "operators/expression/limits.h"

namespace weir::expression {
namespace {

/// Longer constants are computed when the job runs, so that planning stays cheap.
constexpr std::size_t kMaxFoldedBytes = 4096;

/// Either may be empty, meaning all rows.
Buffer Intersect(const Buffer& first, const Buffer& second) {
  if (first.empty()) return second;
  if (second.empty() || first.data() == second.data()) return first;
  BufferBuilder both;
  const auto left = first.as<std::uint8_t>();
  std::transform(left.begin(), left.end(), second.as<std::uint8_t>().begin(),
                 both.Extend<std::uint8_t>(left.size()), std::bit_and());
  return both.Finish();
}

class ConstantNode final : public Node {
 public:
  explicit ConstantNode(Column value) : Node(value.type()), value_(std::move(value)) {}
  const Column* constant() const override { return &value_; }
  Vector Evaluate(const Frame&) const override { return {value_, true}; }

 private:
  Column value_;
};

class FieldNode final : public Node {
 public:
  FieldNode(Type type, std::size_t index) : Node(type), index_(index) {}
  Vector Evaluate(const Frame& frame) const override { return {frame.columns[index_]}; }

 private:
  std::size_t index_;
};

class CallNode final : public Node {
 public:
  CallNode(Type type, Nodes arguments, Kernel kernel, bool strict)
      : Node(type), arguments_(std::move(arguments)), kernel_(std::move(kernel)), strict_(strict) {}

  Vector Evaluate(const Frame& frame) const override {
    std::vector<Vector> values;
    values.reserve(arguments_.size());
    for (const NodePtr& argument : arguments_) values.push_back(argument->Evaluate(frame));
    const Call call{frame, type(), values};
    return strict_ ? SkipNulls(call) : Vector{kernel_(call)};
  }

 private:
  Vector SkipNulls(Call call) const {
    Buffer validity;
    for (const Vector& value : call.arguments) {
      if (!value.constant) {
        validity = Intersect(validity, value.column.validity_buffer());
      } else if (value.IsNull(0)) {
        return {Column::Nulls(type(), 1), true};
      }
    }
    if (validity.empty()) return {kernel_(call)};

    std::vector<std::uint8_t> wanted;
    const std::uint8_t* valid = validity.as<std::uint8_t>().data();
    if (call.wanted != nullptr) {
      wanted.resize(call.rows);
      std::transform(valid, valid + call.rows, call.wanted, wanted.begin(), std::bit_and());
    }
    call.wanted = wanted.empty() ? valid : wanted.data();
    const Column result = kernel_(call);
    return {Relabel(result, type(), Intersect(validity, result.validity_buffer()))};
  }

  Nodes arguments_;
  Kernel kernel_;
  bool strict_;
};

class SharedOperandNode final : public Node {
 public:
  using Node::Node;
  Vector Evaluate(const Frame& frame) const override { return *frame.shared; }
};

class ShareNode final : public Node {
 public:
  ShareNode(NodePtr operand, NodePtr body)
      : Node(body->type()), operand_(std::move(operand)), body_(std::move(body)) {}

  Vector Evaluate(const Frame& frame) const override {
    const Vector operand = operand_->Evaluate(frame);
    Frame inner = frame;
    inner.shared = &operand;
    return body_->Evaluate(inner);
  }

 private:
  NodePtr operand_;
  NodePtr body_;
};

}  // namespace

Column Vector::Expand(std::size_t rows) const {
  return constant ? column.Take(std::vector<std::uint32_t>(rows, 0)) : column;
}

const NodePtr& UntypedNull() {
  static const NodePtr null = MakeConstant(Column::Nulls(Type::kInt, 1));
  return null;
}

NodePtr MakeConstant(Column value) { return std::make_shared<ConstantNode>(std::move(value)); }

NodePtr MakeInteger(Type type, std::int64_t value) {
  ColumnBuilder builder(type);
  type == Type::kBoolean ? builder.AppendBool(value != 0) : builder.AppendInt(value);
  return MakeConstant(builder.Finish());
}

NodePtr MakeDouble(double value) {
  ColumnBuilder builder(Type::kDouble);
  builder.AppendDouble(value);
  return MakeConstant(builder.Finish());
}

NodePtr MakeString(std::string_view value) {
  ColumnBuilder builder(Type::kString);
  builder.AppendString(value);
  return MakeConstant(builder.Finish());
}

NodePtr MakeField(Type type, std::size_t index) { return std::make_shared<FieldNode>(type, index); }

NodePtr MakeStrict(Type type, Nodes arguments, Kernel kernel) {
  return Fold(std::make_shared<CallNode>(type, arguments, std::move(kernel), true), arguments);
}

NodePtr MakeNullAware(Type type, Nodes arguments, Kernel kernel) {
  return Fold(std::make_shared<CallNode>(type, arguments, std::move(kernel), false), arguments);
}

NodePtr Share(const NodePtr& operand, const std::function<NodePtr(const NodePtr&)>& body) {
  if (operand->constant() != nullptr) return body(operand);
  return std::make_shared<ShareNode>(operand,
                                     body(std::make_shared<SharedOperandNode>(operand->type())));
}

NodePtr Fold(NodePtr node, const Nodes& arguments) {
  const auto is_short_constant = [](const NodePtr& argument) {
    const Column* value = argument->constant();
    return value != nullptr && value->values_buffer().size() <= kMaxFoldedBytes;
  };
  if (!std::ranges::all_of(arguments, is_short_constant)) return node;
  std::size_t bytes_left = kMaxFoldedBytes;
  try {
    node = MakeConstant(node->Evaluate({.rows = 1, .bytes_left = &bytes_left}).column);
  } catch (const PermanentError&) {
    return node;
  }
  CompileBudget::Charge(kMaxFoldedBytes - bytes_left);
  return node;
}

Column Relabel(const Column& column, Type type, Buffer validity) {
  if (!IsVariableWidth(type))
    return Column::Fixed(type, column.values_buffer(), std::move(validity));
  return Column::Variable(type, column.offsets_buffer(), column.values_buffer(),
                          std::move(validity));
}

}  // namespace weir::expression
