// Holds a core's beats, and lets it ask for no more than there is room for. Beats return in the order of all cores'
// bursts, so one that a core could not take would hold up the others'.
module read_buffer import bus_pkg::*; (
  input  logic       clk_i, rst_ni,

  input  logic       arvalid_i, rready_i,
  input  logic [7:0] arlen_i,
  output logic       arready_o, rvalid_o,
  output read_t      r_o,

  output logic       arvalid_o,
  input  logic       arready_i, rvalid_i,
  input  read_t      r_i
);
  // Two of the longest bursts.
  localparam int LogDepth = 7;

  logic fits, taken, unused_room, unused_empty;
  logic [LogDepth:0] free_q;

  assign fits      = arlen_i < free_q;
  assign arvalid_o = arvalid_i && fits;
  assign arready_o = arready_i && fits;
  assign taken     = rvalid_o && rready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) free_q <= 8'(2 ** LogDepth);
    else free_q <= free_q + 8'(taken) - (arvalid_o && arready_i ? arlen_i + 8'd1 : '0);
  end

  fifo #(.Width($bits(read_t)), .LogDepth(LogDepth)) u_beats (
    .clk_i, .rst_ni, .push_i(rvalid_i), .pop_i(taken), .data_i(r_i), .head_o(r_o), .valid_o(rvalid_o),
    .room_o(unused_room), .empty_o(unused_empty)
  );
endmodule
