#include "operators/expression/lexer.h"

#include <absl/strings/ascii.h>

#include "api/error.h"
#include "operators/expression/limits.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

bool IsWordPart(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token Next() {
    SkipWhile(absl::ascii_isspace);
    start_ = at_;
    if (at_ == text_.size()) return {Token::Kind::kEnd, "", "", start_};
    if (Peek() == '\'') return Quoted(Token::Kind::kString);
    if (Peek() == '`') return Quoted(Token::Kind::kQuotedName);
    if (absl::ascii_isdigit(Peek(Peek() == '.' ? 1 : 0))) return Number();
    if (!IsWordPart(Peek())) return Symbol();
    SkipWhile(IsWordPart);
    return {Token::Kind::kWord, Taken(), absl::AsciiStrToUpper(Taken()), start_};
  }

 private:
  char Peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void SkipWhile(auto belongs) {
    while (at_ < text_.size() && belongs(text_[at_])) ++at_;
  }
  std::string Taken() const { return std::string(text_.substr(start_, at_ - start_)); }
  [[noreturn]] void Fail(const std::string& problem) const { FailAt(text_, start_, problem); }

  Token Quoted(Token::Kind kind) {
    const char quote = text_[at_++];
    std::string content;
    for (;; ++at_) {
      if (at_ == text_.size()) Fail("the quote is never closed");
      if (Peek() == quote && (++at_, Peek() != quote)) return {kind, content, "", start_};
      content += Peek();
    }
  }

  Token Number() {
    SkipWhile([](char c) { return absl::ascii_isdigit(c) || c == '.'; });
    if (Peek() == 'e' || Peek() == 'E') at_ += Peek(1) == '+' || Peek(1) == '-' ? 2 : 1;
    SkipWhile(IsWordPart);
    return {Token::Kind::kNumber, Taken(), "", start_};
  }

  Token Symbol() {
    const std::string_view pair = text_.substr(at_, 2);
    // YAML may have joined the lines, so a comment could swallow the rest in silence.
    if (pair == "--" || pair == "/*") Fail("SQL comments are not supported; use YAML's #");
    if (pair == "==") Fail("equality is written =");
    if (pair == "&&") Fail("write AND for &&");
    if (Peek() == '"') Fail("strings take 'single quotes', and names `backticks`");
    if (pair == "<=" || pair == ">=" || pair == "<>" || pair == "!=" || pair == "||") {
      at_ += 2;
    } else if (std::string_view("+-*/%=<>(),").find(Peek()) != std::string_view::npos) {
      ++at_;
    } else {
      Fail("unexpected character");
    }
    return {Token::Kind::kSymbol, Taken(), pair == "!=" ? "<>" : Taken(), start_};
  }

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  if (text.size() > kMaxExpressionBytes) {
    throw UsageError("an expression is at most " + std::to_string(kMaxExpressionBytes >> 10) +
                     " KiB long");
  }
  Lexer lexer(text);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.Next());
  } while (tokens.back().kind != Token::Kind::kEnd);
  return tokens;
}

void FailAt(std::string_view text, std::size_t offset, const std::string& problem) {
  if (offset >= text.size()) throw UsageError(problem + " at the end of the expression");
  throw UsageError(problem + ", at: " + Abbreviate(text.substr(offset), 30));
}

}  // namespace weir::expression
