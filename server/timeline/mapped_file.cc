#include "server/timeline/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "common/file.h"

namespace warpline::server {

Result<MappedFile> MappedFile::Open(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  const off_t size = lseek(fd.get(), 0, SEEK_END);
  void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd.get(), 0);
  if (data == MAP_FAILED) return ErrnoError("cannot map " + path);
  return MappedFile(static_cast<char*>(data), size);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::Populate() const {
  // In pieces, since other threads cannot map memory during a call.
  constexpr size_t kPieceBytes = size_t{4} << 20;
  for (size_t at = 0; at < size_; at += kPieceBytes) {
    if (madvise(data_ + at, std::min(kPieceBytes, size_ - at), MADV_POPULATE_READ) != 0) return;
  }
}

}  // namespace warpline::server
