#include "server/api/service.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/process.h"
#include "common/text.h"
#include "common/token.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "server/analysis/summary.h"
#include "server/api/validation.h"

namespace warpline::server {
namespace {

constexpr int64_t kSignInTokenNs = 600 * kSecond;
constexpr std::chrono::milliseconds kIndexingPerSearch{500};

template <typename Item, typename Response>
void MoveInto(Listed<Item> listed, google::protobuf::RepeatedPtrField<Item>* items,
              Response* response) {
  for (Item& item : listed.items) items->Add(std::move(item));
  response->set_next_page(PageToken(listed.next));
}

}  // namespace

void Service::AddTo(Router* router) {
  router->Add(v1::ROLE_ADMIN, this, &Service::CreateToken);

  router->Add(v1::ROLE_OPERATOR, this, &Service::GetIdentity);
  router->Add(v1::ROLE_OPERATOR, this, &Service::CreateSignInToken);
  router->Add(v1::ROLE_OPERATOR, this, &Service::ListHosts);
  router->Add(v1::ROLE_OPERATOR, this, &Service::CheckHost);
  router->Add(v1::ROLE_OPERATOR, this, &Service::StartRun);
  router->Add(v1::ROLE_OPERATOR, this, &Service::WatchRun);
  router->Add(v1::ROLE_OPERATOR, this, &Service::ListRuns);
  router->Add(v1::ROLE_OPERATOR, this, &Service::CancelRun);
  router->Add(v1::ROLE_OPERATOR, this, &Service::ListReports);
  router->Add(v1::ROLE_OPERATOR, this, &Service::GetReport);
  router->Add(v1::ROLE_OPERATOR, this, &Service::ListFilterChoices);
  router->Add(v1::ROLE_OPERATOR, this, &Service::UpdateReport);
  router->Add(v1::ROLE_OPERATOR, this, &Service::GetStats);
  router->Add(v1::ROLE_OPERATOR, this, &Service::Diagnose);
  router->Add(v1::ROLE_OPERATOR, this, &Service::DeleteReport);
  router->Add(v1::ROLE_OPERATOR, this, &Service::DownloadReport);
  router->Add(v1::ROLE_OPERATOR, this, &Service::Upload);
  router->Add(v1::ROLE_OPERATOR, this, &Service::ImportReport);

  router->Add(v1::ROLE_AGENT, this, &Service::Append);
  router->Add(v1::ROLE_AGENT, this, &Service::FinishRun);
}

Result<v1::Identity> Service::GetIdentity(const Caller& caller, const v1::GetIdentityRequest&) {
  v1::Identity identity;
  identity.set_name(caller.name);
  identity.set_role(caller.role);
  identity.set_server_version(Version());
  identity.set_server_url(public_url_);
  return identity;
}

Result<v1::Token> Service::Issue(const TokenRecord& record) const {
  v1::Token token;
  ASSIGN_OR_RETURN(*token.mutable_token(), parts_.authenticator->Issue(record));
  return token;
}

Result<v1::Token> Service::CreateToken(const Caller&, const v1::CreateTokenRequest& request) {
  RETURN_IF_ERROR(ValidateIdentityName(request.name()));
  if (request.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(request.role())) {
    return Status(Code::kInvalidArgument, "a token needs a role");
  }
  if (request.role() == v1::ROLE_AGENT) {
    RETURN_IF_ERROR(parts_.fleet->Add(request.name()));
  }
  return Issue({request.name(), request.role()});
}

Result<v1::Token> Service::CreateSignInToken(const Caller& caller,
                                             const v1::CreateSignInTokenRequest&) {
  // Never an admin's, or a link could be traded for a token that lasts.
  return Issue({caller.name, v1::ROLE_OPERATOR,
                std::min(caller.expires_unix_ns, UnixNs() + kSignInTokenNs)});
}

Result<v1::ListHostsResponse> Service::ListHosts(const Caller&,
                                                 const v1::ListHostsRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  ASSIGN_OR_RETURN(Listed<v1::Host> listed, parts_.fleet->List(range));
  v1::ListHostsResponse response;
  MoveInto(std::move(listed), response.mutable_hosts(), &response);
  return response;
}

Result<v1::HostInfo> Service::CheckHost(const Caller&, const v1::CheckHostRequest& request) {
  return parts_.fleet->Check(request.host());
}

Result<v1::Run> Service::StartRun(const Caller& caller, const v1::StartRunRequest& request) {
  RETURN_IF_ERROR(ValidateRunSpec(request.spec()));
  return parts_.queue->Submit(request, caller.name);
}

Result<v1::WatchRunResponse> Service::WatchRun(const Caller&, const v1::WatchRunRequest& request) {
  return parts_.queue->Watch(request);
}

Result<v1::ListRunsResponse> Service::ListRuns(const Caller&, const v1::ListRunsRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  ASSIGN_OR_RETURN(Listed<v1::Run> listed, parts_.catalog->ListRuns(range));
  for (v1::Run& run : listed.items) parts_.fleet->AddLiveState(&run);
  v1::ListRunsResponse response;
  MoveInto(std::move(listed), response.mutable_runs(), &response);
  return response;
}

Result<v1::Run> Service::CancelRun(const Caller&, const v1::CancelRunRequest& request) {
  return parts_.queue->Cancel(request.run(), request.force());
}

// Searches do this work, not a thread of its own, because a private server ends with its command.
Status Service::IndexSomeKernelNames() const {
  const auto deadline = std::chrono::steady_clock::now() + kIndexingPerSearch;
  do {
    ASSIGN_OR_RETURN(const std::string id, parts_.catalog->ReportWithoutKernelNames());
    if (id.empty()) break;
    const auto trace = parts_.library->Open(id);
    if (!trace.ok()) {
      Log(LogLevel::kWarning, "report {} will not be found by its kernels: {}", id,
          trace.status().message());
    }
    RETURN_IF_ERROR(parts_.catalog->SetKernelNames(
        id, trace.ok() ? KernelNamesOf(**trace) : v1::KernelNames()));
  } while (std::chrono::steady_clock::now() < deadline);
  return {};
}

Result<v1::ListReportsResponse> Service::ListReports(const Caller&,
                                                     const v1::ListReportsRequest& request) {
  // The catalog reads the token, which here holds more than a position.
  v1::Page first_page = request.page();
  first_page.clear_token();
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(first_page));
  RETURN_IF_ERROR(ValidateReportFilter(request.filter()));
  if (!request.filter().text().empty()) {
    RETURN_IF_ERROR(IndexSomeKernelNames());
  }
  return parts_.catalog->SearchReports({.filter = request.filter(),
                                        .order = request.order(),
                                        .ascending = request.ascending(),
                                        .page_token = request.page().token(),
                                        .max_items = range.max_items,
                                        .max_bytes = range.max_bytes});
}

