// The read half of the memory port. Beats come back in the order of their spans.
module axi_reader import bus_pkg::*; (
  input  logic        clk_i, rst_ni,
  input  logic        flush_i,  // asks for no more, and discards what comes

  input  logic        span_valid_i,
  input  span_t       span_i,
  output logic        span_ready_o,
  output logic        beat_valid_o,
  output beat_t       beat_o,
  input  logic        beat_ready_i,
  output logic        idle_o, stalled_o, error_o,

  output logic        arvalid_o,
  output logic [63:0] araddr_o,
  output logic [7:0]  arlen_o,
  input  logic        arready_i,
  input  logic        rvalid_i, rlast_i,
  input  logic [1:0]  rresp_i,
  input  beat_t       rdata_i,
  output logic        rready_o
);
  logic issue, splitter_idle, has_no_beats;
  logic [5:0] bursts_q, unused_len;

  burst_splitter u_splitter (
    .clk_i, .rst_ni, .flush_i, .span_valid_i, .span_i, .span_ready_o,
    .may_issue_i(bursts_q != 6'(MaxBursts)), .issue_o(issue), .issue_len_o(unused_len),
    .valid_o(arvalid_o), .addr_o(araddr_o), .len_o(arlen_o), .ready_i(arready_i), .idle_o(splitter_idle)
  );

  // The queue keeps the engines' logic off the port's wires.
  fifo #(.Width($bits(beat_t))) u_beats (
    .clk_i, .rst_ni, .push_i(rvalid_i && rready_o), .pop_i(beat_valid_o && (beat_ready_i || flush_i)), .data_i(rdata_i),
    .head_o(beat_o), .valid_o(beat_valid_o), .room_o(rready_o), .empty_o(has_no_beats)
  );

  assign idle_o    = splitter_idle && bursts_q == '0 && has_no_beats;
  assign stalled_o = bursts_q != '0 && !rvalid_i;
  assign error_o   = rvalid_i && rresp_i != '0;

  always_ff @(posedge clk_i) begin
    bursts_q <= rst_ni ? bursts_q + 6'(issue) - 6'(rvalid_i && rready_o && rlast_i) : '0;
  end
endmodule
