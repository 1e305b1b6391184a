// The memory port as the engines see it.
package bus_pkg;
  localparam int LogBeatBytes = 6;

  typedef logic [511:0] beat_t;
  typedef logic [isa_pkg::AddressBits-1:0] address_t;
  typedef logic [isa_pkg::AddressBits-LogBeatBytes-1:0] beat_address_t;

  // Consecutive beats, at least one.
  typedef struct packed {
    beat_address_t start;
    logic [10:0]   beats;
  } span_t;

  function automatic beat_address_t beat_of(address_t address);
    return beat_address_t'(address >> LogBeatBytes);
  endfunction
endpackage
