// The MSM engine: Pippenger's method in G1 and G2. It takes one command at a time. The three that make up a pass may
// come while it is ready, and the others only while it is idle, which is once the running sum has caught up.
//
// Narrow points have two lanes, which sort the same points by different windows, each into half of the buckets.
// The running sum's additions go through lane 0.
module msm_engine import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           wide_i,
  input  fp_t            modulus_i, one_i,
  input  fp_t [2:0]      twist_i,
  input  logic           is_five_i,
  input  logic [3:2]     small_b3_i,

  input  logic           begin_i, accumulate_i, reduce_i, aggregate_i, store_i, wipe_i,
  input  msm_begin_t     settings_i,
  input  pass_t          pass_i,
  input  beat_address_t  address_i,
  output msm_begin_t     settings_o,
  output logic           ready_o, idle_o, stalled_o,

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
  logic split_q, in_g2;
  logic [3:0] windows_q;
  logic [7:0] lowest_bit_q;

  assign in_g2 = settings_o.in_g2;

  always_ff @(posedge clk_i) begin
    split_q <= !wide_i;
    if (!rst_ni || wipe_i) settings_o <= '{in_g2: 1'b0, window_bits: 4'd2};
    else if (begin_i) settings_o <= settings_i;
    if (!rst_ni || begin_i) windows_q <= 4'd1;
    else if (accumulate_i) {windows_q, lowest_bit_q} <= {pass_i.windows, pass_i.lowest_bit};
  end

  // The terms, and their digits.
  logic stream_idle, finder_idle, term_valid, takes_term, digits_valid;
  logic [1:0] has_room;
  fr_t scalar;
  fp_t [1:0] x, y;
  digits_t digits;

  assign takes_term = term_valid && &has_room;

  term_stream u_stream (
    .clk_i, .rst_ni, .wide_i, .in_g2_i(in_g2), .start_i(accumulate_i),
    .points_i(pass_i.points), .scalars_i(pass_i.scalars), .count_i(pass_i.count), .idle_o(stream_idle),
    .span_valid_o(read_span_valid_o), .span_o(read_span_o), .span_ready_i(read_span_ready_i),
    .beat_valid_i(read_valid_i), .beat_i(read_beat_i), .beat_ready_o(read_ready_o),
    .valid_o(term_valid), .scalar_o(scalar), .x_o(x), .y_o(y), .ready_i(&has_room)
  );
  digit_finder u_finder (
    .clk_i, .rst_ni, .split_i(split_q), .window_bits_i(settings_o.window_bits), .windows_i(windows_q),
    .lowest_bit_i(lowest_bit_q), .valid_i(takes_term), .scalar_i(scalar), .x_i(x), .y_i(y),
    .valid_o(digits_valid), .digits_o(digits), .idle_o(finder_idle)
  );

  // The other moves. Those of the running sum go first.
  logic walker_idle, sum_idle, walk_valid, walk_ready, walks, sum_move_valid, has_place, is_wiping_q;
  logic [1:0] walk_lanes, move_ready, started, drained, result_valid, result_is_imaginary, is_sent;
  destination_e destination[2];
  move_t walk, sum_move;
  point_pair_t sum, queued, results;

  assign walk_ready = &move_ready && !sum_move_valid && (has_place || walk.kind != MoveSend);
  assign walks      = walk_valid && walk_ready;

  always_ff @(posedge clk_i) is_wiping_q <= rst_ni && (wipe_i || (is_wiping_q && !walker_idle));

  bucket_walker u_walker (
    .clk_i, .rst_ni, .split_i(split_q), .window_bits_i(settings_o.window_bits), .windows_i(windows_q),
    .reduce_i, .aggregate_i, .erase_i(wipe_i), .idle_o(walker_idle), .valid_o(walk_valid), .move_o(walk),
    .lanes_o(walk_lanes), .ready_i(walk_ready), .started_i(&started), .drained_i(&drained)
  );
  running_sum u_sum (
    .clk_i, .rst_ni, .in_g2_i(in_g2), .one_i, .begin_i(begin_i || wipe_i), .wiping_i(is_wiping_q), .idle_o(sum_idle),
    .sum_o(sum), .queued_o(queued), .book_i(walks && walk.kind == MoveSend), .has_place_o(has_place),
    .push_i(is_sent != '0), .is_empty_i(destination[is_sent[1]] == ToQueueEmpty), .point_i(results[is_sent[1]]),
    .move_valid_o(sum_move_valid), .move_o(sum_move), .move_ready_i(move_ready[0]),
    .result_valid_i(result_valid[0] && destination[0] == ToSum), .result_is_imaginary_i(result_is_imaginary[0]),
    .result_i(results[0])
  );

  logic unused_part;
  assign unused_part = result_is_imaginary[1];
  always_ff @(posedge clk_i) if (rst_ni) assert (is_sent != '1);

  function automatic bucket_t in_lane(bucket_t bucket, logic lane);
    return split_q ? {bucket[$bits(bucket_t)-2:LaneBit], lane, bucket[LaneBit-1:0]} : bucket;
  endfunction

  logic [1:0] splitter_idle, stalled, add, added;
  point_pair_t left, right, added_sum;

  for (genvar i = 0; i < 2; i++) begin : gen_lane
    localparam bit Lane = i == 1;
    logic is_used, has_sum_move, point_valid, point_ready, imaginary;
    fp_t point_x, point_y;
    bucket_t bucket;
    bucket_access_t access;

    assign is_used      = !Lane || split_q;
    assign has_sum_move = !Lane && sum_move_valid;
    assign is_sent[i]   = result_valid[i] && destination[i] inside {ToQueue, ToQueueEmpty};

    digit_splitter #(.Lane(Lane)) u_digits (
      .clk_i, .rst_ni, .split_i(split_q), .modulus_i, .idle_o(splitter_idle[i]),
      .point_valid_i(is_used && takes_term), .x_i(x), .y_i(y), .has_room_o(has_room[i]),
      .digits_valid_i(is_used && digits_valid), .digits_i(digits), .valid_o(point_valid), .bucket_o(bucket),
      .imaginary_i(imaginary), .x_o(point_x), .y_o(point_y), .ready_i(point_ready && !has_sum_move)
    );
    bucket_arbiter u_arbiter (
      .clk_i, .rst_ni, .in_g2_i(in_g2), .one_i, .empty_buckets_i(accumulate_i || wipe_i), .stalled_o(stalled[i]),
      .started_o(started[i]), .drained_o(drained[i]),
      .point_valid_i(point_valid && !has_sum_move), .point_bucket_i(bucket), .x_i(point_x), .y_i(point_y),
      .imaginary_o(imaginary), .point_ready_o(point_ready),
      .move_valid_i(has_sum_move ? move_ready[i] : walks && walk_lanes[i]),
      .move_i(has_sum_move ? sum_move : walk), .move_ready_o(move_ready[i]),
      .sum_i(Lane ? '0 : sum), .queued_i(Lane ? '0 : queued), .result_valid_o(result_valid[i]),
      .result_is_imaginary_o(result_is_imaginary[i]), .result_destination_o(destination[i]), .result_o(results[i]),
      .access_o(access), .buckets_i(buckets_i[i]), .bucket_o(bucket_o[i]),
      .add_o(add[i]), .left_o(left[i]), .right_o(right[i]), .added_i(added[i]), .added_sum_i(added_sum[i])
    );

    assign bucket_access_o[i] = '{
      reads: access.reads, read: {in_lane(access.read[1], Lane), in_lane(access.read[0], Lane)},
      writes: access.writes, written: in_lane(access.written, Lane)
    };
  end

  assign stalled_o = stalled != '0;

  adder_lanes u_adder (
    .clk_i, .rst_ni, .split_i(split_q), .in_g2_i(in_g2), .modulus_i, .is_five_i, .small_b3_i, .twist_i,
    .valid_i(add), .left_i(left), .right_i(right), .valid_o(added), .sum_o(added_sum),
    .pe_valid_o, .pe_a_o, .pe_b_o, .pe_valid_i, .pe_product_i
  );

  // Storing the running sum.
  logic [1:0] coordinate_q;
  logic stores_imaginary_q;

  assign write_beat_o = beat_t'(sum[stores_imaginary_q][384*coordinate_q+:384]);
  assign ready_o      = stream_idle && finder_idle && &splitter_idle && walker_idle && &drained && !write_valid_o;
  assign idle_o       = ready_o && sum_idle;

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
