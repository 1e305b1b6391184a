// Fetches a program, and issues it in order at two cycles an instruction. Tile instructions only join a queue, so
// the controller runs ahead of them. The others run alone.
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

  input  logic        queues_ready_i, all_idle_i,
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
  output span_t       pairing_span_o,
  output entry_t      entry_o,
  output call_t       call_o
);
  typedef enum logic [2:0] {Stopped, Fetching, Reading, Issuing, Loading, Waiting} phase_e;

  phase_e phase_q;
  beat_t code[ProgramWords/8], line_q;
  address_t registers_q[16];
  address_t elapsed_q;  // the cycles since the start, less whole periods of a pad
  logic [63:0] word;
  logic [10:0] counter_q, length_q;
  logic [7:0] beat_q, end_q;  // the next line of code or slot to arrive, and the one after the last
  logic legal, is_queued, is_local, is_padding, is_early, arrives, has_bad_length;

  set_t set;
  add_t add;
  loop_t loop;
  constants_t constants;

  assign word       = line_q[64*counter_q[2:0]+:64];
  assign set        = set_t'(word);
  assign add        = add_t'(word);
  assign loop       = loop_t'(word);
  assign constants  = constants_t'(word);
  assign powers_o   = powers_t'(word);
  assign settings_o = msm_begin_t'(word);

  decoder u_decoder (
    .word_i(word), .registers_i(registers_q), .settings_i, .wide_i(slots_o[SlotShape][0]), .op_o, .legal_o(legal),
    .address_o, .loading_o, .computing_o, .storing_o, .pass_o, .pairing_span_o, .entry_o, .call_o
  );

  assign has_bad_length = program_length_i == '0 || program_length_i > ProgramWords;
  assign is_local       = op_o inside {OpSet, OpAdd, OpLoop};
  assign is_queued      = op_o inside {OpPowers, OpLoad, OpNtt, OpVector, OpStore, OpZero};
  assign illegal_o      = phase_q == Issuing && (!legal || counter_q >= length_q);
  assign is_padding     = phase_q == Issuing && op_o == OpPad;
  assign is_early       = is_padding && elapsed_q != address_o;
  assign issue_o        = phase_q == Issuing && !illegal_o && !is_early
      && (is_local || (is_queued ? queues_ready_i : all_idle_i));
  assign halted_o       = issue_o && op_o == OpHalt;
  assign beat_ready_o   = phase_q inside {Fetching, Loading};
  assign arrives        = beat_valid_i && beat_ready_o;

  always_ff @(posedge clk_i) begin
    if (arrives && phase_q == Fetching) code[beat_q[6:0]] <= beat_i;
    if (phase_q == Reading) line_q <= code[counter_q[9:3]];
    elapsed_q <= phase_q == Stopped ? '0 : elapsed_q + 1'b1 - (is_padding && elapsed_q > address_o ? address_o : '0);

    if (issue_o && op_o == OpSet) registers_q[set.target] <= set.value;
    else if (issue_o && op_o == OpAdd) registers_q[add.target] <= address_o + add.value;
    else if (issue_o && op_o == OpLoop) registers_q[loop.target] <= address_o - 1'b1;
  end

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    fp_t slot_q;
    always_ff @(posedge clk_i) if (arrives && phase_q == Loading && beat_q == 8'(i)) slot_q <= fp_t'(beat_i);
    assign slots_o[i] = slot_q;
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
      Waiting:           if (all_idle_i) phase_q <= Reading;
      Reading:           phase_q <= Issuing;
      Issuing: if (issue_o) begin
        counter_q <= op_o == OpLoop && address_o != address_t'(1) ? 11'(loop.to) : counter_q + 11'd1;
        phase_q   <= halted_o ? Stopped : is_local || is_queued ? Reading : Waiting;
        if (op_o == OpConstants) begin
          phase_q      <= Loading;
          span_valid_o <= 1'b1;
          span_o       <= '{start: beat_of(registers_q[constants.address]), beats: 11'(constants.count)};
          beat_q       <= 8'(constants.first);
          end_q        <= 8'(constants.first) + 8'(constants.count);
        end
      end
      default: phase_q <= Stopped;
    endcase

    if (!rst_ni) begin
      phase_q      <= Stopped;
      span_valid_o <= 1'b0;
    end
  end
endmodule
