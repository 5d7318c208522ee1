#include "server/api/pipeline_service.h"

#include "server/analysis/pipelines/details.h"

namespace warpline::server {

void PipelineService::AddTo(Router* router) {
  router->Add(v1::ROLE_VIEWER, this, &PipelineService::GetPipeline);
  router->Add(v1::ROLE_VIEWER, this, &PipelineService::GetShader);
}

Result<v1::PipelineDetails> PipelineService::GetPipeline(const Caller& caller,
                                                         const v1::GetPipelineRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
  return DetailsOfPipeline(*trace, request.key());
}

Result<v1::ShaderText> PipelineService::GetShader(const Caller& caller,
                                                  const v1::GetShaderRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, request.report()));
  ASSIGN_OR_RETURN(const auto trace, library_->Open(report.id()));
  return TextOfShader(*trace, request.hash());
}

}  // namespace warpline::server
