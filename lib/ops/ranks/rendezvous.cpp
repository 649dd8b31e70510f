#include "ops/ranks/rendezvous.hpp"

#include <arpa/inet.h>
#include <c10/util/error.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

namespace assay::ops::ranks {
namespace {

using Store = c10::intrusive_ptr<c10d::Store>;

constexpr std::string_view kFileScheme = "file://";
constexpr std::string_view kEnvScheme = "env://";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// FileStore appends to its file and deletes it in the end, so a user's file must be refused.
/// Its own starts with the length of a short key.
bool holds_other_data(int file) {
  constexpr uint32_t kLongestFirstKey = 64;
  uint32_t length = 0;
  const ssize_t bytes = pread(file, &length, sizeof(length), 0);
  return bytes != 0 && (bytes != sizeof(length) || length == 0 || length > kLongestFirstKey);
}

Store open_file_store(const std::string& path, int size) {
  // FileStore would wait out its time-out for a folder that does not exist.
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) {
    refuse("cannot open the rendezvous file ", path, ": ", c10::utils::str_error(errno));
  }
  const bool is_foreign = holds_other_data(file);
  close(file);
  require(!is_foreign, "expected a new rendezvous file but ", path, " holds other data");
  return c10::make_intrusive<c10d::FileStore>(path, size);
}

bool is_loopback(std::string_view host) { return host == "127.0.0.1" || host == "localhost"; }

uint16_t master_port() {
  const std::string text = variable("MASTER_PORT");
  uint16_t port = 0;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, port).ptr == end && port != 0,
          "expected MASTER_PORT to be from 1 to 65535 but received '", text, "'");
  return port;
}

/// A TCPStore left to itself listens on every interface.
int bind_to_loopback(uint16_t port) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    const std::string cause = c10::utils::str_error(errno);
    close(listener);
    refuse("cannot listen on MASTER_PORT ", port, ": ", cause);
  }
  return listener;
}

/// The server lasts as long as the process: another rank may be joining the next group already
/// when this one leaves the last.
void serve_once(const std::string& host, c10d::TCPStoreOptions options) {
  static std::mutex mutex;
  static auto* const servers = new std::map<uint16_t, Store>();
  const std::scoped_lock lock(mutex);
  if (!servers->contains(options.port)) {
    options.isServer = true;
    if (is_loopback(host)) {
      options.masterListenFd = bind_to_loopback(options.port);
    }
    servers->emplace(options.port, c10::make_intrusive<c10d::TCPStore>(host, options));
  }
}

Store open_master_store(std::string_view name, int rank, Timeout timeout) {
  const std::string host = variable("MASTER_ADDR");
  require(!host.empty(), "expected MASTER_ADDR to be set for env://, as torchrun sets it");
  const c10d::TCPStoreOptions options{
      .port = master_port(), .waitWorkers = false, .timeout = timeout};
  if (rank == 0 && variable("TORCHELASTIC_USE_AGENT_STORE") != "True") {
    serve_once(host, options);
  }
  // The store outlives groups, programs and the ranks that torchrun restarts, so each use of a
  // name gets keys of its own.
  const Store store = c10::make_intrusive<c10d::TCPStore>(host, options);
  const std::string stem = c10::str("assay/", variable("TORCHELASTIC_RESTART_COUNT"), '/', name);
  const int64_t use = store->add(c10::str(stem, "/uses/", rank), 1);
  return c10::make_intrusive<c10d::PrefixStore>(c10::str(stem, '/', use), store);
}

/// Names a rank that is missing, doubled or of another group, where Gloo and NCCL only time out.
void call_roll(const Rendezvous& rendezvous) {
  constexpr Timeout kPause{5};
  c10d::Store& store = *rendezvous.store;
  const auto key = [](const char* what, int rank) { return c10::str(what, '/', rank); };
  require(store.add(key("claimed", rendezvous.rank), 1) == 1, "rank ", rendezvous.rank,
          " has joined through this file before; each group needs a new one");
  const std::string size = std::to_string(rendezvous.size);
  store.set(key("size", rendezvous.rank), size);

  const auto deadline = std::chrono::steady_clock::now() + rendezvous.timeout;
  for (int peer = 0; peer < rendezvous.size; ++peer) {
    while (!store.check({key("size", peer)})) {
      require(std::chrono::steady_clock::now() < deadline, "rank ", peer, " did not join within ",
              std::chrono::duration<double>(rendezvous.timeout).count(), " s");
      std::this_thread::sleep_for(kPause);
    }
    const std::string peers_size = store.get_to_str(key("size", peer));
    require(peers_size == size, "expected every rank to give size ", size, " but rank ", peer,
            " gave ", peers_size);
  }
}

}  // namespace

Rendezvous meet(std::string_view address, int rank, int size, Timeout timeout) {
  Rendezvous rendezvous{nullptr, rank, size, timeout, /*is_local=*/true};
  if (address.starts_with(kFileScheme)) {
    rendezvous.store = open_file_store(std::string(address.substr(kFileScheme.size())), size);
  } else if (address.starts_with(kEnvScheme)) {
    rendezvous.store = open_master_store(address.substr(kEnvScheme.size()), rank, timeout);
    rendezvous.is_local = is_loopback(variable("MASTER_ADDR"));
  } else {
    refuse("expected rendezvous to be file://PATH or env://NAME but received '", address, "'");
  }
  rendezvous.store->setTimeout(timeout);
  call_roll(rendezvous);
  return rendezvous;
}

}  // namespace assay::ops::ranks
