// What MPS text is accepted and what it means. The reader runs on the host alone.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <locale>
#include <random>
#include <sstream>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <saddle/io.hpp>

#include "mps_contents.hpp"
#include "support/executor_test.hpp"

namespace saddle::test::mps {
namespace {

using numbers = std::vector<double>;
using names = std::vector<std::string>;
using interval = std::pair<double, double>;

constexpr double inf = std::numeric_limits<double>::infinity();

const std::string plant = R"(NAME          PLANT  (TWO SHIFTS)
* Every section, in columns that suit both formats.
OBJSENSE
    MAX
ROWS
 L  steel
 N  profit
 G  labour
 E  mix
COLUMNS
    x         profit               3   steel                1
    x         labour             2.5
    m1        'MARKER'                 'INTORG'
    y         steel                4   mix                 -1
    m2        'MARKER'                 'INTEND'
    z         profit              -2   mix                  7
RHS
    b         steel               10   profit               6
    b         labour               1
RANGES
    r         labour               8
BOUNDS
 UP bnd       y                    9
 FR bnd       z
QUADOBJ
    x         x                   -4   z                    1
    z         z                   -5
ENDATA
)";

// Eight lines, so the next is line 9.
const std::string start = "NAME t\nROWS\n N obj\n L r\nCOLUMNS\n x obj 1 r 2\n y obj 3\n y r 4\n";

mps_model<> parse(const std::string& text) {
  return read_mps(std::istringstream{text});
}

mps_model<> parse_rest(const std::string& rest) {
  return parse(start + rest + "ENDATA\n");
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (auto k = text.find(from); k != std::string::npos; k = text.find(from, k + to.size())) {
    text.replace(k, from.size(), to);
  }
  return text;
}

::testing::AssertionResult refused(const std::string& text, int line, const char* cause) {
  return fails_with([&] { parse(text); }, "MPS stream, line " + std::to_string(line) + ":", cause);
}

bool has_only_warning(const mps_model<>& model, std::string_view part) {
  return model.warnings.size() == 1 && model.warnings[0].find(part) != std::string::npos;
}

TEST(mps, every_section_reaches_the_model) {
  const auto model = parse(plant);
  EXPECT_EQ(model.name, "PLANT  (TWO SHIFTS)");
  EXPECT_EQ(model.objective_name, "profit");
  EXPECT_EQ(model.row_count(), 3);
  EXPECT_EQ(model.column_count(), 3);
  EXPECT_EQ(model.row_names, (names{"steel", "labour", "mix"}));
  EXPECT_EQ(model.column_names, (names{"x", "y", "z"}));
  EXPECT_EQ(entries_of(model.constraints),
            (mps_entries{{0, 0, 1}, {1, 0, 2.5}, {0, 1, 4}, {2, 1, -1}, {2, 2, 7}}));
  EXPECT_EQ(model.row_lower, (numbers{-inf, 1, 0}));
  EXPECT_EQ(model.row_upper, (numbers{10, 9, 0}));
  EXPECT_EQ(model.column_lower, (numbers{0, 0, -inf}));
  EXPECT_EQ(model.column_upper, (numbers{inf, 9, inf}));
  EXPECT_EQ(model.integer_columns, std::vector{1});
  EXPECT_EQ(model.warnings, names{});
  EXPECT_EQ(contents_of(read_mps<std::int64_t>(std::istringstream{plant})), contents_of(model));
}

TEST(mps, a_maximum_is_negated) {
  const auto most = parse(plant);
  EXPECT_EQ(most.sense, objective_sense::maximize);
  EXPECT_EQ(most.cost, (numbers{-3, 0, 2}));
  EXPECT_EQ(most.constant, 6);
  EXPECT_EQ(entries_of(most.quadratic), (mps_entries{{0, 0, 4}, {2, 0, -1}, {2, 2, 5}}));
  EXPECT_EQ(most.in_file_sense(2), -2);
  const auto least = parse(replaced(plant, "MAX", "MIN"));
  EXPECT_EQ(least.sense, objective_sense::minimize);
  EXPECT_EQ(least.cost, (numbers{3, 0, -2}));
  EXPECT_EQ(least.constant, -6);
  EXPECT_EQ(entries_of(least.quadratic), (mps_entries{{0, 0, -4}, {2, 0, 1}, {2, 2, -5}}));
  EXPECT_EQ(least.in_file_sense(2), 2);
}

TEST(mps, files_as_people_save_them_read_alike) {
  std::string lower = replaced(plant, "PLANT  (TWO SHIFTS)", "@");
  std::ranges::transform(lower, lower.begin(),
                         [](char c) { return std::tolower(c, std::locale::classic()); });
  const std::string unnamed = replaced(plant, "PLANT  (TWO SHIFTS)", "@");
  const auto expected = contents_of(parse(unnamed));
  for (const std::string& text :
       {replaced(unnamed, "\n", "\r\n"), replaced(unnamed, "\n", "\r"),
        replaced(unnamed, "\n", " \t\n\n  \n* \x01\xFF\n"), replaced(unnamed, "  ", "\t"),
        replaced(unnamed, "\n    ", "\n"), replaced(replaced(unnamed, "\n", "\n  "), "  *", "*"),
        "\xEF\xBB\xBF" + unnamed, unnamed + "\x1A", unnamed + std::string(3, '\0'), lower,
        replaced(unnamed, "ENDATA\n", "ENDATA"), replaced(unnamed, "\n    MAX", " MAXIMIZE"),
        replaced(unnamed, "2.5", "+.25D1 $ hours a ton"), replaced(unnamed, "    b ", "      "),
        replaced(unnamed, "bnd", ""), replaced(unnamed, "QUADOBJ", "QSECTION profit"),
        replaced(unnamed, "    x         labour", "              labour")}) {
    EXPECT_EQ(contents_of(parse(text)), expected) << text;
  }
}

TEST(mps, fixed_columns_allow_blanks_in_names) {
  std::string text = replaced(replaced(plant, "steel", "st el"), " x  ", " x 1");
  text = replaced(text, "2.5", "2.500000000001 $ long");
  text = replaced(text, " FR bnd       z", " FR           z" + std::string(57, ' ') + "00000240");
  auto model = parse(replaced(text, "500000000001 $ long", "500000000000"));
  EXPECT_EQ(std::exchange(model.row_names[0], "steel"), "st el");
  EXPECT_EQ(std::exchange(model.column_names[0], "x"), "x 1");
  EXPECT_EQ(contents_of(model), contents_of(parse(plant)));
  EXPECT_EQ(parse(replaced(text, "500000000001", "25")).constraints.values()[1], 2.25);
  EXPECT_TRUE(refused(replaced(text, " UP bnd       y", " UP bnd      y "), 23, "'y' is outside"));
  EXPECT_TRUE(refused(replaced(text, "  9\n", "abc\n"), 23, "because line 6 does not fit"));
}

TEST(mps, names_may_look_like_anything) {
  const auto model = parse(
      "ROWS\n N N\n L RHS\n G $r\n E 1\nCOLUMNS\n RHS RHS 1 $r 2\nBOUNDS 1 3\n *x N 4\n 5 N 1\n"
      " \xC3\xA9%# N 1\nRHS\nRHS RHS 5\n 1 6\nBOUNDS\n UP 5 5\n MI RHS RHS\nENDATA\n");
  EXPECT_EQ(model.row_names, (names{"RHS", "$r", "1"}));
  EXPECT_EQ(model.column_names, (names{"RHS", "BOUNDS", "*x", "5", "\xC3\xA9%#"}));
  EXPECT_EQ(entries_of(model.constraints), (mps_entries{{0, 0, 1}, {1, 0, 2}, {2, 1, 3}}));
  EXPECT_EQ(model.row_upper, (numbers{5, inf, 6}));
  EXPECT_EQ(model.column_lower, (numbers{-inf, 0, 0, 0, 0}));
  EXPECT_EQ(model.column_upper, (numbers{inf, inf, inf, 5, inf}));
}

TEST(mps, ranges_follow_the_row_type) {
  const auto row = [](const std::string& type, const std::string& rhs, const std::string& range) {
    const auto model = parse("ROWS\n " + type + " r\nCOLUMNS\n x r 1\nRANGES\n s r " + range +
                             "\nRHS\n s r " + rhs + "\nENDATA\n");
    return interval{model.row_lower.at(0), model.row_upper.at(0)};
  };
  EXPECT_EQ(row("G", "5", "2"), interval(5, 7));
  EXPECT_EQ(row("G", "5", "-2"), interval(5, 7));
  EXPECT_EQ(row("L", "5", "2"), interval(3, 5));
  EXPECT_EQ(row("L", "5", "-2"), interval(3, 5));
  EXPECT_EQ(row("E", "5", "2"), interval(5, 7));
  EXPECT_EQ(row("E", "5", "-2"), interval(3, 5));
  EXPECT_EQ(row("L", "5", "0"), interval(5, 5));
  EXPECT_EQ(row("E", "5", "-1e30"), interval(-inf, 5));
  EXPECT_EQ(parse_rest("RHS\n s r 1e20\n").row_upper, numbers{inf});
}

TEST(mps, every_kind_of_bound) {
  struct example {
    const char* lines;
    interval bounds;
    bool is_integer = false;
  };
  for (const auto& [lines, bounds, is_integer] :
       std::vector<example>{{"", {0, inf}},
                            {" UP b x 4\n", {0, 4}},
                            {" UP b x 0\n", {0, 0}},
                            {" UP b x 1e20\n LO b x -Infinity\n", {-inf, inf}},
                            {" UP b x 9e19\n", {0, 9e19}},
                            {" UP b x -1\n LO b x -3\n", {-3, -1}},
                            {" LO b x 0\n UP b x -1\n", {0, -1}},
                            {" FX x -2\n", {-2, -2}},
                            {" FR x\n", {-inf, inf}},
                            {" FR b x -7\n", {-inf, inf}},
                            {" MI b x\n", {-inf, inf}},
                            {" UP b x 4\n MI x 0\n", {-inf, 4}},
                            {" LO b x 1\n PL b x\n LO b x 1\n", {1, inf}},
                            {" BV b x\n", {0, 1}, true},
                            {" BV x 1\n", {0, 1}, true},
                            {" LI b x 2\n", {2, inf}, true},
                            {" UI b x 5\n", {0, 5}, true}}) {
    const auto model = parse_rest(std::string{"BOUNDS\n"} + lines);
    EXPECT_EQ(interval(model.column_lower[0], model.column_upper[0]), bounds) << lines;
    EXPECT_EQ(model.integer_columns.size(), is_integer ? 1U : 0U) << lines;
    EXPECT_EQ(model.warnings, names{}) << lines;
  }
}

TEST(mps, disputed_bounds_come_with_a_warning) {
  const auto negative = parse_rest("BOUNDS\n UP b x -1\n UP b y -2\n");
  EXPECT_EQ(negative.column_lower, (numbers{-inf, -inf}));
  EXPECT_TRUE(has_only_warning(negative, "line 10: 'x' has a negative upper bound"));
  EXPECT_TRUE(has_only_warning(negative, "(2 such cases)"));
  const auto marked = parse_rest(" m 'MARKER' 'INTORG'\n u r 1\n v r 1\nBOUNDS\n LO b v 2\n");
  EXPECT_EQ(marked.integer_columns, (std::vector{2, 3}));
  EXPECT_EQ(marked.column_upper, (numbers{inf, inf, 1, inf}));
  EXPECT_TRUE(has_only_warning(marked, "line 10: 'u' is an integer with no bounds"));
}

TEST(mps, what_is_left_out_comes_with_a_warning) {
  const std::string rows =
      "ROWS\n N a\n N b\n E r\nCOLUMNS\n x a 1 b 2\n x r 3\nRHS\n s a 4 b 5\nENDATA\n";
  const auto first = parse(rows);
  EXPECT_EQ(interval(first.cost[0], first.constant), interval(1, -4));
  EXPECT_EQ(entries_of(first.constraints), (mps_entries{{0, 0, 3}}));
  EXPECT_EQ(first.row_names, names{"r"});
  EXPECT_TRUE(has_only_warning(first, "line 3: 'b' is an N row"));
  for (const char* choice : {"OBJNAME b\n", "OBJNAME\n b\n"}) {
    const auto chosen = parse(choice + rows);
    EXPECT_EQ(interval(chosen.cost[0], chosen.constant), interval(2, -5));
  }
  const auto sets = parse_rest(
      "RHS\n a r 5\n b r 6\n r 7\nRANGES\n a r 1\n b r 2\nBOUNDS\n UP a x 3\n UP b y 4\n");
  EXPECT_EQ(interval(sets.row_lower[0], sets.row_upper[0]), interval(4, 5));
  EXPECT_EQ(sets.column_upper, (numbers{3, inf}));
  EXPECT_EQ(sets.warnings.size(), 3U);
  EXPECT_TRUE(
      has_only_warning(parse(plant + "\n* fine\nby \x1B\n"), "line 31: 'by \\x1B' follows"));
  EXPECT_TRUE(has_only_warning(parse("*SENSE:Maximize\n" + start + "ENDATA"), "OBJSENSE MAX"));
}

TEST(mps, quadratic_sections_give_one_lower_triangle) {
  for (const char* section :
       {"QUADOBJ\n x x 2\n x y 3\n", "QUADOBJ\n x x 2\n y x 3\n y y 0\n",
        "QSECTION obj\n x x 2 y 3\n", "QMATRIX\n x x 2\n x y 3\n y x 3\n",
        "QMATRIX\n x x 2\n y x 6\n x y 0\n", "QMATRIX\n x x 2\n y x 0\n x y 6\n"}) {
    EXPECT_EQ(entries_of(parse_rest(section).quadratic), (mps_entries{{0, 0, 2}, {1, 0, 3}}))
        << section;
  }
}

TEST(mps, parts_may_be_empty) {
  EXPECT_EQ(parse("ROWS\nCOLUMNS\nENDATA").column_count(), 0);
  const auto model = parse("NAME\nROWS\n E r\nCOLUMNS\n x r 0\n y r 1e-300\nRHS\nBOUNDS\nENDATA");
  EXPECT_EQ(model.cost, (numbers{0, 0}));
  EXPECT_EQ(entries_of(model.constraints), (mps_entries{{0, 1, 1e-300}}));
  EXPECT_EQ(model.quadratic.row_count(), 2);
  EXPECT_EQ(model.quadratic.triplet_count(), 0);
}

struct fault {
  std::string text;
  int line;
  const char* cause;
};

TEST(mps, broken_data_is_refused_with_its_line) {
  for (const auto& [text, line, cause] : std::vector<fault>{
           {" z q 1\n", 9, "the row 'q' is not declared"},
           {" y r 5\n", 9, "'y' has two entries in the row 'r'"},
           {" y obj 5\n", 9, "two entries"},
           {" x r 5\n", 9, "'x' comes again"},
           {" z\n", 9, "a name and a number are missing"},
           {" z r 1 obj\n", 9, "a number is missing after 'obj'"},
           {" z r 1 obj 2 r 3\n", 9, "unexpected 'r'"},
           {" z r 1,5\n", 9, "'1,5' is not a number; use a decimal point"},
           {" z r nan\n", 9, "not a number"},
           {" z r -inf\n", 9, "is infinite"},
           {" z r 1e999\n", 9, "outside the range"},
           {" z r " + std::string(3000, '0') + "\n", 9, "too long"},
           {" z \xFF{}%s 1\n", 9, "'\\xFF{}%s'"},
           {std::string{" z r 1\0\n", 8}, 9, "control character, '\\x00'"},
           {" m 'MARKER' 'SOSORG'\n", 9, "unsupported marker"},
           {"RHS\n s r\n", 10, "a number is missing"},
           {"RHS\n s q 1\n", 10, "'q' is not declared"},
           {"RHS\n s r 1\n s r 1\n", 11, "two right-hand sides"},
           {"RHS\n s obj inf\n", 10, "is infinite"},
           {"RHS\n s r -1e30\n", 10, "no finite value"},
           {"RHS\n s r 1e30\nRANGES\n s r 1e30\n", 12, "no finite value"},
           {"RANGES\n r 1 r 2\n", 10, "two ranges"},
           {"BOUNDS\n UP\n", 10, "name is missing"},
           {"BOUNDS\n UP b x\n", 10, "a number is missing"},
           {"BOUNDS\n UP b z 1\n", 10, "the column 'z' is not declared"},
           {"BOUNDS\n UP b x 1 2\n", 10, "unexpected '2'"},
           {"BOUNDS\n XX b x 1\n", 10, "unknown bound type 'XX'"},
           {"BOUNDS\n SC b x 1\n", 10, "semi-continuous"},
           {"BOUNDS\n UP b x 1\n FX b x 2\n", 11, "two different upper bounds"},
           {"BOUNDS\n LO b x 1e30\n", 10, "no finite value"},
           {"QUADOBJ\n x z 1\n", 10, "'z' is not declared"},
           {"QUADOBJ\n x x 1\n y x 1\n x x 1\n", 12, "given twice"},
           {"QUADOBJ\n x y 1\n y x 1\n", 11, "'y' and 'x' mirrors the one on line 10"},
           {"QMATRIX\n x y 1\n y y 1\n", 10, "'x' and 'y' has no mirror image"},
           {"QMATRIX\n x y 1\n y x 1\n y x 1\n", 12, "given twice"},
           {"QUADOBJ\nQMATRIX\n", 10, "repeats an earlier section"},
           {"QSECTION r\n", 9, "quadratic constraints"},
           {"QCMATRIX r\n", 9, "quadratic constraints"},
           {"SOS\n", 9, "special ordered sets"},
           {"BOUND\n", 9, "unknown section 'BOUND'"},
           {"RHS 5\n", 9, "unexpected '5'"},
           {"OBJSENSE\n", 10, "the value of OBJSENSE is missing"},
           {"OBJSENSE UP\n", 9, "unknown objective sense"},
           {"OBJNAME obj\n", 9, "before ROWS"},
           {"ENDATA\nQMATRIX\n x x 1\n", 10, "QMATRIX follows ENDATA"}}) {
    const std::string whole = start + text + "ENDATA\n";
    EXPECT_TRUE(refused(whole, line, cause)) << text;
    EXPECT_TRUE(refused(replaced(whole, "\n", "\r\n"), line, cause)) << text;
  }
}

TEST(mps, what_is_not_a_whole_mps_file_is_refused) {
  for (const auto& [text, line, cause] : std::vector<fault>{
           {"", 1, "holds no model"},
           {start, 8, "no ENDATA"},
           {"\x1F\x8B\x08", 1, "gzip -dc"},
           {"BZh91AY", 1, "bzip2 -dc"},
           {"\xFF\xFEN", 1, "UTF-16"},
           {std::string{"N\0A\0", 4}, 1, "UTF-16"},
           {"Minimize\n obj: x\n", 1, "found 'Minimize'; the file seems to be in the LP"},
           {"\\ Model a\nMaximize\n", 1, "the LP format"},
           {"<!DOCTYPE html>\n", 1, "is not MPS"},
           {"ROWS\n L labor hours\n", 2, "blanks only in fixed format"},
           {"NAME a\n  28  1  32  88\n", 2, "emps"},
           {"NAME\nCOLUMNS\n", 2, "ROWS must come before COLUMNS"},
           {"ROWS\nENDATA\n", 2, "COLUMNS must come before ENDATA"},
           {"ROWS\n X r\n", 2, "unknown row type 'X'"},
           {"ROWS\n E\n", 2, "name is missing"},
           {"ROWS\n E r 1\n", 2, "unexpected '1'"},
           {"ROWS\n N r\n L r\n", 3, "declared twice"},
           {"OBJNAME r\nROWS\n E r\nCOLUMNS\n", 4, "no such N row"}}) {
    EXPECT_TRUE(refused(text, line, cause)) << text;
  }
  for (std::size_t length = 0; length + 1 < plant.size(); ++length) {
    EXPECT_TRUE(fails_with([&] { parse(plant.substr(0, length)); }, ", line ")) << length;
  }
}

TEST(mps, a_source_that_cannot_be_read_is_named) {
  const auto folder = std::filesystem::temp_directory_path();
  EXPECT_TRUE(fails_with([&] { (void)read_mps(folder / "no/such.mps"); }, "cannot open", "such"));
  EXPECT_TRUE(fails_with([&] { (void)read_mps(folder); }, folder.string(), "cannot read"));
  EXPECT_TRUE(fails_with([] { (void)read_mps(std::ifstream{"no/such.mps"}); }, "never opened"));
}

/// Like a pipe, it cannot seek and does not know its length.
class trickle : public std::streambuf {
 public:
  explicit trickle(std::string text) : text_{std::move(text)} {}

