// Fetches a program, and issues it in order at five cycles an instruction. Tile instructions only join a queue, so
// the controller runs ahead of them. The others run alone, while the next instruction is made ready.
module controller import fp_pkg::*, isa_pkg::*, bus_pkg::*, poly_pkg::*, msm_pkg::*, array_pkg::*, pairing_pkg::*; (
  input  logic        clk_i, rst_ni,
  input  logic        start_i,
  input  address_t    program_i,
  input  logic [31:0] program_length_i,
  output logic        halted_o, illegal_o,

  output logic        span_valid_o,
  output span_t       span_o,
  input  logic        span_ready_i, beat_valid_i,
  input  beat_t       beat_i,
  output logic        beat_ready_o,

  output slots_t      slots_o,

  // These may lag an instruction's issue by three cycles.
  input  logic        queues_ready_i, pass_ready_i, all_idle_i,
  input  msm_begin_t  settings_i,
  output logic        issue_o,
  output op_e         op_o,
  output address_t    address_o,
  output loading_t    loading_o,
  output computing_t  computing_o,
  output storing_t    storing_o,
  output powers_t     powers_o,
  output msm_begin_t  settings_o,
  output pass_t       pass_o,
  output packing_t    packing_o,
  output span_t       pairing_span_o,
  output entry_t      entry_o,
  output call_t       call_o
);
  localparam int Operands = 4;
  typedef enum logic [2:0] {Stopped, Fetching, Reading, Selecting, Gathering, Checking, Issuing, Loading} phase_e;

  phase_e phase_q;
  beat_t code[ProgramWords/8], line_q;
  address_t registers_q[16], operands_q[Operands];
  logic [63:0] word_q;
  logic [10:0] counter_q, length_q;
  logic [7:0] beat_q, end_q;  // the next line of code or slot to arrive, and the one after the last
  logic legal, is_legal_q, is_local_q, is_queued_q, is_of_pass_q, is_pad_q, repeats_q;
  logic is_alone_q;  // an instruction that runs alone may not have ended
  logic is_on_time, may_issue, issues, arrives, has_bad_length;

  set_t set;
  add_t add;
  loop_t loop;
  constants_t constants;
  logic unused_address;

  assign set            = set_t'(word_q);
  assign add            = add_t'(word_q);
  assign loop           = loop_t'(word_q);
  assign constants      = constants_t'(word_q);
  assign powers_o       = powers_t'(word_q);
  assign settings_o     = msm_begin_t'(word_q);
  assign unused_address = ^constants.address;

  decoder #(.Operands(Operands)) u_decoder (
    .clk_i, .word_i(word_q), .operands_i(operands_q), .settings_i, .wide_i(slots_o[SlotShape][0]),
    .op_o, .legal_o(legal), .address_o, .loading_o, .computing_o, .storing_o, .pass_o, .packing_o,
    .pairing_span_o, .entry_o, .call_o
  );
  pad_timer u_timer (
    .clk_i, .is_running_i(phase_q != Stopped), .is_waiting_i(phase_q == Issuing), .period_i(address_o),
    .is_on_time_o(is_on_time)
  );

  always_comb begin
    if (is_local_q) may_issue = 1'b1;
    else if (is_queued_q) may_issue = queues_ready_i && !is_alone_q;
    else if (is_of_pass_q) may_issue = pass_ready_i;
    else may_issue = all_idle_i && (is_on_time || !is_pad_q);
  end

  assign has_bad_length = program_length_i == '0 || program_length_i > ProgramWords;
  assign issues         = phase_q == Issuing && is_legal_q && may_issue;
  assign halted_o       = issue_o && op_o == OpHalt;
  assign beat_ready_o   = phase_q inside {Fetching, Loading};
  assign arrives        = beat_valid_i && beat_ready_o;

  always_ff @(posedge clk_i) begin
    if (arrives && phase_q == Fetching) code[beat_q[6:0]] <= beat_i;
    if (phase_q == Reading) line_q <= code[counter_q[9:3]];
    if (phase_q == Selecting) word_q <= line_q[64*counter_q[2:0]+:64];
    if (phase_q == Gathering) for (int i = 0; i < Operands; i++) operands_q[i] <= registers_q[word_q[4*i+:4]];
    if (phase_q == Checking) begin
      is_legal_q   <= legal && counter_q < length_q;
      is_local_q   <= op_o inside {OpSet, OpAdd, OpLoop};
      is_queued_q  <= op_o inside {OpPowers, OpLoad, OpNtt, OpVector, OpStore, OpZero};
      is_of_pass_q <= op_o inside {OpMsmAccumulate, OpMsmReduce, OpMsmAggregate};
      is_pad_q     <= op_o == OpPad;
      repeats_q    <= op_o == OpLoop && address_o != address_t'(1);
    end

    issue_o   <= rst_ni && issues;
    illegal_o <= rst_ni && phase_q == Issuing && !is_legal_q;
    if (!rst_ni) is_alone_q <= 1'b0;
    else if (issues && !is_local_q) is_alone_q <= !is_queued_q;
    else if (phase_q inside {Checking, Issuing} && all_idle_i) is_alone_q <= 1'b0;

    if (issue_o && op_o == OpSet) registers_q[set.target] <= set.value;
    else if (issue_o && op_o == OpAdd) registers_q[add.target] <= address_o + add.value;
    else if (issue_o && op_o == OpLoop) registers_q[loop.target] <= address_o - 1'b1;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Slots; i++) begin
      if (arrives && phase_q == Loading && beat_q == 8'(i)) slots_o[i] <= fp_t'(beat_i);
    end
  end

  logic [7:0] lines;
  assign lines = 8'((program_length_i + 32'd7) >> 3);

  always_ff @(posedge clk_i) begin
    if (span_ready_i) span_valid_o <= 1'b0;
    if (arrives) beat_q <= beat_q + 8'd1;

    unique case (phase_q)
      Stopped: if (start_i) begin
        // With no length, the first instruction is past the end.
        phase_q      <= has_bad_length ? Reading : Fetching;
        length_q     <= has_bad_length ? '0 : 11'(program_length_i);
        span_valid_o <= !has_bad_length;
        span_o       <= '{start: beat_of(program_i), beats: 11'(lines)};
        counter_q    <= '0;
        beat_q       <= '0;
        end_q        <= lines;
      end
      Fetching, Loading: if (arrives && beat_q + 8'd1 == end_q) phase_q <= Reading;
      Reading:           phase_q <= Selecting;
      Selecting:         phase_q <= Gathering;
      Gathering:         phase_q <= Checking;
      Checking:          phase_q <= Issuing;
      Issuing: if (issues) begin
        counter_q <= repeats_q ? 11'(loop.to) : counter_q + 11'd1;
        phase_q   <= op_o == OpHalt ? Stopped : Reading;
        if (op_o == OpConstants) begin
          phase_q      <= Loading;
          span_valid_o <= 1'b1;
          span_o       <= '{start: beat_of(address_o), beats: 11'(constants.count)};
          beat_q       <= 8'(constants.first);
          end_q        <= 8'(constants.first) + 8'(constants.count);
        end
      end
    endcase

    if (!rst_ni) begin
      phase_q      <= Stopped;
      span_valid_o <= 1'b0;
    end
  end
endmodule
