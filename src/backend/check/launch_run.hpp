#pragma once

#include <atomic>
#include <bit>
#include <list>
#include <optional>

#include "backend/check/profile.hpp"
#include "backend/check/races.hpp"
#include "backend/check/report.hpp"
#include "backend/host/async_copy.hpp"
#include "backend/host/block.hpp"
#include "backend/host/cluster.hpp"
#include "backend/host/matrix_operation.hpp"

namespace heddle::check {

/// What a command is run with.
struct Command {
  World& world;
  const Moment& moment;
  Report& report;
  const std::atomic<bool>& stop;
};

/// Lanes of a warp that stand at one node.
struct Group {
  enum class State : std::uint8_t {
    ready,
    yielded,  ///< until the warp's next turn
    at_warp_step,
    at_barrier,
    arrived,  ///< with the rest of the warp, at a barrier
  };
  std::uint32_t node;
  Lanes lanes;
  State state = State::ready;
};

/// The times at which a warp has committed its groups of asynchronous operations.
struct Commits {
  using Times = std::vector<std::uint32_t>;

  std::array<Times, host::warp_size> copies;  ///< by lane
  std::array<Times, host::warp_size> bulk_copies;
  Times products;
  std::size_t ended_products = 0;  ///< the groups that have been waited for
  std::size_t begun_products = 0;
};

/// The `wgmma` whose result a register is to get.
struct Product {
  std::size_t group = 0;  ///< from 1
  std::uint32_t step = 0;
};

struct Warp {
  using Taints = std::array<Taint, host::warp_size>;
  struct Poll {
    std::uint32_t step;
    Bits address;
  };

  std::uint32_t number = 0;
  Lanes live = 0;
  std::vector<Group> groups;
  std::optional<Poll> last_poll;
  Commits commits;

  // By register.
  std::vector<Row> rows;
  std::vector<Lanes> tainted;
  std::vector<std::unique_ptr<Taints>> taints;
  std::vector<Product> products;  ///< empty until its first `wgmma`

  void add(Group group);
  [[nodiscard]] Lanes lanes_in(Group::State state) const;
  [[nodiscard]] std::uint32_t thread(int lane) const { return number * host::warp_size + lane; }
  [[nodiscard]] Lanes tainted_lanes(host::Source source) const {
    return source.is_register ? tainted[source.reg()] : 0;
  }
  [[nodiscard]] Taint taint_of(host::Source source, int lane) const;
  void set(host::Register reg, int lane, Bits value, Taint taint = {});
};

struct Barrier {
  std::uint32_t arrived = 0;  ///< a bit for each warp that waits
  std::uint32_t arrivals = 0;
  std::uint32_t expected_threads = 0;  ///< 0 for all
  std::uint32_t votes = 0;
  std::uint32_t voters = 0;
  std::uint32_t first_step = 0;
  std::uint32_t first_thread = 0;
  ThreadOrder order;
};

/// What the arrivals at an `mbarrier`, and the copies that it counts, have released.
struct Phases {
  Knowledge current;
  Knowledge ended;
};

/// An access to a block's shared memory that must be over before the block ends.
struct Lodger {
  Access access;
  const Region* region;
  Bits address;
};

struct ResidentBlock;

struct Cluster {
  std::vector<ResidentBlock*> blocks;  ///< by rank; null once it has ended
  host::ClusterBarrier barrier;
  std::array<Knowledge, 2> released;  ///< at the barrier's even and odd phases
};

struct ResidentBlock {
  host::BlockContext context;
  host::LibraryState library;
  BlockOrder order;
  std::vector<Warp> warps;
  std::array<Barrier, host::barrier_count> barriers;
  std::optional<host::Allocation> memory;
  std::array<std::vector<Region>, host::window_count> regions;  ///< by window, then by slot

  std::shared_ptr<Cluster> cluster;
  std::uint32_t rank = 0;
  std::unordered_map<Bits, Phases> phases;  ///< by address
  std::map<std::array<std::uint32_t, 3>, Lodger>
      lodgers;                         ///< the last of each step, block and warp
  std::uint32_t proxy_fence_time = 0;  ///< of the last `fence.proxy.async`
};

/// Runs one launch a warp at a time, on one host thread and in the same order every time, and
/// checks all that it does.
class LaunchRun {
 public:
  /// `counts`, which is by step, is added to if it is given.
  LaunchRun(const Command& command, const LaunchRecord& record, const backend::Launch& launch,
            const host::ModuleMemory& module, std::vector<StepCounts>* counts);

  /// Whether it ran to its end. Throws `KernelError` for a trap.
  bool run();

