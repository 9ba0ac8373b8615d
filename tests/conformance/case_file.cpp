#include "conformance/case_file.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "support/files.hpp"
#include "support/process.hpp"

namespace heddle::test {
namespace {

constexpr std::size_t none = std::string::npos;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

/// The first `<a|b>` or `(a|b)` of some code.
struct Choice {
  std::size_t start = none;
  std::size_t length = 0;
  std::vector<std::string> options;

  Choice(const std::string& code, char open, char close) {
    for (start = code.find(open); start != none; start = code.find(open, start + 1)) {
      length = code.find(close, start) + 1 - start;
      options = split(code.substr(start + 1, length - 2), '|');
      if (options.size() > 1) return;
    }
    options.clear();
  }

  [[nodiscard]] std::string take(std::string code, std::size_t option) const {
    return code.replace(start, length, options.at(option));
  }
};

std::string column_of(const std::string& code, std::size_t column) {
  const Choice choice(code, '<', '>');
  return choice.options.empty() ? code : column_of(choice.take(code, column), column);
}

void find_registers(Case& variant) {
  std::string spaced = variant.code;
  std::ranges::replace_if(spaced, [](char c) { return !std::isalnum(c) && c != '_'; }, ' ');
  std::vector<std::string> words = words_of(spaced);
  std::ranges::sort(words, {}, [](const std::string& word) { return word.back() + word; });
  words.erase(std::unique(words.begin(), words.end()), words.end());
  for (const std::string& word : words) {
    const RegisterKind* kind = kind_named(word.substr(0, word.size() - 1));
    const char role = word.back();
    if (kind == nullptr) continue;
    if (role >= 'A' && role <= 'H') variant.inputs.push_back({word, kind});
    if (role >= 'S' && role <= 'Z') variant.outputs.push_back({word, kind});
    if (role >= '0' && role <= '9') variant.scratch.push_back({word, kind});
  }
}

void add_variants(Case variant, std::vector<Case>& cases) {
  const Choice choice(variant.code, '(', ')');
  for (std::size_t i = 0; i < choice.options.size(); ++i) {
    Case chosen = variant;
    chosen.code = choice.take(variant.code, i);
    add_variants(std::move(chosen), cases);
  }
  if (!choice.options.empty()) return;
  find_registers(variant);
  for (const CaseRow& row : variant.rows) {
    if (row.inputs.size() != variant.inputs.size() || row.outputs.size() != variant.outputs.size())
      throw std::invalid_argument(row.place + ": the row does not fit " + variant.code);
  }
  cases.push_back(std::move(variant));
}

class Reader {
 public:
  void read(const std::string& line, const std::string& place) {
    if (line.find("->") != none) {
      for (const std::string& row : split(line, ';')) rows_.push_back({place, row});
      return;
    }
    finish_case();
    if (line.starts_with('!')) {
      for (const std::string& option : words_of(line.substr(1))) set(option);
    } else if (in_module_) {
      next_.declarations += line + "\n";
    } else {
      const bool is_whole = line == "}" || line.find_last_of(";:{") == line.size() - 1;
      next_.code += line + (is_whole ? "\n" : ";\n");
    }
  }

  std::vector<Case> finish() {
    finish_case();
    if (!next_.code.empty()) throw std::invalid_argument("no rows follow " + next_.code);
    return std::move(cases_);
  }

 private:
  struct RowText {
    std::string place;
    std::string text;
  };

  void set(const std::string& option) {
    if (option.starts_with("sm_")) {
      next_.target = std::stoi(option.substr(3));
    } else if (option.starts_with("threads=")) {
      next_.threads = std::stoi(option.substr(8));
    } else if (option == "general") {
      next_.is_general = true;
    } else if (option == "fails") {
      next_.fails = true;
    } else if (option == "module" || option == "kernel") {
      in_module_ = option == "module";
    } else {
      throw std::invalid_argument("unknown option " + option);
    }
  }

  void finish_case() {
    if (rows_.empty()) return;
    const std::size_t count = std::max<std::size_t>(Choice(next_.code, '<', '>').options.size(), 1);
    for (std::size_t column = 0; column < count; ++column) {
      Case variant = next_;
      variant.code = column_of(next_.code, column);
      for (const auto& [place, text] : rows_) {
        const std::size_t arrow = text.find("->");
        const std::vector<std::string> columns = split(text.substr(arrow + 2), '|');
        if (arrow == none || (columns.size() != 1 && columns.size() != count))
          throw std::invalid_argument(place + ": the row has the wrong number of columns");
        variant.rows.push_back(
            {place, words_of(text.substr(0, arrow)), words_of(columns[column % columns.size()])});
      }
      add_variants(std::move(variant), cases_);
    }
    next_ = {};
    rows_.clear();
  }

  std::vector<Case> cases_;
  Case next_;
  std::vector<RowText> rows_;
  bool in_module_ = false;
};

}  // namespace

std::filesystem::path conformance_folder() {
  return program_folder().parent_path() / "conformance";
}

std::vector<std::string> chapters() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(conformance_folder() / "cases"))
    if (file.path().extension() == ".txt") names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

std::vector<Case> read_cases(const std::string& chapter) {
  const std::string file = chapter + ".txt";
  Reader reader;
  int number = 0;
  for (const std::string& line : split(read_file(conformance_folder() / "cases" / file), '\n')) {
    ++number;
    const std::string text = split(line, '#')[0];
    if (!text.empty()) reader.read(text, file + ":" + std::to_string(number));
  }
  return reader.finish();
}

}  // namespace heddle::test
