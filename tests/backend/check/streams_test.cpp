// Bugs that lie between launches: work that nothing orders, and memory that is gone.

#include "backend/check/on_check.hpp"

namespace heddle::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* ptx = R"(.version 7.0
.target sm_75
.address_size 64
.entry put(.param .u64 to, .param .u32 value) {
  .reg .b64 %to;
  .reg .b32 %value;
  ld.param.u64 %to, [to];
  ld.param.u32 %value, [value];
  st.global.u32 [%to], %value;
}
.entry increment(.param .u64 from, .param .u64 to) {
  .reg .b64 %at;
  .reg .b32 %value;
  ld.param.u64 %at, [from];
  ld.global.u32 %value, [%at];
  add.u32 %value, %value, 1;
  ld.param.u64 %at, [to];
  st.global.u32 [%at], %value;
}
.entry tally(.param .u64 to) {
  .reg .b64 %to;
  ld.param.u64 %to, [to];
  red.global.add.u32 [%to], 1;
})";

auto is_one(FindingKind kind) { return ElementsAre(::testing::Field(&Finding::kind, kind)); }

class Streams : public OnCheck {
 protected:
  Streams() { stream.synchronize(); }

  void put(const Stream& on, const Argument& to, int value) const {
    on.launch(module.kernel("put"), {.block = {1}}, {to, value});
  }

  void read(const Stream& on, const Argument& from) const {
    on.launch(module.kernel("increment"), {.block = {1}}, {from, result});
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> all = take_findings(other);
    const std::vector<Finding> more = take_findings(stream);
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  const Module module = device.load(Program(ptx));
  const Stream other{device};
  const Buffer<int> words = zeros(2);
  const Buffer<int> result = zeros(1);
};

TEST_F(Streams, ThatNothingOrdersRace) {
  put(stream, words, 1);
  read(other, words);
  const std::vector<Finding> found = findings();
  ASSERT_THAT(found, is_one(FindingKind::race));
  EXPECT_EQ(found[0].site.kernel, "increment");
  EXPECT_EQ(found[0].site.location.line, 15);
  EXPECT_EQ(found[0].other.value_or(FindingSite{}).kernel, "put");
  EXPECT_EQ(found[0].other.value_or(FindingSite{}).location.line, 9);

  read(other, words);
  put(stream, words, 2);
  EXPECT_THAT(findings(), is_one(FindingKind::race));
  put(other, words, 3);
  put(stream, words, 4);
  EXPECT_THAT(findings(), is_one(FindingKind::race));
}

TEST_F(Streams, AreOrderedByEventsAndByTheHostsWaits) {
  const std::vector<std::function<void()>> ways = {
      [&] { other.wait(stream.record()); },
      [&] { stream.synchronize(); },
      [&] { stream.record().synchronize(); },
      [&] { static_cast<void>(stream.download(result)); },
      [&] {
        const Event event = stream.record();
        while (!event.is_done()) continue;
      },
      [&] {
        const Stream third(device);
        third.wait(stream.record());
        other.wait(third.record());
      }};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    put(stream, words, static_cast<int>(way) + 1);
    ways[way]();
    read(other, words);
    EXPECT_THAT(findings(), IsEmpty()) << "way " << way;
  }
}

TEST_F(Streams, AreNotOrderedByAnEventFromBeforeTheWrite) {
  const Event early = stream.record();
  put(stream, words, 1);
  other.wait(early);
  early.synchronize();
  read(other, words);
  EXPECT_THAT(findings(), is_one(FindingKind::race));
}

TEST_F(Streams, MayShareABufferThatTheyDivideOrUpdateAtomically) {
  put(stream, words.slice(0, 1), 1);
  put(other, words.slice(1, 2), 2);
  for (const Stream& on : {stream, other})
    on.launch(module.kernel("tally"), {.block = {4}}, {result});
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(stream.download(result), ElementsAre(8));
}

TEST_F(Streams, RaceThroughTransfersToo) {
  const View<int> word = words.slice(0, 1);
  const std::vector<std::function<void()>> transfers = {
      [&] { other.fill(word, 7); }, [&] { other.upload(std::vector{8}, word); },
      [&] { other.copy(word, result); }, [&] { static_cast<void>(other.download(word)); }};
  for (const auto& transfer : transfers) {
    for (const bool is_ordered : {false, true}) {
      put(stream, word, 1);
      if (is_ordered) other.wait(stream.record());
      const std::vector<Finding> found = findings_of([&] {
        transfer();
        other.synchronize();
      });
      stream.synchronize();
      EXPECT_EQ(found.size(), is_ordered ? 0 : 1) << ::testing::PrintToString(found);
    }
  }
}

TEST_F(Streams, FindAUseOfABufferThatIsGone) {
  for (const bool is_pooled : {false, true}) {
    std::optional buffer = is_pooled ? stream.allocate<int>(4) : Buffer<int>(device, 4);
    const std::uint64_t address = buffer->address();
    put(stream, address, 1);
    EXPECT_THAT(findings(), IsEmpty());
    buffer.reset();
    const Buffer<int> successor = zeros(4);
    put(stream, address, 2);
    EXPECT_THAT(findings(), is_one(FindingKind::use_after_free)) << "pooled: " << is_pooled;
  }
}

TEST_F(Streams, GetPooledMemoryUnwrittenAndWithItsOwnBounds) {
  put(stream, stream.allocate<int>(4), 1);
  read(stream, stream.allocate<int>(4));
  EXPECT_THAT(findings_of([&] { static_cast<void>(stream.download(result)); }),
              is_one(FindingKind::uninitialized));
  put(stream, stream.allocate<char>(3), 1);
  EXPECT_THAT(findings(), is_one(FindingKind::out_of_bounds));
}

}  // namespace
}  // namespace heddle::test
