#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "server/store/blob_store.h"
#include "server/store/catalog.h"
#include "server/trace/trace.h"

namespace warpline::server {

// The stored reports: taking one in, opening it, removing it.
class ReportLibrary {
 public:
  // Each gets a report's id, and must not block.
  struct Observer {
    std::function<void(const std::string&)> on_ingested = [](const std::string& /*id*/) {};
    std::function<void(const std::string&)> on_deleted = [](const std::string& /*id*/) {};
  };

  ReportLibrary(Catalog* catalog, BlobStore* blobs) : catalog_(catalog), blobs_(blobs) {}
  // Before any other call.
  void Observe(Observer observer) { observer_ = std::move(observer); }

  // Reads and summarises an arrived file, and makes it durable as the report `id`. The caller adds
  // the result to the catalog. A file that is no report fails with kInvalidArgument or kDataLoss.
  Result<v1::Report> Ingest(BlobStore::Kind from, const std::string& id, const std::string& user);

  // Takes any format of server/formats. Whether or not it succeeds, the upload is gone afterwards.
  Result<v1::Report> Import(const v1::ImportReportRequest& request, const std::string& user);

  Result<std::shared_ptr<const Trace>> Open(const std::string& id);
  Status Delete(const std::string& id);

 private:
  Status Convert(const v1::ImportReportRequest& request);
  void RemoveFiles(const std::string& id);
  std::shared_ptr<const Trace> Remember(const std::string& id, Trace trace);

  Catalog* catalog_;
  BlobStore* blobs_;
  Observer observer_;

  // One file is converted at a time, which bounds memory and disk.
  std::mutex convert_mutex_;
  // One report is read at a time, which bounds memory. The last stays, as it is usually wanted
  // next.
  std::mutex load_mutex_;
  std::mutex recent_mutex_;
  std::string recent_id_;
  std::shared_ptr<const Trace> recent_;
};

}  // namespace warpline::server
