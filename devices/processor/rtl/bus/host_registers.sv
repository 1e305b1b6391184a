// The AXI4-Lite registers of docs/processor-isa.md, and the counters behind them. Accesses are whole words. An
// offset that is no register reads 0 and ignores writes.
module host_registers import isa_pkg::*, bus_pkg::*; #(
  parameter int Cores = 1
) (
  input  logic           clk_i, rst_ni,

  input  logic           awvalid_i, wvalid_i, bready_i, arvalid_i, rready_i,
  input  logic [7:0]     awaddr_i, araddr_i,
  input  logic [31:0]    wdata_i,
  output logic           awready_o, wready_o, bvalid_o, arready_o, rvalid_o,
  output logic [31:0]    rdata_o,
  output logic           interrupt_o,

  output logic [Cores-1:0]     start_o,
  output address_t             program_o,
  output logic [31:0]          program_length_o,
  output logic                 aborting_o,  // holds the cores in reset
  input  logic [Cores-1:0]     halted_i,
  input  logic                 illegal_i, bus_error_i, bus_idle_i,
  input  logic [Cores*Pes-1:0] busy_pes_i,
  input  logic                 memory_stall_i, bucket_stall_i
);
  localparam logic [7:0] High = 8'd4;

  state_e state_q;
  logic write, is_command, start, running, interrupt_enable_q, bus_error_q, memory_stall_q, bucket_stall_q;
  logic [Cores-1:0] core_mask_q, working_q, still_working;
  logic [$clog2(Cores*Pes+1)-1:0] busy_now_q;
  logic [63:0] cycles_q, busy_pes_q, memory_stalls_q, bucket_stalls_q;

  // Ready follows valid by a cycle, so that no input leads straight to an output.
  assign write      = awready_o;
  assign wready_o   = awready_o;
  assign arready_o  = !rvalid_o;
  assign is_command = write && awaddr_i == CsrCommand;
  assign running    = state_q == StateRunning;
  assign start      = is_command && wdata_i == 32'(CommandStart) && !running;

  assign still_working = working_q & ~halted_i;

  // The counters are long, so what they count gets a cycle of its own.
  always_ff @(posedge clk_i) begin
    busy_now_q     <= $bits(busy_now_q)'($countones(busy_pes_i));
    memory_stall_q <= memory_stall_i;
    bucket_stall_q <= bucket_stall_i;
  end

  always_ff @(posedge clk_i) begin
    start_o   <= rst_ni && start ? core_mask_q : '0;
    working_q <= start ? core_mask_q : still_working;
  end

  always_ff @(posedge clk_i) begin
    awready_o   <= rst_ni && awvalid_i && wvalid_i && !awready_o && !bvalid_o;
    bvalid_o    <= rst_ni && (write || (bvalid_o && !bready_i));
    rvalid_o    <= rst_ni && (rvalid_o ? !rready_i : arvalid_i);
    interrupt_o <= rst_ni && interrupt_enable_q && !running && state_q != StateIdle;

    if (!rst_ni) begin
      interrupt_enable_q <= 1'b0;
      program_length_o   <= '0;
      program_o          <= '0;
      core_mask_q        <= Cores'(1);
    end else if (write) begin
      if (awaddr_i == CsrInterruptEnable) interrupt_enable_q <= wdata_i[0];
      if (awaddr_i == CsrCoreMask) core_mask_q <= wdata_i[Cores-1:0];
      if (awaddr_i == CsrProgramLength) program_length_o <= wdata_i;
      if (awaddr_i == CsrProgram) program_o[31:0] <= wdata_i;
      if (awaddr_i == CsrProgram + High) program_o[AddressBits-1:32] <= wdata_i[AddressBits-33:0];
    end

    if (arready_o) begin
      case (araddr_i)
        CsrId:                  rdata_o <= DesignId;
        CsrVersion:             rdata_o <= DesignVersion;
        CsrState:               rdata_o <= 32'(state_q);
        CsrInterruptEnable:     rdata_o <= 32'(interrupt_enable_q);
        CsrProgramLength:       rdata_o <= program_length_o;
        CsrProgram:             rdata_o <= program_o[31:0];
        CsrProgram + High:      rdata_o <= 32'(program_o >> 32);
        CsrCycles:              rdata_o <= cycles_q[31:0];
        CsrCycles + High:       rdata_o <= cycles_q[63:32];
        CsrBusyPes:             rdata_o <= busy_pes_q[31:0];
        CsrBusyPes + High:      rdata_o <= busy_pes_q[63:32];
        CsrMemoryStalls:        rdata_o <= memory_stalls_q[31:0];
        CsrMemoryStalls + High: rdata_o <= memory_stalls_q[63:32];
        CsrBucketStalls:        rdata_o <= bucket_stalls_q[31:0];
        CsrBucketStalls + High: rdata_o <= bucket_stalls_q[63:32];
        CsrCores:               rdata_o <= Cores;
        CsrCoreMask:            rdata_o <= 32'(core_mask_q);
        default:                rdata_o <= '0;
      endcase
    end
  end

  // An illegal instruction is ended as an abort is, since the units may be waiting for what would have followed it.
  logic illegal_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q    <= StateIdle;
      aborting_o <= 1'b0;
    end else if (start) begin
      state_q <= StateRunning;
    end else if (!running) begin
      if (is_command && wdata_i == 32'(CommandAcknowledge)) state_q <= StateIdle;
    end else if (aborting_o) begin
      if (bus_idle_i) begin
        aborting_o <= 1'b0;
        state_q    <= bus_error_q ? StateBusError : illegal_q ? StateIllegalInstruction : StateAborted;
      end
    end else if (bus_error_q || illegal_i || (is_command && wdata_i == 32'(CommandAbort))) begin
      aborting_o <= 1'b1;
      illegal_q  <= illegal_i;
    end else if (still_working == '0) begin
      state_q <= StateHalted;
    end

    if (!rst_ni || start) begin
      {cycles_q, busy_pes_q, memory_stalls_q, bucket_stalls_q, bus_error_q} <= '0;
    end else if (running) begin
      cycles_q        <= cycles_q + 64'd1;
      busy_pes_q      <= busy_pes_q + 64'(busy_now_q);
      memory_stalls_q <= memory_stalls_q + 64'(memory_stall_q);
      bucket_stalls_q <= bucket_stalls_q + 64'(bucket_stall_q);
      bus_error_q     <= bus_error_q || bus_error_i;
    end
  end
endmodule
