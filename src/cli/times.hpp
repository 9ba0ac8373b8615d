#pragma once

#include <string_view>
#include <vector>

#include "cli/json.hpp"

namespace heddle::cli {

/// What `--repeat` and `--json` tell, in milliseconds.
class Times {
 public:
  Times(double compiling, std::vector<double> launches);

  void add_to(Json& report) const;
  void print(std::string_view name, std::string_view device) const;

 private:
  double compiling_;
  std::vector<double> launches_;
  double median_;
};

}  // namespace heddle::cli
