#include "server/api/merge_service.h"

#include "common/text.h"
#include "common/token.h"
#include "server/api/report_service.h"
#include "server/api/validation.h"
#include "server/formats/report_size.h"

namespace warpline::server {

void MergeService::AddTo(Router* router) {
  router->Add(v1::ROLE_OPERATOR, this, &MergeService::Merge);
}

Result<MergePart> MergeService::OpenStored(const Caller& caller,
                                           const std::string& reference) const {
  ASSIGN_OR_RETURN(const v1::Report report, reports_.Find(caller, reference));
  ASSIGN_OR_RETURN(File file,
                   File::Open(blobs_->PathOf(BlobStore::Kind::kReport, report.id()), O_RDONLY));
  return MergePart{.file = std::move(file), .source = report.id()};
}

Result<MergePart> MergeService::OpenUpload(const v1::MergeReportsRequest::File& file) const {
  const KeyedMutex::Lock frozen = blobs_->Freeze(file.upload());
  const std::string path = blobs_->PathOf(BlobStore::Kind::kUpload, file.upload());
  const std::string source = file.file_name().empty() ? file.upload() : file.file_name();
  const uint64_t sent_bytes = FileSize(path);
  v1::ImportReportRequest import;
  import.set_upload(file.upload());
  import.set_file_name(file.file_name());
  RETURN_IF_ERROR(library_->Convert(import).In(source));
  RETURN_IF_ERROR(AdmitReport(path, sent_bytes, blobs_->limits().max_unpacked).status().In(source));
  ASSIGN_OR_RETURN(File opened, File::Open(path, O_RDONLY));
  return MergePart{.file = std::move(opened), .source = source};
}

Result<v1::Report> MergeService::MergeOwnUploads(const Caller& caller,
                                                 const v1::MergeReportsRequest& request) {
  const std::lock_guard turn(merges_);
  std::vector<MergePart> parts;
  for (const std::string& reference : request.reports()) {
    ASSIGN_OR_RETURN(parts.emplace_back(), OpenStored(caller, reference));
  }
  for (const v1::MergeReportsRequest::File& file : request.files()) {
    ASSIGN_OR_RETURN(parts.emplace_back(), OpenUpload(file));
  }
  v1::ImportReportRequest merged;
  merged.set_upload(NewId());
  RETURN_IF_ERROR(MergeReports(parts, blobs_->PathOf(BlobStore::Kind::kUpload, merged.upload()),
                               {.name = request.name(),
                                .tags = {request.tags().begin(), request.tags().end()},
                                .check_room = [this] { return blobs_->CheckRoom(); }}));
  return library_->Import(merged, caller.name);
}

Result<v1::Report> MergeService::Merge(const Caller& caller, const v1::MergeReportsRequest& request,
                                       AuditNote* note) {
  RETURN_IF_ERROR(ValidateNameAndTags(request.name(), request.tags()));
  RETURN_IF_ERROR(CheckActsInScope(caller));
  const size_t count = request.reports().size() + request.files().size();
  if (count < 2 || count > kMaxMergeParts) {
    return Error(Code::kInvalidArgument, "a merge takes 2 to {} reports or files, not {}",
                 kMaxMergeParts, count);
  }
  for (const v1::MergeReportsRequest::File& file : request.files()) {
    RETURN_IF_ERROR(CheckOwnUpload(*catalog_, *blobs_, caller, file.upload()));
  }
  Result<v1::Report> report = MergeOwnUploads(caller, request);
  for (const v1::MergeReportsRequest::File& file : request.files()) {
    blobs_->Remove(BlobStore::Kind::kUpload, file.upload());
  }
  // The damage is in what the caller chose, not in the server.
  if (report.status().code() == Code::kDataLoss) {
    return Status(Code::kInvalidArgument, report.status().message());
  }
  RETURN_IF_ERROR(report.status());
  note->SetSubject(report->id());
  note->SetDetail(Format("{}; of {} parts", ShellQuoted(report->name()), count));
  report->mutable_summary()->clear_kernel_names();
  return report;
}

}  // namespace warpline::server
