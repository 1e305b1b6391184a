// Copies the scalars that a mask selects, side by side, so that one witness can serve keys that lack different points.
// It takes a beat of two scalars every cycle.
//
// It reads in blocks: a beat of the mask, and then the PackBlock scalars that its bits stand for. It writes whole
// chunks, and fills the last one with zeros. A chunk's span waits for all its beats, so no write ever waits for a read.
module scalar_packer import fp_pkg::*, isa_pkg::*, bus_pkg::*, msm_pkg::*; (
  input  logic     clk_i, rst_ni,
  input  logic     start_i,
  input  packing_t packing_i,
  output logic     idle_o,

  output logic     read_span_valid_o,
  output span_t    read_span_o,
  input  logic     read_span_ready_i, read_valid_i,
  input  beat_t    read_beat_i,
  output logic     read_ready_o,

  output logic     write_span_valid_o, write_valid_o,
  output span_t    write_span_o,
  output beat_t    write_beat_o,
  input  logic     write_span_ready_i, write_ready_i
);
  localparam int BlockBeats = PackBlock / 2;
  localparam int ChunkBeats = MsmChunk / 2;
  typedef enum logic [1:0] {Idle, ReadingMask, ReadingScalars, Filling} phase_e;

  // Asking for the blocks.
  blocks_t unasked_q;
  beat_address_t mask_address_q, source_q;
  logic asks_scalars_q;

  assign read_span_valid_o = unasked_q != '0;
  assign read_span_o.start = asks_scalars_q ? source_q : mask_address_q;
  assign read_span_o.beats = asks_scalars_q ? 11'(BlockBeats) : 11'd1;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      unasked_q      <= packing_i.blocks;
      mask_address_q <= packing_i.mask;
      source_q       <= packing_i.source;
    end else if (read_span_valid_o && read_span_ready_i) begin
      asks_scalars_q <= !asks_scalars_q;
      if (asks_scalars_q) begin
        unasked_q      <= unasked_q - 1'b1;
        mask_address_q <= mask_address_q + 1'b1;
        source_q       <= source_q + beat_address_t'(BlockBeats);
      end
    end
    if (!rst_ni) {unasked_q, asks_scalars_q} <= '0;
  end

  // Pairing up the selected scalars. One that has no partner yet is the spare.
  phase_e phase_q;
  blocks_t unread_q;
  logic [$clog2(BlockBeats)-1:0] in_block_q;
  logic [$clog2(ChunkBeats)-1:0] in_chunk_q;
  logic [1:0] selected;
  logic has_room, arrives, is_chunk_whole, takes, pushes, has_spare_q;
  beat_t mask_q;
  fr_t spare_q;
  fr_t [1:0] scalars, pair;

  assign read_ready_o   = phase_q == ReadingMask || (phase_q == ReadingScalars && has_room);
  assign arrives        = read_valid_i && read_ready_o;
  assign is_chunk_whole = in_chunk_q == '0 && !has_spare_q;

  always_comb begin
    if (phase_q == Filling) begin
      scalars  = '0;
      selected = {!has_spare_q, 1'b1};
      takes    = has_room && !is_chunk_whole;
    end else begin
      scalars  = read_beat_i;
      selected = mask_q[1:0];
      takes    = arrives && phase_q == ReadingScalars;
    end
  end

  assign pushes = takes && (has_spare_q ? |selected : &selected);
  assign pair   = has_spare_q ? {scalars[!selected[0]], spare_q} : scalars;

  always_ff @(posedge clk_i) begin
    if (arrives) mask_q <= phase_q == ReadingMask ? read_beat_i : mask_q >> 2;
    if (takes && |selected) spare_q <= scalars[selected[1]];
    if (takes) has_spare_q <= has_spare_q ^ (^selected);
    if (pushes) in_chunk_q <= in_chunk_q + 1'b1;

    unique case (phase_q)
      Idle: if (start_i) begin
        phase_q  <= ReadingMask;
        unread_q <= packing_i.blocks;
      end
      ReadingMask: if (arrives) begin
        phase_q    <= ReadingScalars;
        unread_q   <= unread_q - 1'b1;
        in_block_q <= '0;
      end
      ReadingScalars: if (arrives) begin
        in_block_q <= in_block_q + 1'b1;
        if (&in_block_q) phase_q <= unread_q == '0 ? Filling : ReadingMask;
      end
      Filling: if (is_chunk_whole) phase_q <= Idle;
    endcase

    if (!rst_ni) begin
      phase_q <= Idle;
      {has_spare_q, in_chunk_q} <= '0;
    end
  end

  // Writing the chunks. The queue holds two, so that one fills while the other leaves.
  logic is_empty, announces;
  logic [1:0] unannounced_q;
  beat_address_t target_q;

  fifo #(.Width($bits(beat_t)), .LogDepth($clog2(2 * ChunkBeats))) u_pairs (
    .clk_i, .rst_ni, .push_i(pushes), .pop_i(write_valid_o && write_ready_i), .data_i(pair),
    .head_o(write_beat_o), .valid_o(write_valid_o), .room_o(has_room), .empty_o(is_empty)
  );

  assign write_span_valid_o = unannounced_q != '0;
  assign write_span_o       = '{start: target_q, beats: 11'(ChunkBeats)};
  assign announces          = write_span_valid_o && write_span_ready_i;
  assign idle_o             = phase_q == Idle && is_empty;

  always_ff @(posedge clk_i) begin
    unannounced_q <= rst_ni ? unannounced_q + 2'(pushes && &in_chunk_q) - 2'(announces) : '0;
    if (start_i) target_q <= packing_i.target;
    else if (announces) target_q <= target_q + beat_address_t'(ChunkBeats);
  end
endmodule
