// Reads an MSM's scalars and points, in turns of MsmChunk, and hands out one of each at a time.
//
// In memory a point is x then y, of 32 or 48 bytes each; in G2 it is two such pairs, the real parts first.
module term_stream import fp_pkg::*, isa_pkg::*, bus_pkg::*; (
  input  logic          clk_i, rst_ni,
  input  logic          wide_i, in_g2_i,
  input  logic          start_i,
  input  beat_address_t points_i, scalars_i,
  input  logic [31:0]   count_i,
  output logic          idle_o,

  output logic          span_valid_o,
  output span_t         span_o,
  input  logic          span_ready_i, beat_valid_i,
  input  beat_t         beat_i,
  output logic          beat_ready_o,

  output logic          valid_o,
  output fr_t           scalar_o,
  output fp_t [1:0]     x_o, y_o,  // real and imaginary
  input  logic          ready_i
);
  localparam logic [10:0] ScalarBeats = 11'(MsmChunk / 2);

  logic [10:0] point_beats, arrived_q;
  logic [31:0] chunks_q, unread_q, wanted_q;
  logic asks_points_q;
  beat_address_t points_q, scalars_q;

  assign point_beats  = 11'(wide_i ? 3 * MsmChunk / 2 : MsmChunk) << in_g2_i;
  assign span_valid_o = chunks_q != '0;
  assign span_o.start = asks_points_q ? points_q : scalars_q;
  assign span_o.beats = asks_points_q ? point_beats : ScalarBeats;

  // Three wide beats hold two pairs.
  logic is_scalars, arrives, scalar_room, pair_room, has_scalar, has_pair, pop_pair, take, odd_q, imaginary_q;
  logic [1:0] third_q, unused_empty;
  logic [767:0] pair_in, pair;
  beat_t last_beat_q, scalars;

  assign is_scalars   = arrived_q < ScalarBeats;
  assign beat_ready_o = unread_q != '0 && (is_scalars ? scalar_room : pair_room);
  assign arrives      = beat_valid_i && beat_ready_o;

  always_comb begin
    if (!wide_i) pair_in = {fp_t'(beat_i[511:256]), fp_t'(beat_i[255:0])};
    else if (third_q == 2'd1) pair_in = {beat_i[255:0], last_beat_q};
    else pair_in = {beat_i, last_beat_q[511:256]};
  end

  fifo #(.Width(512), .LogDepth(5)) u_scalars (
    .clk_i, .rst_ni, .push_i(arrives && is_scalars), .pop_i(take && odd_q), .data_i(beat_i),
    .head_o(scalars), .valid_o(has_scalar), .room_o(scalar_room), .empty_o(unused_empty[0])
  );
  fifo #(.Width(768), .LogDepth(5)) u_pairs (
    .clk_i, .rst_ni, .push_i(arrives && !is_scalars && (!wide_i || third_q != '0)), .pop_i(pop_pair),
    .data_i(pair_in), .head_o(pair), .valid_o(has_pair), .room_o(pair_room), .empty_o(unused_empty[1])
  );

  assign pop_pair = has_pair && has_scalar && (!valid_o || ready_i);
  assign take     = pop_pair && (imaginary_q || !in_g2_i);
  assign idle_o   = unread_q == '0 && !valid_o;

  logic [31:0] chunks;
  assign chunks = (count_i + 32'(MsmChunk - 1)) / 32'(MsmChunk);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || start_i) begin
      chunks_q <= rst_ni ? chunks : '0;
      unread_q <= rst_ni ? chunks * 32'(MsmChunk) : '0;
      wanted_q <= count_i;
      {points_q, scalars_q} <= {points_i, scalars_i};
      {asks_points_q, arrived_q, third_q, odd_q, imaginary_q, valid_o} <= '0;
    end else begin
      if (span_valid_o && span_ready_i) begin
        asks_points_q <= !asks_points_q;
        if (asks_points_q) begin
          chunks_q  <= chunks_q - 32'd1;
          points_q  <= points_q + beat_address_t'(point_beats);
          scalars_q <= scalars_q + beat_address_t'(ScalarBeats);
        end
      end
      if (arrives) begin
        arrived_q <= arrived_q + 11'd1 == ScalarBeats + point_beats ? '0 : arrived_q + 11'd1;
        if (wide_i && !is_scalars) third_q <= third_q == 2'd2 ? '0 : third_q + 2'd1;
      end
      if (pop_pair) imaginary_q <= !take;
      if (take) begin
        odd_q    <= !odd_q;
        unread_q <= unread_q - 32'd1;
        wanted_q <= wanted_q - 32'(wanted_q != '0);
      end
      // What pads the last chunk is dropped.
      valid_o <= take ? wanted_q != '0 : valid_o && !ready_i;
    end

    if (arrives) last_beat_q <= beat_i;
    if (take) scalar_o <= scalars[256*odd_q+:256];
  end

  always_ff @(posedge clk_i) begin
    if (pop_pair && !imaginary_q) {y_o[0], x_o[0]} <= pair;
    if (pop_pair) {y_o[1], x_o[1]} <= imaginary_q ? pair : '0;
  end
endmodule
