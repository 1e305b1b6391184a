// The memory behind the AXI4 port: one beat a cycle each way, after at least kLatency cycles.
//
// It is as unkind as AXI allows. A read sees memory as it was when asked, and a write lands only with its response,
// so a missing fence gives wrong data. A breach of the protocol ends the process.
#pragma once

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>

#include "Vtop.h"

inline void require(bool condition, const char* breach) {
  if (condition) return;
  std::fprintf(stderr, "simulator: %s\n", breach);
  std::_Exit(1);
}

class Memory {
 public:
  // With a seed other than 0, every channel stalls at random and latencies vary. A file, unless it is -1, lets another
  // process reach the memory as a host reaches a card's.
  Memory(uint64_t bytes, uint64_t seed, int file) : size_(bytes), stalls_(seed != 0), random_(seed) {
    const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
    require(mapping != MAP_FAILED, "the memory could not be mapped");
    data_ = static_cast<uint8_t*>(mapping);
  }

  // Null if the bytes are not all there.
  uint8_t* at(uint64_t address, uint64_t bytes) const {
    return address <= size_ && bytes <= size_ - address ? data_ + address : nullptr;
  }

  // Sees the port just before a rising edge.
  void sample(const Vtop& port) {
    const Request read{port.mem_araddr_o, port.mem_arlen_o + 1u}, write{port.mem_awaddr_o, port.mem_awlen_o + 1u};
    if (handshake(read_address_, port.mem_arvalid_o, port.mem_arready_i, read)) {
      check(read, port.mem_arsize_o, port.mem_arburst_o);
      begin_read(read);
    }
    if (handshake(write_address_, port.mem_awvalid_o, port.mem_awready_i, write)) {
      check(write, port.mem_awsize_o, port.mem_awburst_o);
      writes_.push_back(write);
    }
    Beat beat;
    if (port.mem_wvalid_o) {
      std::memcpy(beat.data.data(), port.mem_wdata_o.data(), kBeatBytes);
      beat.strobes = port.mem_wstrb_o;
      beat.last = port.mem_wlast_o;
    }
    if (handshake(write_data_, port.mem_wvalid_o, port.mem_wready_i, beat)) written_.push_back(beat);
    match_writes();

    holds_read_ = port.mem_rvalid_i && !port.mem_rready_o;
    if (port.mem_rvalid_i && port.mem_rready_o) reads_.pop_front();
    holds_response_ = port.mem_bvalid_i && !port.mem_bready_o;
    if (port.mem_bvalid_i && port.mem_bready_o) end_write();
  }

  // Drives the port just after one.
  void drive(Vtop& port) {
    ++now_;
    // Calm spells alternate with ones that stall most cycles, which fills and drains every queue.
    if (stalls_ && now_ % 256 == 0) {
      for (auto& odds : stall_odds_) odds = random_() % 2 ? random_() % 8 : 0;
    }
    port.mem_arready_i = reads_.size() < kQueuedBeats && !stalled(0);
    // AXI lets memory wait for a burst's data before it takes the address.
    const bool awaits_data = stalls_ && writes_.empty() && written_.empty() && !write_data_.waiting;
    port.mem_awready_i = writes_.size() < kQueuedBursts && !awaits_data && !stalled(1);
    port.mem_wready_i = written_.size() < kQueuedBeats && !stalled(2);

    port.mem_rvalid_i = holds_read_ || (!reads_.empty() && reads_.front().due <= now_ && !stalled(3));
    if (port.mem_rvalid_i) {
      std::memcpy(port.mem_rdata_i.data(), reads_.front().data.data(), kBeatBytes);
      port.mem_rlast_i = reads_.front().last;
      port.mem_rresp_i = at(reads_.front().address, kBeatBytes) ? kOkay : kDecodeError;
    }
    port.mem_bvalid_i = holds_response_ || (!responses_.empty() && responses_.front().due <= now_ && !stalled(4));
    if (port.mem_bvalid_i) port.mem_bresp_i = at(responses_.front().address, kBeatBytes) ? kOkay : kDecodeError;
  }

