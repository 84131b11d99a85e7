#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "api/column.h"

namespace weir::expression {

/// What a node evaluates to: a value per row, or one value that stands for every row.
struct Vector {
  Column column;
  bool constant = false;

  /// `row & index_mask()` is a row's position in `column`.
  std::size_t index_mask() const { return constant ? 0 : ~std::size_t{0}; }
  bool IsNull(std::size_t row) const { return column.IsNull(row & index_mask()); }
  std::string_view StringAt(std::size_t row) const { return column.StringAt(row & index_mask()); }
  std::int64_t IntAt(std::size_t row) const { return column.ints()[row & index_mask()]; }
  /// With a value for each of `rows` rows.
  Column Expand(std::size_t rows) const;
};

/// The rows under evaluation.
///
/// A branch of CASE, AND, OR or COALESCE is evaluated over all rows, so that its loops stay dense,
/// but `wanted` marks those that reach it. Any other row may get any value, and must not fail.
struct Frame {
  std::span<const Column> columns;
  std::size_t rows = 0;
  const std::uint8_t* wanted = nullptr;  ///< A byte per row, or null for all.
  const Vector* shared = nullptr;        ///< The operand of the nearest Share.
  std::size_t* bytes_left = nullptr;     ///< How much more text may be made, for all rows.

  bool Wants(std::size_t row) const { return wanted == nullptr || wanted[row] != 0; }
  Frame Only(const std::uint8_t* mask) const { return {columns, rows, mask, shared, bytes_left}; }
};

/// A typed part of an expression. Immutable, and shared by the copies of its Expression.
class Node {
 public:
  explicit Node(Type type) : type_(type) {}
  virtual ~Node() = default;

  Type type() const { return type_; }
  /// Its one value, if that is known before the job runs.
  virtual const Column* constant() const { return nullptr; }
  /// Throws PermanentError with the cause alone.
  virtual Vector Evaluate(const Frame& frame) const = 0;

 private:
  Type type_;
};

using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

/// A kernel's input. The frame's wanted rows are those that it has to get right.
struct Call : Frame {
  Type type = Type::kBigInt;  ///< Of the result.
  std::span<const Vector> arguments;

  const Vector& operator[](std::size_t index) const { return arguments[index]; }
};

/// Computes a function for every row.
using Kernel = std::function<Column(const Call&)>;

/// The literal NULL, which takes the type that its place asks for.
const NodePtr& UntypedNull();
NodePtr MakeConstant(Column value);
NodePtr MakeInteger(Type type, std::int64_t value);
NodePtr MakeDouble(double value);
NodePtr MakeString(std::string_view value);
NodePtr MakeField(Type type, std::size_t index);
/// A function that is NULL where any argument is. Its kernel is not asked for those rows.
NodePtr MakeStrict(Type type, Nodes arguments, Kernel kernel);
/// A function whose kernel deals with NULL arguments itself.
NodePtr MakeNullAware(Type type, Nodes arguments, Kernel kernel);
/// What `body` makes of `operand`, which is evaluated once however often `body` uses it.
NodePtr Share(const NodePtr& operand, const std::function<NodePtr(const NodePtr&)>& body);
/// `node`, or its value if all `arguments` are constant. One that fails stays, since no row may
/// ever reach it.
NodePtr Fold(NodePtr node, const Nodes& arguments);

/// `column` under another type of the same layout, with this validity.
Column Relabel(const Column& column, Type type, Buffer validity);

}  // namespace weir::expression
