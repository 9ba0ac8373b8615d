#include "cli/check_json.hpp"

namespace heddle::cli {
namespace {

Json site_json(const FindingSite& site) {
  return {{"kernel", site.kernel},        {"file", site.location.file},
          {"line", site.location.line},   {"source", site.source_text},
          {"block", to_json(site.block)}, {"thread", to_json(site.thread)},
          {"action", site.action}};
}

Json memory_json(const FindingMemory& memory) {
  return {{"space", memory.space},
          {"name", memory.name},
          {"offset", memory.offset},
          {"bytes", memory.bytes}};
}

}  // namespace

Json to_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json object = {
        {"kind", name_of(finding.kind)}, {"message", finding.message}, {"count", finding.count}};
    object.update(site_json(finding.site));
    object["other"] = finding.other ? site_json(*finding.other) : Json();
    object["memory"] = finding.memory ? memory_json(*finding.memory) : Json();
    list.push_back(std::move(object));
  }
  return list;
}

Json to_json(const std::vector<LineProfile>& lines) {
  Json list = Json::array();
  for (const LineProfile& line : lines) {
    list.push_back({{"file", line.location.file},
                    {"line", line.location.line},
                    {"source", line.source_text},
                    {"warp_instructions", line.warp_instructions},
                    {"thread_instructions", line.thread_instructions},
                    {"divergent_branches", line.divergent_branches},
                    {"global_requests", line.global_requests},
                    {"global_sectors", line.global_sectors},
                    {"shared_requests", line.shared_requests},
                    {"bank_conflicts", line.bank_conflicts}});
  }
  return list;
}

}  // namespace heddle::cli
