package pairing_pkg;
  import fp_pkg::*;

  typedef struct packed {fp_t im, re;} fp2_t;

  // The three register banks, and then the global one.
  localparam int Banks = 4;
  localparam logic [2:0] GlobalBank = 3'd3;
  // The index of an operand there is its tap, and a result there is not written.
  localparam logic [2:0] NoBank = 3'd7;
  localparam int Units = 3;

  typedef logic [$clog2(isa_pkg::GlobalEntries)-1:0] entry_t;

  // An operand or a result, with the call's arguments added in.
  typedef struct packed {
    logic [2:0] bank;
    entry_t     index;
  } location_t;

  typedef struct packed {
    isa_pkg::operation_e operation;
    location_t           left, right, result;
  } issued_t;
endpackage