 private:
  enum class Ending : std::uint8_t { finished, paused, deadlocked };
  /// Where one lane's access falls.
  struct Spot {
    Region* region;
    std::uint64_t address;  ///< in the region's own space
    std::byte* data;
    Cell* cells;
  };
  /// What one lane asks to touch.
  struct Request {
    std::optional<host::Window> window;
    Bits address;
    int bytes;
    int alignment;
    bool writes;
  };
  /// Up to 16 bytes on their way between memory and elsewhere.
  struct Parcel {
    host::AsyncCopy::Data data{};
    std::array<std::uint32_t, 4> undefined{};
    OriginId origin = 0;
  };
  /// The addresses of one access of a warp, for its profile.
  struct Traffic {
    Row addresses;
    Lanes global = 0;
    Lanes shared = 0;

    void add(int lane, const Spot& spot);
  };
  /// A word of shared memory that more reads by these warps can tell nothing new of, in this era.
  struct QuietWord {
    std::uint64_t era = 0;
    std::uint32_t address = 0;
    std::uint32_t warps = 0;
  };
  class LibraryMemory;

  // launch_run.cpp
  void start_cluster();
  void start_block(Dim3 index, const std::shared_ptr<Cluster>& cluster);
  void end_block();
  void lay_out(ResidentBlock& block);
  Ending run_block();
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> fingerprint() const;
  void report_deadlock();

  // run_warp.cpp
  /// Whether it has had to pause.
  bool run_warp(Warp& warp);
  /// The node that all the lanes go on to, unless they have been put aside or have exited.
  std::optional<std::uint32_t> run_node(Warp& warp, std::uint32_t id, Lanes lanes);
  void count(const Node& node, Lanes lanes);
  void compute(Warp& warp, std::uint32_t index, Lanes lanes);
  void query(Warp& warp, const host::Step& step, Lanes lanes);
  void call(Warp& warp, std::uint32_t index, int lane);
  Bits free_to_heap(Bits address, std::uint32_t index, std::uint32_t thread);
  /// Reports the lanes in which the source is undefined, and then takes it for defined.
  void require_defined(Warp& warp, std::uint32_t index, std::size_t source, Lanes lanes,
                       std::string_view how);
  void report_use(Taint taint, std::uint32_t index, std::uint32_t thread, std::string_view how);

  // run_access.cpp
  void access(Warp& warp, std::uint32_t index, Lanes lanes);
  /// The commonest access, done quickly: a plain load of one defined word a lane, from one region.
  /// Gives the lanes for which it is not that.
  Lanes load_words(Warp& warp, std::uint32_t index, Lanes lanes, Access access);
  /// Where an address of the step is in its own space, and the region that it is in or near.
  std::pair<Bits, Region*> resolve(const host::Step& step, std::optional<host::Window> window,
                                   Bits address, int bytes, Region*& hint);
  /// None, after a finding, for an access that must not be done. `hint` is the last region found.
  std::optional<Spot> locate(std::uint32_t index, std::uint32_t thread, const Request& request,
                             Region*& hint);
  void report_stray(std::uint32_t index, std::uint32_t thread, const Request& request, Bits address,
                    const Region* region);
  [[nodiscard]] Access access_by(const Warp& warp, int lane, std::uint32_t index, AccessKind kind,
                                 Completion completion = Completion::at_once) const;
  void count_traffic(std::uint32_t index, const Traffic& traffic, int bytes);
  void look_for_races(const Spot& spot, const Access& access, int bytes,
                      const std::byte* new_value);
  void look_for_transfers(const Spot& spot, const Access& access, int bytes);
  void report_race(const Spot& spot, const Access& access, const Access& rival);
  Taint taint_at(const Spot& spot, int offset, int bytes, std::uint32_t index,
                 std::uint32_t thread);
  void load(Warp& warp, std::uint32_t index, int lane, const Spot& spot, const Access& access,
            int size);
  void store(Warp& warp, std::uint32_t index, int lane, const Spot& spot, const Access& access,
             int size);
  void update(Warp& warp, std::uint32_t index, int lane, const Spot& spot, Access access, int size);
  std::optional<FindingMemory> memory_polled(ResidentBlock& block, const Warp::Poll& poll);
  Releases& releases_for(Region& region);

  // run_parcels.cpp
  /// These take any count of bytes from the start of a word. `access` is recorded if it is given.
  Parcel read_parcel(const Spot& spot, int bytes, std::uint32_t index, std::uint32_t thread,
                     const Access* access);
  void write_parcel(const Spot& spot, int bytes, const Parcel& parcel, const Access& access);
  void record_words(const Spot& spot, int bytes, Access access, const std::byte* new_value);
  void reduce_parcel(const Spot& spot, int bytes, const Parcel& parcel, const Access& access,
                     const ptx::Form& form);
  void require_proxy_fence(const Spot& spot, const Access& read);

