// The memory port as the engines see it.
package bus_pkg;
  localparam int LogBeatBytes = 6;
  // That a core has open each way: enough of four beats to cover 128 cycles of latency.
  localparam int MaxBursts = 32;

  typedef logic [511:0] beat_t;
  typedef logic [isa_pkg::AddressBits-1:0] address_t;
  typedef logic [isa_pkg::AddressBits-LogBeatBytes-1:0] beat_address_t;

  // Consecutive beats, at least one.
  typedef struct packed {
    beat_address_t start;
    logic [10:0]   beats;
  } span_t;

  // What AXI's address and data channels carry.
  typedef struct packed {
    logic [7:0]  len;
    logic [63:0] addr;
  } burst_t;

  typedef struct packed {
    logic       last;
    logic [1:0] resp;
    beat_t      data;
  } read_t;

  typedef struct packed {
    logic        last;
    logic [63:0] strb;
    beat_t       data;
  } write_t;

  function automatic beat_address_t beat_of(address_t address);
    return beat_address_t'(address >> LogBeatBytes);
  endfunction
endpackage
