// Fills a tile from memory, a beat a cycle. It asks only once the tile is free, so it never holds up the bus.
module tile_loader import fp_pkg::*, bus_pkg::*, array_pkg::*, poly_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       go_i,  // the command and its tile are ready, until done_o
  input  transfer_t  transfer_i,
  input  logic [1:0] tile_i,
  output logic       done_o,

  output logic       span_valid_o,
  output span_t      span_o,
  input  logic       span_ready_i,
  input  logic       beat_valid_i,
  input  beat_t      beat_i,
  output logic       beat_ready_o,

  output logic [1:0] put_o,
  output place_t     put_place_o[2],
  output fr_pair_t   put_data_o
);
  logic started_q, busy, arrives;
  logic [1:0] halves;
  row_t unused_row;

  tile_walk u_walk (
    .clk_i, .rst_ni, .start_i(go_i && !started_q), .transfer_i, .tile_i, .busy_o(busy),
    .span_valid_o, .span_o, .span_ready_i,
    .beat_valid_o(beat_ready_o), .halves_o(halves), .place_o(put_place_o), .row_o(unused_row), .next_beat_i(arrives)
  );

  assign arrives       = beat_valid_i && beat_ready_o;
  assign put_o         = arrives ? halves : '0;
  assign put_data_o[0] = beat_i[255:0];
  assign put_data_o[1] = beat_i[511:256];
  assign done_o        = started_q && !busy;

  always_ff @(posedge clk_i) started_q <= rst_ni && go_i && !done_o;
endmodule
