#include "server/analysis/diagnosis/diagnose.h"

namespace warpline::server {

Result<v1::Diagnosis> DiagnoseTrace(const Trace&, const std::string&) {
  return Status(Code::kFailedPrecondition, "this server has no diagnosis rules");
}

}  // namespace warpline::server
