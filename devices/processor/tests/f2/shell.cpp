// A stand-in for F2's shell around the wrapper: shell SEED PROCESSOR_PERIOD_PS.
//
// tests/blackbox/test_f2.py gives it commands, one to a line, with numbers in hexadecimal:
//   CHANNEL FIELD...  queues a transfer on a channel of OCL or PCIS that the shell drives
//   await COUNT       runs until that many transfers have come back, and prints each as CHANNEL FIELD...
//   reset             resets the wrapper for one cycle, and calibrates the DDR again
// Every channel stalls at random. A breach of AXI's handshake or of the shell's deadline ends the process.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "Vtop.h"
#include "verilated.h"

namespace {

constexpr uint64_t kShellPeriodPs = 4000;
// The real shell gives up on an access after 8 microseconds.
constexpr uint64_t kDeadlineCycles = 8'000'000 / kShellPeriodPs;

void require(bool condition, const char* breach) {
  if (condition) return;
  std::fprintf(stderr, "shell: %s\n", breach);
  std::exit(1);
}

// A port of any width, as a hexadecimal number. Verilator keeps it in little-endian bytes.
class Field {
 public:
  template <typename Port>
  Field(Port* port) : bytes_(reinterpret_cast<uint8_t*>(port)), size_(sizeof(Port)) {}

  void set(const std::string& number) const {
    require(number.size() <= 2 * size_, "a number is too wide for its port");
    const std::string digits = std::string(2 * size_ - number.size(), '0') + number;
    for (size_t i = 0; i < size_; ++i) bytes_[size_ - 1 - i] = std::stoul(digits.substr(2 * i, 2), nullptr, 16);
  }

  std::string get() const {
    std::string digits;
    for (size_t i = size_; i-- > 0;) {
      digits += "0123456789abcdef"[bytes_[i] / 16];
      digits += "0123456789abcdef"[bytes_[i] % 16];
    }
    return digits;
  }

 private:
  uint8_t* bytes_;
  size_t size_;
};

struct Channel {
  CData* valid;
  CData* ready;
  std::vector<Field> fields;
  std::deque<std::string> queued{};  // if the shell drives it
  std::string offered{};             // if the wrapper does: what it offered in the last cycle, unless that was taken
  bool is_held = false;              // the shell's offer was not taken in the last cycle
  unsigned stall_eighths = 0;
};

class Shell {
 public:
  Shell(int seed, uint64_t processor_period_ps) : random_(seed), processor_half_period_ps_(processor_period_ps / 2) {
    // Whatever reset does not clear starts as noise, as do the inputs that the wrapper should ignore.
    context_.randReset(2);
    context_.randSeed(seed);
    top_ = std::make_unique<Vtop>(&context_);
    name_channels();
    next_processor_edge_ps_ = random_() % processor_half_period_ps_;
    top_->sh_cl_ddr_stat_wr = 0;
    top_->sh_cl_ddr_stat_rd = 0;
    reset(16);
  }

  void reset(int cycles) {
    for (auto& [name, channel] : requests_) *channel.valid = 0;
    top_->rst_main_n = 0;
    for (int i = 0; i < cycles; ++i) pass_rising_edge();
    top_->rst_main_n = 1;
    pass_rising_edge();
    calibrate_ddr();
  }

  void queue(const std::string& channel, const std::string& fields) { requests_.at(channel).queued.push_back(fields); }

  // All that is queued counts as issued now, and so has one deadline.
  void await(uint64_t transfers) {
    const uint64_t goal = answered_ + transfers;
    for (uint64_t cycles = 0; answered_ < goal; ++cycles) {
      require(cycles < kDeadlineCycles, "an access took more than 8 microseconds");
      run_cycle();
    }
    require(answered_ == goal, "there are more answers than accesses");
    for (auto& [name, channel] : requests_) {
      require(channel.queued.empty() && !channel.is_held, "an access was answered before all of it was taken");
    }
    std::cout.flush();
  }

 private:
  void name_channels() {
    Vtop& cl = *top_;
    requests_["ocl_aw"] = {&cl.ocl_cl_awvalid, &cl.cl_ocl_awready, {&cl.ocl_cl_awaddr}};
    requests_["ocl_w"] = {&cl.ocl_cl_wvalid, &cl.cl_ocl_wready, {&cl.ocl_cl_wdata, &cl.ocl_cl_wstrb}};
    requests_["ocl_ar"] = {&cl.ocl_cl_arvalid, &cl.cl_ocl_arready, {&cl.ocl_cl_araddr}};
    requests_["pcis_aw"] = {
        &cl.sh_cl_dma_pcis_awvalid, &cl.cl_sh_dma_pcis_awready,
        {&cl.sh_cl_dma_pcis_awid, &cl.sh_cl_dma_pcis_awaddr, &cl.sh_cl_dma_pcis_awlen, &cl.sh_cl_dma_pcis_awsize}};
    requests_["pcis_w"] = {&cl.sh_cl_dma_pcis_wvalid, &cl.cl_sh_dma_pcis_wready,
                           {&cl.sh_cl_dma_pcis_wdata, &cl.sh_cl_dma_pcis_wstrb, &cl.sh_cl_dma_pcis_wlast}};
    requests_["pcis_ar"] = {
        &cl.sh_cl_dma_pcis_arvalid, &cl.cl_sh_dma_pcis_arready,
        {&cl.sh_cl_dma_pcis_arid, &cl.sh_cl_dma_pcis_araddr, &cl.sh_cl_dma_pcis_arlen, &cl.sh_cl_dma_pcis_arsize}};

    answers_["ocl_b"] = {&cl.cl_ocl_bvalid, &cl.ocl_cl_bready, {&cl.cl_ocl_bresp}};
    answers_["ocl_r"] = {&cl.cl_ocl_rvalid, &cl.ocl_cl_rready, {&cl.cl_ocl_rresp, &cl.cl_ocl_rdata}};
    answers_["pcis_b"] = {&cl.cl_sh_dma_pcis_bvalid, &cl.sh_cl_dma_pcis_bready,
                          {&cl.cl_sh_dma_pcis_bid, &cl.cl_sh_dma_pcis_bresp}};
    answers_["pcis_r"] = {
        &cl.cl_sh_dma_pcis_rvalid, &cl.sh_cl_dma_pcis_rready,
        {&cl.cl_sh_dma_pcis_rid, &cl.cl_sh_dma_pcis_rresp, &cl.cl_sh_dma_pcis_rlast, &cl.cl_sh_dma_pcis_rdata}};
  }

