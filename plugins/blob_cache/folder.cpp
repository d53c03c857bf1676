#include "folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <fstream>
#include <optional>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace oarlock::blob_cache {
namespace {

namespace fs = std::filesystem;
using sdk::Variable;

constexpr size_t kNameLength = 32;
constexpr const char* kBlobEnding = ".oarblob";
constexpr const char* kDraftEnding = ".oardraft";

// A file is this checksum and then the blob. The key seeds it, so a file under another's name fails
// too. Nothing is synced: what a power cut spoils is compiled again.
using Checksum = XXH128_hash_t;

Checksum checksum_of(sdk::Tensor blob, XXH128_hash_t key) {
  return XXH3_128bits_withSeed(blob.data(), blob.bytes(), key.low64);
}

[[noreturn]] void fail_with_errno(const fs::path& path) {
  throw fs::filesystem_error("", path, std::error_code(errno, std::generic_category()));
}

// Locks one byte of one file, so that locks leave nothing behind and end with their process.
class Lock {
 public:
  Lock(const fs::path& folder, off_t byte)
      : file_(open((folder / "oarlock.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)),
        byte_(byte) {
    if (file_ < 0) fail_with_errno(folder);
    set(F_WRLCK);  // Where a file system has no locks, the checksum still protects readers.
  }
  Lock(const Lock&) = delete;
  ~Lock() {
    set(F_UNLCK);  // A forked child may hold the descriptor open.
    close(file_);
  }

 private:
  void set(short type) const {
    const flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte_, .l_len = 1};
    TEMP_FAILURE_RETRY(fcntl(file_, F_OFD_SETLKW, &range));
  }

  int file_;
  off_t byte_;
};

class Entry {
 public:
  Entry(const fs::path& folder, uint64_t limit_bytes, std::string_view key)
      : folder_(folder), limit_bytes_(limit_bytes), key_(XXH3_128bits(key.data(), key.size())) {
    char name[kNameLength + 1];
    std::snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, key_.high64, key_.low64);
    path_ = folder / cat(name, kBlobEnding);
  }

  // Null unless it is there and intact.
  Variable read() const {
    std::error_code failure;
    const uintmax_t size = fs::file_size(path_, failure);
    if (failure || size < sizeof(Checksum) || size > limit_bytes_) return {};
    Checksum stored{};
    const auto blob_size = static_cast<int64_t>(size - sizeof stored);
    const Variable blob = Variable::allocate(DType::kU8, {blob_size});
    std::ifstream file(path_, std::ios::binary);
    file.read(reinterpret_cast<char*>(&stored), sizeof stored);
    file.read(blob.tensor().data<char>(), blob_size);
    if (!file || !XXH128_isEqual(stored, checksum_of(blob.tensor(), key_))) return {};
    mark_as_used();
    return blob;
  }

  // Byte 0 is for writing and evicting.
  void lock() {
    // Blobs hold a model's weights and a device's code, so a new folder is private.
    fs::create_directories(folder_.parent_path());
    mkdir(folder_.c_str(), 0700);
    lock_.emplace(folder_, static_cast<off_t>(key_.high64 >> 2) + 1);
  }

  void write(sdk::Tensor blob) const {
    const Checksum checksum = checksum_of(blob, key_);
    const uint64_t size = sizeof checksum + blob.bytes();
    if (size > limit_bytes_) {
      return sdk::log(OAR_LOG_WARNING, "a blob of ", size, " bytes exceeds blob_cache.limit_mib");
    }
    const Lock writing(folder_, 0);
    evict_down_to(limit_bytes_ - size);
    const fs::path draft = fs::path(path_).replace_extension(kDraftEnding);
    std::ofstream file(draft, std::ios::binary);
    file.write(reinterpret_cast<const char*>(&checksum), sizeof checksum);
    file.write(blob.data<char>(), blob.count());
    file.close();
    if (!file) fail_with_errno(draft);
    fs::rename(draft, path_);
    mark_as_used();
  }

 private:
  void mark_as_used() const {
    std::error_code read_only;
    fs::last_write_time(path_, fs::file_time_type::clock::now(), read_only);
  }

  // Removes what failed writers have left, and the blobs that were used longest ago. Other files in
  // the folder are not ours.
  void evict_down_to(uint64_t bytes) const {
    std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> blobs;
    uint64_t total = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const fs::path& path = entry.path();
      if (path.stem().native().size() != kNameLength || !entry.is_regular_file()) continue;
      if (path.extension() == kDraftEnding || path == path_) {
        fs::remove(path);
      } else if (path.extension() == kBlobEnding) {
        total += std::get<1>(blobs.emplace_back(entry.last_write_time(), entry.file_size(), path));
      }
    }
    std::ranges::sort(blobs);
    for (const auto& [used, size, path] : blobs) {
      if (total <= bytes) break;
      fs::remove(path);
      total -= size;
    }
  }

  fs::path folder_;
  uint64_t limit_bytes_;
  XXH128_hash_t key_;
  fs::path path_;
  std::optional<Lock> lock_;
};

bool succeeds(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const fs::filesystem_error& error) {
    sdk::log(OAR_LOG_WARNING, "the blob cache cannot write ", error.path1().string(), ": ",
             error.code().message());
    return false;
  }
}

}  // namespace

Variable get(const fs::path& folder, uint64_t limit_bytes, std::string_view key,
             const std::function<Variable()>& make) {
  Entry entry(folder, limit_bytes, key);
  if (Variable blob = entry.read()) return blob;
  if (!succeeds([&] { entry.lock(); })) return make();
  if (Variable blob = entry.read()) return blob;  // Another has made it meanwhile.
  Variable blob = make();
  succeeds([&] { entry.write(blob.tensor()); });
  return blob;
}

}  // namespace oarlock::blob_cache
