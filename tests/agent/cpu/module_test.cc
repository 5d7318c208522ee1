#include "agent/cpu/native/module.h"

#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "agent/cpu/native/address_space.h"
#include "common/text.h"
#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

// Above the kernel's limit, so that it stands for a process that has exited.
constexpr pid_t kExitedProcess = 5'000'000;

class ModuleTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!kCanUnwind) GTEST_SKIP() << "unwinding needs x86-64";
  }
  static Mapping MappingOf(const std::string& path) {
    struct stat info {};
    stat(path.c_str(), &info);
    return {.start = 1 << 20,
            .length = 1 << 20,
            .path = path,
            .device = info.st_dev,
            .inode = info.st_ino};
  }
  Module* Open(const Mapping& mapping) { return modules_.Open(kExitedProcess, mapping); }
  static std::string NameAt(Module* module, uint64_t address) {
    return module->SiteAt(address)->frames.back()->name;
  }

  Scratch scratch_;
  ModuleCache modules_;
  const std::string library_ = Must(ReadFile(WARPLINE_STACK_LIBRARY));
  const std::string symbol_ = "_ZN8warpline8subjects5OuterERKSt8functionIFvvEE";
  const uint64_t outer_ = Open(MappingOf(WARPLINE_STACK_LIBRARY))->FindSymbol(symbol_).value_or(0);
};

TEST_F(ModuleTest, KeepsAFileThatIsDeletedAfterItsProcessExited) {
  const Mapping mapping = MappingOf(scratch_.Write("a.so", library_));
  Module* module = Open(mapping);
  RemoveTree(mapping.path);
  EXPECT_EQ(Open(mapping), module);
  EXPECT_TRUE(Mentions(NameAt(module, outer_), "subjects::Outer("));
}

TEST_F(ModuleTest, NamesCodeWithoutASymbolByItsFunctionsStart) {
  std::string stripped = library_;
  for (size_t at = 0; (at = stripped.find(symbol_, at)) != std::string::npos;) stripped[at] = '\0';
  Module* module = Open(MappingOf(scratch_.Write("a.so", stripped)));
  EXPECT_EQ(NameAt(module, outer_ + 5), Format("a.so+{:#x}", outer_));
}

TEST_F(ModuleTest, ReadsNoFileButTheOneThatWasMapped) {
  Mapping mapping = MappingOf(scratch_.Write("mapped.so", "text"));
  mapping.path = scratch_.Write("other.so", library_, 0644);
  EXPECT_EQ(NameAt(Open(mapping), outer_), "other.so");

  ASSERT_EQ(mkfifo(scratch_.Path("pipe").c_str(), 0644), 0);
  EXPECT_EQ(NameAt(Open(MappingOf(scratch_.Path("pipe"))), outer_), "pipe");
}

TEST_F(ModuleTest, LinksStayInsideTheProcesssRoot) {
  scratch_.Write("outside", "outer", 0644);
  scratch_.Write("root/outside", "inner", 0644);
  scratch_.Write("root/private", "secret");
  ASSERT_EQ(symlink("../../outside", scratch_.Path("root/up").c_str()), 0);
  ASSERT_EQ(symlink(scratch_.Path("outside").c_str(), scratch_.Path("root/absolute").c_str()), 0);
  ASSERT_EQ(symlink("loop", scratch_.Path("root/loop").c_str()), 0);
  const ProcessRoot root = {UniqueFd(open(scratch_.Path("root").c_str(), O_PATH))};
  EXPECT_EQ(Must(ReadAll(root.OpenReadable("/up").get())), "inner");
  for (const char* path : {"/absolute", "/loop", "/private"}) {
    EXPECT_FALSE(root.OpenReadable(path).valid()) << path;
  }
}

TEST_F(ModuleTest, SurvivesAFileThatIsTruncatedWhileInUse) {
  const std::string path = scratch_.Write("a.so", library_);
  Module* module = Open(MappingOf(path));
  EXPECT_TRUE(Mentions(NameAt(module, outer_), "subjects::Outer("));
  ASSERT_EQ(truncate(path.c_str(), 0), 0);
  for (uint64_t address = outer_ - 200; address < outer_ + 200; ++address) {
    EXPECT_FALSE(NameAt(module, address).empty());
  }
}

TEST_F(ModuleTest, SurvivesCorruptFiles) {
  std::mt19937 random(7);
  int named = 0;
  constexpr int kFiles = 200;
  for (int i = 0; i < kFiles; ++i) {
    std::string bytes = library_;
    // The headers are at the two ends.
    const size_t span = i % 2 == 0 ? bytes.size() : 2500;
    const size_t start = i % 4 == 1 ? bytes.size() - span : 0;
    for (int j = 0; j < 100; ++j) bytes[start + random() % span] = static_cast<char>(random());
    ModuleCache modules;
    Module* module = modules.Open(kExitedProcess, MappingOf(scratch_.Write("a.so", bytes)));
    for (uint64_t address = outer_ - 300; address < outer_ + 300; address += 13) {
      ASSERT_FALSE(NameAt(module, address).empty());
    }
    module->FindSymbol(symbol_);
    named += Mentions(NameAt(module, outer_), "Outer") ? 1 : 0;
  }
  // The damage is neither always fatal nor always harmless.
  EXPECT_GT(named, 0);
  EXPECT_LT(named, kFiles);
}

}  // namespace
}  // namespace warpline::agent
