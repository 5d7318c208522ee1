// What most unit tests need: checks on statuses and text, and files that clean up after themselves.
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/file.h"
#include "common/status.h"

namespace warpline {

using Texts = std::vector<std::string>;

// For a step that a test builds on. A failure ends the test with its message.
inline void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T Must(Result<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline testing::AssertionResult Mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

inline testing::AssertionResult Fails(const Status& status, Code code, std::string_view part = "") {
  if (status.code() == code) return Mentions(status.message(), part);
  return testing::AssertionFailure()
         << "the code is " << static_cast<int>(status.code()) << ": " << status.message();
}

template <typename T>
testing::AssertionResult Fails(const Result<T>& result, Code code, std::string_view part = "") {
  return Fails(result.status(), code, part);
}

inline std::string FixturePath(const std::string& name) { return WARPLINE_FIXTURES "/" + name; }

class Scratch {
 public:
  const std::string& root() const { return directory_.path(); }
  std::string Path(const std::string& name) const { return root() + "/" + name; }

  // Makes or replaces a file, and returns its path.
  std::string Write(const std::string& name, std::string_view data, mode_t mode = 0600) const {
    Must(MakeDirectories(DirectoryOf(Path(name))));
    RemoveTree(Path(name));
    Must(Must(File::Open(Path(name), O_WRONLY | O_CREAT, mode)).WriteAt(0, data));
    return Path(name);
  }

 private:
  TemporaryDirectory directory_ = Must(TemporaryDirectory::Create());
};

}  // namespace warpline
