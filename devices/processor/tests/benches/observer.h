// Watches the simulator's registers, and reports in the low end of its memory.
//
// At address 0 are the number of bits that toggled in each of a run's first cycles, as 32-bit words. They cover all
// that works during a multiplication: the bus, the controller, the pairing engine and its four PEs. At kState is the
// length of a text, and then the text: a line for each register and RAM, with its name and a hash of what the run
// found in it.
#pragma once

#include <algorithm>
#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include "memory.h"
#include "verilated_syms.h"

class Observer {
 public:
  Observer(VerilatedContext& context, Memory& memory) : memory_(memory) {
    const std::regex idle(R"(u_(poly|msm|banks)|gen_pe(\[|__BRA__)([4-9]|1[01]))"), input(".*_i");
    for (const auto& [name, scope] : *context.scopeNameMap()) {
      if (!scope->varsp()) continue;
      for (const auto& [var_name, var] : *scope->varsp()) {
        if (std::regex_match(var_name, input)) continue;
        const Span span{static_cast<const uint8_t*>(var.datap()), var.totalSize()};
        all_.emplace_back(std::string(name) + "." + var_name, span);
        if (!std::regex_search(name, idle)) working_.push_back(span);
      }
    }
    join(working_);
    for (const Span& span : working_) last_.resize(last_.size() + span.bytes);
  }

  void start() {
    std::string text;
    for (const auto& [name, span] : all_) {
      const std::string_view content(reinterpret_cast<const char*>(span.data), span.bytes);
      text += name + " " + std::to_string(std::hash<std::string_view>()(content)) + "\n";
    }
    const uint64_t bytes = text.size();
    std::memcpy(memory_.at(kState + sizeof bytes, bytes), text.data(), bytes);
    std::memcpy(memory_.at(kState, sizeof bytes), &bytes, sizeof bytes);
    toggles();
    cycle_ = 0;
  }

  void after_edge() {
    if (cycle_ == kCycles) return;
    const uint32_t count = toggles();
    std::memcpy(memory_.at(sizeof count * cycle_++, sizeof count), &count, sizeof count);
  }

 private:
  // tests/processor/leakage.rs has the same two.
  static constexpr uint64_t kCycles = 2560, kState = 1 << 16;

  struct Span {
    const uint8_t* data;
    size_t bytes;
  };

  // Fewer, longer spans are compared faster.
  static void join(std::vector<Span>& spans) {
    std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return a.data < b.data; });
    std::vector<Span> joined;
    for (const Span& span : spans) {
      if (!joined.empty() && joined.back().data + joined.back().bytes == span.data) joined.back().bytes += span.bytes;
      else joined.push_back(span);
    }
    spans = joined;
  }

  uint32_t toggles() {
    constexpr size_t kBlock = 512;
    uint32_t count = 0;
    uint8_t* last = last_.data();
    for (const Span& span : working_) {
      for (size_t start = 0; start < span.bytes; start += kBlock) {
        const size_t bytes = std::min(kBlock, span.bytes - start);
        if (std::memcmp(last + start, span.data + start, bytes) == 0) continue;
        size_t at = start;
        for (uint64_t before, now; at + 8 <= start + bytes; at += 8) {
          std::memcpy(&before, last + at, 8);
          std::memcpy(&now, span.data + at, 8);
          count += __builtin_popcountll(before ^ now);
        }
        for (; at < start + bytes; ++at) count += __builtin_popcount(last[at] ^ span.data[at]);
        std::memcpy(last + start, span.data + start, bytes);
      }
      last += span.bytes;
    }
    return count;
  }

  Memory& memory_;
  std::vector<std::pair<std::string, Span>> all_;
  std::vector<Span> working_;
  std::vector<uint8_t> last_;
  uint64_t cycle_ = kCycles;
};
