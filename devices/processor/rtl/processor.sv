// The crypto-processor: AXI4-Lite registers, a level interrupt and one 512-bit AXI4 memory port, on one clock.
// Reset is synchronous. Bursts are full-width and incrementing, with one id. docs/processor.md describes it.
module processor import isa_pkg::*, bus_pkg::*; (
  input  logic        clk_i, rst_ni,
  output logic        interrupt_o,

  input  logic        host_awvalid_i, host_wvalid_i, host_bready_i, host_arvalid_i, host_rready_i,
  input  logic [7:0]  host_awaddr_i, host_araddr_i,
  input  logic [31:0] host_wdata_i,
  output logic        host_awready_o, host_wready_o, host_bvalid_o, host_arready_o, host_rvalid_o,
  output logic [1:0]  host_bresp_o, host_rresp_o,
  output logic [31:0] host_rdata_o,

  output logic        mem_arvalid_o, mem_rready_o, mem_awvalid_o, mem_wvalid_o, mem_wlast_o, mem_bready_o,
  output logic [63:0] mem_araddr_o, mem_awaddr_o, mem_wstrb_o,
  output logic [7:0]  mem_arlen_o, mem_awlen_o,
  output logic [2:0]  mem_arsize_o, mem_awsize_o,
  output logic [1:0]  mem_arburst_o, mem_awburst_o,
  output beat_t       mem_wdata_o,
  input  logic        mem_arready_i, mem_rvalid_i, mem_rlast_i, mem_awready_i, mem_wready_i, mem_bvalid_i,
  input  logic [1:0]  mem_rresp_i, mem_bresp_i,
  input  beat_t       mem_rdata_i
);
  localparam logic [1:0] Okay = 2'b00, Incrementing = 2'b01;

  assign {host_bresp_o, host_rresp_o}   = {2{Okay}};
  assign {mem_arsize_o, mem_awsize_o}   = {2{3'(LogBeatBytes)}};
  assign {mem_arburst_o, mem_awburst_o} = {2{Incrementing}};
  assign mem_bready_o                   = 1'b1;

  logic start, aborting, halted, illegal, bucket_stall;
  logic [1:0] bus_idle, bus_stalled, bus_error;
  logic [31:0] program_length;
  logic [Pes-1:0] busy_pes;
  address_t program_address;

  host_registers u_registers (
    .clk_i, .rst_ni, .interrupt_o,
    .awvalid_i(host_awvalid_i), .awaddr_i(host_awaddr_i), .awready_o(host_awready_o),
    .wvalid_i(host_wvalid_i), .wdata_i(host_wdata_i), .wready_o(host_wready_o),
    .bvalid_o(host_bvalid_o), .bready_i(host_bready_i),
    .arvalid_i(host_arvalid_i), .araddr_i(host_araddr_i), .arready_o(host_arready_o),
    .rvalid_o(host_rvalid_o), .rdata_o(host_rdata_o), .rready_i(host_rready_i),
    .start_o(start), .program_o(program_address), .program_length_o(program_length), .aborting_o(aborting),
    .halted_i(halted), .illegal_i(illegal), .bus_error_i(|bus_error), .bus_idle_i(&bus_idle),
    .busy_pes_i(busy_pes), .memory_stall_i(|bus_stalled), .bucket_stall_i(bucket_stall)
  );

  logic read_span_valid, read_span_ready, read_ready, write_span_valid, write_span_ready, write_valid, write_ready;
  logic [1:0] write_halves;
  span_t read_span, write_span;
  beat_t write_beat;

  core u_core (
    .clk_i, .rst_ni(rst_ni && !aborting), .start_i(start), .program_i(program_address),
    .program_length_i(program_length), .halted_o(halted), .illegal_o(illegal),
    .bucket_stall_o(bucket_stall), .busy_pes_o(busy_pes), .bus_idle_i(&bus_idle),
    .read_span_valid_o(read_span_valid), .read_span_o(read_span), .read_span_ready_i(read_span_ready),
    .read_valid_i(mem_rvalid_i), .read_beat_i(mem_rdata_i), .read_ready_o(read_ready),
    .write_span_valid_o(write_span_valid), .write_span_o(write_span), .write_span_ready_i(write_span_ready),
    .write_valid_o(write_valid), .write_beat_o(write_beat), .write_halves_o(write_halves),
    .write_ready_i(write_ready)
  );

  axi_reader u_reader (
    .clk_i, .rst_ni, .flush_i(aborting),
    .span_valid_i(read_span_valid), .span_i(read_span), .span_ready_o(read_span_ready), .beat_ready_i(read_ready),
    .idle_o(bus_idle[0]), .stalled_o(bus_stalled[0]), .error_o(bus_error[0]),
    .arvalid_o(mem_arvalid_o), .araddr_o(mem_araddr_o), .arlen_o(mem_arlen_o), .arready_i(mem_arready_i),
    .rvalid_i(mem_rvalid_i), .rlast_i(mem_rlast_i), .rresp_i(mem_rresp_i), .rready_o(mem_rready_o)
  );

  axi_writer u_writer (
    .clk_i, .rst_ni, .flush_i(aborting),
    .span_valid_i(write_span_valid), .span_i(write_span), .span_ready_o(write_span_ready),
    .beat_valid_i(write_valid), .beat_i(write_beat), .halves_i(write_halves), .beat_ready_o(write_ready),
    .idle_o(bus_idle[1]), .stalled_o(bus_stalled[1]), .error_o(bus_error[1]),
    .awvalid_o(mem_awvalid_o), .awaddr_o(mem_awaddr_o), .awlen_o(mem_awlen_o), .awready_i(mem_awready_i),
    .wvalid_o(mem_wvalid_o), .wlast_o(mem_wlast_o), .wdata_o(mem_wdata_o), .wstrb_o(mem_wstrb_o),
    .wready_i(mem_wready_i), .bvalid_i(mem_bvalid_i), .bresp_i(mem_bresp_i)
  );
endmodule
