// The polynomial engine's instructions, with their registers read.
package poly_pkg;
  import isa_pkg::*;

  typedef logic [LogTileRows-1:0] row_t;

  typedef struct packed {
    bus_pkg::address_t address;
    logic [11:0]       count;
    layout_e           layout;
    logic [3:0]        log_rows;
    logic [5:0]        log_stride;
    logic              second_half, bit_reversed;
  } transfer_t;

  typedef struct packed {
    transfer_t transfer;
    logic      completes;
  } loading_t;

  typedef struct packed {
    transfer_t transfer;
    twiddle_e  twiddle;
    logic      zeros;
  } storing_t;

  // A vector operation is one stage over `pairs` pairs of rows.
  typedef struct packed {
    logic       is_ntt, on_coset, one_column;
    lanewise_e  operation;
    logic [3:0] log_rows;
    logic [7:0] pairs;
  } computing_t;

  function automatic row_t reversed(row_t row, logic [3:0] bits);
    row_t mirrored;
    for (int i = 0; i < LogTileRows; i++) mirrored[i] = row[LogTileRows-1-i];
    return mirrored >> (4'(LogTileRows) - bits);
  endfunction
endpackage
