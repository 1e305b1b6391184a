// The MSM engine: Pippenger's method in G1 and G2. It takes one command at a time, while it is idle.
//
// Narrow points have two lanes, which sort the same points by different windows, each into half of the buckets.
// Lane 0 keeps the running sum, and collects from the buckets of both.
module msm_engine import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           wide_i,
  input  fp_t            modulus_i, one_i,
  input  fp_t            twist_i[3],
  input  logic [2:0]     nonresidue_i,
  input  logic [3:0]     small_b3_i,

  input  logic           begin_i, accumulate_i, reduce_i, aggregate_i, store_i, wipe_i,
  input  msm_begin_t     settings_i,
  input  pass_t          pass_i,
  input  beat_address_t  address_i,
  output msm_begin_t     settings_o,
  output logic           idle_o, stalled_o,

  output logic           read_span_valid_o,
  output span_t          read_span_o,
  input  logic           read_span_ready_i, read_valid_i,
  input  beat_t          read_beat_i,
  output logic           read_ready_o,
  output logic           write_span_valid_o, write_valid_o,
  output span_t          write_span_o,
  output beat_t          write_beat_o,
  input  logic           write_span_ready_i, write_ready_i,

  output bucket_access_t [1:0] bucket_access_o,
  input  point_pair_t [1:0]    buckets_i,
  output point_pair_t          bucket_o,

  output logic [Pes-1:0] pe_valid_o,
  output lanes_per_pe_t  pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  lanes_per_pe_t  pe_product_i
);
  logic split, in_g2;
  logic [3:0] windows_q;
  logic [7:0] lowest_bit_q;

  assign split = !wide_i;
  assign in_g2 = settings_o.in_g2;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || wipe_i) settings_o <= '{in_g2: 1'b0, window_bits: 4'd2};
    else if (begin_i) settings_o <= settings_i;
    if (!rst_ni || begin_i) windows_q <= 4'd1;
    else if (accumulate_i) {windows_q, lowest_bit_q} <= {pass_i.windows, pass_i.lowest_bit};
  end

  logic stream_idle, walker_idle, term_valid, term_ready, move_valid, is_shared, has_room, is_behind;
  logic [1:0] lane_valid, lane_ready, point_valid, arbiter_idle, stalled, move_ready, has_source, add, added;
  fr_t scalar, late_scalar;
  fr_pair_t late_x, late_y;
  fp_t x[2], y[2];
  move_t move;
  point_pair_t left, right, added_sum, sum;

  term_stream u_stream (
    .clk_i, .rst_ni, .wide_i, .in_g2_i(in_g2), .start_i(accumulate_i),
    .points_i(pass_i.points), .scalars_i(pass_i.scalars), .count_i(pass_i.count), .idle_o(stream_idle),
    .span_valid_o(read_span_valid_o), .span_o(read_span_o), .span_ready_i(read_span_ready_i),
    .beat_valid_i(read_valid_i), .beat_i(read_beat_i), .beat_ready_o(read_ready_o),
    .valid_o(term_valid), .scalar_o(scalar), .x_o(x), .y_o(y), .ready_i(term_ready)
  );

  // Lane 1 may fall behind, so that a collision in one lane seldom holds up the other.
  fifo #(.Width(5 * 256), .LogDepth(5)) u_late_terms (
    .clk_i, .rst_ni, .push_i(split && term_valid && term_ready), .pop_i(is_behind && lane_ready[1]),
    .data_i({scalar, fr_t'(x[1]), fr_t'(x[0]), fr_t'(y[1]), fr_t'(y[0])}), .head_o({late_scalar, late_x, late_y}),
    .valid_o(is_behind), .room_o(has_room)
  );
  assign lane_valid = {is_behind, term_valid && has_room};
  assign term_ready = lane_ready[0] && has_room;

  bucket_walker u_walker (
    .clk_i, .rst_ni, .split_i(split), .window_bits_i(settings_o.window_bits), .windows_i(windows_q),
    .reduce_i, .aggregate_i, .erase_i(wipe_i), .idle_o(walker_idle),
    .valid_o(move_valid), .move_o(move), .ready_i(move_ready[0]), .drained_i(&arbiter_idle)
  );

  // Only points can delay a fold or an erasure, so both lanes take it at once.
  assign is_shared = split && move.kind inside {MoveFold, MoveErase};
  always_ff @(posedge clk_i) if (rst_ni) assert (move_ready[1] == (is_shared && move_ready[0]));

  function automatic bucket_t in_lane(bucket_t bucket, logic lane);
    return split ? {bucket[$bits(bucket_t)-2:LaneBit], lane, bucket[LaneBit-1:0]} : bucket;
  endfunction

  for (genvar i = 0; i < 2; i++) begin : gen_lane
    localparam bit Lane = i == 1;
    logic point_ready, imaginary, source_lane;
    fp_t lane_x[2], lane_y[2];
    bucket_t bucket;
    bucket_access_t access;
    point_t point;
    point_pair_t running_sum;

    for (genvar part = 0; part < 2; part++) begin : gen_part
      assign lane_x[part] = Lane ? fp_t'(late_x[part]) : x[part];
      assign lane_y[part] = Lane ? fp_t'(late_y[part]) : y[part];
    end

    digit_splitter #(.Lane(Lane)) u_digits (
      .clk_i, .rst_ni, .split_i(split), .modulus_i, .one_i,
      .window_bits_i(settings_o.window_bits), .windows_i(windows_q), .lowest_bit_i(lowest_bit_q),
      .valid_i(lane_valid[i]), .scalar_i(Lane ? late_scalar : scalar), .x_i(lane_x), .y_i(lane_y),
      .ready_o(lane_ready[i]), .valid_o(point_valid[i]), .bucket_o(bucket), .imaginary_i(imaginary), .point_o(point),
      .ready_i(point_ready)
    );
    bucket_arbiter u_arbiter (
      .clk_i, .rst_ni, .in_g2_i(in_g2), .one_i, .empty_buckets_i(accumulate_i || wipe_i),
      .reset_sum_i(begin_i || wipe_i), .idle_o(arbiter_idle[i]), .stalled_o(stalled[i]), .sum_o(running_sum),
      .point_valid_i(point_valid[i]), .point_bucket_i(bucket), .point_i(point), .imaginary_o(imaginary),
      .point_ready_o(point_ready), .move_valid_i(move_valid && (is_shared || !Lane)), .move_i(move),
      .move_ready_o(move_ready[i]), .has_source_o(has_source[i]), .has_source_i(has_source[source_lane]),
      .access_o(access), .buckets_i(buckets_i[i]), .bucket_o(bucket_o[i]),
      .add_o(add[i]), .left_o(left[i]), .right_o(right[i]), .added_i(added[i]), .added_sum_i(added_sum[i])
    );

    assign source_lane = Lane || move.source_lane;
    assign bucket_access_o[i] = '{
      reads: access.reads, read: {in_lane(access.read[1], Lane), in_lane(access.read[0], source_lane)},
      writes: access.writes, written: in_lane(access.written, Lane)
    };

    if (Lane) begin : gen_sum
      logic unused_sum;
      assign unused_sum = ^running_sum;
    end else begin : gen_sum
      assign sum = running_sum;
    end
  end

  assign stalled_o = stalled != '0;

  adder_lanes u_adder (
    .clk_i, .rst_ni, .split_i(split), .in_g2_i(in_g2), .modulus_i, .nonresidue_i, .small_b3_i, .twist_i,
    .valid_i(add), .left_i(left), .right_i(right), .valid_o(added), .sum_o(added_sum),
    .pe_valid_o, .pe_a_o, .pe_b_o, .pe_valid_i, .pe_product_i
  );

  // Storing the running sum.
  logic [1:0] coordinate_q;
  logic stores_imaginary_q;

  assign write_beat_o = beat_t'(sum[stores_imaginary_q][384*coordinate_q+:384]);
  assign idle_o       = stream_idle && !is_behind && point_valid == '0 && walker_idle && &arbiter_idle
      && !write_valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || store_i) begin
      {write_span_valid_o, write_valid_o} <= {2{rst_ni}};
      {coordinate_q, stores_imaginary_q}  <= '0;
      write_span_o <= '{start: address_i, beats: in_g2 ? 11'd6 : 11'd3};
    end else begin
      if (write_span_ready_i) write_span_valid_o <= 1'b0;
      if (write_valid_o && write_ready_i) begin
        coordinate_q <= coordinate_q == 2'd2 ? '0 : coordinate_q + 2'd1;
        if (coordinate_q == 2'd2) {stores_imaginary_q, write_valid_o} <= {1'b1, in_g2 && !stores_imaginary_q};
      end
    end
  end
endmodule
