// The processor and its memory as a process: simulator MEMORY_BYTES STALL_SEED [MEMORY_FILE].
//
// It serves requests on descriptor 0, a socket, until that closes. A request is three native 64-bit words: what to
// do, where, and a value or length. The clock runs only while a register is accessed or the interrupt is awaited.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

#include "memory.h"
#include "verilated.h"

#ifdef OBSERVED
#include "observer.h"  // from the tests of leakage
#else
struct Observer {
  Observer(VerilatedContext&, Memory&) {}
  void start() {}
  void after_edge() {}
};
#endif

namespace {

// src/simulator/mod.rs has the same list.
enum Action : uint64_t { kReadRegister = 1, kWriteRegister, kReadMemory, kWriteMemory, kAwaitInterrupt };
// From src/isa/mod.rs.
constexpr uint32_t kCommand = 0x08, kStart = 1;

template <typename Transfer>
void transfer_all(Transfer transfer, void* buffer, uint64_t bytes) {
  for (auto* next = static_cast<uint8_t*>(buffer); bytes > 0;) {
    const ssize_t count = transfer(STDIN_FILENO, next, bytes);
    if (count <= 0) std::_Exit(0);
    next += count;
    bytes -= count;
  }
}

void answer(uint64_t value) { transfer_all(write, &value, sizeof value); }

class Board {
 public:
  Board(uint64_t memory_bytes, uint64_t seed, int memory_file) : memory(memory_bytes, seed, memory_file) {
    // Whatever reset does not clear starts as noise, so that nothing can rely on it.
    context_.randReset(2);
    context_.randSeed(static_cast<int>(seed % 1000 + 1));
    top_ = std::make_unique<Vtop>(&context_);
    observer_ = std::make_unique<Observer>(context_, memory);
    top_->host_awvalid_i = top_->host_wvalid_i = top_->host_arvalid_i = 0;
    top_->host_bready_i = top_->host_rready_i = 1;
    top_->rst_ni = 0;
    memory.drive(*top_);
    for (int edge = 0; edge < 8; ++edge) {
      top_->clk_i = edge % 2;
      top_->eval();
    }
    top_->rst_ni = 1;
  }

  uint32_t read_register(uint8_t offset) {
    top_->host_araddr_i = offset;
    top_->host_arvalid_i = 1;
    pass_edge_with(top_->host_arready_o);
    top_->host_arvalid_i = 0;
    while (!top_->host_rvalid_o) tick();
    const uint32_t value = top_->host_rdata_o;
    tick();
    return value;
  }

  void write_register(uint8_t offset, uint32_t value) {
    if (offset == kCommand && value == kStart) observer_->start();
    top_->host_awaddr_i = offset;
    top_->host_wdata_i = value;
    top_->host_awvalid_i = top_->host_wvalid_i = 1;
    pass_edge_with(top_->host_awready_o);
    top_->host_awvalid_i = top_->host_wvalid_i = 0;
    pass_edge_with(top_->host_bvalid_o);
  }

  bool await_interrupt(uint64_t cycles) {
    for (; cycles > 0 && !top_->interrupt_o; --cycles) tick();
    return top_->interrupt_o;
  }

  Memory memory;

 private:
  void tick() {
    top_->clk_i = 0;
    top_->eval();
    memory.sample(*top_);
    top_->clk_i = 1;
    top_->eval();
    observer_->after_edge();
    memory.drive(*top_);
  }

  void pass_edge_with(const CData& signal) {
    while (!signal) tick();
    tick();
  }

  VerilatedContext context_;
  std::unique_ptr<Vtop> top_;
  std::unique_ptr<Observer> observer_;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 3 || argc == 4, "this program is started by proverd");
  // Its memory holds witnesses and keys, and exec has undone the parent's own setting.
  require(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0, "core dumps cannot be turned off");
  const int file = argc == 4 ? open(argv[3], O_RDWR) : -1;
  require(argc == 3 || file >= 0, "the memory's file cannot be opened");
  Board board(std::strtoull(argv[1], nullptr, 10), std::strtoull(argv[2], nullptr, 10), file);
  for (;;) {
    uint64_t request[3];
    transfer_all(read, request, sizeof request);
    const auto [action, where, value] = request;
    if (action == kReadRegister) {
      answer(board.read_register(where));
    } else if (action == kWriteRegister) {
      board.write_register(where, value);
    } else if (action == kAwaitInterrupt) {
      answer(board.await_interrupt(value));
    } else {
      uint8_t* bytes = board.memory.at(where, value);
      require(bytes && (action == kReadMemory || action == kWriteMemory), "a request is malformed");
      if (action == kReadMemory) transfer_all(write, bytes, value);
      else transfer_all(read, bytes, value);
    }
  }
}