  // run_matrix.cpp
  void run_matrix(Warp& warp, std::uint32_t index, Lanes lanes);
  /// Gives the origin of the first undefined bits that it reads.
  OriginId move_pieces(Warp& warp, std::uint32_t index, OriginId origin);
  /// For a step that may read the result of a `wgmma` that has not been waited for.
  void follow_products(Warp& warp, std::uint32_t index, Lanes lanes);

  // run_async.cpp
  void run_async(Warp& warp, std::uint32_t index, Lanes lanes);
  void copy(Warp& warp, std::uint32_t index, Lanes lanes);
  /// `traffic` is that of its reads, and then of its writes.
  void copy_pieces(const host::AsyncCopy& copy, Bits tag, Access read,
                   std::array<Traffic, 2>& traffic);
  void order_groups(Warp& warp, std::uint32_t index, Lanes lanes);

  // run_phases.cpp
  /// The block whose shared memory has the address; null if there is none, or it has ended.
  [[nodiscard]] ResidentBlock* owner_of(Bits address) const;
  void note_lodger(Bits address, const Spot& spot, const Access& access);
  void report_lodgers();
  /// None, after a finding, unless the lane can use the `mbarrier` there.
  std::optional<Spot> find_mbarrier(Bits address, const Access& access);
  void run_mbarrier(Warp& warp, std::uint32_t index, Lanes lanes);
  void change_mbarrier(Warp& warp, std::uint32_t index, int lane);
  void count_bytes(Bits address, std::uint64_t bytes, const Access& copy);
  void run_cluster_barrier(Warp& warp, std::uint32_t index, Lanes lanes);
  /// For a deadlock, as in "for ...".
  [[nodiscard]] std::string describe_wait(ResidentBlock& block, const Warp::Poll& poll);

  // run_waits.cpp
  /// With `by_force`, lanes that can never be joined by their members go on without them.
  void complete_warp_steps(Warp& warp, bool by_force);
  void exchange(Warp& warp, Lanes lanes, const std::array<std::uint32_t, host::warp_size>& steps);
  Taint taint_from_absent_lane(std::uint32_t index, std::uint32_t thread, int lane);
  void arrive_at_barrier(Warp& warp);
  void check_arrival(const Warp& warp, const Barrier& barrier);
  void release_barriers();
  void release(Barrier& barrier);
  void commit_products(Warp& warp, Barrier& barrier);
  void report_misuse(std::uint32_t index, std::uint32_t thread, const std::string& message,
                     std::optional<std::pair<std::uint32_t, std::uint32_t>> other = {});

  [[nodiscard]] const Row& row_of(const Warp& warp, host::Source source) const {
    return source.is_register ? warp.rows[source.value] : kernel_.constants[source.value];
  }
  [[nodiscard]] FindingSite site(std::uint32_t index, std::uint32_t thread,
                                 std::string action) const {
    return site_of(record_, block_->order.block(), thread, index, std::move(action));
  }

  World& world_;
  const Moment& moment_;
  Report& report_;
  const std::atomic<bool>& stop_;
  const LaunchRecord& record_;
  const AnalysedKernel& kernel_;
  const std::vector<host::Step>& steps_;
  const backend::Launch& launch_;
  const host::ModuleMemory& module_;
  std::vector<StepCounts>* counts_;

  std::list<ResidentBlock> resident_;
  std::list<ResidentBlock> spare_;
  ResidentBlock* block_ = nullptr;  // the one in hand
  std::optional<RaceDetector> races_;
  std::uint64_t started_ = 0;
  std::uint64_t workspace_ = 0;
  std::uint32_t dynamic_shared_address_ = 0;
  std::vector<OriginId> origins_;  // by step
  /// The values of a matrix step, and then their undefined bits.
  std::unique_ptr<std::array<host::WarpOperands, 2>> operands_;
  std::uint64_t clock_ = 0;
  std::uint64_t era_ = 1;  // ends with each write, each synchronisation, and each change of block
  std::array<QuietWord, 1024> quiet_words_;  // by the low bits of the address

  // Counts of what may let a wait end, of stores, and of turns of loops that poll.
  std::uint64_t changes_ = 0;
  std::uint64_t stores_ = 0;
  std::uint64_t polls_ = 0;
};

/// Where a window's offset 0 is among generic addresses. No real memory is there.
[[nodiscard]] constexpr std::uint64_t generic_base(host::Window window) {
  return host::remote_base + (static_cast<std::uint64_t>(window) << 32);
}

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace heddle::check
