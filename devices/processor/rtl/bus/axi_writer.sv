// The write half of the memory port. It takes beats in the order of their spans, and is idle once memory has
// acknowledged them all.
module axi_writer import bus_pkg::*; (
  input  logic        clk_i, rst_ni,
  input  logic        flush_i,  // starts no more bursts, and ends the open ones with beats that write nothing

  input  logic        span_valid_i,
  input  span_t       span_i,
  output logic        span_ready_o,
  input  logic        beat_valid_i,
  input  beat_t       beat_i,
  input  logic [1:0]  halves_i,  // which halves of the beat are written
  output logic        beat_ready_o,
  output logic        idle_o, stalled_o, error_o,

  output logic        awvalid_o,
  output logic [63:0] awaddr_o,
  output logic [7:0]  awlen_o,
  input  logic        awready_i,
  output logic        wvalid_o, wlast_o,
  output beat_t       wdata_o,
  output logic [63:0] wstrb_o,
  input  logic        wready_i,
  input  logic        bvalid_i,
  input  logic [1:0]  bresp_i
);
  logic issue, splitter_idle, has_burst, has_room, send, is_last, unused_empty;
  logic [5:0] bursts_q, issued_len, len, sent_q;

  burst_splitter u_splitter (
    .clk_i, .rst_ni, .flush_i, .span_valid_i, .span_i, .span_ready_o,
    .may_issue_i(has_room && bursts_q != 6'(MaxBursts)), .issue_o(issue), .issue_len_o(issued_len),
    .valid_o(awvalid_o), .addr_o(awaddr_o), .len_o(awlen_o), .ready_i(awready_i), .idle_o(splitter_idle)
  );

  // Data does not wait for the address to be taken, since AXI lets memory wait for the data first.
  fifo #(.Width(6), .LogDepth(2)) u_lengths (
    .clk_i, .rst_ni, .push_i(issue), .pop_i(send && is_last), .data_i(issued_len),
    .head_o(len), .valid_o(has_burst), .room_o(has_room), .empty_o(unused_empty)
  );

  assign beat_ready_o = has_burst && (!wvalid_o || wready_i);
  assign send         = beat_ready_o && (beat_valid_i || flush_i);
  assign is_last      = sent_q == len;
  assign idle_o       = splitter_idle && bursts_q == '0;
  assign stalled_o    = wvalid_o && !wready_i;
  assign error_o      = bvalid_i && bresp_i != '0;

  always_ff @(posedge clk_i) begin
    bursts_q <= rst_ni ? bursts_q + 6'(issue) - 6'(bvalid_i) : '0;
    wvalid_o <= rst_ni && (send || stalled_o);
    if (!rst_ni) sent_q <= '0;
    else if (send) sent_q <= is_last ? '0 : sent_q + 6'd1;
    if (send) begin
      wdata_o <= beat_i;
      wstrb_o <= flush_i ? '0 : {{32{halves_i[1]}}, {32{halves_i[0]}}};
      wlast_o <= is_last;
    end
  end
endmodule