Result<v1::FilterChoices> Service::ListFilterChoices(const Caller&,
                                                     const v1::ListFilterChoicesRequest& request) {
  return parts_.catalog->ListFilterChoices(request.tag_text());
}

Result<v1::Report> Service::UpdateReport(const Caller&, const v1::UpdateReportRequest& request) {
  if (request.has_name() && Trim(request.name()).empty()) {
    return Status(Code::kInvalidArgument, "a report needs a name");
  }
  RETURN_IF_ERROR(ValidateNameAndTags(request.name(), request.set_tags()));
  ASSIGN_OR_RETURN(const v1::Report found, parts_.catalog->FindReport(request.report()));
  return parts_.catalog->UpdateReport(found.id(), [&](v1::Report& report) {
    if (request.has_name()) report.set_name(request.name());
    for (const std::string& key : request.remove_tags()) report.mutable_tags()->erase(key);
    for (const auto& [key, value] : request.set_tags()) (*report.mutable_tags())[key] = value;
    return request.set_tags().empty() ? Status() : ValidateNameAndTags("", report.tags());
  });
}

Result<v1::Report> Service::GetReport(const Caller&, const v1::GetReportRequest& request) {
  return parts_.catalog->FindReport(request.report());
}

Result<v1::Table> Service::GetStats(const Caller&, const v1::GetStatsRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, parts_.catalog->FindReport(request.report()));
  ASSIGN_OR_RETURN(const auto trace, parts_.library->Open(report.id()));
  return stats_pager_.Page(trace, request);
}

Result<v1::Diagnosis> Service::Diagnose(const Caller&, const v1::DiagnoseRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, parts_.catalog->FindReport(request.report()));
  ASSIGN_OR_RETURN(const auto trace, parts_.library->Open(report.id()));
  return DiagnoseTrace(*trace, request);
}

Result<v1::Report> Service::DeleteReport(const Caller&, const v1::DeleteReportRequest& request) {
  ASSIGN_OR_RETURN(v1::Report report, parts_.catalog->FindReport(request.report()));
  RETURN_IF_ERROR(parts_.library->Delete(report.id()));
  return report;
}

Result<v1::DownloadReportResponse> Service::DownloadReport(
    const Caller&, const v1::DownloadReportRequest& request) {
  ASSIGN_OR_RETURN(const v1::Report report, parts_.catalog->FindReport(request.report()));
  v1::DownloadReportResponse response;
  ASSIGN_OR_RETURN(
      *response.mutable_data(),
      parts_.blobs->Read(BlobStore::Kind::kReport, report.id(), request.offset(), kTransferBytes));
  return response;
}

Status Service::CheckUpload(const std::string& id) const {
  if (IsId(id) && Exists(parts_.blobs->PathOf(BlobStore::Kind::kUpload, id))) return {};
  return Error(Code::kNotFound, "there is no upload '{}'", id);
}

Result<v1::UploadResponse> Service::Upload(const Caller&, const v1::UploadRequest& request) {
  if (request.upload().empty()) {
    parts_.blobs->RemoveAbandonedUploads();
  } else {
    RETURN_IF_ERROR(CheckUpload(request.upload()));
  }
  v1::UploadResponse response;
  response.set_upload(request.upload().empty() ? NewId() : request.upload());
  ASSIGN_OR_RETURN(const uint64_t size,
                   parts_.blobs->Append(BlobStore::Kind::kUpload, response.upload(),
                                        request.offset(), request.data()));
  response.set_size(size);
  return response;
}

Result<v1::Report> Service::ImportReport(const Caller& caller,
                                         const v1::ImportReportRequest& request) {
  RETURN_IF_ERROR(ValidateNameAndTags(request.name(), request.tags()));
  RETURN_IF_ERROR(CheckUpload(request.upload()));
  Result<v1::Report> report = parts_.library->Import(request, caller.name);
  // The damage is in what the caller sent, not in the server's data.
  if (report.status().code() == Code::kDataLoss)
    return Status(Code::kInvalidArgument, report.status().message());
  if (report.ok()) report->mutable_summary()->clear_kernel_names();
  return report;
}

Result<v1::AppendResponse> Service::Append(const Caller& caller, const v1::AppendRequest& request) {
  return parts_.files->Append(caller.name, request);
}

Result<v1::FinishRunResponse> Service::FinishRun(const Caller& caller,
                                                 const v1::FinishRunRequest& request) {
  const Status finished = parts_.files->Finish(caller.name, request);
  RETURN_IF_ERROR(parts_.queue->Dispatch(caller.name));
  RETURN_IF_ERROR(finished);
  return v1::FinishRunResponse();
}

}  // namespace warpline::server