  // The stand-in for sh_ddr takes any write as the start of its calibration, and echoes it.
  void calibrate_ddr() {
    const uint8_t address = random_();
    const uint32_t value = random_();
    top_->sh_cl_ddr_stat_addr = address;
    top_->sh_cl_ddr_stat_wdata = value;
    pulse_stat_bus(top_->sh_cl_ddr_stat_wr);
    pulse_stat_bus(top_->sh_cl_ddr_stat_rd);
    require(top_->cl_sh_ddr_stat_rdata == value && top_->cl_sh_ddr_stat_int == address, "the stat bus is miswired");
  }

  void pulse_stat_bus(CData& strobe) {
    strobe = 1;
    pass_rising_edge();
    strobe = 0;
    for (uint64_t cycles = 0; !top_->cl_sh_ddr_stat_ack; ++cycles) {
      require(cycles < kDeadlineCycles, "the stat bus does not answer");
      pass_rising_edge();
    }
  }

  void run_cycle() {
    for (auto& [name, channel] : requests_) offer(channel);
    for (auto& [name, channel] : answers_) *channel.ready = !stalls(channel);
    top_->eval();
    for (auto& [name, channel] : requests_) channel.is_held = *channel.valid && !*channel.ready;
    for (auto& [name, channel] : answers_) receive(name, channel);
    require(!top_->cl_sh_pcim_awvalid && !top_->cl_sh_pcim_wvalid && !top_->cl_sh_pcim_arvalid &&
                !top_->cl_sda_bvalid && !top_->cl_sda_rvalid && !top_->cl_sh_apppf_irq_req,
            "an unused interface is not idle");
    pass_rising_edge();
  }

  // Calm spells alternate with ones that stall often.
  bool stalls(Channel& channel) {
    if (random_() % 64 == 0) channel.stall_eighths = random_() % 2 ? random_() % 7 : 0;
    return random_() % 8 < channel.stall_eighths;
  }

  void offer(Channel& channel) {
    if (channel.is_held) return;
    *channel.valid = !channel.queued.empty() && !stalls(channel);
    std::istringstream numbers(*channel.valid ? channel.queued.front() : "");
    if (*channel.valid) channel.queued.pop_front();
    for (const Field& field : channel.fields) {
      std::string number;
      numbers >> number;
      field.set(number);
    }
  }

  void receive(const std::string& name, Channel& channel) {
    std::string offer;
    if (*channel.valid) {
      for (const Field& field : channel.fields) offer += " " + field.get();
    }
    require(channel.offered.empty() || offer == channel.offered, "an offer changed before it was taken");
    channel.offered = *channel.ready ? "" : offer;
    if (*channel.valid && *channel.ready) {
      std::cout << name << offer << '\n';
      ++answered_;
    }
  }

  // Runs both clocks up to the shell's next rising edge.
  void pass_rising_edge() {
    for (const int level : {0, 1}) {
      now_ps_ += kShellPeriodPs / 2;
      for (; next_processor_edge_ps_ < now_ps_; next_processor_edge_ps_ += processor_half_period_ps_) {
        top_->clk_hbm_ref = !top_->clk_hbm_ref;
        top_->eval();
      }
      top_->clk_main_a0 = level;
      top_->eval();
    }
  }

  std::mt19937_64 random_;
  uint64_t processor_half_period_ps_, next_processor_edge_ps_ = 0, now_ps_ = 0, answered_ = 0;
  VerilatedContext context_;
  std::unique_ptr<Vtop> top_;
  std::map<std::string, Channel> requests_, answers_;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 3, "usage: shell SEED PROCESSOR_PERIOD_PS");
  Shell shell(std::stoi(argv[1]), std::stoull(argv[2]));
  for (std::string command, rest; std::cin >> command && std::getline(std::cin, rest);) {
    if (command == "await") shell.await(std::stoull(rest, nullptr, 16));
    else if (command == "reset") shell.reset(1);
    else shell.queue(command, rest);
  }
}
