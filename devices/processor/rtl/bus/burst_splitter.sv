// Cuts spans into AXI bursts, which may not cross 4 KB, and drives an address channel with them. A span of one burst
// takes three cycles. That never limits the port, since spans that come in a row have four beats or more.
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
  localparam logic [10:0] PageBeats = 11'd64;
  typedef enum logic [1:0] {Idle, Measuring, Issuing} phase_e;

  phase_e phase_q;
  span_t left_q;
  logic [10:0] in_page;
  logic [6:0] beats_q;
  logic is_last, is_last_q;

  assign in_page      = PageBeats - 11'(left_q.start[5:0]);
  assign is_last      = left_q.beats <= in_page;
  assign issue_len_o  = 6'(beats_q - 7'd1);
  assign issue_o      = phase_q == Issuing && may_issue_i && !flush_i && (!valid_o || ready_i);
  assign span_ready_o = phase_q == Idle;
  assign idle_o       = phase_q == Idle && !valid_o;

  always_ff @(posedge clk_i) begin
    case (phase_q)
      Idle: if (span_valid_i) begin
        phase_q <= Measuring;
        left_q  <= span_i;
      end
      Measuring: begin
        phase_q   <= Issuing;
        is_last_q <= is_last;
        beats_q   <= is_last ? left_q.beats[6:0] : in_page[6:0];
      end
      default: if (issue_o) begin
        phase_q <= is_last_q ? Idle : Measuring;
        left_q  <= '{start: left_q.start + beat_address_t'(beats_q), beats: left_q.beats - 11'(beats_q)};
      end
    endcase
    if (!rst_ni || flush_i) phase_q <= Idle;

    valid_o <= rst_ni && (issue_o || (valid_o && !ready_i));
    if (issue_o) begin
      addr_o <= 64'(left_q.start) << LogBeatBytes;
      len_o  <= 8'(issue_len_o);
    end
  end
endmodule
