#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"

namespace warpline::server {

// Implements GetPipeline and GetShader of api.proto.
class PipelineService {
 public:
  PipelineService(VisibleReports reports, ReportLibrary* library)
      : reports_(reports), library_(library) {}
  void AddTo(Router* router);

 private:
  Result<v1::PipelineDetails> GetPipeline(const Caller& caller,
                                          const v1::GetPipelineRequest& request);
  Result<v1::ShaderText> GetShader(const Caller& caller, const v1::GetShaderRequest& request);

  VisibleReports reports_;
  ReportLibrary* library_;
};

}  // namespace warpline::server
