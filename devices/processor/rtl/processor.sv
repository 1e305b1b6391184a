// The crypto-processor: AXI4-Lite registers, a level interrupt and one 512-bit AXI4 memory port, on one clock.
// Reset is synchronous. Bursts are full-width and incrementing, with one id. docs/processor.md describes it.
module processor import isa_pkg::*, bus_pkg::*; #(
  parameter int Cores = 1  // they share the registers and the port
) (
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

  if (Cores < 1 || Cores > MaxCores) begin : gen_check
    $error("a register has a bit for each core");
  end

  logic aborting;
  logic [Cores-1:0] start, halted, illegal, bucket_stall;
  logic [Cores-1:0][1:0] bus_idle, bus_stalled, bus_error;
  logic [Cores-1:0][Pes-1:0] busy_pes;
  logic [31:0] program_length;
  address_t program_address;

  host_registers #(.Cores(Cores)) u_registers (
    .clk_i, .rst_ni, .interrupt_o,
    .awvalid_i(host_awvalid_i), .awaddr_i(host_awaddr_i), .awready_o(host_awready_o),
    .wvalid_i(host_wvalid_i), .wdata_i(host_wdata_i), .wready_o(host_wready_o),
    .bvalid_o(host_bvalid_o), .bready_i(host_bready_i),
    .arvalid_i(host_arvalid_i), .araddr_i(host_araddr_i), .arready_o(host_arready_o),
    .rvalid_o(host_rvalid_o), .rdata_o(host_rdata_o), .rready_i(host_rready_i),
    .start_o(start), .program_o(program_address), .program_length_o(program_length), .aborting_o(aborting),
    .halted_i(halted), .illegal_i(|illegal), .bus_error_i(|bus_error), .bus_idle_i(&bus_idle),
    .busy_pes_i(busy_pes), .memory_stall_i(|bus_stalled), .bucket_stall_i(|bucket_stall)
  );

  logic [Cores-1:0] arvalid, arready, rvalid, rready, awvalid, awready, wvalid, wready, bvalid;
  burst_t ar[Cores], aw[Cores], mem_ar, mem_aw;
  read_t r[Cores], mem_r;
  write_t w[Cores], mem_w;

  // Each core has its own reader and writer, so that a fence waits for its own transfers only.
  for (genvar i = 0; i < Cores; i++) begin : gen_core
    logic read_span_valid, read_span_ready, read_ready, write_span_valid, write_span_ready, write_valid, write_ready;
    logic read_valid, wlast;
    logic [1:0] write_halves;
    logic [7:0] arlen, awlen;
    logic [63:0] araddr, awaddr, wstrb;
    span_t read_span, write_span;
    beat_t read_beat, write_beat, wdata;

    core u_core (
      .clk_i, .rst_ni(rst_ni && !aborting), .start_i(start[i]),
      .program_i(program_address + address_t'(i * ProgramStride)), .program_length_i(program_length),
      .halted_o(halted[i]), .illegal_o(illegal[i]), .bucket_stall_o(bucket_stall[i]), .busy_pes_o(busy_pes[i]),
      .bus_idle_i(&bus_idle[i]),
      .read_span_valid_o(read_span_valid), .read_span_o(read_span), .read_span_ready_i(read_span_ready),
      .read_valid_i(read_valid), .read_beat_i(read_beat), .read_ready_o(read_ready),
      .write_span_valid_o(write_span_valid), .write_span_o(write_span), .write_span_ready_i(write_span_ready),
      .write_valid_o(write_valid), .write_beat_o(write_beat), .write_halves_o(write_halves),
      .write_ready_i(write_ready)
    );

    axi_reader u_reader (
      .clk_i, .rst_ni, .flush_i(aborting),
      .span_valid_i(read_span_valid), .span_i(read_span), .span_ready_o(read_span_ready),
      .beat_valid_o(read_valid), .beat_o(read_beat), .beat_ready_i(read_ready),
      .idle_o(bus_idle[i][0]), .stalled_o(bus_stalled[i][0]), .error_o(bus_error[i][0]),
      .arvalid_o(arvalid[i]), .araddr_o(araddr), .arlen_o(arlen), .arready_i(arready[i]),
      .rvalid_i(rvalid[i]), .rlast_i(r[i].last), .rresp_i(r[i].resp), .rdata_i(r[i].data), .rready_o(rready[i])
    );

    axi_writer u_writer (
      .clk_i, .rst_ni, .flush_i(aborting),
      .span_valid_i(write_span_valid), .span_i(write_span), .span_ready_o(write_span_ready),
      .beat_valid_i(write_valid), .beat_i(write_beat), .halves_i(write_halves), .beat_ready_o(write_ready),
      .idle_o(bus_idle[i][1]), .stalled_o(bus_stalled[i][1]), .error_o(bus_error[i][1]),
      .awvalid_o(awvalid[i]), .awaddr_o(awaddr), .awlen_o(awlen), .awready_i(awready[i]),
      .wvalid_o(wvalid[i]), .wlast_o(wlast), .wdata_o(wdata), .wstrb_o(wstrb), .wready_i(wready[i]),
      .bvalid_i(bvalid[i]), .bresp_i(mem_bresp_i)
    );

    assign ar[i] = '{len: arlen, addr: araddr};
    assign aw[i] = '{len: awlen, addr: awaddr};
    assign w[i]  = '{last: wlast, strb: wstrb, data: wdata};
  end

  if (Cores == 1) begin : gen_port
    assign {mem_arvalid_o, mem_rready_o, mem_awvalid_o, mem_wvalid_o} = {arvalid, rready, awvalid, wvalid};
    assign {arready, rvalid}         = {mem_arready_i, mem_rvalid_i};
    assign {awready, wready, bvalid} = {mem_awready_i, mem_wready_i, mem_bvalid_i};
    assign mem_ar = ar[0], mem_aw = aw[0], mem_w = w[0], r[0] = mem_r;
  end else begin : gen_port
    port_sharer #(.Cores(Cores)) u_sharer (
      .clk_i, .rst_ni,
      .arvalid_i(arvalid), .ar_i(ar), .arready_o(arready), .rvalid_o(rvalid), .r_o(r), .rready_i(rready),
      .awvalid_i(awvalid), .aw_i(aw), .awready_o(awready), .wvalid_i(wvalid), .w_i(w), .wready_o(wready),
      .bvalid_o(bvalid),
      .arvalid_o(mem_arvalid_o), .ar_o(mem_ar), .arready_i(mem_arready_i),
      .rvalid_i(mem_rvalid_i), .r_i(mem_r), .rready_o(mem_rready_o),
      .awvalid_o(mem_awvalid_o), .aw_o(mem_aw), .awready_i(mem_awready_i),
      .wvalid_o(mem_wvalid_o), .w_o(mem_w), .wready_i(mem_wready_i), .bvalid_i(mem_bvalid_i)
    );
  end

  assign mem_r                                   = {mem_rlast_i, mem_rresp_i, mem_rdata_i};
  assign {mem_arlen_o, mem_araddr_o}             = mem_ar;
  assign {mem_awlen_o, mem_awaddr_o}             = mem_aw;
  assign {mem_wlast_o, mem_wstrb_o, mem_wdata_o} = mem_w;
endmodule
