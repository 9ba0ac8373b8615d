#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "heddle/ops/operation.hpp"

namespace heddle::bench {
namespace {

std::string rate_text(const Score& score) {
  if (score.work.amount == 0) return "";
  const double giga = score.per_second() / 1e9;
  if (!score.work.is_arithmetic) return fmt::format("{:.4g} GB/s", giga);
  return giga < 1000 ? fmt::format("{:.4g} GFLOP/s", giga)
                     : fmt::format("{:.4g} TFLOP/s", giga / 1e3);
}

void print_standing(const Standing& standing) {
  const Score& own = standing.scores.front();
  const std::optional<double> ratio = standing.ratio(), target = standing.row->target;
  fmt::print("| {} | {} | {:.3g} | {} ", standing.row->title, standing.variant, own.milliseconds,
             rate_text(own));
  if (ratio) {
    const Score& peer = standing.scores[1];
    fmt::print("| {} | {:.3g} | {} | {:.2f}× ", peer.name, peer.milliseconds, rate_text(peer),
               *ratio);
  } else {
    fmt::print("| none | | | ");
  }
  std::string goal = target ? fmt::format("{}×", *target) : "";
  if (standing.row->allowance) goal = fmt::format("+{:g} µs", *standing.row->allowance * 1e3);
  fmt::print("| {}{} |\n", goal, standing.misses() ? ", **missed**" : "");
}

ops::Bindings arguments_of(const Problem& problem, const TableOptions& options) {
  ops::Bindings arguments = problem.arguments;
  if (!options.variant.empty()) arguments.push_back({"variant", options.variant});
  return arguments;
}

std::vector<const Row*> select(std::span<const Row> rows, const std::vector<std::string>& names) {
  std::vector<const Row*> selected;
  for (const std::string& name : names.empty() ? std::vector<std::string>{""} : names) {
    const std::size_t before = selected.size();
    for (const Row& row : rows) {
      if (row.name.starts_with(name)) selected.push_back(&row);
    }
    if (selected.size() == before) {
      throw std::invalid_argument(fmt::format("no row starts with '{}'; see --list", name));
    }
  }
  return selected;
}

}  // namespace

std::optional<double> Standing::ratio() const {
  if (scores.size() < 2) return std::nullopt;
  return scores[0].per_second() / scores[1].per_second();
}

bool Standing::misses() const {
  if (scores.size() < 2) return false;
  if (row->allowance) return scores[0].milliseconds > scores[1].milliseconds + *row->allowance;
  return ratio() < row->target;
}

Table print_table(std::span<const Row> rows, const TableOptions& options,
                  const Stopwatch& stopwatch) {
  const std::vector<const Row*> selected = select(rows, options.names);
  Table table;
  fmt::print("| work | variant | Heddle, ms | rate | peer | peer, ms | rate | ratio | target |\n");
  fmt::print("|---|---|--:|--:|---|--:|--:|--:|---|\n");
  for (const Row* row : selected) {
    std::fflush(stdout);
    try {
      Contest contest = row->prepare();
      if (options.is_alone) contest.peers.clear();
      std::vector<Score> scores = hold(contest, options.rounds, stopwatch);
      table.standings.push_back({row, contest.variant, std::move(scores)});
      print_standing(table.standings.back());
    } catch (const std::exception& error) {
      const auto* own = dynamic_cast<const Error*>(&error);
      const bool is_missing = own != nullptr && own->code() == ErrorCode::not_found;
      table.has_failure |= !is_missing;
      fmt::print("| {} | {} | | | | | | | |\n", row->title, is_missing ? "skipped" : "**failed**");
      std::fflush(stdout);
      fmt::print(stderr, "{}: {}\n", row->name, error.what());
    }
  }
  return table;
}

Contest enter(const Stream& stream, const Problem& problem, const TableOptions& options) {
  Contest contest = enter_bound(stream, problem, options);
  contest.heddle.run = [stream, operation = ops::find(problem.operation),
                        arguments = arguments_of(problem, options)] {
    operation.dispatch(stream, arguments);
  };
  return contest;
}

Contest enter_bound(const Stream& stream, const Problem& problem, const TableOptions& options,
                    const ops::Bindings& constants) {
  const ops::Call call = ops::find(problem.operation)
                             .specialize(constants)
                             .bind(stream.device(), arguments_of(problem, options));
  return {.heddle = {"Heddle", problem, [=] { call.dispatch(stream); }}, .variant = call.variant()};
}

}  // namespace heddle::bench