 private:
  static constexpr uint64_t kLatency = 40, kBeatBytes = 64, kPageBytes = 4096, kQueuedBeats = 256, kQueuedBursts = 32;
  static constexpr uint8_t kOkay = 0, kDecodeError = 3;

  struct Request {
    uint64_t address = 0, beats = 0;
    bool operator==(const Request& other) const { return address == other.address && beats == other.beats; }
  };

  struct Beat {
    std::array<uint8_t, kBeatBytes> data{};
    uint64_t strobes = 0, address = 0, due = 0;
    bool last = false;
    ~Beat() { explicit_bzero(data.data(), kBeatBytes); }  // it may be part of a witness
    bool operator==(const Beat& other) const {
      return data == other.data && strobes == other.strobes && last == other.last;
    }
  };

  struct Response {
    uint64_t address, beats, due;
  };

  template <typename Payload>
  struct Channel {
    bool waiting = false;
    Payload offered;
  };

  template <typename Payload>
  static bool handshake(Channel<Payload>& channel, bool valid, bool ready, const Payload& payload) {
    require(!channel.waiting || (valid && payload == channel.offered), "an offer changed before it was taken");
    channel.waiting = valid && !ready;
    if (channel.waiting) channel.offered = payload;
    return valid && ready;
  }

  static void check(const Request& burst, uint8_t size, uint8_t kind) {
    require(size == 6 && kind == 1 && burst.address % kBeatBytes == 0, "a burst is not of whole, rising beats");
    require(burst.address % kPageBytes + burst.beats * kBeatBytes <= kPageBytes, "a burst crosses 4 KB");
  }

  bool stalled(int channel) { return stall_odds_[channel] != 0 && random_() % 8 < stall_odds_[channel]; }

  uint64_t due() { return now_ + 1 + kLatency + (stalls_ ? random_() % 64 : 0); }

  void begin_read(const Request& burst) {
    Beat beat;
    beat.due = due();
    for (uint64_t i = 0; i < burst.beats; ++i) {
      beat.address = burst.address + i * kBeatBytes;
      beat.last = i + 1 == burst.beats;
      if (const uint8_t* bytes = at(beat.address, kBeatBytes)) std::memcpy(beat.data.data(), bytes, kBeatBytes);
      reads_.push_back(beat);
    }
  }

  void match_writes() {
    for (; !writes_.empty() && !written_.empty(); written_.pop_front()) {
      Beat& beat = written_.front();
      const Request burst = writes_.front();
      beat.address = burst.address + matched_++ * kBeatBytes;
      require(beat.last == (matched_ == burst.beats), "a burst's last beat is not marked so");
      landing_.push_back(beat);
      if (beat.last) {
        responses_.push_back({burst.address, burst.beats, due()});
        writes_.pop_front();
        matched_ = 0;
      }
    }
  }

  void end_write() {
    for (uint64_t i = 0; i < responses_.front().beats; ++i, landing_.pop_front()) {
      const Beat& beat = landing_.front();
      uint8_t* bytes = at(beat.address, kBeatBytes);
      for (uint64_t byte = 0; bytes && byte < kBeatBytes; ++byte) {
        if (beat.strobes >> byte & 1) bytes[byte] = beat.data[byte];
      }
    }
    responses_.pop_front();
  }

  uint8_t* data_;
  uint64_t size_, now_ = 0, matched_ = 0;
  bool stalls_, holds_read_ = false, holds_response_ = false;
  std::mt19937_64 random_;
  std::array<uint64_t, 5> stall_odds_{};
  Channel<Request> read_address_, write_address_;
  Channel<Beat> write_data_;
  std::deque<Request> writes_;
  std::deque<Beat> reads_, written_, landing_;
  std::deque<Response> responses_;
};