 private:
  int_type underflow() override {
    if (given_ == text_.size()) {
      return traits_type::eof();
    }
    char* const next = &text_[given_++];
    setg(next, next, next + 1);
    return traits_type::to_int_type(*next);
  }

  std::string text_;
  std::size_t given_ = 0;
};

TEST(mps, a_large_model_comes_through_a_pipe) {
  constexpr int size = 3000;
  std::mt19937 random{14};
  std::ostringstream text;
  text << "ROWS\n";
  for (int row = 0; row < size; ++row) {
    text << " E " << std::string(row % 40, 'r') << row << '\n';
  }
  text << "COLUMNS\n";
  mps_entries expected;
  for (int column = 0; column < size; ++column) {
    for (auto row = random() % size; row < size; row += 1 + random() % size) {
      expected.emplace_back(row, column, 1 + random() % 999);
      text << " c" << column << ' ' << std::string(row % 40, 'r') << row << ' '
           << std::get<2>(expected.back()) << '\n';
    }
  }
  trickle pipe{text.str() + "ENDATA\n"};
  EXPECT_EQ(entries_of(read_mps(std::istream{&pipe}).constraints), expected);
}

TEST(mps, the_locale_has_no_effect) {
  struct commas : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] std::string do_grouping() const override { return "\1"; }
  };
  const auto expected = contents_of(parse(plant));
  const std::locale before = std::locale::global({std::locale::classic(), new commas});
  EXPECT_EQ(contents_of(parse(plant)), expected);
  EXPECT_TRUE(refused(start + "RHS\n s q 1\n", 10, "'q'"));
  std::locale::global(before);
}

TEST(mps, public_models_have_their_known_sizes) {
  const auto data = data_folder();
  if (!data || !std::filesystem::exists(*data / "mps")) {
    GTEST_SKIP() << "SADDLE_TEST_DATA does not name the public models";
  }
  std::ifstream table{*data / "mps/expected.tsv"};
  std::string file;
  std::string rest;
  std::getline(table, rest);
  int files = 0;
  for (size_type rows = 0, columns = 0, entries = 0, integers = 0;
       table >> file >> rows >> columns >> entries >> integers && std::getline(table, rest);
       ++files) {
    const auto model = read_mps(*data / "mps" / file);
    // The table is from HiGHS, which drops the tiny entries that gas11 has.
    const auto counted = std::ranges::count_if(model.constraints.values(),
                                               [](double a) { return std::abs(a) > 1e-9; });
    EXPECT_EQ((std::vector<size_type>{model.row_count(), model.column_count(), counted,
                                      std::ssize(model.integer_columns)}),
              (std::vector{rows, columns, entries, integers}))
        << file;
  }
  EXPECT_TRUE(table.eof() && files > 0);
}

}  // namespace
}  // namespace saddle::test::mps
