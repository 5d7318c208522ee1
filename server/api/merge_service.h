#pragma once

#include "server/access/visible_reports.h"
#include "server/api/router.h"
#include "server/library/report_library.h"
#include "server/merge/merge.h"

namespace warpline::server {

// Implements MergeReports. The result is the caller's own. One of stored recordings is on their
// hosts, and any other counts as imported.
class MergeService {
 public:
  MergeService(Catalog* catalog, BlobStore* blobs, ReportLibrary* library)
      : catalog_(catalog), blobs_(blobs), library_(library), reports_(catalog) {}
  void AddTo(Router* router);

 private:
  Result<v1::Report> Merge(const Caller& caller, const v1::MergeReportsRequest& request,
                           AuditNote* note);
  Result<v1::Report> MergeOwnUploads(const Caller& caller, const v1::MergeReportsRequest& request);
  Result<v1::Report> StoreRecording(const Caller& caller, const std::string& upload,
                                    const std::vector<v1::Report>& sources);
  Result<MergePart> OpenStored(const v1::Report& report) const;
  Result<MergePart> OpenUpload(const v1::MergeReportsRequest::File& file) const;

  Catalog* catalog_;
  BlobStore* blobs_;
  ReportLibrary* library_;
  VisibleReports reports_;
  // Each holds its parts' tables in memory, and their files open.
  Turnstile merges_{2};
};

}  // namespace warpline::server
