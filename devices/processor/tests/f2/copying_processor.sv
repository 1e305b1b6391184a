// A stand-in for the processor, which builds in seconds. It has the real one's ports and a few of its registers.
//
// `start` copies `program_length` beats from the address in `program` to 1 MiB further on, in bursts of random
// lengths. A burst's address may come before or after its data. Part of the way through, the stand-in neither takes
// nor gives data for longer than the shell would wait.
module processor import isa_pkg::*; (
  input  logic         clk_i, rst_ni,
  output logic         interrupt_o,

  input  logic         host_awvalid_i, host_wvalid_i, host_bready_i, host_arvalid_i, host_rready_i,
  input  logic [7:0]   host_awaddr_i, host_araddr_i,
  input  logic [31:0]  host_wdata_i,
  output logic         host_awready_o, host_wready_o, host_bvalid_o, host_arready_o, host_rvalid_o,
  output logic [1:0]   host_bresp_o, host_rresp_o,
  output logic [31:0]  host_rdata_o,

  output logic         mem_arvalid_o, mem_rready_o, mem_awvalid_o, mem_wvalid_o, mem_wlast_o, mem_bready_o,
  output logic [63:0]  mem_araddr_o, mem_awaddr_o, mem_wstrb_o,
  output logic [7:0]   mem_arlen_o, mem_awlen_o,
  output logic [2:0]   mem_arsize_o, mem_awsize_o,
  output logic [1:0]   mem_arburst_o, mem_awburst_o,
  output logic [511:0] mem_wdata_o,
  input  logic         mem_arready_i, mem_rvalid_i, mem_rlast_i, mem_awready_i, mem_wready_i, mem_bvalid_i,
  input  logic [1:0]   mem_rresp_i, mem_bresp_i,
  input  logic [511:0] mem_rdata_i
);
  localparam int Distance = 1 << 20, PageBeats = 64, PauseAfterBeats = 100, PauseCycles = 2500;

  assign {interrupt_o, host_bresp_o, host_rresp_o} = '0;
  assign {mem_arsize_o, mem_awsize_o}              = {2{3'd6}};
  assign {mem_arburst_o, mem_awburst_o}            = {2{2'b01}};
  assign {mem_wstrb_o, mem_bready_o}               = '1;

  handshake_check #(.Width(512 + 2 + 1)) u_r (
    .clk_i, .rst_ni, .valid_i(mem_rvalid_i), .ready_i(mem_rready_o), .data_i({mem_rdata_i, mem_rresp_i, mem_rlast_i})
  );
  handshake_check #(.Width(8 + 32)) u_host_write (
    .clk_i, .rst_ni, .valid_i(host_awvalid_i), .ready_i(host_awready_o), .data_i({host_awaddr_i, host_wdata_i})
  );

  // The registers.
  logic [63:0] source_q;
  int beats_q;
  logic start;
  state_e state;

  assign host_wready_o  = host_awready_o;
  assign host_arready_o = !host_rvalid_o;
  assign start          = host_awready_o && host_awaddr_i == CsrCommand && host_wdata_i == 32'(CommandStart);

  always_ff @(posedge clk_i) begin
    host_awready_o <= rst_ni && host_awvalid_i && host_wvalid_i && !host_awready_o && !host_bvalid_o;
    host_bvalid_o  <= rst_ni && (host_awready_o || (host_bvalid_o && !host_bready_i));
    host_rvalid_o  <= rst_ni && (host_rvalid_o ? !host_rready_i : host_arvalid_i);
    if (host_awready_o && host_awaddr_i == CsrProgram) source_q[31:0] <= host_wdata_i;
    if (host_awready_o && host_awaddr_i == CsrProgram + 8'd4) source_q[63:32] <= host_wdata_i;
    if (host_awready_o && host_awaddr_i == CsrProgramLength) beats_q <= host_wdata_i;
    if (host_arready_o) begin
      case (host_araddr_i)
        CsrId:            host_rdata_o <= DesignId;
        CsrVersion:       host_rdata_o <= DesignVersion;
        CsrState:         host_rdata_o <= 32'(state);
        CsrProgramLength: host_rdata_o <= beats_q;
        default:          host_rdata_o <= '0;
      endcase
    end
  end

  // The copy. It writes in the same bursts as it reads.
  logic [71:0] write_bursts[$];  // the length and the address
  logic [512:0] write_beats[$];  // whether it is the last, and the data
  int beats_asked, beats_sent, open_bursts, pause_left;
  logic failed;

  task automatic ask_for_burst();
    logic [63:0] address = source_q + 64'(beats_asked) * 64;
    int longest = $urandom % 2 == 0 ? 2 : 2 * PageBeats;
    int beats = 1 + $urandom % longest;
    int page_left = PageBeats - int'(address[11:6]);
    if (beats > page_left) beats = page_left;
    if (beats > beats_q - beats_asked) beats = beats_q - beats_asked;
    mem_arvalid_o <= 1'b1;
    mem_araddr_o  <= address;
    mem_arlen_o   <= 8'(beats - 1);
    write_bursts.push_back({8'(beats - 1), address + 64'(Distance)});
    beats_asked += beats;
    open_bursts++;
  endtask

  task automatic copy();
    if (mem_arready_i) mem_arvalid_o <= 1'b0;
    if ((!mem_arvalid_o || mem_arready_i) && beats_asked < beats_q) ask_for_burst();

    if (mem_rvalid_i && mem_rready_o) write_beats.push_back({mem_rlast_i, mem_rdata_i});
    if (mem_rvalid_i && mem_rresp_i != '0) failed = 1'b1;
    mem_rready_o <= pause_left == 0 && $urandom % 8 != 0;

    // Addresses run far ahead of their data at first, and after the pause they lag.
    if (mem_awready_i) mem_awvalid_o <= 1'b0;
    if ((!mem_awvalid_o || mem_awready_i) && write_bursts.size() != 0) begin
      if (beats_sent <= PauseAfterBeats || $urandom % 64 == 0) begin
        mem_awvalid_o <= 1'b1;
        {mem_awlen_o, mem_awaddr_o} <= write_bursts[0];
        void'(write_bursts.pop_front());
      end
    end

    if (pause_left != 0) pause_left--;
    if (mem_wready_i) mem_wvalid_o <= 1'b0;
    if ((!mem_wvalid_o || mem_wready_i) && write_beats.size() != 0 && pause_left == 0) begin
      mem_wvalid_o <= 1'b1;
      {mem_wlast_o, mem_wdata_o} <= write_beats[0];
      void'(write_beats.pop_front());
      beats_sent++;
      if (beats_sent == PauseAfterBeats) pause_left = PauseCycles;
    end

    if (mem_bvalid_i) open_bursts--;
    if (mem_bvalid_i && mem_bresp_i != '0) failed = 1'b1;
    if (beats_asked == beats_q && open_bursts == 0) state <= failed ? StateBusError : StateHalted;
  endtask

  always @(posedge clk_i) begin
    if (!rst_ni || start) begin
      state <= rst_ni ? StateRunning : StateIdle;
      {mem_arvalid_o, mem_awvalid_o, mem_wvalid_o, mem_rready_o} <= '0;
      {beats_asked, beats_sent, open_bursts, pause_left, failed} = '0;
      write_bursts.delete();
      write_beats.delete();
    end else if (state == StateRunning) begin
      copy();
    end
  end
endmodule
