// Keeps the memory from ever waiting for the processor in the middle of a burst. The host's accesses would wait too,
// and the shell gives up on them after 8 microseconds.
//
// A read goes on only when there is room here for all of its data, and a write only when all of its data is here.
module burst_buffer import f2_pkg::*; (
  input  logic          clk_i, rst_ni,
  input  axi_request_t  manager_i,
  output axi_response_t manager_o,
  output axi_request_t  memory_o,
  input  axi_response_t memory_i
);
  // Each way holds two of the longest bursts, of 4 KB, so that one can fill while the other drains.
  localparam int LogBeats = 7;

  typedef logic [LogBeats:0] count_t;

  logic unused_reads_empty, unused_writes_empty;

  count_t unreserved_beats_q, reserved_beats;
  logic read_fits, read_issued, beat_delivered;

  assign read_fits         = unreserved_beats_q > count_t'(manager_i.ar.len);
  assign memory_o.ar       = manager_i.ar;
  assign memory_o.arvalid  = manager_i.arvalid && read_fits;
  assign manager_o.arready = memory_i.arready && read_fits;
  assign read_issued       = memory_o.arvalid && memory_i.arready;
  assign reserved_beats    = read_issued ? count_t'(manager_i.ar.len) + 1'b1 : '0;
  assign beat_delivered    = manager_o.rvalid && manager_i.rready;

  fifo #(.Width($bits(axi_r_t)), .LogDepth(LogBeats)) u_reads (
    .clk_i, .rst_ni, .empty_o(unused_reads_empty),
    .push_i(memory_i.rvalid && memory_o.rready), .data_i(memory_i.r), .room_o(memory_o.rready),
    .pop_i(beat_delivered), .head_o(manager_o.r), .valid_o(manager_o.rvalid)
  );

  count_t whole_writes_q;  // bursts whose last beat has come, and whose address has not gone on
  logic write_is_whole, write_issued, beat_taken;

  assign write_is_whole    = whole_writes_q != '0;
  assign memory_o.aw       = manager_i.aw;
  assign memory_o.awvalid  = manager_i.awvalid && write_is_whole;
  assign manager_o.awready = memory_i.awready && write_is_whole;
  assign write_issued      = memory_o.awvalid && memory_i.awready;
  assign beat_taken        = manager_i.wvalid && manager_o.wready;

  fifo #(.Width($bits(axi_w_t)), .LogDepth(LogBeats)) u_writes (
    .clk_i, .rst_ni, .empty_o(unused_writes_empty),
    .push_i(beat_taken), .data_i(manager_i.w), .room_o(manager_o.wready),
    .pop_i(memory_o.wvalid && memory_i.wready), .head_o(memory_o.w), .valid_o(memory_o.wvalid)
  );

  // The processor is always ready for these.
  assign manager_o.b      = memory_i.b;
  assign manager_o.bvalid = memory_i.bvalid;
  assign memory_o.bready  = manager_i.bready;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      unreserved_beats_q <= count_t'(2 ** LogBeats);
      whole_writes_q     <= '0;
    end else begin
      unreserved_beats_q <= unreserved_beats_q - reserved_beats + count_t'(beat_delivered);
      whole_writes_q     <= whole_writes_q + count_t'(beat_taken && manager_i.w.last) - count_t'(write_issued);
    end
  end
endmodule
