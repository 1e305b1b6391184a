// A stand-in for AWS's DDR controller, with its ports. A breach of AXI's rules ends the simulation.
//
// Every channel stalls at random. A write's address is taken only once data is offered, and the write lands only
// with its response. An address from 64 GiB up is answered with an error. The memory is ready a while after the
// shell has written to the stat bus.
/* verilator lint_off BLKSEQ */
module sh_ddr #(
  parameter int DDR_PRESENT = 1
) (
  input  logic         clk, rst_n, stat_clk, stat_rst_n,
  output logic         sh_cl_ddr_is_ready,

  input  logic         cl_sh_ddr_axi_awvalid, cl_sh_ddr_axi_wvalid, cl_sh_ddr_axi_wlast, cl_sh_ddr_axi_bready,
  input  logic         cl_sh_ddr_axi_arvalid, cl_sh_ddr_axi_rready, cl_sh_ddr_axi_awuser, cl_sh_ddr_axi_aruser,
  input  logic [15:0]  cl_sh_ddr_axi_awid, cl_sh_ddr_axi_arid,
  input  logic [63:0]  cl_sh_ddr_axi_awaddr, cl_sh_ddr_axi_araddr, cl_sh_ddr_axi_wstrb,
  input  logic [7:0]   cl_sh_ddr_axi_awlen, cl_sh_ddr_axi_arlen,
  input  logic [2:0]   cl_sh_ddr_axi_awsize, cl_sh_ddr_axi_arsize,
  input  logic [1:0]   cl_sh_ddr_axi_awburst, cl_sh_ddr_axi_arburst,
  input  logic [511:0] cl_sh_ddr_axi_wdata,
  output logic         cl_sh_ddr_axi_awready, cl_sh_ddr_axi_wready, cl_sh_ddr_axi_bvalid,
  output logic         cl_sh_ddr_axi_arready, cl_sh_ddr_axi_rvalid, cl_sh_ddr_axi_rlast,
  output logic [15:0]  cl_sh_ddr_axi_bid, cl_sh_ddr_axi_rid,
  output logic [1:0]   cl_sh_ddr_axi_bresp, cl_sh_ddr_axi_rresp,
  output logic [511:0] cl_sh_ddr_axi_rdata,

  input  logic         sh_ddr_stat_bus_wr, sh_ddr_stat_bus_rd,
  input  logic [7:0]   sh_ddr_stat_bus_addr,
  input  logic [31:0]  sh_ddr_stat_bus_wdata,
  output logic         sh_ddr_stat_bus_ack,
  output logic [31:0]  sh_ddr_stat_bus_rdata,
  output logic [7:0]   ddr_sh_stat_int,

  // The pins are not modelled.
  /* verilator lint_off UNUSEDSIGNAL */
  /* verilator lint_off UNDRIVEN */
  input  logic         CLK_DIMM_DP, CLK_DIMM_DN,
  output logic         cl_RST_DIMM_N, M_ACT_N, M_PAR,
  output logic [1:0]   M_CLK_DP, M_CLK_DN, M_CKE, M_CS_N, M_ODT, M_BA, M_BG,
  output logic [17:0]  M_MA,
  inout  wire  [63:0]  M_DQ,
  inout  wire  [7:0]   M_ECC,
  inout  wire  [17:0]  M_DQS_DP, M_DQS_DN
  /* verilator lint_on UNDRIVEN */
);
  localparam int CalibrationCycles = 400, ShortLatency = 40, LongLatency = 200;
  localparam logic [1:0] Okay = 2'b00, DecodeError = 2'b11, Incrementing = 2'b01;

  typedef struct packed {
    logic [15:0] id;
    logic [63:0] addr;
    logic [7:0]  len;
    logic [2:0]  size;
    logic [1:0]  kind;
    logic        precharges;
  } burst_t;

  typedef struct packed {
    logic [511:0] data;
    logic [63:0]  strb;
    logic         last;
  } beat_t;

  // The stat bus reads back the last value written, and shows the last address as its interrupts.
  logic [31:0] stat_value_q;
  int calibrating_q;

  always_ff @(posedge stat_clk) begin
    if (sh_ddr_stat_bus_wr) stat_value_q <= sh_ddr_stat_bus_wdata;
    if (sh_ddr_stat_bus_wr) ddr_sh_stat_int <= sh_ddr_stat_bus_addr;
    sh_ddr_stat_bus_ack   <= stat_rst_n && (sh_ddr_stat_bus_wr || sh_ddr_stat_bus_rd);
    sh_ddr_stat_bus_rdata <= sh_ddr_stat_bus_rd ? stat_value_q : '0;

    if (!stat_rst_n) calibrating_q <= 0;
    else if (sh_ddr_stat_bus_wr || calibrating_q != 0) calibrating_q <= calibrating_q + 1;
  end

  assign sh_cl_ddr_is_ready = DDR_PRESENT != 0 && calibrating_q > CalibrationCycles;

  burst_t aw, ar;
  beat_t w;

  assign aw = {
    cl_sh_ddr_axi_awid, cl_sh_ddr_axi_awaddr, cl_sh_ddr_axi_awlen, cl_sh_ddr_axi_awsize, cl_sh_ddr_axi_awburst,
    cl_sh_ddr_axi_awuser
  };
  assign ar = {
    cl_sh_ddr_axi_arid, cl_sh_ddr_axi_araddr, cl_sh_ddr_axi_arlen, cl_sh_ddr_axi_arsize, cl_sh_ddr_axi_arburst,
    cl_sh_ddr_axi_aruser
  };
  assign w = {cl_sh_ddr_axi_wdata, cl_sh_ddr_axi_wstrb, cl_sh_ddr_axi_wlast};

  handshake_check #(.Width($bits(burst_t))) u_aw (
    .clk_i(clk), .rst_ni(rst_n), .valid_i(cl_sh_ddr_axi_awvalid), .ready_i(cl_sh_ddr_axi_awready), .data_i(aw)
  );
  handshake_check #(.Width($bits(beat_t))) u_w (
    .clk_i(clk), .rst_ni(rst_n), .valid_i(cl_sh_ddr_axi_wvalid), .ready_i(cl_sh_ddr_axi_wready), .data_i(w)
  );
  handshake_check #(.Width($bits(burst_t))) u_ar (
    .clk_i(clk), .rst_ni(rst_n), .valid_i(cl_sh_ddr_axi_arvalid), .ready_i(cl_sh_ddr_axi_arready), .data_i(ar)
  );

  logic [511:0] lines[logic [63:0]];  // one that was never written reads as noise
  burst_t reads[$], writes[$];
  int reads_due[$], writes_due[$];
  beat_t written[$];
  int now = 0, beats_read = 0;
  int unsigned stall_eighths[5];

  function automatic logic stalls(int channel);
    return $urandom % 8 < stall_eighths[channel];
  endfunction

  // Now and then a burst is slow, as in a refresh, and many others pile up behind it.
  function automatic int latency();
    return $urandom % 16 == 0 ? LongLatency : ShortLatency;
  endfunction

  function automatic logic [63:0] address_of(burst_t burst, int beat);
    return beat == 0 ? burst.addr : ((burst.addr >> burst.size) + 64'(beat)) << burst.size;
  endfunction

  // The byte lanes that a beat may use: from its address to the next multiple of its size.
  function automatic logic [63:0] lanes_of(burst_t burst, int beat);
    logic [63:0] first = address_of(burst, beat) % 64;
    logic [63:0] limit = ((first >> burst.size) + 1) << burst.size;
    return ({64{1'b1}} << first) & ~({64{1'b1}} << limit);
  endfunction

  function automatic logic [1:0] response_to(burst_t burst);
    return burst.addr < 64'd1 << 36 ? Okay : DecodeError;
  endfunction

  task automatic check(burst_t burst);
    if (!sh_cl_ddr_is_ready) $fatal(1, "the DDR was used before it was ready");
    if (burst.kind != Incrementing || burst.size > 6 || burst.precharges) $fatal(1, "a burst is of a wrong kind");
    if (address_of(burst, int'(burst.len)) / 4096 != burst.addr / 4096) $fatal(1, "a burst crosses 4 KB");
  endtask

  task automatic land(burst_t burst);
    for (int i = 0; i <= int'(burst.len); i++) begin
      beat_t beat = written.pop_front();
      logic [63:0] address = address_of(burst, i);
      logic [511:0] line = lines[address/64];
      if (beat.last != (i == int'(burst.len))) $fatal(1, "a burst's last beat is not marked so");
      if ((beat.strb & ~lanes_of(burst, i)) != '0) $fatal(1, "a strobe is outside of its beat");
      for (int lane = 0; lane < 64; lane++) if (beat.strb[lane]) line[8*lane+:8] = beat.data[8*lane+:8];
      lines[address/64] = line;
    end
  endtask

  task automatic take_requests();
    if (cl_sh_ddr_axi_arvalid) check(ar);
    if (cl_sh_ddr_axi_arvalid && cl_sh_ddr_axi_arready) begin
      reads.push_back(ar);
      reads_due.push_back(now + latency());
    end
    if (cl_sh_ddr_axi_awvalid) check(aw);
    if (cl_sh_ddr_axi_awvalid && cl_sh_ddr_axi_awready) begin
      writes.push_back(aw);
      writes_due.push_back(now + latency());
    end
    if (cl_sh_ddr_axi_wvalid && cl_sh_ddr_axi_wready) written.push_back(w);
  endtask

  task automatic offer_read_data();
    burst_t burst = reads[0];
    logic is_last = beats_read == int'(burst.len);
    cl_sh_ddr_axi_rvalid <= 1'b1;
    cl_sh_ddr_axi_rid    <= burst.id;
    cl_sh_ddr_axi_rdata  <= lines[address_of(burst, beats_read)/64];
    cl_sh_ddr_axi_rresp  <= response_to(burst);
    cl_sh_ddr_axi_rlast  <= is_last;
    beats_read = is_last ? 0 : beats_read + 1;
    if (is_last) void'(reads.pop_front());
    if (is_last) void'(reads_due.pop_front());
  endtask

  task automatic offer_write_response();
    burst_t burst = writes[0];
    if (written.size() > int'(burst.len)) begin
      land(burst);
      cl_sh_ddr_axi_bvalid <= 1'b1;
      cl_sh_ddr_axi_bid    <= burst.id;
      cl_sh_ddr_axi_bresp  <= response_to(burst);
      void'(writes.pop_front());
      void'(writes_due.pop_front());
    end
  endtask

  always @(posedge clk) begin
    // Calm spells alternate with ones that stall often, which fills and drains the wrapper's queues.
    if (now % 128 == 0) foreach (stall_eighths[i]) stall_eighths[i] = $urandom % 2 == 0 ? 0 : $urandom % 7;
    now++;

    if (!rst_n) begin
      reads.delete();
      reads_due.delete();
      writes.delete();
      writes_due.delete();
      written.delete();
      beats_read = 0;
      cl_sh_ddr_axi_rvalid <= 1'b0;
      cl_sh_ddr_axi_bvalid <= 1'b0;
    end else begin
      take_requests();
      if (!cl_sh_ddr_axi_rvalid || cl_sh_ddr_axi_rready) begin
        cl_sh_ddr_axi_rvalid <= 1'b0;
        if (reads.size() != 0 && reads_due[0] <= now && !stalls(0)) offer_read_data();
      end
      if (!cl_sh_ddr_axi_bvalid || cl_sh_ddr_axi_bready) begin
        cl_sh_ddr_axi_bvalid <= 1'b0;
        if (writes.size() != 0 && writes_due[0] <= now && !stalls(1)) offer_write_response();
      end
    end

    cl_sh_ddr_axi_arready <= !stalls(2);
    cl_sh_ddr_axi_wready  <= !stalls(3);
    cl_sh_ddr_axi_awready <= !stalls(4) && (cl_sh_ddr_axi_wvalid || written.size() != 0);
  end
endmodule
/* verilator lint_on UNUSEDSIGNAL */
/* verilator lint_on BLKSEQ */
