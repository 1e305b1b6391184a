// Holds the microcode, and issues a call's routine: an instruction, then its pause. A repeat follows with no gap.
// An instruction leaves a cycle after it is read, with the call's arguments added in.
module micro_sequencer import isa_pkg::*, bus_pkg::*, pairing_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       write_i,
  input  logic [7:0] line_i,
  input  beat_t      beat_i,

  input  logic       start_i,
  input  call_t      call_i,
  output logic       running_o,
  output logic       valid_o,
  output issued_t    issued_o
);
  beat_t code[MicrocodeWords/8], line_q;
  call_t call_q;
  micro_t micro;
  logic [10:0] counter_q, next;
  logic [$bits(micro.pause)-1:0] pause_q;
  logic has_micro_q, proceeds, ends;

  assign micro    = line_q[64*counter_q[2:0]+:$bits(micro_t)];
  assign proceeds = has_micro_q ? micro.pause == '0 : running_o && pause_q == 1;
  assign ends     = micro.is_last && call_q.times == 7'd1;
  assign next     = start_i ? call_i.start : micro.is_last ? call_q.start : counter_q + 11'd1;

  always_ff @(posedge clk_i) begin
    if (write_i) code[line_i] <= beat_i;
    if (start_i || proceeds) line_q <= code[next[10:3]];
  end

  always_ff @(posedge clk_i) begin
    has_micro_q <= rst_ni && (start_i || (proceeds && !ends));
    running_o   <= rst_ni && (start_i || (running_o && !(proceeds && ends)));
    if (running_o) pause_q <= has_micro_q ? micro.pause : pause_q - 1'b1;
    if (start_i || proceeds) counter_q <= next;

    if (start_i) begin
      call_q <= call_i;
    end else if (proceeds && micro.is_last) begin
      call_q.times <= call_q.times - 7'd1;
      if (call_q.advances) begin
        call_q.first  <= call_q.first + entry_t'(PairEntries);
        call_q.second <= call_q.second + entry_t'(PairEntries);
      end
    end
  end

  function automatic location_t locate(space_e space, logic [4:0] index);
    entry_t base = space == SpaceResult ? call_q.result : space == SpaceFirst ? call_q.first
        : space == SpaceSecond ? call_q.second : '0;
    logic [2:0] bank = space <= SpaceBank2 ? 3'(space) : space == SpaceBypass ? NoBank : GlobalBank;
    return '{bank: bank, index: base + entry_t'(index)};
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && has_micro_q;
    if (has_micro_q) begin
      issued_o.operation <= micro.operation;
      issued_o.left      <= locate(micro.left_space, micro.left);
      issued_o.right     <= locate(micro.right_space, micro.right);
      issued_o.result    <= locate(micro.result_space, micro.result);
    end
  end
endmodule
