#include "heddle/error.hpp"

#include <utility>

#include "base/fail.hpp"

namespace heddle {
namespace {

std::string full_message(const std::string& cause, const ErrorDetails& details) {
  std::string message = details.location.to_string();
  if (!message.empty()) message += ": ";
  message += cause;
  if (!details.remedy.empty()) message += ". " + details.remedy;
  if (!details.log.empty()) message += "\n" + details.log;
  return message;
}

}  // namespace

Location::Location(std::string file_name, int line_number, int column_number)
    : file(std::move(file_name)), line(line_number), column(column_number) {}

Location::Location(CallSite site) : Location(site.file, site.line) {}

std::string Location::to_string() const {
  std::string text = file;
  if (line > 0) text += (text.empty() ? "line " : ":") + std::to_string(line);
  if (line > 0 && column > 0) text += ":" + std::to_string(column);
  return text;
}

struct Error::Parts {
  ErrorCode code;
  std::string cause;
  ErrorDetails details;
};

Error::Error(ErrorCode code, std::string cause, ErrorDetails details)
    : std::runtime_error(full_message(cause, details)),
      parts_(std::make_shared<const Parts>(Parts{code, std::move(cause), std::move(details)})) {}

ErrorCode Error::code() const noexcept { return parts_->code; }
const std::string& Error::cause() const noexcept { return parts_->cause; }
const Location& Error::location() const noexcept { return parts_->details.location; }
const std::string& Error::remedy() const noexcept { return parts_->details.remedy; }
const std::string& Error::log() const noexcept { return parts_->details.log; }

void fail(ErrorCode code, std::string cause, ErrorDetails details) {
  switch (code) {
    case ErrorCode::invalid_ptx:
    case ErrorCode::invalid_source:
    case ErrorCode::invalid_kernel:
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_launch:
    case ErrorCode::invalid_file:
    case ErrorCode::not_found:
    case ErrorCode::unsupported:
    case ErrorCode::limit_exceeded: throw InputError(code, std::move(cause), std::move(details));
    case ErrorCode::device_unavailable:
    case ErrorCode::library_unavailable:
    case ErrorCode::out_of_memory:
      throw UnavailableError(code, std::move(cause), std::move(details));
    case ErrorCode::illegal_address:
    case ErrorCode::trap:
    case ErrorCode::assertion:
    case ErrorCode::deadlock:
    case ErrorCode::time_limit:
    case ErrorCode::kernel_failed: throw KernelError(code, std::move(cause), std::move(details));
    case ErrorCode::internal: break;
  }
  throw InternalError(code, std::move(cause), std::move(details));
}

void fail_internally(std::string cause, CallSite site) {
  fail(ErrorCode::internal, std::move(cause),
       {.location = site, .remedy = "This is a fault in Heddle; please report it."});
}

}  // namespace heddle
