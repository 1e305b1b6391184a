// Cuts spans into AXI bursts, which may not cross 4 KB, and drives an address channel with them.
module burst_splitter import bus_pkg::*; (
  input  logic        clk_i, rst_ni,
  input  logic        flush_i,  // drops all but the burst that is on the channel

  input  logic        span_valid_i,
  input  span_t       span_i,
  output logic        span_ready_o,

  input  logic        may_issue_i,
  output logic        issue_o,  // a burst goes onto the channel
  output logic [5:0]  issue_len_o,

  output logic        valid_o,
  output logic [63:0] addr_o,
  output logic [7:0]  len_o,
  input  logic        ready_i,
  output logic        idle_o
);
  span_t left_q;
  logic [10:0] in_page, beats;
  logic is_last;

  assign in_page      = 11'd64 - 11'(left_q.start[5:0]);
  assign is_last      = left_q.beats <= in_page;
  assign beats        = is_last ? left_q.beats : in_page;
  assign issue_len_o  = 6'(beats - 11'd1);
  assign issue_o      = left_q.beats != '0 && may_issue_i && !flush_i && (!valid_o || ready_i);
  assign span_ready_o = left_q.beats == '0 || (issue_o && is_last);
  assign idle_o       = left_q.beats == '0 && !valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || flush_i) left_q <= '0;
    else if (span_valid_i && span_ready_o) left_q <= span_i;
    else if (issue_o) left_q <= '{start: left_q.start + beat_address_t'(beats), beats: left_q.beats - beats};

    valid_o <= rst_ni && (issue_o || (valid_o && !ready_i));
    if (issue_o) begin
      addr_o <= 64'(left_q.start) << LogBeatBytes;
      len_o  <= 8'(issue_len_o);
    end
  end
endmodule
