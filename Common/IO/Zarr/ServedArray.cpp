#include "Common/IO/Zarr/ServedArray.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>

#include "Common/Base/ChildProcess.h"
#include "Common/Base/Error.h"
#include "Common/IO/ZarrFolders.h"
#include "ZarrServerScript.h"

namespace warpix {
namespace {

Error missingLibrary(std::string_view cause) {
  return Error(
      "Zarr needs Python 3.11 or newer with the package tensorstore, and {} {}. Install that with \"pip "
      "install tensorstore\", or set WARPIX_PYTHON to a Python that has it.",
      pythonProgram(), cause);
}

// A socket to one thread of the server.
struct Connection {
  explicit Connection(int given) : socket(given), channel(given) {}
  ~Connection() { close(socket); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  int socket;
  Channel channel;
};

// The process starts at the first need, and ends with this one.
class Server {
 public:
  // It is never destroyed, as other threads may be reading at exit.
  static Server& shared() {
    static Server& server = *new Server;
    return server;
  }

  std::unique_ptr<Connection> take() {
    const std::scoped_lock lock(mutex_);
    if (!process_ || !process_->isOurs() || process_->hasEnded()) start();
    if (idle_.empty()) return std::make_unique<Connection>(process_->connect());
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void keep(std::unique_ptr<Connection> connection) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
  }

 private:
  Server() {
    const auto unlock = [] { shared().mutex_.unlock(); };
    pthread_atfork([] { shared().mutex_.lock(); }, unlock, unlock);
  }

  // -P keeps Python from importing files of the working folder. With an arena for each thread, the memory of
  // chunks would add up.
  void start() try {
    idle_.clear();
    process_.reset();
    auto process = std::make_unique<ChildProcess>(
        pythonProgram(), std::vector<std::string>{"OPENBLAS_NUM_THREADS=1", "MALLOC_ARENA_MAX=2"},
        std::vector<std::string>{"-P", "-c", std::string(zarrServerScript)});
    if (const auto problem = process->channel().next<std::string>(); !problem.empty())
      throw missingLibrary(fmt::format("cannot import it ({})", problem));
    process_ = std::move(process);
  } catch (const std::system_error& problem) {
    throw missingLibrary(fmt::format("cannot be started ({})", problem.code().message()));
  } catch (const Channel::Broken&) {
    throw missingLibrary("ends at once");
  }

  std::mutex mutex_;
  std::unique_ptr<ChildProcess> process_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

uint64_t nextNumber() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

void requireWritten(const std::string& problem) {
  if (!problem.empty()) throw Error("{}. Check that the folder may be written to and has room.", problem);
}

}  // namespace

Index ArrayLayout::alongAxes(const std::vector<int64_t>& numbers) const {
  Index along{1, 1, 1, 1, 1};
  std::ranges::transform(axes, along.begin(), [&](int dimension) { return numbers.at(dimension); });
  return along;
}

ServedArray::ServedArray(const std::filesystem::path& folder, std::string spec, ArrayLayout layout)
    : folder_(absolute(folder)), spec_(std::move(spec)), layout_(std::move(layout)), number_(nextNumber()) {}

void ServedArray::create() const { requireWritten(ask("open", {}, {})); }

void ServedArray::read(const Index& start, const Image& target) const {
  const std::string problem = ask("read", start, target);
  if (problem.empty()) return;
  throw Error("in {}: {}. Copy it again, or export it with Blosc, Zstandard or gzip and no filter.",
              folder_.string(), problem);
}

void ServedArray::write(const Index& start, const Image& part) const {
  requireWritten(ask("write", start, part));
}

std::string ServedArray::ask(std::string_view task, const Index& start, const Image& pixels) const try {
  std::vector<int64_t> first(layout_.rank, 0), end(layout_.rank, 1);
  std::vector<int> order(layout_.axes.rbegin(), layout_.axes.rend());  // of the pixels, the slowest first
  for (size_t axis = 0; axis < layout_.axes.size(); ++axis) {
    first[layout_.axes[axis]] = start[axis];
    end[layout_.axes[axis]] = start[axis] + pixels.geometry().size[axis];
  }
  if (layout_.channels >= 0) end[order.emplace_back(layout_.channels)] = pixels.info().channels;
  for (int dimension = 0; dimension < layout_.rank; ++dimension) {
    if (std::ranges::count(order, dimension) == 0) order.insert(order.begin(), dimension);
  }

  std::unique_ptr<Connection> connection = Server::shared().take();
  Channel& channel = connection->channel;
  channel.put(folder_.string(), spec_,
              fmt::format(R"({{"task":"{}","number":{},"type":"{}","start":[{}],"stop":[{}],"order":[{}]}})",
                          task, number_, numpyNameOf(pixels.pixelType()), fmt::join(first, ","),
                          fmt::join(end, ","), fmt::join(order, ",")));
  if (task == "write") channel.write(pixels.bytes());
  auto problem = channel.next<std::string>();
  if (problem.empty() && task == "read") channel.read(pixels.bytes());
  Server::shared().keep(std::move(connection));
  return problem;
} catch (const Channel::Broken&) {
  throw Error(
      "the Python process that serves Zarr has ended. Check this job's limits on memory and open files, and "
      "that the chunks are not huge.");
}

std::string_view numpyNameOf(PixelType type) {
  constexpr std::array names{"int8",   "uint8", "int16",  "uint16",  "int32",
                             "uint32", "int64", "uint64", "float32", "float64"};
  return names.at(static_cast<size_t>(type));
}

void requireZarrLibrary() { Server::shared().keep(Server::shared().take()); }

}  // namespace warpix
