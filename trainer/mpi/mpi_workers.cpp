#include "trainer/mpi/mpi_workers.hpp"

#include <mpi.h>

#include <algorithm>
#include <thread>

#include "common/base/time.hpp"
#include "trainer/training/launcher.hpp"
#include "trainer/training/messages.hpp"

namespace jobctl::trainer {
namespace {

// MPI's default on any error is to end the job, so no call's result needs a check.
class MpiWorkers final : public Communicator {
 public:
  MpiWorkers() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    MPI_Comm_free(&machine);
  }
  ~MpiWorkers() override { MPI_Finalize(); }
  MpiWorkers(const MpiWorkers&) = delete;
  MpiWorkers& operator=(const MpiWorkers&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  void exchange(const std::vector<Outgoing>& outgoing, const std::vector<Incoming>& incoming,
                const Waiting& waiting) override {
    std::vector<MPI_Request> requests;
    std::vector<int> peers;
    for (const auto& [from, bytes] : incoming) {
      MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, 0, MPI_COMM_WORLD,
                &requests.emplace_back());
      peers.push_back(from);
    }
    for (const auto& [to, bytes] : outgoing) {
      MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                &requests.emplace_back());
      peers.push_back(to);
    }
    // MPI_Waitall would neither tell who is late nor leave the core to a worker that shares it.
    const auto start = SteadyClock::now();
    for (auto missing = unfinished(requests, peers); !missing.empty();
         missing = unfinished(requests, peers)) {
      if (const Seconds waited = SteadyClock::now() - start; waited > Seconds(0.001)) {
        waiting(missing);
        std::this_thread::sleep_for(std::min(waited / 32, Seconds(0.005)));
      }
    }
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  static std::vector<int> unfinished(std::vector<MPI_Request>& requests,
                                     const std::vector<int>& peers) {
    std::vector<int> missing;
    for (size_t i = 0; i < requests.size(); ++i) {
      int is_done = 0;
      MPI_Test(&requests[i], &is_done, MPI_STATUS_IGNORE);
      if (is_done == 0 && std::ranges::count(missing, peers[i]) == 0) {
        missing.push_back(peers[i]);
      }
    }
    return missing;
  }

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

}  // namespace

std::unique_ptr<Communicator> join_mpi_workers() {
  auto workers = std::make_unique<MpiWorkers>();
  // Under another MPI's launcher each process is a world of its own, and would train alone.
  if (workers->size() == 1 && launched_workers() > 1) {
    print_message(
        "error: several workers were started, but MPI sees one; use the mpirun of the MPI that "
        "jobctl was built with, or srun --mpi=pmix");
    workers->abort(2);
  }
  return workers;
}

}  // namespace jobctl::trainer
